#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace sower {

/// A polynomial on the cube [-1, 1]^3, as a sum of products of Chebyshev's. An axis that is not
/// needed has degree 0.
class ChebyshevSeries {
 public:
  static constexpr int kAxes = 3;
  static constexpr int kHighestDegree = 127;
  using Degrees = std::array<int, kAxes>;

  /// Where it takes its values along an axis of that degree.
  static double node(int degree, int index);
  /// By how much interpolation at those nodes may enlarge an error.
  static double lebesgue_constant(int degree);
  /// The least degree that interpolates within `error` any function for which
  /// |f(x + i t)| <= exp(growth t^2) everywhere, or -1 if none does.
  static int degree_for(double growth, double error);

  /// Through the values at the nodes, with the last axis innermost.
  ChebyshevSeries(const Degrees& degrees, std::vector<double> values);

  [[nodiscard]] double upper_bound() const;
  [[nodiscard]] double at_centre() const;
  /// The one along which it varies most.
  [[nodiscard]] int steepest_axis() const;
  [[nodiscard]] std::size_t size() const { return terms_.size(); }
  /// The lower or the upper half of an axis, stretched to the whole.
  [[nodiscard]] ChebyshevSeries half(int axis, bool upper) const;
  /// Drops the highest degrees whose terms come to at most `most`, and returns what they did.
  double truncate(double most);

 private:
  /// Each line along the axis becomes entry(row, column) times itself, with `rows` terms.
  template <class Entry>
  void transform(int axis, int rows, const Entry& entry);
  /// Of the terms' sizes, for each degree along the axis.
  [[nodiscard]] std::vector<double> totals_along(int axis) const;
  [[nodiscard]] std::size_t stride_of(int axis) const;

  Degrees degrees_;
  std::vector<double> terms_;
};

}  // namespace sower
