// With each covariance as L L^T, the barycenter's L is the mean of the others, each turned to fit
// it best. Unlike the usual fixed point, this generalised Procrustes form inverts nothing, so it
// serves for singular covariances, and for coordinates in very different units.

#include "host/defaults/bures.hpp"

#include "host/defaults/outline.hpp"

#include <Eigen/SVD>

namespace sower {
namespace {

using SquareSvd = Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner>;

/// Beyond this, the decompositions would take longer than the solve.
constexpr Index kMostBuresDimensions = 128;
constexpr int kMostProcrustesRounds = 10;
/// Far below what a sample can tell.
constexpr double kProcrustesTolerance = 3e-3;
/// Of the largest variance. Less is rounding.
constexpr double kLeastVarianceShare = 1e-14;

/// The principal axes, and the deviation along each.
struct PrincipalAxes {
  Eigen::MatrixXd axes;
  Eigen::VectorXd deviations;

  explicit PrincipalAxes(const PointSet& set) {
    const SquareSvd svd(covariance_of(set), Eigen::ComputeFullU);
    const Eigen::ArrayXd variances = svd.singularValues();
    axes = svd.matrixU();
    deviations = (variances > kLeastVarianceShare * variances[0]).select(variances.sqrt(), 0);
  }

  [[nodiscard]] Eigen::MatrixXd root() const { return axes * deviations.asDiagonal(); }
};

/// The orthogonal R that brings `from` R nearest to `to`.
Eigen::MatrixXd best_turn(const Eigen::MatrixXd& from, const Eigen::MatrixXd& to) {
  const SquareSvd svd(from.transpose() * to, Eigen::ComputeFullU | Eigen::ComputeFullV);
  return svd.matrixU() * svd.matrixV().transpose();
}

Eigen::VectorXd coordinate_deviations(const PointSet& set) {
  const Eigen::RowVectorXd mean = set.weights.transpose() * set.points;
  const PointRows squares = (set.points.rowwise() - mean).cwiseAbs2();
  return (set.weights.transpose() * squares).cwiseSqrt().transpose();
}

Eigen::VectorXd inverse_or_zero(const Eigen::VectorXd& values) {
  return (values.array() > 0).select(values.cwiseInverse(), 0);
}

}  // namespace

BuresBarycenter::BuresBarycenter(const std::vector<const PointSet*>& sets,
                                 const std::vector<double>& theta) {
  const Index width = sets[0]->width();
  if (width > kMostBuresDimensions) {
    root_.setZero(width, 1);
    for (std::size_t k = 0; k < sets.size(); ++k)
      root_ += theta[k] * coordinate_deviations(*sets[k]);
    return;
  }
  std::vector<Eigen::MatrixXd> roots;
  root_.setZero(width, width);
  for (std::size_t k = 0; k < sets.size(); ++k) {
    const PrincipalAxes own(*sets[k]);
    root_ += theta[k] * roots.emplace_back(own.root() * own.axes.transpose());
  }
  for (int round = 0; round < kMostProcrustesRounds; ++round) {
    Eigen::MatrixXd next = Eigen::MatrixXd::Zero(width, width);
    for (std::size_t k = 0; k < sets.size(); ++k)
      next += theta[k] * (roots[k] * best_turn(roots[k], root_));
    root_.swap(next);
    if ((root_ - next).norm() <= kProcrustesTolerance * root_.norm()) break;
  }
}

PointRows BuresBarycenter::carry(const PointSet& set, const PointRows& offsets) const {
  if (set.width() > kMostBuresDimensions) {
    const Eigen::VectorXd stretch =
        root_.col(0).cwiseProduct(inverse_or_zero(coordinate_deviations(set)));
    return offsets * stretch.asDiagonal();
  }
  const PrincipalAxes own(set);
  const Eigen::MatrixXd whiten = own.axes * inverse_or_zero(own.deviations).asDiagonal();
  const Eigen::MatrixXd colour = best_turn(own.root(), root_) * root_.transpose();
  const Eigen::MatrixXd map = whiten * colour;
  return offsets * map;
}

double least_variance(const PointSet& set) {
  const Eigen::VectorXd deviations = PrincipalAxes(set).deviations;
  const Index rank = (deviations.array() > 0).count();
  return rank > 0 ? deviations[rank - 1] * deviations[rank - 1] : 0;
}

}  // namespace sower
