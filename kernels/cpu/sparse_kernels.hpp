#pragma once

// The SIMD parts of finding the pairs that matter, and of passes over them.

#include "kernels/common/pair_pass.hpp"
#include "kernels/common/sparse_ops.hpp"

#include <vector>

namespace sower::kernels::cpu {

/// Points as a length times a direction in 16-bit integers, two coordinates to a word. They lie in
/// blocks, each with one word of all its points after another.
struct CoarsePoints {
  const std::int32_t* words = nullptr;
  const float* lengths = nullptr;
  /// A column's bias, or a row's bar, as a base-2 exponent.
  const float* levels = nullptr;
  /// With the padding, which passes no bar.
  Index count = 0;
};
inline constexpr Index kCoarseBlock = 32;

struct CoarseTask {
  CoarsePoints rows;
  CoarsePoints columns;
  Index words = 0;
  /// Whole blocks.
  Index first_row = 0;
  Index row_count = 0;
};

/// Appends the row and the column of each pair that passes.
void screen_block(const CoarseTask& task, std::vector<Id>& rows, std::vector<Id>& columns);

void sum_lists(const SoftminOfLists& lists, Index begin, Index end);

/// Of each `x` from its `y`.
void squared_distances(const double* const* x, const double* const* y, Index count, int dimension,
                       double* out);

}  // namespace sower::kernels::cpu
