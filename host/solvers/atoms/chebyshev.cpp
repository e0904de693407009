#include "host/solvers/atoms/chebyshev.hpp"

#include <Eigen/Core>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace sower {
namespace {

constexpr int kChebyshevTerms = ChebyshevSeries::kHighestDegree + 1;

/// Row k has the terms of T_k((x + 1) / 2), from T_{k+1}(y) = 2 y T_k(y) - T_{k-1}(y).
const std::vector<std::array<double, kChebyshevTerms>>& upper_halves() {
  static const auto rows = [] {
    std::vector<std::array<double, kChebyshevTerms>> made(kChebyshevTerms);
    made[0][0] = 1;
    made[1][0] = made[1][1] = 0.5;
    for (int k = 1; k + 1 < kChebyshevTerms; ++k) {
      for (int m = 0; m <= k; ++m) {
        made[k + 1][m] += made[k][m] - made[k - 1][m];
        made[k + 1][m + 1] += made[k][m] / 2;
        made[k + 1][std::abs(m - 1)] += made[k][m] / 2;
      }
    }
    return made;
  }();
  return rows;
}

}  // namespace

double ChebyshevSeries::node(int degree, int index) {
  return degree == 0 ? 0 : std::cos(std::numbers::pi * (index % (2 * degree)) / degree);
}

double ChebyshevSeries::lebesgue_constant(int degree) {
  return 1 + 2 / std::numbers::pi * std::log(degree + 1);
}

/// A function that is at most M within the Bernstein ellipse rho, whose height is
/// (rho - 1 / rho) / 2, is interpolated within 4 M rho^-degree / (rho - 1). Any rho gives a bound,
/// and this one is near the best.
int ChebyshevSeries::degree_for(double growth, double error) {
  if (growth == 0) return 0;
  for (int degree = 1; degree <= kHighestDegree; ++degree) {
    const double log_rho = std::asinh(degree / growth) / 2;
    const double log_bound = growth * std::pow(std::sinh(log_rho), 2) - degree * log_rho;
    if (4 * std::exp(log_bound) / std::expm1(log_rho) <= error) return degree;
  }
  return -1;
}

std::size_t ChebyshevSeries::stride_of(int axis) const {
  std::size_t stride = 1;
  for (int k = axis + 1; k < kAxes; ++k) stride *= degrees_.at(k) + 1;
  return stride;
}

template <class Entry>
void ChebyshevSeries::transform(int axis, int rows, const Entry& entry) {
  using Terms = Eigen::Map<Eigen::MatrixXd>;
  const int columns = degrees_.at(axis) + 1;
  const auto stride = static_cast<Eigen::Index>(stride_of(axis));
  const Eigen::Index lines = std::ssize(terms_) / (stride * columns);
  const Eigen::MatrixXd matrix = Eigen::MatrixXd::NullaryExpr(rows, columns, entry);
  std::vector<double> made(lines * rows * stride);
  if (stride == 1) {
    Terms(made.data(), rows, lines).noalias() = matrix * Terms(terms_.data(), columns, lines);
  }
  for (Eigen::Index line = 0; stride > 1 && line < lines; ++line) {
    Terms(&made[line * rows * stride], stride, rows).noalias() =
        Terms(&terms_[line * columns * stride], stride, columns) * matrix.transpose();
  }
  terms_ = std::move(made);
  degrees_.at(axis) = rows - 1;
}

ChebyshevSeries::ChebyshevSeries(const Degrees& degrees, std::vector<double> values)
    : degrees_(degrees), terms_(std::move(values)) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const int degree = degrees.at(axis);
    if (degree == 0) continue;
    const auto halved = [degree](int index) { return index % degree == 0 ? 0.5 : 1; };
    std::vector<double> cosines;
    for (int row = 0; row <= degree; ++row) {
      for (int column = 0; column <= degree; ++column)
        cosines.push_back(2 * halved(row) * halved(column) * node(degree, row * column) / degree);
    }
    transform(axis, degree + 1, [&](Eigen::Index row, Eigen::Index column) {
      return cosines[row * (degree + 1) + column];
    });
  }
}

double ChebyshevSeries::upper_bound() const {
  return std::accumulate(terms_.begin() + 1, terms_.end(), terms_[0],
                         [](double total, double term) { return total + std::abs(term); });
}

double ChebyshevSeries::at_centre() const {
  const auto sign = [](int degree) { return degree % 4 == 0 ? 1 : -1; };
  double total = 0;
  for (int a = 0; a <= degrees_[0]; a += 2) {
    for (int b = 0; b <= degrees_[1]; b += 2) {
      for (int c = 0; c <= degrees_[2]; c += 2)
        total += sign(a + b + c) * terms_[(a * (degrees_[1] + 1) + b) * (degrees_[2] + 1) + c];
    }
  }
  return total;
}

std::vector<double> ChebyshevSeries::totals_along(int axis) const {
  std::vector<double> totals(degrees_.at(axis) + 1);
  const std::size_t stride = stride_of(axis);
  for (auto term = terms_.begin(); term != terms_.end();) {
    for (double& total : totals) {
      for (std::size_t s = 0; s < stride; ++s) total += std::abs(*term++);
    }
  }
  return totals;
}

int ChebyshevSeries::steepest_axis() const {
  std::array<double, kAxes> changes{};
  for (int axis = 0; axis < kAxes; ++axis) {
    const std::vector<double> totals = totals_along(axis);
    for (std::size_t degree = 1; degree < totals.size(); ++degree)
      changes.at(axis) += static_cast<double>(degree) * totals[degree];
  }
  return static_cast<int>(std::ranges::max_element(changes) - changes.begin());
}

ChebyshevSeries ChebyshevSeries::half(int axis, bool upper) const {
  ChebyshevSeries part = *this;
  const auto& halves = upper_halves();
  part.transform(axis, degrees_.at(axis) + 1, [&](Eigen::Index row, Eigen::Index column) {
    return upper || (row + column) % 2 == 0 ? halves[column][row] : -halves[column][row];
  });
  return part;
}

double ChebyshevSeries::truncate(double most) {
  double dropped = 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    const std::vector<double> totals = totals_along(axis);
    int degree = degrees_.at(axis);
    while (degree > 0 && dropped + totals[degree] <= most * (axis + 1) / kAxes)
      dropped += totals[degree--];
    const std::size_t whole = stride_of(axis) * (degrees_.at(axis) + 1);
    const std::size_t kept = stride_of(axis) * (degree + 1);
    for (std::size_t line = 1; kept < whole && line < terms_.size() / whole; ++line)
      std::copy_n(&terms_[line * whole], kept, &terms_[line * kept]);
    terms_.resize(terms_.size() / whole * kept);
    degrees_.at(axis) = degree;
  }
  return dropped;
}

}  // namespace sower
