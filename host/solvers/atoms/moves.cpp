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

inline double tune(const char* name, double usual) { const char* v = std::getenv(name); return v ? std::atof(v) : usual; }
constexpr std::size_t kMoveMemory = 20;
const int kMostMoves = tune("MOVES", 40);
/// In deviations of the noise.
constexpr double kLongestMove = 1;
constexpr double kMoveCut = 0.3;
constexpr int kMostMoveCuts = 6;
constexpr double kMoveArmijoShare = 1e-4;
/// Where rounding hides the gain, the slope after a move may be this share of the one before.
constexpr double kMostOvershoot = 0.9;
/// Of the gap. It keeps steps along flat valleys short while the gradient is large.
const double kDampingShare = tune("DAMP", 0.1);
constexpr double kLeastDamping = 1e-13;
/// The unknowns of a group. Its products cost that many sums for each feature of each row, and its
/// factor their square.
const double kGroupUnknownsByProducts = tune("GP", 1500);
const double kGroupUnknownsByFactor = tune("GF", 100);

/// The inverse of the objective's Hessian, made positive and cut into groups.
class GroupHessian {
 public:
  GroupHessian(const Observed& observed, const FittedAtoms& fit, const Heights& heights,
               double damping)
      : width_(1 + observed.dimension()), scales_(fit.atoms.count() * width_) {
    const PointSet& atoms = fit.atoms;
    // In these units, a step of EM is the gradient.
    for (Index j = 0; j < atoms.count(); ++j) {
      scales_[j * width_] = 0.5;
      for (int k = 0; k + 1 < width_; ++k) {
        scales_[j * width_ + 1 + k] =
            heights.is_pinned(j, k) ? 0
                                    : 1 / (std::sqrt(atoms.weights[j]) * heights.precision_root(j, k));
      }
    }
    if (!heights.has_hessian()) return;
    const double unknowns =
        std::min(kGroupUnknownsByProducts / std::sqrt(static_cast<double>(width_)),
                 std::sqrt(kGroupUnknownsByFactor * static_cast<double>(observed.count())));
    const auto most = static_cast<std::uint64_t>(unknowns / static_cast<double>(width_)) + 1;
    // A power of two follows the spatial order's own cuts.
    const auto size = static_cast<Index>(
        std::cmp_less_equal(atoms.count(), most) ? atoms.count() : std::bit_floor(most));
    const Vec records = observed.records(atoms.points);
    for (Index first = 0; first < atoms.count(); first += size) {
      const ComponentList group = ComponentList::all(
          records.data() + first * observed.host_view().record_width(),
          std::min(size, atoms.count() - first));
      add_group(observed.ratios().products(group, fit.a.data(), true), first, group.count(), atoms,
                heights, damping);
    }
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

class Mover {
 public:
  Mover(const Observed& observed, FittedAtoms& fit, double gap, double rounding)
      : observed_(observed),
        fit_(fit),
        width_(1 + observed.dimension()),
        rounding_(rounding),
        start_(observed.shapes(fit.atoms.points, fit.a)),
        hessian_(observed, fit, start_, std::clamp(kDampingShare * gap, kLeastDamping, 1.0)) {
    for (Index j = 0; j < fit.atoms.count(); ++j) {
      point_.push_back(std::sqrt(fit.atoms.weights[j]));
      for (int k = 0; k + 1 < width_; ++k) point_.push_back(fit.atoms.points(j, k));
    }
    gradient_ = gradient_at(point_, start_);
  }

  /// Returns whether another move may be of use.
  bool move(double goal) {
    const Numbers step = history_.direction(gradient_, std::cref(hessian_));
    const double slope = dot(step, gradient_);
    if (!(slope > 0) || left_to_gain(step) <= goal) return false;
    double length = std::min(1.0, kLongestMove / longest(step));
    for (int cuts = 0; cuts < kMostMoveCuts; ++cuts, length *= kMoveCut) {
      if (try_move(step, length, slope)) return true;
    }
    if (history_.empty()) return false;
    history_.forget();
    return true;
  }

 private:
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

  /// About how far D's peak at an atom is above 1, at most.
  [[nodiscard]] double left_to_gain(const Numbers& step) const {
    double most = 0;
    for (Index j = 0; j < fit_.atoms.count(); ++j) {
      const double root = point_[j * width_];
      double rise = 0;
      for (Index f = j * width_ + 1; f < (j + 1) * width_; ++f) rise += gradient_[f] * step[f];
      most = std::max(most, std::abs(rise) / (root * root) - gradient_[j * width_] / (2 * root));
    }
    return most;
  }

  bool try_move(const Numbers& step, double length, double slope) {
    Numbers point = plus(point_, -length, step);
    PointSet atoms = fit_.atoms;
    for (Index j = 0; j < atoms.count(); ++j) {
      atoms.weights[j] = std::max(std::pow(point[j * width_], 2), kLeastAtomMass);
      std::copy_n(&point[j * width_ + 1], width_ - 1, &atoms.points(j, 0));
    }
    Vec a = observed_.softmin(atoms, &fit_.a);
    const Vec losses = combine({{1, a}, {-1, fit_.a}});
    const Deferred<double> mean_loss = queue_weighted_sum(observed_.weights(), losses);
    if (!(queue_largest(losses).value() <= kLargestLoss)) return false;
    const double rise = mean_loss.value() + (atoms.weights - fit_.atoms.weights).sum();
    if (!(rise <= rounding_)) return false;
    Numbers gradient = gradient_at(point, observed_.heights(atoms.points, a, Moments::gradient));
    if (rise > -kMoveArmijoShare * length * slope - rounding_ &&
        !(-dot(step, gradient) <= kMostOvershoot * slope))
      return false;
    history_.remember(plus(point, -1, point_), plus(gradient, -1, gradient_));
    point_ = std::move(point);
    gradient_ = std::move(gradient);
    fit_ = {std::move(atoms), std::move(a)};
    return true;
  }

  const Observed& observed_;
  FittedAtoms& fit_;
  Index width_;
  double rounding_;
  Heights start_;
  GroupHessian hessian_;
  Lbfgs history_{kMoveMemory};
  Numbers point_;
  Numbers gradient_;
};

}  // namespace

void move_atoms(const Observed& observed, FittedAtoms& fit, double gap, double goal,
                double rounding) {
  Mover mover(observed, fit, gap, rounding);
  int moves = 0;
  while (moves < kMostMoves && mover.move(goal)) ++moves;
  if (tune("TRACE", 0)) fprintf(stderr, " moves %d", moves);
  observed.fold(fit.atoms.points);
}

}  // namespace sower
