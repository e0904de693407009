#include "host/accuracy/sweep.hpp"

#include "host/accuracy/objective_bound.hpp"
#include "host/problem/extent.hpp"
#include "host/problem/stranded_points.hpp"
#include "host/softmin/rounding.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Of the sums over the points, relative to their terms.
constexpr double kRoundingInMeans = 2e-15;

}  // namespace

Sweep::Sweep(const Problem& problem, const Passes& passes, const Iterate& from)
    : problem_(problem),
      settings_(passes.settings()),
      start_(problem.backend(), problem.support.count) {
  const Marginal& marginal = *problem.marginal;
  const double epsilon = settings_.epsilon;
  const Response before = marginal.respond(problem, from, epsilon, start_.data());
  RoundTrip done = passes.round_trip(
      {before.nu.exponents, start_, epsilon, &before.nu.normaliser.on_device()->shift});
  point = {std::move(done.a), std::move(done.psi)};
  error_ = done.error;
  rows_ = done.rows;
  source_ = std::move(done.source);
  if (source_ && problem.cost.has_geometry())
    fourth_powers_ = queue_weighted_squares(source_->weights(), problem.source.squared_norms);
  Response after = marginal.respond(problem, Iterate::of(point.psi.data()), epsilon, nullptr);
  sum_up(before, after);
  components = std::move(after.components);
}

void Sweep::sum_up(const Response& before, const Response& after) {
  Backend& backend = problem_.backend();
  const Marginal& marginal = *problem_.marginal;
  const Marginal::Prior prior = marginal.prior(problem_);
  const double epsilon = settings_.epsilon;
  const double damping = std::min(1.0, marginal.eta_at(problem_, epsilon) / epsilon);
  const Index rows = rows_ ? 0 : problem_.source.count;
  const Index columns = problem_.support.count;
  const Vec& row_weights = source_ ? source_->weights() : problem_.source.weights;
  for (Vec* output : {&residuals, &image, &relevance}) *output = Vec(backend, columns);
  before_ = before.nu.normaliser;
  after_ = after.nu.normaliser;
  sums_ = Deferred<kernels::SweepSums>(backend);
  backend.accumulate(std::max({rows, columns, prior.weights.size()}),
                     kernels::SweepTerms{.rows = rows,
                                         .row_weights = row_weights.data(),
                                         .a = point.a.data(),
                                         .columns = columns,
                                         .start = start_.data(),
                                         .psi = point.psi.data(),
                                         .squared_norms = problem_.support.squared_norms.data(),
                                         .start_nu = before.nu.view(),
                                         .nu = after.nu.view(),
                                         .epsilon = epsilon,
                                         .damping = damping,
                                         .prior = {prior.weights.size(), prior.log_weights.data(),
                                                   prior.weights.data()},
                                         .start_answer = before.answer().view(),
                                         .answer = after.answer().view(),
                                         .residuals = residuals.data(),
                                         .image = image.data(),
                                         .relevance = relevance.data(),
                                         .sums = sums_.on_device(),
                                         .with_reverse = source_.has_value()});
  if (damping == 1) return;
  if (const Vec part = marginal.part_that_moves_nu(residuals); !part.empty())
    image = combine({{1, point.psi}, {(damping - 1) * epsilon, part}});
}

RoundTrip::RowMoments Sweep::row_moments(const kernels::SweepSums& sums) const {
  if (rows_) return *rows_;
  const Ranks& ranks = problem_.ranks;
  return {ranks.mean(sums.row_mean), ranks.mean(sums.row_squares),
          fourth_powers_.empty() ? problem_.source.squared_radius
                                 : std::sqrt(ranks.mean(fourth_powers_.value())),
          problem_.source.squared_reach};
}

/// Of the two passes, in units of epsilon.
double Sweep::pass_error(const kernels::SweepSums& sums, const RoundTrip::RowMoments& rows) const {
  const double size =
      std::sqrt(rows.mean_square) + std::sqrt(sums.column_squares) + std::sqrt(sums.start_squares);
  const double extent =
      cost_across(problem_.cost, rows.squared_radius + std::sqrt(sums.fourth_powers));
  // The first pass centres the start itself, and that rounds at the size of its mean and its shift.
  const double offset = std::abs(before_.value().mean) + std::abs(before_.value().shift);
  const double centring = 2 * unit_roundoff(Arithmetic::f64) * offset / settings_.epsilon;
  return problem_.support_ranks.root_mean_square(error_.at(size, extent) + centring);
}

Certificate Sweep::certificate() const {
  const Marginal& marginal = *problem_.marginal;
  const Ranks& layers = problem_.support_ranks;
  const double epsilon = settings_.epsilon;
  const kernels::SweepSums sums = sums_.value();
  const RoundTrip::RowMoments rows = row_moments(sums);
  const double row_value = rows.mean + (source_ ? source_->penalty() : 0);
  const double tilts = epsilon / marginal.eta_at(problem_, epsilon) + epsilon / problem_.source_eta;
  const double rounding = pass_error(sums, rows);
  const SweepResiduals measured{.residual = layers.mean(sums.residual),
                                .start_residual = layers.mean(sums.start_residual),
                                .answer_change = sums.answer_change,
                                .start_range = layers.max(sums.highest_start - sums.lowest_start),
                                .allowance = rounding * (1 + 2 * tilts) / std::sqrt(2),
                                .reverse_residual = sums.reverse_residual};
  const double objective = row_value + layers.mean(after_.value().mean) +
                           marginal.penalty(problem_, epsilon, sums.prior_kl);
  const double start_value = row_value + marginal.penalty(problem_, epsilon, sums.start_prior_kl);
  const Mismatch mismatch{
      .kl = measured.at_most(measured.start_residual),
      .psi_range = measured.start_range,
      .potential_size = std::sqrt(rows.mean_square) + std::sqrt(layers.mean(sums.wanted_squares)),
      .squared_radius = rows.squared_radius + std::sqrt(layers.mean(sums.wanted_fourth_powers)),
      .source_reach = rows.squared_reach};
  const double objective_rounding = epsilon * rounding + kRoundingInMeans * mismatch.potential_size;
  // The primal value of the sweep's own plan, or of that plan repaired to have the start's nu.
  const auto objective_error = [&](double repair) {
    const double own_plan = marginal.gap_bound(problem_, measured);
    const double repaired = std::max(0.0, start_value - objective + repair) + objective_rounding;
    return std::min(own_plan, repaired) + objective_rounding;
  };
  const Certificate proof{
      .residual = measured.residual,
      .allowance = measured.allowance,
      .error = marginal.error_bound(problem_, measured),
      .start_error = marginal.start_error_bound(problem_, measured),
      .objective = objective,
      .objective_error = objective_error(cost_of_repair(problem_, mismatch)),
      .objective_rounding = objective_rounding,
      .guessed_objective_error =
          objective_error(std::sqrt(2 * mismatch.kl) * (mismatch.psi_range + epsilon)),
      .merit = marginal.merit(problem_, start_value, objective),
      .merit_noise = epsilon * rounding,
      .gradient_norm = std::sqrt(layers.mean(layers.share() * sums.squared_gradient))};

  // An infinite softmin in floats may be an overflow, which doubles will settle.
  if (!proof.is_finite() && !problem_.cost.has_geometry() &&
      settings_.arithmetic == Arithmetic::f64) {
    // A relaxed source needs only one row with a pair.
    if (!source_ || !std::isfinite(source_->log_normaliser()))
      check_reached(problem_, point.a, true);
    if (marginal.is_fixed()) check_reached(problem_, point.psi, false);
  }
  return proof;
}

Vec Sweep::centred_start() const { return combine({{1, start_}}, -before_.value().mean); }

}  // namespace sower
