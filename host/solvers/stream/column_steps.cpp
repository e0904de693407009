#include "host/solvers/stream/column_steps.hpp"

#include <algorithm>

namespace sower {
namespace {

/// For each independent mass. With fewer, a whole step would be mostly noise.
constexpr double kDrawsForWholeStep = 3;
/// The steps' noise biases their mean, so a batch grows with the root of the draws.
constexpr double kBatchOverRoot = 0.25;
/// Late iterates weigh more: like the draws so far, to this power.
constexpr double kAveragingPower = 1;

/// The mean of sum_j p_ij^2 over some rows. Halving the temperature squares each term of a sum.
double overlap_at(const Problem& problem, const Cloud& rows, const Vec& psi, double temperature,
                  Monitor& monitor) {
  const Potential potential(problem.support.log_weights, psi, temperature);
  const auto softmin_at = [&](double epsilon) {
    return Passes(problem, {.epsilon = epsilon, .may_skip = false}, monitor)
        .onto_source(rows, problem.support, potential)
        .values;
  };
  return weighted_sum(rows.weights,
                      exponential(combine({{2 / temperature, softmin_at(temperature)},
                                           {-2 / temperature, softmin_at(temperature / 2)}})));
}

}  // namespace

/// The Hessian's diagonal is the target times (1 - overlap) / epsilon. Where that is too small for
/// a sample to show, a higher temperature has about the same.
ColumnSteps::ColumnSteps(const Problem& problem, const Vec& start, double draws, Monitor& monitor)
    : problem_(problem),
      draws_(draws),
      scale_(problem.epsilon),
      psi_(centred(problem.support.weights, start)),
      mean_(psi_.clone()),
      scales_(filled(problem.backend(), start.size(), problem.epsilon)) {
  constexpr Index kRows = 256;
  constexpr double kLeastShared = kernels::LimitScales::kLeastShared;
  constexpr double kWarming = 4;
  constexpr int kMostWarmings = 16;
  RandomSource random;
  const Cloud rows = sample_points(problem.source, problem.source.weights, kRows, random).cloud;
  // No temperature shares a row more widely than the target does.
  const double most_shared = 1 - std::pow(norm(problem.support.weights), 2);
  const auto shared_at = [&](double overlap) {
    return most_shared > 0 ? (1 - overlap) / most_shared : 1;
  };
  overlap_ = overlap_at(problem, rows, psi_, scale_, monitor);
  double shared = shared_at(overlap_);
  for (int k = 0; k < kMostWarmings && shared < kLeastShared; ++k)
    shared = shared_at(overlap_at(problem, rows, psi_, scale_ *= kWarming, monitor));
  scale_ = shared < kLeastShared ? problem.epsilon : scale_ / std::min(shared, 1.0);
}

/// A step that suits most columns would overshoot within a tight cluster, whose columns share their
/// rows at a lower temperature than the rest.
void ColumnSteps::find_scales(const PieceSteps& passes, const Cloud& batch, double caution,
                              Monitor& monitor) {
  constexpr double kRungOfLadder = 6;
  constexpr double kSmallestGain = 3;
  const Cloud& target = problem_.support;
  const double largest = std::max(problem_.epsilon, scale_ / caution);
  scales_ = filled(problem_.backend(), target.count, largest);
  PassSettings settings = passes.settings_for(batch);
  for (int rung = 0;; ++rung) {
    const double temperature = problem_.epsilon * std::pow(kRungOfLadder, rung);
    if (kSmallestGain * temperature > largest) return;
    settings.epsilon = temperature;
    const RoundTrip done = Passes(problem_, settings, monitor)
                               .round_trip(batch, {target.log_weights, mean_, temperature});
    settings.epsilon = temperature / 2;
    const Softmin halved =
        Passes(problem_, settings, monitor)
            .onto_support(target, batch, {batch.log_weights, done.a, settings.epsilon});
    const auto log_mean = [&](double power, const Vec& softmin) {
      return combine({{power, target.log_weights},
                      {power / temperature, mean_},
                      {-power / temperature, softmin}});
    };
    const Vec log_marginal = log_mean(1, done.psi);
    const Vec log_squares = log_mean(2, halved.values);
    problem_.backend().for_each(
        target.count, kernels::LimitScales{log_marginal.data(), log_squares.data(), temperature,
                                           kDrawsForWholeStep / static_cast<double>(batch.count),
                                           scales_.data()});
  }
}

double ColumnSteps::freedom() const {
  return std::max(1.0, overlap_ * static_cast<double>(problem_.support.count));
}

Index ColumnSteps::batch_size() const {
  const double masses = freedom();
  return static_cast<Index>(
      std::max(kDrawsForWholeStep * masses, kBatchOverRoot * std::sqrt(draws_ * masses)));
}

void ColumnSteps::step(const PieceSteps& passes, const Cloud& batch) {
  const Cloud& target = problem_.support;
  const Vec log_marginal = passes.plan_of(batch, psi_, target.log_weights).log_marginal;
  const auto size = static_cast<double>(batch.count);
  draws_ += size;
  problem_.backend().for_each(
      target.count,
      kernels::StepColumns{.log_marginal = log_marginal.data(),
                           .target = target.weights.data(),
                           .scales = scales_.data(),
                           .least_mass = kDrawsForWholeStep * overlap_ / size,
                           .share = 1 - std::pow(1 - size / draws_, 1 + kAveragingPower),
                           .psi = psi_.data(),
                           .mean = mean_.data()});
}

}  // namespace sower
