#pragma once

// One small problem, from start to end, by one team. The potentials are absorbed into a stored
// kernel, so that a sweep is two products with no exponential a pair. Plain steps bring it near,
// and Newton's finish, by conjugate gradients. It proves nothing: an ordinary sweep does that.
//
// With t the rows' shifts in epsilons, and u = exp(t):
//
//     c = K^T u        nu = softmax(log beta - (g - epsilon log c) / eta)        r = u K (nu / c)
//
// The dual is concave in t, and its gradient is the rows' wanted masses less r.

#include "kernels/common/small_teams.hpp"

namespace sower::kernels {

template <class Team>
class SmallSolver {
 public:
  /// `kernel` may be quicker memory than the workspace's own.
  SOWER_HD SmallSolver(const Team& team, const SmallBatch& batch, Index member, double* workspace,
                       double* kernel = nullptr)
      : team_(team),
        problem_(batch.problems[member]),
        log_mu_(batch.numbers + problem_.first_number),
        log_beta_(log_mu_ + problem_.rows),
        costs_{workspace, problem_.rows, problem_.columns, Team::stride_for(problem_.columns)},
        kernel_{kernel != nullptr ? kernel : workspace + batch.matrix_size, costs_.rows,
                costs_.columns, costs_.stride},
        vectors_(workspace + 2 * batch.matrix_size),
        vector_size_(static_cast<int>(batch.vector_size)),
        psi_(batch.psi + problem_.first_psi),
        outcome_(batch.outcomes + member) {}

  SOWER_HD void solve() {
    team_.each(static_cast<int>(SmallBatch::kVectors) * vector_size_,
               [&](int k) { vectors_[k] = 0; });
    team_.tabulate(problem_, log_beta_ + columns(), costs_, kernel_.values);
    epsilon_ = first_epsilon();
    while (epsilon_ > problem_.epsilon) {
      climb(kStageResidual);
      const double next = kStageFactor * epsilon_;
      keep_shifts();
      epsilon_ = next < kNearestStage * problem_.epsilon ? problem_.epsilon : next;
    }
    climb(problem_.residual);
    const double faults = team_.sum(columns(), [&](int j) {
      psi_[j] = at(kG)[j] - epsilon_ * std::log(at(kColumnSums)[j]);
      return is_finite(psi_[j]) ? 0.0 : 1.0;
    });
    const bool is_sound = faults == 0 && is_finite(residual_);
    team_.each(1, [&](int /*first*/) { *outcome_ = {is_sound ? steps_ : 0, products_}; });
  }

 private:
  /// Epsilon starts at this share of the costs' range, and of the least eta, and falls by a factor.
  static constexpr double kFirstShareOfRange = 1.0 / 40;
  static constexpr double kFirstShareOfEta = 1.0 / 8;
  static constexpr double kHighestStart = 1e8;
  static constexpr double kStageFactor = 1.0 / 3;
  static constexpr double kNearestStage = 1.7;
  static constexpr double kStageResidual = 1e-2;
  /// Above this residual, plain steps do as well as Newton's, while they keep lowering it.
  static constexpr double kNewtonsReach = 0.05;
  static constexpr double kLeastFallOfPlainStep = 0.8;
  /// In epsilons: of one step, and of the shifts before the kernel is built again.
  static constexpr double kLongestStep = 64;
  static constexpr double kFirstRadius = 4;
  static constexpr double kLargestShift = 40;
  static constexpr int kMostCuts = 8;
  /// The source's tilt is infinite for a penalty of 0, and this is near enough for a start.
  static constexpr double kLargestTilt = 1e6;

  enum Slot : std::uint8_t {
    kF,  ///< the rows' potential in the kernel, without and with epsilon times log mu
    kWeightedF,
    kG,
    kShifts,
    kU,
    kMasses,
    kRowSums,
    kColumnSums,
    kNuOverSums,
    kNuOverSquares,
    kStep,
    kRemainder,  ///< these five are the conjugate gradients'
    kDirection,
    kImage,
    kDiagonal,
    kInverse,
    kColumnScratch,
  };
  static_assert(kColumnScratch < SmallBatch::kVectors);

  [[nodiscard]] SOWER_HD double* at(Slot slot) const {
    return vectors_ + Index{slot} * vector_size_;
  }
  [[nodiscard]] SOWER_HD int rows() const { return costs_.rows; }
  [[nodiscard]] SOWER_HD int columns() const { return costs_.columns; }
  [[nodiscard]] SOWER_HD double tilt() const { return epsilon_ / problem_.eta; }
  [[nodiscard]] SOWER_HD double source_tilt() const {
    return lesser(kLargestTilt, epsilon_ / (problem_.source_eta - epsilon_));
  }
  [[nodiscard]] SOWER_HD double gradient(int i) const { return at(kMasses)[i] - at(kRowSums)[i]; }

  /// Also gives each row its least cost as its potential, so that none underflows whole.
  SOWER_HD double first_epsilon() {
    const double range = team_.largest(rows(), [&](int i) {
      double least = kInfinity;
      double most = -kInfinity;
      for (int j = 0; j < columns(); ++j) {
        const double cost = costs_.row(i)[j];
        least = lesser(least, cost);
        most = greater(most, cost < kInfinity ? cost : most);
      }
      at(kF)[i] = is_finite(least) ? least * (1 - problem_.epsilon / problem_.source_eta) : 0;
      return most - least;
    });
    const double first = lesser(kFirstShareOfRange * range,
                                kFirstShareOfEta * lesser(problem_.eta, problem_.source_eta));
    return first < kNearestStage * problem_.epsilon
               ? problem_.epsilon
               : lesser(first, kHighestStart * problem_.epsilon);
  }

  SOWER_HD void keep_shifts() {
    team_.each(rows(), [&](int i) {
      at(kF)[i] += epsilon_ * at(kShifts)[i];
      at(kShifts)[i] = 0;
    });
  }

  SOWER_HD void build_kernel() {
    keep_shifts();
    team_.each(rows(), [&](int i) { at(kWeightedF)[i] = at(kF)[i] + epsilon_ * log_mu_[i]; });
    team_.absorb(costs_, at(kWeightedF), epsilon_, at(kG), kernel_);
    ++products_;
  }

  /// out = softmax(exponent), where a log-weight of -infinity absorbs the rest.
  template <class Tilt>
  SOWER_HD void softmax(int count, const double* log_weights, const Tilt& tilt_of, double* out) {
    const double top = team_.largest(count, [&](int k) {
      return out[k] = log_weights[k] == -kInfinity ? -kInfinity : log_weights[k] + tilt_of(k);
    });
    const double total =
        team_.sum(count, [&](int k) { return out[k] = exp_or_zero(out[k] - top); });
    team_.each(count, [&](int k) { out[k] /= total; });
  }

  /// The marginals at the present shifts, and about the KL of the rows.
  SOWER_HD void evaluate() {
    const double* shifts = at(kShifts);
    const double* sums = at(kColumnSums);
    double* nu = at(kNuOverSquares);
    team_.each(rows(), [&](int i) { at(kU)[i] = std::exp(shifts[i]); });
    team_.transposed_times(kernel_, at(kU), at(kColumnSums));
    const double by_rows = source_tilt();
    if (by_rows > 0 || steps_ == 0) {
      softmax(
          rows(), log_mu_, [&](int i) { return -by_rows * (at(kF)[i] / epsilon_ + shifts[i]); },
          at(kMasses));
    }
    const double by_columns = tilt();
    softmax(
        columns(), log_beta_,
        [&](int j) {
          return by_columns > 0 ? by_columns * (std::log(sums[j]) - at(kG)[j] / epsilon_) : 0;
        },
        nu);
    team_.each(columns(), [&](int j) {
      const double inverse = sums[j] > 0 ? 1 / sums[j] : 0;
      at(kNuOverSums)[j] = nu[j] * inverse;
      nu[j] *= inverse * inverse;
    });
    team_.times(kernel_, at(kNuOverSums), at(kRowSums), false);
    residual_ = team_.sum(rows(), [&](int i) {
      const double both = (at(kRowSums)[i] *= at(kU)[i]) + at(kMasses)[i];
      return both == 0 ? 0 : gradient(i) * gradient(i) / both;
    });
    ++steps_;
    products_ += 2;
  }

  SOWER_HD void move(double share) {
    team_.each(rows(), [&](int i) { at(kShifts)[i] += share * at(kStep)[i]; });
    if (team_.largest(rows(), [&](int i) { return std::fabs(at(kShifts)[i]); }) > kLargestShift)
      build_kernel();
    evaluate();
  }

  SOWER_HD void climb(double goal) {
    build_kernel();
    evaluate();
    double before = kInfinity;
    while (residual_ > goal && steps_ < problem_.most_steps) {
      const bool is_plain = residual_ > kNewtonsReach && residual_ < kLeastFallOfPlainStep * before;
      before = residual_;
      if (is_plain || !newton_step(goal)) plain_step();
    }
  }

  /// For eta < epsilon the whole way overshoots.
  SOWER_HD void plain_step() {
    const double share = 1 / (greater(1.0, tilt()) + source_tilt());
    team_.each(rows(), [&](int i) {
      const double mass = at(kMasses)[i];
      const double way = mass > 0 ? share * std::log(mass / at(kRowSums)[i]) : 0;
      at(kStep)[i] = greater(-kLongestStep, lesser(way, kLongestStep));
    });
    move(1);
  }

  [[nodiscard]] SOWER_HD double slope() const {
    return team_.sum(rows(), [&](int i) { return gradient(i) * at(kStep)[i]; });
  }

  /// A step that went too far shows in the slope at its end. Returns false if it found no way up.
  SOWER_HD bool newton_step(double goal) {
    find_direction(goal);
    const double first_slope = slope();
    if (!(first_slope > 0)) return false;
    const double length = team_.largest(rows(), [&](int i) { return std::fabs(at(kStep)[i]); });
    double taken = lesser(1.0, kLongestStep / length);
    move(taken);
    int cuts = 0;
    for (; cuts < kMostCuts && steps_ < problem_.most_steps; ++cuts) {
      const double last = slope();
      if (!(last < -first_slope / 2)) break;
      constexpr double kDeepestCut = 0.25;
      const double shorter = taken * greater(kDeepestCut, first_slope / (first_slope - last));
      move(shorter - taken);
      taken = shorter;
    }
    radius_ = greater(
        1.0, cuts > 0 ? taken * length : lesser(kLongestStep, greater(radius_, 4 * length)));
    return true;
  }

  /// image = minus the damped Hessian, times the direction. Returns their product. The Hessian's
  /// terms of rank one only pin a common shift, which changes nothing.
  SOWER_HD double curve() {
    double* image = at(kImage);
    double* scratch = at(kColumnScratch);
    const double* direction = at(kDirection);
    team_.each(rows(), [&](int i) { image[i] = at(kU)[i] * direction[i]; });
    team_.transposed_times(kernel_, image, scratch);
    const double coupling = 1 - tilt();
    team_.each(columns(), [&](int j) { scratch[j] *= coupling * at(kNuOverSquares)[j]; });
    team_.times(kernel_, scratch, image, false);
    products_ += 2;
    return team_.sum(rows(), [&](int i) {
      image[i] = at(kDiagonal)[i] * direction[i] - at(kU)[i] * image[i];
      return image[i] * direction[i];
    });
  }

  /// Each row is damped by its own gradient over the radius, so that a cluster which is cut off
  /// from the rest moves by about that.
  SOWER_HD void find_direction(double goal) {
    // Of a row's mass: what keeps rounding from moving a balanced cluster, and the least diagonal
    // that the preconditioner trusts.
    constexpr double kRidge = 1e-12;
    constexpr double kLeastDiagonal = 1e-3;
    // Of the squared gradient: the most that a solve leaves, and the least that is of use.
    constexpr double kRoughest = 0.02;
    constexpr double kShareOfGoal = 0.2;
    double* remainder = at(kRemainder);
    double* direction = at(kDirection);
    double* inverse = at(kInverse);
    team_.times(kernel_, at(kNuOverSquares), inverse, true);
    ++products_;
    const double by_rows = source_tilt();
    const double coupling = 1 - tilt();
    double product = team_.sum(rows(), [&](int i) {
      const double mass = at(kMasses)[i];
      const double diagonal = at(kDiagonal)[i] =
          at(kRowSums)[i] + (by_rows + kRidge) * mass + std::fabs(gradient(i)) / radius_;
      const double own = coupling * at(kU)[i] * at(kU)[i] * inverse[i];
      inverse[i] = diagonal > DBL_MIN / kLeastDiagonal
                       ? 1 / greater(diagonal - own, kLeastDiagonal * diagonal)
                       : 0;
      at(kStep)[i] = 0;
      remainder[i] = gradient(i);
      direction[i] = inverse[i] * remainder[i];
      return remainder[i] * direction[i];
    });
    const double enough =
        product * lesser(kRoughest, greater(std::sqrt(residual_), kShareOfGoal * goal / residual_));
    for (int k = 0; k < 2 * rows() && product > enough; ++k) {
      const double curvature = curve();
      if (!(curvature > 0)) break;
      const double length = product / curvature;
      const double next = team_.sum(rows(), [&](int i) {
        at(kStep)[i] += length * direction[i];
        remainder[i] -= length * at(kImage)[i];
        return remainder[i] * remainder[i] * inverse[i];
      });
      const double kept = next / product;
      team_.each(rows(),
                 [&](int i) { direction[i] = inverse[i] * remainder[i] + kept * direction[i]; });
      product = next;
    }
  }

  Team team_;
  SmallProblem problem_;
  const double* log_mu_;
  const double* log_beta_;
  SmallMatrix costs_;
  SmallMatrix kernel_;
  double* vectors_;
  int vector_size_;
  double* psi_;
  SmallOutcome* outcome_;
  // Every thread of the team has the same values of these.
  double epsilon_ = 1;
  double residual_ = kInfinity;
  double radius_ = kFirstRadius;
  int steps_ = 0;
  int products_ = 0;
};

}  // namespace sower::kernels
