#pragma once

// One exact row update and one exact column update from a start, with all that they prove.

#include "host/marginals/dual.hpp"
#include "host/softmin/passes.hpp"

namespace sower {

struct Certificate {
  /// KL(plan's marginal | nu), as computed.
  double residual = kInfinity;
  /// What the passes' errors can add to the root of the residual.
  double allowance = kInfinity;
  /// Proven bounds on the error of the sweep's psi, and of its start. A marginal that couples its
  /// columns has a proof only if the cost's range is known.
  double error = kInfinity;
  double start_error = kInfinity;
  /// H(a)
  double objective = 0;
  /// A proven bound on its distance from the minimum, which may be infinite; and rounding's part.
  double objective_error = kInfinity;
  double objective_rounding = 0;
  /// The same with the potentials' range in the place of the cost's, which is no proof.
  double guessed_objective_error = kInfinity;
  /// A function of the start that a plain step never lowers, and the rounding in it.
  double merit = 0;
  double merit_noise = 0;
  double gradient_norm = 0;

  /// The least residual that can be told from rounding.
  [[nodiscard]] double floor() const { return allowance * allowance; }
  [[nodiscard]] bool is_finite() const { return std::isfinite(error + objective + merit); }
};

class Sweep {
 public:
  /// Queues the work, and does not wait for it.
  Sweep(const Problem& problem, const Passes& passes, const Iterate& from);

  /// The sweep's one wait. Throws StrandedPoint where forbidden pairs leave no plan.
  [[nodiscard]] Certificate certificate() const;
  /// The start, less its mean under its own nu. It pairs with point.a.
  [[nodiscard]] Vec centred_start() const;

  DualPoint point;
  /// (psi - start) / epsilon
  Vec residuals;
  /// Where the plain iteration goes next. For eta < epsilon the whole way overshoots in nu, so
  /// that part of it is damped.
  Vec image;
  /// The mean of nu and the plan's second marginal: where a residual matters.
  Vec relevance;
  /// The result's w, where that is not nu itself.
  Softmax components;

 private:
  void sum_up(const Response& before, const Response& after);
  [[nodiscard]] RoundTrip::RowMoments row_moments(const kernels::SweepSums& sums) const;
  [[nodiscard]] double pass_error(const kernels::SweepSums& sums,
                                  const RoundTrip::RowMoments& rows) const;

  const Problem& problem_;
  PassSettings settings_;
  Vec start_;
  ErrorBound error_;
  std::optional<RoundTrip::RowMoments> rows_;
  /// Only for a relaxed source: its marginal, and the mean of |x|^4 under that.
  std::optional<SourceMarginal> source_;
  Deferred<double> fourth_powers_;
  Deferred<kernels::Normaliser> before_;
  Deferred<kernels::Normaliser> after_;
  Deferred<kernels::SweepSums> sums_;
};

}  // namespace sower
