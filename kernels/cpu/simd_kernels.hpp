#pragma once

// The calls that are compiled for every SIMD target and dispatched at run time.

#include "kernels/common/pair_pass.hpp"
#include "kernels/common/row_search.hpp"
#include "kernels/common/steps.hpp"

#include <span>

namespace sower::kernels::cpu {

/// Up to kBlockRows rows of a pass against some of its columns.
struct BlockTask {
  const PairPass* pass = nullptr;
  /// From PackColumns and PackPoints, in the pass's arithmetic, padded to kColumnBlock.
  const void* column_records = nullptr;
  const void* value_records = nullptr;
  Index first_row = 0;
  Index row_count = 0;
  /// The columns are first_column onwards, unless `chosen` lists them.
  Index first_column = 0;
  Index column_count = 0;
  const Id* chosen = nullptr;
  Partials partials{};
  Index slice = 0;
  /// Optional. The task then has all the columns that matter to its rows.
  const RowSearch* search = nullptr;
};

void sum_block(const BlockTask& task);

/// Some rows of a pass in the product form, against all of its columns.
struct StripTask {
  const PairPass* pass = nullptr;
  /// In the pass's arithmetic. For each kStripBlock columns: each coordinate, then the biases.
  const void* column_blocks = nullptr;
  Index first_row = 0;
  Index row_count = 0;
  /// Set to these rows' part. Padded to kStripBlock.
  double* column_masses = nullptr;
};

/// Writes the rows' softmins too.
void sum_strips(const StripTask& task);

/// Lines first_line onwards, at most kAxisLines of them.
inline constexpr Index kAxisLines = 32;
void sum_lines(const AxisPass& pass, Index first_line);

/// Up to kSampleRun consecutive samples of a log step. The arrays hold kSampleRun entries.
struct SampleRun {
  const SamplingProblem* problem = nullptr;
  /// Each point's scaled coordinates, then its potential, in the problem's precision.
  const void* source_records = nullptr;
  const void* support_records = nullptr;
  Index first = 0;
  Index count = 0;
  Id* rows = nullptr;
  Id* columns = nullptr;
  /// The D of each side's step, at the potentials in the records.
  void* row_ratios = nullptr;
  void* column_ratios = nullptr;
};

void evaluate_samples(const SampleRun& run);

/// What each draw of a block found on one side.
struct CrossedSide {
  Id* points = nullptr;
  /// R or K, in the problem's precision.
  void* means = nullptr;
  /// The log step's g.
  float* step_sizes = nullptr;
};

/// Whole blocks of crossed draws, evaluated at the potentials as they stand.
struct CrossedRun {
  const SamplingProblem* problem = nullptr;
  Batch draws{};
  CrossedSide rows{};
  CrossedSide columns{};
};

void cross_draws(const CrossedRun& run);

/// potentials -= log(factors), and the factors return to 1.
void subtract_logs(std::span<double> factors, double* potentials);

}  // namespace sower::kernels::cpu
