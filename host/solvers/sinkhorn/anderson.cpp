#include "host/solvers/sinkhorn/anderson.hpp"

#include <cmath>

namespace sower {
namespace {

constexpr std::size_t kDepth = 10;
static_assert(kDepth + 1 <= kernels::kMostTerms);
/// Relative to each change: keeps nearly dependent changes solvable.
constexpr double kHistoryRidge = 1e-10;
/// Relative to the residual: caps the leap when the residual hardly changes.
constexpr double kLeash = 1e-6;

double& at(std::vector<double>& triangle, std::size_t row, std::size_t column) {
  return triangle[row * (row + 1) / 2 + column];
}

/// `gram` holds the inner products of `count` changes and then the residual. A Cholesky
/// factorisation of it leaves the least-squares problem's forward solve in the last row.
std::vector<double> fit_coefficients(std::vector<double> gram, std::size_t count) {
  const double leash = kLeash * at(gram, count, count);
  for (std::size_t row = 0; row <= count; ++row) {
    at(gram, row, row) = at(gram, row, row) * (1 + kHistoryRidge) + leash;
    for (std::size_t column = 0; column <= row && column < count; ++column) {
      double value = at(gram, row, column);
      for (std::size_t k = 0; k < column; ++k) value -= at(gram, row, k) * at(gram, column, k);
      at(gram, row, column) = row == column ? std::sqrt(value) : value / at(gram, column, column);
    }
  }
  std::vector<double> coefficients(count);
  for (std::size_t row = count; row-- > 0;) {
    double value = at(gram, count, row);
    for (std::size_t k = row + 1; k < count; ++k) value -= at(gram, k, row) * coefficients[k];
    coefficients[row] = value / at(gram, row, row);
    if (!std::isfinite(coefficients[row])) return {};
  }
  return coefficients;
}

}  // namespace

Vec Anderson::extrapolate(Vec image, Vec residual, const Vec& weights, const Ranks& ranks) {
  if (!image_.empty()) {
    if (image_changes_.size() == kDepth) {
      image_changes_.pop_front();
      residual_changes_.pop_front();
    }
    image_changes_.push_back(combine({{1, image}, {-1, image_}}));
    residual_changes_.push_back(combine({{1, residual}, {-1, residual_}}));
  }
  image_ = std::move(image);
  residual_ = std::move(residual);
  const std::size_t count = image_changes_.size();
  if (count == 0) return image_.clone();

  kernels::InnerProducts products{{}, weights.data(), {}};
  for (std::size_t k = 0; k < count; ++k) products.vectors[k] = residual_changes_[k].data();
  products.vectors[count] = residual_.data();
  std::vector<double> gram((count + 1) * (count + 2) / 2);
  weights.backend().reduce(weights.size(), products, gram);
  const std::vector<double> coefficients = fit_coefficients(ranks.mean(std::move(gram)), count);
  if (coefficients.empty()) return retreat();

  std::vector<Term> terms{{1, image_}};
  for (std::size_t k = 0; k < count; ++k) terms.emplace_back(-coefficients[k], image_changes_[k]);
  return combine(terms);
}

Vec Anderson::retreat() {
  image_changes_.clear();
  residual_changes_.clear();
  return image_.clone();
}

void Anderson::clear() { *this = {}; }

}  // namespace sower
