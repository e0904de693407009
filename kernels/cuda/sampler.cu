#include "kernels/buffer.hpp"
#include "kernels/cuda/calls.cuh"
#include "kernels/cuda/crossing.cuh"
#include "kernels/cuda/sample_kernels.cuh"
#include "kernels/functor_requests.hpp"

namespace sower::kernels::cuda {
namespace {

template <class Real>
class CudaSampler final : public Sampler {
 public:
  CudaSampler(const Context& context, const SamplingProblem& problem)
      : context_(context),
        cost_(problem.cost),
        points_(greater(problem.source.side.count, problem.support.side.count)),
        sum_parts_(*context.backend, kMostReduceBlocks) {
    launch_.steps.problem = problem;
    launch_.steps.rows = target_of(problem, problem.source, row_pools_);
    launch_.steps.columns = target_of(problem, problem.support, column_pools_);
    launch_.steps.problem.cost.functor = nullptr;  // a host object, of no use to a kernel
    const CostScaling scaling = split_factor(cost_.kind, 1 / problem.epsilon);
    launch_.cost_factor = scaling.after;
    if (problem.crossed || !cost_.has_geometry()) return;
    launch_.packets_per_point = static_cast<int>(divide_up(cost_.dimension, Packet<Real>::kSize));
    source_ = pack(problem.source.side, scaling.before);
    support_ = pack(problem.support.side, scaling.before);
    launch_.source_records = source_.data();
    launch_.support_records = support_.data();
  }

  void run_batch(const Batch& batch) override {
    const DeviceScope scope(context_.primary);
    const Index in_flight = kDrawsInFlightPerPoint * points_;
    with_costs(batch, [&](const SampleLaunch<Real>& part) {
      if (part.steps.problem.crossed) {
        launch_crossing(context_, part.steps, in_flight, crossing_scratch_);
        return;
      }
      const Index resident =
          context_.multiprocessors * context_.tuning.sample_threads_per_multiprocessor;
      const Index threads = lesser(lesser(resident, in_flight), part.steps.batch.count);
      const int block = threads < kSampleThreads ? kWarp : kSampleThreads;
      context_.launch(take_steps<Real>, grid_of(divide_up(threads, block)), block, part);
    });
    const StepLaunch& steps = launch_.steps;
    if (!row_pools_.empty()) launch_each(context_, row_pools_.size(), EmptyPools{steps.rows});
    if (!column_pools_.empty()) {
      launch_each(context_, column_pools_.size(), EmptyPools{steps.columns});
    }
  }

  void run_sequence(Index first, Index count) override {
    const DeviceScope scope(context_.primary);
    with_costs({first, count}, [&](const SampleLaunch<Real>& part) {
      context_.launch(take_steps_in_sequence<Real>, grid_of(1), 1, part);
    });
  }

  void reduce(const MeasuredGradient& measured) override {
    const DeviceScope scope(context_.primary);
    const PeriodicTerms terms{launch_.steps.problem, measured};
    const Index blocks = reduce_blocks_for(terms.count());
    context_.launch(reduce_periodically<false>, grid_of(blocks), kReduceThreads, terms,
                    terms.count(), sum_parts_.data());
    context_.launch(reduce_periodically<true>, grid_of(1), kReduceThreads, terms, blocks,
                    sum_parts_.data());
  }

 private:
  StepTarget target_of(const SamplingProblem& problem, const SampledSide& side,
                       Buffer<PooledSteps>& pools) const {
    const float crowded =
        static_cast<float>(context_.tuning.crowding) / static_cast<float>(points_);
    // Additive steps only add, and so never wait for each other.
    if (problem.additive() || static_cast<float>(side.top_probability) <= crowded) {
      return {side.potential};
    }
    pools = Buffer<PooledSteps>(*context_.backend, side.side.count);
    launch_each(context_, pools.size(), ClearPools{pools.data()});
    return {side.potential, pools.data(), crowded};
  }

  [[nodiscard]] Buffer<Packet<Real>> pack(const Side& side, double scale) const {
    Buffer<Packet<Real>> records(*context_.backend, side.count * launch_.packets_per_point);
    launch_each(context_, side.count,
                PackPoints<Real>{side, cost_.dimension, scale,
                                 launch_.packets_per_point * Packet<Real>::kSize,
                                 reinterpret_cast<Real*>(records.data())});
    return records;
  }

  /// Calls `take` with the whole batch; for a functor, with each part whose costs are evaluated.
  template <class Take>
  void with_costs(const Batch& batch, const Take& take) {
    SampleLaunch<Real> part = launch_;
    part.steps.batch = batch;
    if (cost_.kind != CostKind::functor) {
      take(part);
      return;
    }
    Backend& backend = *context_.backend;
    const Index round =
        batch.block * divide_up(context_.tuning.functor_tile_entries, batch.block * batch.block);
    const Index most_pairs = batch.part(0, round).pairs();
    Buffer<Id> sources(backend, most_pairs);
    Buffer<Id> supports(backend, most_pairs);
    Buffer<double> costs(backend, most_pairs);
    part.steps.costs = costs.data();
    for (Index done = 0; done < batch.count; done += round) {
      const Batch& listed = part.steps.batch = batch.part(done, round);
      launch_each(context_, listed.pairs(),
                  ListPairs{part.steps.problem, listed, sources.data(), supports.data()});
      backend.evaluate_functor(*cost_.functor, request_pairs(cost_, sources.data(), supports.data(),
                                                             listed.pairs(), costs.data()));
      take(part);
    }
  }

  const Context& context_;
  CostView cost_;
  Index points_;
  SampleLaunch<Real> launch_{};
  Buffer<Packet<Real>> source_;
  Buffer<Packet<Real>> support_;
  Buffer<PooledSteps> row_pools_;
  Buffer<PooledSteps> column_pools_;
  Buffer<std::byte> crossing_scratch_;
  Buffer<PeriodicSums> sum_parts_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Context& context, const SamplingProblem& problem) {
  if (problem.single_precision) return std::make_unique<CudaSampler<float>>(context, problem);
  return std::make_unique<CudaSampler<double>>(context, problem);
}

}  // namespace sower::kernels::cuda
