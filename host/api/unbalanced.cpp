#include "host/api/unbalanced.hpp"

#include "host/marginals/dual.hpp"
#include "host/marginals/source_marginal.hpp"

namespace sower {
namespace {

using detail::SolutionState;

/// Over epsilon. The rounding in a KL, times a larger penalty, would show in the objective.
constexpr double kLargestPenalty = 1e20;

void check_resolvable(double penalty, double epsilon, const char* field) {
  if (std::isinf(penalty) || penalty <= kLargestPenalty * epsilon) return;
  refuse(FieldName(field), " is ", penalty, " and ", FieldName("epsilon"), " is ", epsilon,
         "; doubles cannot tell so large a penalty from a fixed side, so lower it or leave it out");
}

/// One side of the solved problem.
struct SolvedSide {
  const Unbalance::Side& given;
  /// a or psi.
  const Vec& softmin;
  /// Its mean under the side's marginal, plus the penalty. The two sides' add up to the objective.
  double value;
  /// Of the plan's mass over the side's total.
  double log_ratio;

  [[nodiscard]] bool is_fixed() const { return std::isinf(given.penalty); }

  /// Of each point's marginal over its weight.
  [[nodiscard]] Vec log_density(double epsilon) const {
    const double eta = epsilon + given.penalty;
    return combine({{-1 / eta, softmin}}, value / eta + log_ratio);
  }
};

class SolvedSides {
 public:
  explicit SolvedSides(const SolutionState& state)
      : problem_(state.intake->problem),
        unbalance_(state.intake->unbalance.value()),
        value_(state.fit.objective),
        source{unbalance_.source(), state.fit.point.a, row_value(state.fit.point.a),
               unbalance_.log_source_ratio(value_)},
        support{unbalance_.support(), state.fit.point.psi,
                Target(problem_, state.fit.point.psi).value(),
                unbalance_.log_support_ratio(value_)} {}

  /// The optimum fixes the constant of a relaxed side's. The other's follows from the plan's mass,
  /// which keeps the plan right however large the two potentials are.
  [[nodiscard]] Vec potential(const SolvedSide& side) const {
    const SolvedSide& anchor = source.given.penalty <= support.given.penalty ? source : support;
    const double epsilon = problem_.epsilon;
    const double fixed = -anchor.value - anchor.given.penalty * anchor.log_ratio;
    const double shift =
        &side == &anchor ? fixed : epsilon * unbalance_.log_product_ratio(value_) - fixed;
    const double tilt = epsilon / (epsilon + side.given.penalty);
    return combine({{1 - tilt, side.softmin}}, tilt * side.value + shift);
  }

  [[nodiscard]] Vec weight_gradient(const SolvedSide& side) const {
    const double epsilon = problem_.epsilon;
    const double log_other = (&side == &source ? support : source).given.log_total;
    const double of_product = epsilon * std::expm1(log_other);
    if (side.is_fixed()) return combine({{1, potential(side)}}, of_product);
    const Vec logs = side.log_density(epsilon);
    Vec excess(logs.backend(), logs.size());
    logs.backend().for_each(logs.size(), kernels::ExponentialLessOne{logs.data(), excess.data()});
    return combine({{-(epsilon + side.given.penalty), excess}}, of_product);
  }

 private:
  [[nodiscard]] double row_value(const Vec& a) const {
    const SourceMarginal rows(problem_, a);
    return problem_.ranks.mean(weighted_sum(rows.weights(), a)) + rows.penalty();
  }

  const Problem& problem_;
  const Unbalance& unbalance_;
  double value_;

 public:
  SolvedSide source;
  SolvedSide support;
};

}  // namespace

void relax_marginals(Intake& intake, const Given& given) {
  Problem& problem = intake.problem;
  const auto [of_source, of_support] = given.relaxation;
  check_resolvable(of_source, problem.epsilon, "relax_source");
  check_resolvable(of_support, problem.epsilon, "relax_support");
  problem.source_eta = problem.epsilon + of_source;
  problem.eta = problem.epsilon + of_support;
  if (std::isfinite(of_support)) problem.marginal = relaxed_marginal();
  const auto is_weighted = [](const Measure& measure) {
    return measure.weights.values().columns() > 0;
  };
  const double log_source =
      problem.ranks.any(!given.is_placeholder && is_weighted(given.sources[0]))
          ? intake.log_source_totals[0]
          : 0;
  const double log_support = is_weighted(given.support) ? intake.log_prior_total : 0;
  const Unbalance& unbalance =
      intake.unbalance.emplace(problem.epsilon, Unbalance::Side{of_source, log_source},
                               Unbalance::Side{of_support, log_support});
  if (!std::isfinite(unbalance.objective(0))) {
    refuse(FieldName("source.weights"), " and ", FieldName("target.weights"),
           " keep their scale here, and their totals overflow the objective; scale them down");
  }
}

ProgressCallback with_callers_objective(const ProgressCallback& callback,
                                        const Unbalance& unbalance) {
  if (!callback) return {};
  return [callback, unbalance](Progress progress) {
    if (!std::isfinite(progress.error)) return callback(progress);
    const auto scaled = std::make_shared<const std::function<std::vector<double>()>>(
        [normalised = progress, mass = unbalance.mass(progress.objective)] {
          std::vector<double> weights = normalised.weights();
          for (double& weight : weights) weight *= mass;
          return weights;
        });
    progress.weights_source = scaled;
    progress.objective = unbalance.objective(progress.objective);
    return callback(progress);
  };
}

void restore_mass(SolutionState& state) {
  const Problem& problem = state.intake->problem;
  const Unbalance& unbalance = state.intake->unbalance.value();
  const Fit& fit = state.fit;
  Summary& summary = state.summary;
  summary.mass = unbalance.mass(fit.objective);
  summary.objective = unbalance.objective(fit.objective);
  summary.objective_error = unbalance.objective_error(fit.objective, fit.objective_error);
  summary.eta = kInfinity;
  if (!std::isfinite(summary.objective)) {
    refuse(FieldName("cost", "the costs"),
           " are so far below 0, beside epsilon and the penalties, ",
           "that the plan's mass overflows; add a constant to them, or raise the penalties");
  }
  state.weights = combine({{summary.mass, state.weights}});
  if (problem.relaxes_source())
    state.log_rows = SourceMarginal(problem, fit.point.a).log_weights().clone();
}

Potentials unbalanced_potentials(const SolutionState& state) {
  const SolvedSides sides(state);
  return {state.is_placeholder ? std::vector<double>()
                               : state.exported(Onto::source, sides.potential(sides.source)),
          state.exported(Onto::support, sides.potential(sides.support))};
}

Gradients unbalanced_weight_gradients(const SolutionState& state) {
  const SolvedSides sides(state);
  return {state.exported(Onto::source, sides.weight_gradient(sides.source)),
          state.exported(Onto::support, sides.weight_gradient(sides.support))};
}

/// The solvers' plan_kl is against the plan's own marginals.
ObjectiveParts unbalanced_parts(const SolutionState& state, const ObjectiveParts& normalised) {
  const Unbalance& unbalance = state.intake->unbalance.value();
  const double value = state.fit.objective;
  const double of_rows = SourceMarginal(state.intake->problem, state.fit.point.a).kl();
  return {state.summary.mass * normalised.transport_cost,
          unbalance.plan_kl(value, normalised.plan_kl + of_rows + normalised.prior_kl),
          unbalance.support_kl(value, normalised.prior_kl)};
}

}  // namespace sower
