#pragma once

#include <sower/arrays.hpp>
#include <sower/export.hpp>

#include <cstdint>
#include <memory>
#include <vector>

namespace sower {

namespace detail {
struct SolutionState;
}

/// Entry e joins source point rows[e] and support point columns[e].
struct PlanEntries {
  std::vector<std::int64_t> rows{};
  std::vector<std::int64_t> columns{};
  std::vector<double> masses{};
};

/// The transport plan, with a row for each source point and a total of 1. It is never stored: each
/// call is a pass over the pairs. After a multiscale solve the calls go through the coarse cells,
/// which makes them linear in the points, and approximate. Results are in host memory.
class SOWER_API Plan {
 public:
  /// For each source point, the mean of the support points that it is sent to.
  [[nodiscard]] Matrix barycentric_map() const;
  /// The same for other points. The cost must be a Metric.
  [[nodiscard]] Matrix barycentric_map(const Matrix& points) const;

  /// `values` has a row for each support point.
  [[nodiscard]] Matrix times(const Matrix& values) const;
  /// `values` has a row for each source point.
  [[nodiscard]] Matrix transposed_times(const Matrix& values) const;

  /// Each row's `count` largest entries, largest first; fewer where its other pairs are forbidden.
  [[nodiscard]] PlanEntries top(std::int64_t count) const;
  /// The entries that exceed `mass`, by row and then by column.
  [[nodiscard]] PlanEntries above(double mass) const;
  /// Independent draws, each with mass 1 / count.
  [[nodiscard]] PlanEntries sample(std::int64_t count, std::uint64_t seed = 0) const;
  /// Refused beyond 2^28 entries.
  [[nodiscard]] Matrix dense() const;

  /// The same plan, with every call going over all pairs.
  [[nodiscard]] Plan exact() const;

 private:
  friend class Solution;
  Plan(std::shared_ptr<detail::SolutionState> state, std::int64_t input, bool exact);

  std::shared_ptr<detail::SolutionState> state_;
  std::int64_t input_;
  bool exact_;
};

}  // namespace sower
