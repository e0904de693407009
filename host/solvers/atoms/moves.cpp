// L-BFGS on each atom's place and the root of its mass, which need no bounds. In few dimensions
// neighbours overlap so much that only Newton's method would do, and in many a Hessian is too dear
// and not needed. So the preconditioner is the Hessian within groups of neighbours, as large as the
// steps can pay for.

#include "host/solvers/atoms/moves.hpp"

#include "host/core/lbfgs.hpp"
#include "host/solvers/atoms/peaks.hpp"
#include "host/solvers/likelihood/mass_steps.hpp"

#include <Eigen/Cholesky>

#include <algorithm>
#include <bit>

namespace sower {
namespace {

constexpr std::size_t kMoveMemory = 20;
constexpr int kMostMoves = 40;
/// Above this gap so many atoms are still to come that these need not be well placed.
constexpr double kRoughGap = 0.1;
constexpr int kMostRoughMoves = 10;
/// A Hessian takes as long as a move for each so many unknowns in a group.
constexpr double kUnknownsForMove = 12;
constexpr int kMostStepsDown = 2;
/// Of what a move's slope promises; the least of a parabola gains a half. With less, it has left a
/// valley.
constexpr double kGoodShare = 0.2;
/// In deviations of the noise.
constexpr double kLongestMove = 1;
constexpr double kMoveCut = 0.3;
constexpr int kMostMoveCuts = 6;
constexpr double kMoveArmijoShare = 1e-4;
/// Where rounding hides the gain, the slope after a move may be this share of the one before.
constexpr double kMostOvershoot = 0.9;
/// Of the gap. It keeps steps along flat valleys short while the gradient is large.
constexpr double kDampingShare = 0.1;
constexpr double kLeastDamping = 1e-13;
/// The unknowns of a group. Its products cost that many sums for each feature of each row, and its
/// factor their square.
constexpr double kGroupUnknownsByProducts = 1500;
constexpr double kGroupUnknownsByFactor = 100;

/// The inverse of the objective's Hessian, made positive and cut into groups.
class GroupHessian {
 public:
  GroupHessian(const Observed& observed, const FittedAtoms& fit, const Heights& heights, double gap)
      : width_(1 + observed.dimension()), scales_(fit.atoms.count() * width_) {
    const PointSet& atoms = fit.atoms;
    // In these units, a step of EM is the gradient.
    for (Index j = 0; j < atoms.count(); ++j) {
      scales_[j * width_] = 0.5;
      for (int k = 0; k + 1 < width_; ++k) {
        scales_[j * width_ + 1 + k] =
            heights.is_pinned(j, k)
                ? 0
                : 1 / (std::sqrt(atoms.weights[j]) * heights.precision_root(j, k));
      }
    }
    const double damping = std::clamp(kDampingShare * gap, kLeastDamping, 1.0);
    const double unknowns =
        std::min(kGroupUnknownsByProducts / std::sqrt(static_cast<double>(width_)),
                 std::sqrt(kGroupUnknownsByFactor * static_cast<double>(observed.count())));
    const auto most = static_cast<std::uint64_t>(unknowns / static_cast<double>(width_)) + 1;
    // A power of two follows the spatial order's own cuts.
    const auto size = static_cast<Index>(
        std::cmp_less_equal(atoms.count(), most) ? atoms.count() : std::bit_floor(most));
    if (!heights.has_hessian() || (gap > kRoughGap && size < atoms.count())) return;
    const Vec records = observed.records(atoms.points);
    for (Index first = 0; first < atoms.count(); first += size) {
      const ComponentList group =
          ComponentList::all(records.data() + first * observed.host_view().record_width(),
                             std::min(size, atoms.count() - first));
      add_group(observed.ratios().products(group, fit.a.data(), true), first, group.count(), atoms,
                heights, damping);
    }
  }

  [[nodiscard]] bool is_whole() const { return factors_.size() == 1; }
  /// How many moves it should serve, for its cost to be a share of theirs.
  [[nodiscard]] int moves_to_repay() const {
    if (factors_.empty()) return kMostMoves;
    return 1 + static_cast<int>(static_cast<double>(factors_[0].rows()) / kUnknownsForMove);
  }

  Numbers operator()(Numbers gradient) const {
    Eigen::Map<Eigen::VectorXd> all(gradient.data(), std::ssize(gradient));
    all.array() *= scales_.array();
    Index first = 0;
    for (const Eigen::LLT<Eigen::MatrixXd>& factor : factors_) {
      const Eigen::VectorXd part = all.segment(first, factor.rows());
      all.segment(first, factor.rows()) = factor.solve(part).eval();
      first += factor.rows();
    }
    all.array() *= scales_.array();
    return gradient;
  }

 private:
  void add_group(const std::vector<double>& products, Index first, Index count,
                 const PointSet& atoms, const Heights& heights, double damping) {
    const Index size = count * width_;
    // L's derivatives are 2 root(x) p in the root of a mass, and x p' in a place.
    Eigen::VectorXd factors = scales_.segment(first * width_, size);
    for (Index f = 0; f < size; ++f) {
      const double mass = atoms.weights[first + f / width_];
      factors[f] *= f % width_ == 0 ? 2 * std::sqrt(mass) : mass;
    }
    Eigen::MatrixXd hessian = Eigen::MatrixXd::Zero(size, size);
    for (Index f = 0; f < size; ++f) {
      for (Index g = 0; g <= f; ++g) {
        if (factors[f] != 0 && factors[g] != 0)
          hessian(f, g) = products[f * (size + 1) + g] * factors[f] * factors[g];
      }
    }
    for (Index j = 0; j < count; ++j) {
      const double height = heights.value(first + j);
      hessian(j * width_, j * width_) += std::abs(1 - height) / 2;
      if (height > 0) {
        hessian.block(j * width_ + 1, j * width_ + 1, width_ - 1, width_ - 1) +=
            height * made_positive(heights.unit_concavity(first + j), 0);
      }
    }
    constexpr double kDampingGrowth = 100;
    Eigen::LLT<Eigen::MatrixXd>& factor = factors_.emplace_back();
    do {
      hessian.diagonal().array() += damping;
      damping *= kDampingGrowth;
    } while (factor.compute(hessian).info() != Eigen::Success && std::isfinite(damping));
  }

  Index width_;
  Eigen::VectorXd scales_;
  std::vector<Eigen::LLT<Eigen::MatrixXd>> factors_;
};

/// A point of the descent. Its numbers are, for each atom, the root of its mass and then its place.
struct Trial {
  Numbers point;
  FittedAtoms fit;
  /// Of the objective, from the last point.
  double rise = 0;
  Numbers gradient{};
};

/// Moves under one Hessian.
class Mover {
 public:
  Mover(const Observed& observed, FittedAtoms& fit, const MoveLimits& limits)
      : observed_(observed),
        fit_(fit),
        width_(1 + observed.dimension()),
        rounding_(limits.rounding),
        bar_(limits.own_term),
        first_masses_(fit.atoms.weights),
        start_(observed.shapes(fit.atoms.points, fit.a)),
        hessian_(observed, fit, start_, limits.gap) {
    for (Index j = 0; j < fit.atoms.count(); ++j) {
      point_.push_back(std::sqrt(fit.atoms.weights[j]));
      for (int k = 0; k + 1 < width_; ++k) point_.push_back(fit.atoms.points(j, k));
    }
    gradient_ = gradient_at(point_, start_);
  }

  /// Whether a new Hessian is due.
  [[nodiscard]] bool is_spent() const { return is_spent_ || moves_ >= hessian_.moves_to_repay(); }
  /// About how far D's peak at an atom was from 1, at most, before the last move.
  [[nodiscard]] double distance() const { return distance_; }

  /// Returns whether another move may be of use.
  bool move(double goal, bool may_bend = true) {
    const Numbers step = direction(gradient_);
    const double slope = dot(step, gradient_);
    distance_ = distance_before(step);
    if (!(slope > 0) || distance_ <= goal) return false;
    double length = std::min(1.0, kLongestMove / longest(step));
    for (int cuts = 0; cuts < kMostMoveCuts; ++cuts, length *= kMoveCut) {
      if (try_move(step, length, slope, may_bend)) return true;
    }
    if (history_.empty()) return false;
    history_.forget();
    return true;
  }

 private:
  [[nodiscard]] Numbers direction(const Numbers& gradient) const {
    return history_.direction(gradient, std::cref(hessian_));
  }

  [[nodiscard]] Numbers gradient_at(const Numbers& point, const Heights& heights) const {
    Numbers gradient(point.size());
    for (Index j = 0; j < fit_.atoms.count(); ++j) {
      const double root = point[j * width_];
      gradient[j * width_] = 2 * root * (1 - heights.value(j));
      for (int k = 0; k + 1 < width_; ++k) {
        gradient[j * width_ + 1 + k] =
            start_.is_pinned(j, k) ? 0 : -root * root * heights.slope(j, k);
      }
    }
    return gradient;
  }

  [[nodiscard]] double longest(const Numbers& step) const {
    double most = 0;
    for (Index j = 0; j < fit_.atoms.count(); ++j) {
      for (int k = 0; k + 1 < width_; ++k)
        most = std::max(most, std::abs(step[j * width_ + 1 + k]) * start_.precision_root(j, k));
    }
    return most;
  }

  /// An atom that is dying stays below 1, and counts only by what is left of its mass.
  [[nodiscard]] double distance_before(const Numbers& step) const {
    double most = 0;
    for (Index j = 0; j < fit_.atoms.count(); ++j) {
      const double mass = fit_.atoms.weights[j];
      double gain = 0;
      for (Index f = j * width_ + 1; f < (j + 1) * width_; ++f) gain += gradient_[f] * step[f];
      const double away =
          std::abs(gain) / mass + std::abs(gradient_[j * width_]) / (2 * std::sqrt(mass));
      most = std::max(most, away * std::min(1.0, mass / first_masses_[j]));
    }
    return most;
  }

  /// Without its gradient. The rise is infinite if some row loses too much.
  [[nodiscard]] Trial trial_at(Numbers point) const {
    PointSet atoms = fit_.atoms;
    for (Index j = 0; j < atoms.count(); ++j) {
      atoms.weights[j] = std::max(std::pow(point[j * width_], 2), kLeastAtomMass);
      std::copy_n(&point[j * width_ + 1], width_ - 1, &atoms.points(j, 0));
    }
    Vec a = observed_.softmin(atoms, &fit_.a);
    const Vec losses = combine({{1, a}, {-1, fit_.a}});
    const Deferred<double> mean_loss = queue_weighted_sum(observed_.weights(), losses);
    const double rise =
        queue_largest(losses).value() <= kLargestLoss && observed_.largest_own_term(a) <= bar_
            ? mean_loss.value() + (atoms.weights - fit_.atoms.weights).sum()
            : kInfinity;
    return {std::move(point), {std::move(atoms), std::move(a)}, rise};
  }

  void differentiate(Trial& trial) const {
    trial.gradient = gradient_at(
        trial.point, observed_.heights(trial.fit.atoms.points, trial.fit.a, Moments::gradient));
  }

  /// Overlapping atoms may move far if the law's moments stay, which makes a narrow valley that
  /// bends. A straight step leaves it, and Newton's steps from there come back down further along.
  /// Returns whether they gain that much.
  bool come_down(Trial& trial, double gain) const {
    FittedAtoms fit = trial.fit.clone();
    double rise = trial.rise;
    for (int steps = 0; steps < kMostStepsDown; ++steps) {
      Mover across(observed_, fit, {std::sqrt(std::abs(rise) + gain), 0, bar_, rounding_});
      if (!across.move(0, false)) return false;
      rise += across.last_rise_;
      if (rise > -gain) continue;
      trial.fit = std::move(fit);
      return true;
    }
    return false;
  }

  bool try_move(const Numbers& step, double length, double slope, bool may_bend) {
    Trial trial = trial_at(plus(point_, -length, step));
    if (!std::isfinite(trial.rise)) return false;
    if (may_bend && hessian_.is_whole() && trial.rise > rounding_ - kGoodShare * length * slope &&
        come_down(trial, kGoodShare * length * slope)) {
      fit_ = std::move(trial.fit);
      is_spent_ = true;
      return true;
    }
    if (!(trial.rise <= rounding_)) return false;
    differentiate(trial);
    if (trial.rise > -kMoveArmijoShare * length * slope - rounding_ &&
        !(-dot(step, trial.gradient) <= kMostOvershoot * slope))
      return false;
    history_.remember(plus(trial.point, -1, point_), plus(trial.gradient, -1, gradient_));
    last_rise_ = trial.rise;
    ++moves_;
    point_ = std::move(trial.point);
    gradient_ = std::move(trial.gradient);
    fit_ = std::move(trial.fit);
    return true;
  }

  const Observed& observed_;
  FittedAtoms& fit_;
  Index width_;
  double rounding_;
  double bar_;
  Eigen::VectorXd first_masses_;
  Heights start_;
  GroupHessian hessian_;
  Lbfgs history_{kMoveMemory};
  Numbers point_;
  Numbers gradient_;
  double distance_ = kInfinity;
  double last_rise_ = 0;
  int moves_ = 0;
  bool is_spent_ = false;
};

}  // namespace

void move_atoms(const Observed& observed, FittedAtoms& fit, MoveLimits limits) {
  int left = limits.gap > kRoughGap ? kMostRoughMoves : kMostMoves;
  for (bool useful = true; useful && left > 0;) {
    Mover mover(observed, fit, limits);
    for (; useful && !mover.is_spent() && left > 0; --left) useful = mover.move(limits.goal);
    limits.gap = std::min(limits.gap, mover.distance());
    observed.fold(fit.atoms.points);
  }
}

}  // namespace sower
