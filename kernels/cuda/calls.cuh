#pragma once

// The Backend calls of the same names. The device is already current.

#include "kernels/cuda/context.cuh"

namespace sower::kernels::cuda {

void for_each(const Context& context, Index count, const ElementOp& op);
void running_sum(const Context& context, std::uint64_t* values, Index count);
void sort_by_key(const Context& context, std::uint64_t* keys, Id* ids, Index count);
/// `arrivals` counts the blocks that have finished. It is 0 before and after.
void reduce(const Context& context, unsigned* arrivals, Index count, const ReduceOp& op, int width,
            double* totals);
void accumulate(const Context& context, unsigned* arrivals, Index count, const Accumulation& op);
void accumulate_segments(const Context& context, Index segments, const SegmentAccumulation& op);
int split_nodes(const Context& context, const TreeLevel& level);
void score_splits(const Context& context, unsigned* arrivals, const ScoreSplits& scores);
void run_pass(const Context& context, const PairPass& pass);
void search_rows(const Context& context, const PairPass& pass, const RowSearch& search);
void run_axis_pass(const Context& context, const AxisPass& pass);
void solve_small(const Context& context, const SmallBatch& batch);
std::unique_ptr<Sampler> make_sampler(const Context& context, const SamplingProblem& problem);

}  // namespace sower::kernels::cuda
