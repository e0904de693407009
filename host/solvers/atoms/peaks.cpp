#include "host/solvers/atoms/peaks.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include <algorithm>

namespace sower {
namespace {

constexpr int kMostClimbingSteps = 60;
/// In deviations of the noise. Climbers this near are on one hill.
constexpr double kSameHill = 0.1;
/// The trust radius: its start for each coordinate, how it changes, and where a climber gives up.
constexpr double kFirstClimb = 0.7;
constexpr double kClimbCut = 0.25;
constexpr double kClimbGrowth = 2;
constexpr double kLeastClimb = 1e-6;
/// Of |log D|. A peak far from 1 needs no precision, but a shoulder can look like one.
constexpr double kShareLeftToGain = 0.02;
constexpr double kShareLeftAtTop = 1e-5;

using Spectrum = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

struct Climber {
  Eigen::RowVectorXd place;
  double radius = 0;
  double log_height = -kInfinity;
  /// At the place: inverse deviations, and in those units the slope and the concavity of log D.
  Eigen::RowVectorXd units{};
  Eigen::VectorXd gradient{};
  Eigen::MatrixXd concavity{};
  std::vector<bool> pinned{};
  /// The next step, and what it promises.
  Eigen::VectorXd step{};
  double gain = 0;
  bool climbing = true;

  void arrive(const Eigen::RowVectorXd& there, const Heights& heights, Index j) {
    const auto dimension = static_cast<int>(there.size());
    place = there;
    log_height = std::log(heights.value(j));
    units.resize(dimension);
    pinned.resize(dimension);
    for (int k = 0; k < dimension; ++k) {
      units[k] = heights.precision_root(j, k);
      pinned[k] = heights.is_pinned(j, k);
    }
    gradient = heights.unit_gradient(j);
    if (heights.has_hessian())
      concavity = heights.unit_concavity(j) + gradient * gradient.transpose();
  }

  /// Newton's step where log D is concave, and out to the radius along any other direction.
  /// Without a Hessian it is the mean shift.
  void plan() {
    step = gradient;
    if (concavity.size() > 0) {
      if (const Eigen::LLT<Eigen::MatrixXd> factor(concavity); factor.info() == Eigen::Success) {
        step = factor.solve(gradient);
      } else {
        step.setConstant(kInfinity);
      }
      if (!(step.norm() <= radius)) step = step_by_directions();
    }
    if (const double length = step.norm(); length > radius) step *= radius / length;
    gain = gradient.dot(step) - (concavity.size() > 0 ? step.dot(concavity * step) / 2 : 0);
  }

  [[nodiscard]] Eigen::VectorXd step_by_directions() const {
    const Spectrum spectrum(concavity);
    Eigen::VectorXd along = spectrum.eigenvectors().transpose() * gradient;
    for (Index e = 0; e < along.size(); ++e) {
      const double bend = spectrum.eigenvalues()[e];
      along[e] =
          bend * radius > std::abs(along[e]) ? along[e] / bend : std::copysign(radius, along[e]);
    }
    return spectrum.eigenvectors() * along;
  }

  [[nodiscard]] Eigen::RowVectorXd target() const {
    Eigen::RowVectorXd there = place;
    for (Index k = 0; k < step.size(); ++k) there[k] += pinned[k] ? 0 : step[k] / units[k];
    return there;
  }
};

/// Of two on one hill, keeps the higher.
void drop_followers(std::vector<Climber>& climbers) {
  std::erase_if(climbers, [](const Climber& one) { return std::isinf(one.log_height); });
  if (climbers.empty()) return;
  PointRows places(std::ssize(climbers), climbers[0].place.size());
  PointRows units = places;
  for (Index c = 0; c < places.rows(); ++c) {
    places.row(c) = climbers[c].place;
    units.row(c) = climbers[c].units;
  }
  const auto promise = [](const Climber& one) { return one.log_height + one.gain; };
  for (const NearPair& pair : near_pairs(places, units, kSameHill)) {
    Climber& first = climbers[pair.first];
    Climber& second = climbers[pair.second];
    (promise(first) < promise(second) ? first : second).log_height = -kInfinity;
  }
  std::erase_if(climbers, [](const Climber& one) { return std::isinf(one.log_height); });
}

}  // namespace

PointSet climb_to_peaks(const Observed& observed, const Vec& a, const PointRows& starts,
                        double resolution, bool to_the_top) {
  const double share = to_the_top ? kShareLeftAtTop : kShareLeftToGain;
  const double first_radius = kFirstClimb * std::sqrt(observed.dimension());
  std::vector<Climber> climbers;
  climbers.reserve(starts.rows());
  for (Index c = 0; c < starts.rows(); ++c) climbers.push_back({starts.row(c), first_radius});
  for (int round = 0; round < kMostClimbingSteps; ++round) {
    PointRows targets(std::ranges::count_if(climbers, &Climber::climbing), starts.cols());
    if (targets.rows() == 0) break;
    Index t = 0;
    for (const Climber& one : climbers) {
      if (one.climbing) targets.row(t++) = one.target();
    }
    observed.fold(targets);
    const Heights heights = observed.shapes(targets, a);
    t = 0;
    for (Climber& one : climbers) {
      if (!one.climbing) continue;
      if (std::log(heights.value(t)) > one.log_height) {
        one.arrive(targets.row(t), heights, t);
        // A thin ridge that runs across the axes is many of these units long.
        if (round > 0)
          one.radius = std::max(std::min(first_radius, kClimbGrowth * one.radius),
                                kClimbGrowth * one.step.norm());
      } else {
        one.radius = kClimbCut * one.step.norm();
      }
      ++t;
      one.plan();
      one.climbing = one.radius > kLeastClimb &&
                     one.gain > std::max(resolution, share * std::abs(one.log_height));
    }
    drop_followers(climbers);
  }
  PointSet peaks{PointRows(std::ssize(climbers), starts.cols()),
                 Eigen::VectorXd(std::ssize(climbers))};
  for (Index c = 0; c < peaks.count(); ++c) {
    peaks.points.row(c) = climbers[c].place;
    peaks.weights[c] = climbers[c].log_height + std::max(0.0, climbers[c].gain);
  }
  return peaks;
}

Eigen::MatrixXd made_positive(const Eigen::MatrixXd& matrix, double least) {
  Eigen::MatrixXd lowered = matrix;
  lowered.diagonal().array() -= least;
  if (Eigen::LLT<Eigen::MatrixXd>(lowered).info() == Eigen::Success) return matrix;
  const Spectrum spectrum(matrix);
  const Eigen::MatrixXd scaled =
      spectrum.eigenvectors() * spectrum.eigenvalues().cwiseAbs().cwiseMax(least).asDiagonal();
  return scaled * spectrum.eigenvectors().transpose();
}

}  // namespace sower
