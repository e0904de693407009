#pragma once

// The SIMD parts of passes over nodes, which are matrix products in doubles.

#include "kernels/common/gridding.hpp"

#include <span>

namespace sower::kernels::cpu {

/// A run of nodes, each as sum * 2^reference. Runs start and end at multiples of the padding.
struct ScaledNodes {
  Index first = 0;
  Index count = 0;
  double* sums = nullptr;
  double* references = nullptr;
};
inline constexpr Index kNodePadding = 8;

/// Adds the binned points from `begin` to `end`, whose windows all lie within `nodes`.
void spread_points(const SpreadOntoNodes& spread, Index begin, Index end, const ScaledNodes& nodes);
/// Adds the nodes from `begin` to `end`, which both have.
void add_nodes(const ScaledNodes& from, const ScaledNodes& to, Index begin, Index end);
/// The sums from `begin` to `end` become the nodes' natural logarithms.
void take_logs(const ScaledNodes& nodes, Index begin, Index end);
void gather_points(const GatherFromNodes& gather, Index begin, Index end);

/// Outputs of an axis pass that lie so near `centre` that one scaling of the inputs serves all.
struct AxisBlock {
  Index first = 0;
  Index count = 0;
  double centre = 0;
};
/// A block starts at a multiple of this.
inline constexpr Index kAxisBlockUnit = 8;

/// With to_i = centre + offset, (to_i - from_j)^2 is (centre - from_j)^2, less
/// 2 offset (from_j - middle), plus a term of i alone. `factors` has the exponentials of the second
/// part, by units of outputs, then by input, then by output.
struct AxisProduct {
  const AxisPass* pass = nullptr;
  std::span<const AxisBlock> blocks;
  double middle = 0;
  double* factors = nullptr;
};

void tabulate_factors(const AxisProduct& product, const AxisBlock& block, Index first_output);
/// Lines first_line onwards, at most kAxisLines of them.
void multiply_lines(const AxisProduct& product, Index first_line);

}  // namespace sower::kernels::cpu
