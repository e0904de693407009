#pragma once

#include <sower/arrays.hpp>
#include <sower/export.hpp>

#include <cstdint>
#include <memory>
#include <vector>

namespace sower {

namespace detail {
struct SolutionState;
enum class ShortCuts : std::uint8_t { checked, always, never };
}  // namespace detail

/// Some entries of a plan, in coordinate form. Entry e joins source point rows[e] and support point
/// columns[e].
struct PlanEntries {
  /// Each entry's source point, counting from 0.
  std::vector<std::int64_t> rows{};
  /// Each entry's support point, counting from 0.
  std::vector<std::int64_t> columns{};
  /// The mass that each entry moves.
  std::vector<double> masses{};
};

/// The transport plan, with a row for each source point and Summary::mass in all. It is never
/// stored: each call is a pass over the pairs. After a multiscale solve, maps and products go
/// through the coarse cells, in linear time, if a check on exact rows allows it. Results are in
/// host memory.
class SOWER_API Plan {
 public:
  /// For each source point, the mean of the support points that it is sent to.
  [[nodiscard]] Matrix barycentric_map() const;
  /// Where other points would be sent on average. The cost must be a Metric.
  [[nodiscard]] Matrix barycentric_map(const Matrix& points) const;

  /// The plan times `values`, which has a row for each support point.
  [[nodiscard]] Matrix times(const Matrix& values) const;
  /// The plan's transpose times `values`, which has a row for each source point.
  [[nodiscard]] Matrix transposed_times(const Matrix& values) const;

  /// Each row's `count` largest entries, largest first; fewer where its other pairs are forbidden.
  [[nodiscard]] PlanEntries top(std::int64_t count) const;
  /// The entries that exceed `mass`, by row and then by column.
  [[nodiscard]] PlanEntries above(double mass) const;
  /// Independent draws, each with an equal share of the mass.
  [[nodiscard]] PlanEntries sample(std::int64_t count, std::uint64_t seed = 0) const;
  /// For each source point, a support point drawn from its row; -1 if all its pairs are forbidden.
  [[nodiscard]] std::vector<std::int64_t> partners(std::uint64_t seed = 0) const;
  /// A support point drawn for each of some other points. The cost must be a Metric. The points are
  /// mixed into the seed, so fresh ones get independent draws.
  [[nodiscard]] std::vector<std::int64_t> partners(const Matrix& points,
                                                   std::uint64_t seed = 0) const;
  /// The whole matrix, source by support. Refused beyond 2^28 entries.
  [[nodiscard]] Matrix dense() const;

  /// The same plan, with every call going over all pairs.
  [[nodiscard]] Plan exact() const;
  /// The same plan, going through a multiscale solve's cells with no check.
  [[nodiscard]] Plan approximate() const;

 private:
  friend class Solution;
  Plan(std::shared_ptr<detail::SolutionState> state, std::int64_t input,
       detail::ShortCuts short_cuts = detail::ShortCuts::checked);

  std::shared_ptr<detail::SolutionState> state_;
  std::int64_t input_;
  detail::ShortCuts short_cuts_;
};

}  // namespace sower
