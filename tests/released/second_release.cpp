// The public C++ names that the second release adds. Never edit a check to pass it.

#include "checks.hpp"

#include <sower/compare.hpp>
#include <sower/sower.hpp>

namespace {

using namespace released;
using namespace sower;
using std::int64_t;
using Number = std::optional<double>;
using Integers = std::vector<int64_t>;

void fields() {
  expect(starts_with(Sgd{}, &Sgd::step, &Sgd::step_scale, &Sgd::batch_size, &Sgd::report_every,
                     &Sgd::seed, as<std::optional<int64_t>>(&Sgd::block)));
  expect(!Sgd{}.block);
  static_assert(std::same_as<decltype(Options::memory_budget), int64_t>);
  expect(Options{}.memory_budget == 1073741824);

  using M = MadeProblems;
  const M made;
  expect(starts_with(made, as<Integers>(&M::points), as<Integers>(&M::dimensions),
                     as<Number>(&M::epsilon), as<Number>(&M::eta)));
  expect(made.points.empty() && made.dimensions == Integers{3} && !made.epsilon && !made.eta);

  const CompareOptions options;
  expect(starts_with(options, as<std::vector<Method>>(&CompareOptions::methods),
                     as<Options>(&CompareOptions::options)));
  expect(holds_alternative<Sgd>(options.methods.at(0)) &&
         holds_alternative<Sinkhorn>(options.methods.at(1)) &&
         holds_alternative<Multiscale>(options.methods.at(2)));

  using P = CurvePoint;
  expect(starts_with(P{}, as<double>(&P::seconds), as<int64_t>(&P::pair_evaluations),
                     as<double>(&P::true_error), as<double>(&P::gradient_norm),
                     as<double>(&P::error)));
  using R = ComparedRun;
  expect(starts_with(
      R{}, as<std::string>(&R::method), as<int64_t>(&R::points), as<int64_t>(&R::support_points),
      as<int64_t>(&R::dimension), as<Summary>(&R::summary), as<std::vector<P>>(&R::curve),
      as<double>(&R::truth_bound), as<Number>(&R::seconds_to_tolerance), as<bool>(&R::projected)));
  using C = Comparison;
  expect(starts_with(C{}, as<std::vector<R>>(&C::runs), as<double>(&C::tolerance),
                     as<bool>(&C::cancelled)));
}

void calls() {
  const EstimateProblem problem{{{{0.0}, {1.0}}, {0.8, 0.2}}, {{{0.0}, {1.0}}}, {}, 0.5, 1.0};
  const MadeProblems made{{20}};
  static_assert(std::same_as<decltype(compare(problem)), Comparison>);
  static_assert(std::same_as<decltype(compare(made)), Comparison>);
  const auto options = exactly(CompareOptions{{Sinkhorn{}}, {.device = Device::cpu()}});
  expect(returns<Comparison>(compare(exactly(problem), options)).runs.size() == 1);
  const auto race = returns<Comparison>(compare(exactly(made), options));
  expect(returns<std::vector<std::span<const ComparedRun>>>(race.by_problem()).size() == 1);
  expect(!returns<std::string>(race.table()).empty());

  std::vector<double> heard;
  const auto listen = [&heard](const Progress& progress) {
    heard = returns<std::vector<double>>(progress.weights());
  };
  estimate(problem, {.device = Device::cpu(), .on_progress = listen});
  expect(heard.size() == 2);
}

void errors_and_plans() {
  const TransportProblem problem{{{{0.0}, {1.0}}}, {{{0.0}, {2.0}}}, {}, 0.5};
  const Divergence divergence = sinkhorn_divergence(problem, {.device = Device::cpu()});
  expect(returns<double>(divergence.objective_error()) > 0);
  static_assert(std::same_as<decltype(Summary::objective_error), double>);
  const auto plan = returns<Plan>(divergence.across.plan().approximate());
  expect(returns<Integers>(plan.partners()) == plan.partners(std::uint64_t{0}));
  const Matrix points{{0.5}};
  expect(returns<Integers>(plan.partners(points)) == plan.partners(points, 0));
}

void more_transport() {
  using T = TransportProblem;
  const T problem{{{{0.0}, {1.0}}}, {{{0.0}, {2.0}}}, {}, 0.5, 1.0, 2.0};
  expect(starts_with(problem, &T::source, &T::target, &T::cost, &T::epsilon,
                     as<Number>(&T::relax_source), as<Number>(&T::relax_support)));
  const Options cpu{.device = Device::cpu()};
  const auto batch =
      returns<std::vector<Solution>>(transport_batch(exactly(std::vector{problem}), cpu));
  static_assert(std::same_as<decltype(Summary::mass), double>);
  expect(batch.at(0).summary().mass < 1);
  expect(returns<std::vector<Solution>>(estimate_batch(exactly(std::vector<EstimateProblem>())))
             .empty());
  const Divergence earlier = sinkhorn_divergence(problem, cpu);
  expect(returns<Divergence>(sinkhorn_divergence_from(earlier, exactly(problem), cpu)).converged());
  const StreamProblem stream{Chunks{1, [&](int64_t /*index*/) { return problem.source; }},
                             problem.target};
  expect(returns<Solution>(transport_stream(exactly(stream), cpu)).summary().converged());
}

void more_noise() {
  using P = DeconvolveProblem;
  const P problem{{{{0.0}, {1.0}, {9.0}}},    0.0, {}, 0, Poisson{.exposure = 2.0},
                  CrossValidation{.folds = 3}};
  expect(starts_with(problem, &P::source, &P::sigma, &P::prior, &P::eta,
                     as<std::optional<Noise>>(&P::noise),
                     as<std::optional<CrossValidation>>(&P::cross_validation)));
  const Matrix one{{1.0}};
  const std::vector<Noise> kinds{Gaussian{.sigma = one},     Covariance{.values = one},
                                 Poisson{.exposure = one},   Binomial{.trials = one},
                                 Likelihoods{.values = one}, LogLikelihoods{.values = one}};
  for (std::size_t k = 0; k < kinds.size(); ++k) expect(kinds[k].index() == k);
  const Deconvolution fit = deconvolve(problem, {.device = Device::cpu()});
  const auto prediction = returns<Prediction>(fit.predict(one, kinds[2]));
  expect(returns<const std::vector<double>&>(fit.predict().log_likelihoods()).size() == 3);
  for (const Matrix& part : {prediction.means(), prediction.deviations(), prediction.quantiles(0.5),
                             prediction.above(1), prediction.below(1)})
    expect(part.rows() == 1);
  using S = HeldOutScore;
  expect(starts_with(returns<const std::vector<S>&>(fit.cv_curve()).at(0), as<double>(&S::eta),
                     as<double>(&S::log_likelihood), as<double>(&S::standard_error)));
  using M = MarginalFit;
  expect(starts_with(returns<M>(fit.marginal(0)), &M::edges, &M::observed, &M::fitted));
}

}  // namespace

int main() { return run(fields, calls, errors_and_plans, more_transport, more_noise); }
