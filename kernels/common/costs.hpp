#pragma once

#include "kernels/common/portable.hpp"

namespace sower::detail {
class CostFunctor;
}

namespace sower::kernels {

/// Cosine is `squared` on rescaled points, and haversine is `arc` between unit vectors.
enum class CostKind : std::uint8_t { squared, euclidean, manhattan, arc, matrix, functor };

/// The IUGG mean radius.
inline constexpr double kEarthRadiusKm = 6371.0088;

struct CostView {
  CostKind kind = CostKind::squared;
  /// Of the points; 0 for a matrix and for a functor.
  int dimension = 0;
  /// Whether a pass's rows are the support. Costs between points are symmetric and ignore it.
  bool transposed = false;

  RealArray matrix{};
  Index matrix_columns = 0;

  const detail::CostFunctor* functor = nullptr;
  const double* functor_source = nullptr;
  const double* functor_support = nullptr;
  int functor_dimension = 0;
  unsigned long long* functor_fault = nullptr;

  [[nodiscard]] SOWER_HD bool has_geometry() const { return dimension > 0; }

  [[nodiscard]] SOWER_HD double entry(Index row_id, Index column_id) const {
    return matrix[transposed ? column_id * matrix_columns + row_id
                             : row_id * matrix_columns + column_id];
  }
};

/// One side of a set of pairs: row-major points where the cost has geometry, and otherwise the
/// points' numbers in the matrix or for the functor.
struct Side {
  Index count = 0;
  const double* points = nullptr;
  const Id* ids = nullptr;

  [[nodiscard]] SOWER_HD Side slice(Index first, Index size, int dimension) const {
    return {size, points != nullptr ? points + first * dimension : nullptr,
            ids != nullptr ? ids + first : nullptr};
  }
};

template <class Real>
SOWER_HD Real squared_norm(const Real* x, int dimension) {
  // Four chains, since a single one waits on each addition.
  Real sums[4] = {};
  int k = 0;
  for (; k + 4 <= dimension; k += 4) {
    for (int c = 0; c < 4; ++c) sums[c] += x[k + c] * x[k + c];
  }
  for (; k < dimension; ++k) sums[0] += x[k] * x[k];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// What one coordinate adds to a pair's running total.
template <CostKind Kind, class Real>
SOWER_HD Real coordinate_term(Real x, Real y) {
  if constexpr (Kind == CostKind::manhattan) {
    return std::fabs(x - y);
  } else {
    return (x - y) * (x - y);
  }
}

/// In radians, between unit vectors. Measuring from the nearer of y and -y keeps asin well
/// conditioned up to the antipode.
template <class Real>
SOWER_HD Real angle_between(const Real* x, const Real* y) {
  Real near = 0;
  Real far = 0;
  for (int k = 0; k < 3; ++k) {
    near += (x[k] - y[k]) * (x[k] - y[k]);
    far += (x[k] + y[k]) * (x[k] + y[k]);
  }
  const Real angle = 2 * std::asin(std::sqrt(lesser(near, far)) / 2);
  return near <= far ? angle : static_cast<Real>(kPi) - angle;
}

/// In radians for `arc`.
template <CostKind Kind, class Real>
SOWER_HD Real distance(const Real* x, const Real* y, int dimension) {
  if constexpr (Kind == CostKind::arc) {
    return angle_between(x, y);
  } else {
    Real total = 0;
    for (int k = 0; k < dimension; ++k) total += coordinate_term<Kind>(x[k], y[k]);
    return Kind == CostKind::euclidean ? std::sqrt(total) : total;
  }
}

template <class Real>
SOWER_HD Real distance(CostKind kind, const Real* x, const Real* y, int dimension) {
  switch (kind) {
    case CostKind::euclidean: return distance<CostKind::euclidean>(x, y, dimension);
    case CostKind::manhattan: return distance<CostKind::manhattan>(x, y, dimension);
    case CostKind::arc: return distance<CostKind::arc>(x, y, dimension);
    default: return distance<CostKind::squared>(x, y, dimension);
  }
}

SOWER_HD double point_cost(const CostView& cost, const double* x, const double* y) {
  return distance(cost.kind, x, y, cost.dimension) *
         (cost.kind == CostKind::arc ? kEarthRadiusKm : 1.0);
}

/// For every kind but `functor`.
SOWER_HD double pair_cost(const CostView& cost, const Side& rows, Index i, const Side& columns,
                          Index j) {
  if (!cost.has_geometry()) return cost.entry(rows.ids[i], columns.ids[j]);
  return point_cost(cost, rows.points + i * cost.dimension, columns.points + j * cost.dimension);
}

/// Splits a factor on the cost so that most of it is paid once a point, and so that floats never
/// see the data's own units: factor * cost = after * distance(before * x, before * y).
struct CostScaling {
  double before = 1;
  double after = 1;
};

SOWER_HD CostScaling split_factor(CostKind kind, double factor) {
  switch (kind) {
    case CostKind::squared: return {std::sqrt(factor), 1};
    case CostKind::euclidean:
    case CostKind::manhattan: return {factor, 1};
    case CostKind::arc: return {1, factor * kEarthRadiusKm};
    default: return {1, factor};
  }
}

/// costs[i * columns.count + j], for every kind but `functor`.
struct TabulateCosts {
  CostView cost;
  Side rows;
  Side columns;
  double* costs;

  SOWER_HD void operator()(Index entry) const {
    costs[entry] = pair_cost(cost, rows, entry / columns.count, columns, entry % columns.count);
  }
};

}  // namespace sower::kernels
