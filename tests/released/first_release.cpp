// Every public C++ name of the first release, used as a caller would. Never edit a check to pass
// it.

#include "checks.hpp"

#include <sower/arrays.hpp>
#include <sower/cost.hpp>
#include <sower/custom_cost.hpp>
#include <sower/errors.hpp>
#include <sower/export.hpp>
#include <sower/options.hpp>
#include <sower/plan.hpp>
#include <sower/problems.hpp>
#include <sower/solution.hpp>
#include <sower/sower.hpp>
#include <sower/summary.hpp>

#include <cmath>

#if !defined(SOWER_API) || !defined(SOWER_HOST_DEVICE)
#error "a released macro is gone"
#endif

namespace {

using namespace released;
using namespace sower;
using std::int64_t;
using std::optional;
using std::string;
using std::string_view;
using std::uint64_t;
using Doubles = std::vector<double>;
using Integers = std::vector<int64_t>;
using Strings = std::vector<string>;

static_assert(count_from_zero(Memory::host, Memory::device));
static_assert(count_from_zero(Metric::sqeuclidean, Metric::euclidean, Metric::manhattan,
                              Metric::cosine, Metric::haversine));
static_assert(count_from_zero(Step::log, Step::inverse, Step::sqrt));
static_assert(count_from_zero(Device::Kind::automatic, Device::Kind::cpu, Device::Kind::cuda));
static_assert(count_from_zero(Verdict::proceed, Verdict::cancel));
static_assert(count_from_zero(Status::converged, Status::max_seconds, Status::max_iterations,
                              Status::max_samples, Status::stalled, Status::diverged,
                              Status::cancelled));
static_assert(count_from_zero(ErrorKind::kl_to_optimum, ErrorKind::marginal_kl,
                              ErrorKind::objective_gap, ErrorKind::stationarity));
static_assert(count_from_zero(Precision::automatic, Precision::f32, Precision::f64,
                              Precision::tf32));

template <class Variant, class... Types>
constexpr bool kFirstAlternatives = []<std::size_t... K>(std::index_sequence<K...>) {
  return (std::same_as<std::variant_alternative_t<K, Variant>, Types> && ...);
}(std::index_sequence_for<Types...>());

using Sigma = decltype(DeconvolveProblem::sigma);
using Stream = decltype(StreamProblem::source);
static_assert(kFirstAlternatives<Cost, Metric, CostMatrix, CustomCost>);
static_assert(kFirstAlternatives<Method, Auto, Sgd, Sinkhorn, Multiscale>);
static_assert(kFirstAlternatives<Components, Integers, Strings, Matrix>);
static_assert(kFirstAlternatives<Sigma, double, Matrix>);
static_assert(kFirstAlternatives<Stream, Draws, Chunks>);

static_assert(std::same_as<Communicator, std::shared_ptr<Communicator::element_type>>);
static_assert(std::derived_from<Deconvolution, Solution> && std::derived_from<Mixture, Solution>);
static_assert(std::copyable<Solution> && std::copyable<Deconvolution> && std::copyable<Mixture>);
static_assert(std::copyable<Plan> && std::semiregular<Matrix> && std::semiregular<Weights>);
static_assert(std::semiregular<Options> && std::semiregular<Progress> && std::semiregular<Summary>);

Measure two_points() { return {{{0.0}, {1.0}}, {0.8, 0.2}}; }
Measure even_points() { return {{{0.0}, {1.0}}}; }
EstimateProblem small_problem() { return {two_points(), even_points(), {}, 0.5, 1.0}; }
Options on_cpu() { return {.device = Device::cpu()}; }

template <class Enum>
bool are_named(const Strings& names) {
  bool same = true;
  for (std::size_t k = 0; k < names.size(); ++k)
    same = same && returns<string_view>(name(exactly(static_cast<Enum>(k)))) == names[k];
  return same;
}

void names() {
  expect(are_named<Status>({"converged", "max_seconds", "max_iterations", "max_samples", "stalled",
                            "diverged", "cancelled"}));
  expect(are_named<ErrorKind>({"kl_to_optimum", "marginal_kl", "objective_gap", "stationarity"}));
  expect(are_named<Precision>({"auto", "f32", "f64", "tf32"}));
  expect(!returns<string_view>(version()).empty());
  expect(returns<int>(cuda_device_count()) >= 0);
}

void errors() {
  static_assert(std::derived_from<Error, std::runtime_error>);
  static_assert(std::derived_from<InvalidInput, Error> && std::derived_from<DeviceError, Error>);
  static_assert(std::derived_from<OutOfMemory, DeviceError>);
  const string message = "why";
  expect(Error("why").what() == message && Error(message).what() == message);
  expect(InvalidInput("why").what() == message && InvalidInput(message).what() == message);
  expect(DeviceError("why").what() == message && DeviceError(message).what() == message);
  const OutOfMemory full(message, exactly<std::size_t>(7));
  expect(full.what() == message && returns<std::size_t>(full.bytes_needed()) == 7);

  int caught = 0;
  try {
    estimate({}, on_cpu());
  } catch (const InvalidInput&) {
    ++caught;
  }
  try {
    estimate(small_problem(), {.device = Device::cuda(cuda_device_count())});
  } catch (const DeviceError&) {
    ++caught;
  }
  expect(caught == 2);
}

template <class Real>
void arrays_of() {
  const std::vector<Real> values{1, 2};
  const auto data = exactly(values.data());
  const auto one = exactly<int64_t>(1);
  const auto two = exactly<int64_t>(2);
  const auto device = exactly(Memory::device);
  const Matrix owned = {values, two};
  expect(returns<bool>(owned.holds_floats()) == std::same_as<Real, float>);
  expect(returns<int64_t>(owned.rows()) == 1 && returns<int64_t>(owned.columns()) == 2);
  expect(returns<double>(owned(exactly<int64_t>(0), one)) == 2);
  const auto viewed = returns<Matrix>(Matrix::view(data, one, two));
  expect(returns<const void*>(viewed.data()) == values.data() && viewed.rows() == 1);
  expect(returns<Memory>(viewed.memory()) == Memory::host);
  expect(Matrix::view(data, one, two, device).memory() == Memory::device);
  const auto weights = returns<Weights>(Weights::view(data, two));
  expect(returns<const Matrix&>(weights.values()).memory() == Memory::host);
  expect(Weights::view(data, two, device).values().memory() == Memory::device);
}

void arrays() {
  arrays_of<double>();
  arrays_of<float>();
  const Matrix listed = {{1.0, 2.0}, {3.0, 4.0}};
  const Matrix nested = std::vector<Doubles>{{1, 2}, {3, 4}};
  expect(listed(1, 0) == 3 && nested(1, 0) == 3 && Matrix().rows() == 0);
  const Weights given = {1.0, 2.0, 3.0};
  const Weights copied = Doubles{1, 2, 3};
  expect(given.values().rows() == 3 && copied.values().rows() == 3);
  expect(returns<Weights>(Weights::uniform(exactly<int64_t>(4))).values().rows() == 4);
  expect(Weights().values().columns() == 0);
}

void fields_of_problems() {
  using Number = optional<double>;
  expect(starts_with(Measure{}, as<Matrix>(&Measure::points), as<Weights>(&Measure::weights)));
  expect(starts_with(CostMatrix{}, as<Matrix>(&CostMatrix::values)));
  expect(starts_with(CustomCost{}, &CustomCost::functor) && CustomCost{}.functor == nullptr);
  expect(starts_with(Draws{}, as<std::function<Matrix(int64_t)>>(&Draws::draw)));
  expect(starts_with(Chunks{}, as<int64_t>(&Chunks::count),
                     as<std::function<Measure(int64_t)>>(&Chunks::read)));
  expect(Chunks{}.count == 0);
  {
    using P = EstimateProblem;
    const P p;
    expect(starts_with(p, as<Measure>(&P::source), as<Measure>(&P::prior), as<Cost>(&P::cost),
                       as<Number>(&P::epsilon), as<Number>(&P::eta), as<bool>(&P::free_support)));
    expect(get<Metric>(p.cost) == Metric::sqeuclidean && !p.epsilon && !p.eta && !p.free_support);
  }
  {
    using P = TransportProblem;
    const P p;
    expect(starts_with(p, as<Measure>(&P::source), as<Measure>(&P::target), as<Cost>(&P::cost),
                       as<Number>(&P::epsilon)));
    expect(get<Metric>(p.cost) == Metric::sqeuclidean && !p.epsilon);
  }
  {
    using P = BarycenterProblem;
    const P p;
    expect(starts_with(p, as<std::vector<Measure>>(&P::sources), as<Doubles>(&P::theta),
                       as<Measure>(&P::prior), as<Cost>(&P::cost), as<Number>(&P::epsilon),
                       as<Number>(&P::eta), as<bool>(&P::debiased), as<bool>(&P::free_support)));
    expect(get<Metric>(p.cost) == Metric::sqeuclidean && !p.epsilon && !p.eta);
    expect(p.theta.empty() && !p.debiased && !p.free_support);
  }
  {
    using P = DeconvolveProblem;
    const P p;
    expect(starts_with(p, as<Measure>(&P::source), as<Sigma>(&P::sigma), as<Measure>(&P::prior),
                       as<double>(&P::eta)));
    expect(get<double>(p.sigma) == 0 && p.eta == 0);
  }
  {
    using P = MixtureProblem;
    const P p;
    expect(starts_with(p, as<Measure>(&P::source), as<Measure>(&P::support),
                       as<Components>(&P::components), as<Cost>(&P::cost), as<Number>(&P::epsilon),
                       as<Number>(&P::eta), as<Weights>(&P::class_prior)));
    expect(get<Metric>(p.cost) == Metric::sqeuclidean && !p.epsilon && !p.eta);
  }
  {
    using P = StreamProblem;
    const P p;
    expect(starts_with(p, as<Stream>(&P::source), as<Measure>(&P::prior), as<Metric>(&P::cost),
                       as<Number>(&P::epsilon), as<Number>(&P::eta)));
    expect(p.cost == Metric::sqeuclidean && !p.epsilon && !p.eta);
  }
}

void fields_of_options() {
  using Number = optional<double>;
  using Count = optional<int64_t>;
  expect(starts_with(Auto{}, as<uint64_t>(&Auto::seed)) && Auto{}.seed == 0);
  expect(starts_with(Multiscale{}, as<uint64_t>(&Multiscale::seed)) && Multiscale{}.seed == 0);
  expect(starts_with(Sinkhorn{}, as<bool>(&Sinkhorn::skip_tiles)) && Sinkhorn{}.skip_tiles);
  expect(starts_with(Potentials{}, as<Doubles>(&Potentials::a), as<Doubles>(&Potentials::b)));

  const Sgd sgd;
  expect(starts_with(sgd, as<Step>(&Sgd::step), as<Number>(&Sgd::step_scale),
                     as<Count>(&Sgd::batch_size), as<Count>(&Sgd::report_every),
                     as<uint64_t>(&Sgd::seed)));
  expect(sgd.step == Step::log && !sgd.step_scale && !sgd.batch_size && !sgd.report_every);
  expect(sgd.seed == 0);

  const Stop stop;
  expect(starts_with(stop, as<Number>(&Stop::tolerance), as<Number>(&Stop::max_seconds),
                     as<Count>(&Stop::max_iterations), as<Count>(&Stop::max_samples)));
  expect(!stop.tolerance && !stop.max_seconds && !stop.max_iterations && !stop.max_samples);

  const Checkpoint saving;
  expect(starts_with(saving, as<string>(&Checkpoint::path), as<Number>(&Checkpoint::every_seconds),
                     as<bool>(&Checkpoint::resume)));
  expect(saving.path.empty() && !saving.every_seconds && !saving.resume);

  using O = Options;
  const O o;
  expect(starts_with(o, as<Method>(&O::method), as<Stop>(&O::stop), as<Device>(&O::device),
                     as<Precision>(&O::precision), as<int>(&O::threads), as<bool>(&O::certify),
                     as<optional<Potentials>>(&O::warm_start),
                     as<ProgressCallback>(&O::on_progress),
                     as<std::function<void(const string&)>>(&O::on_warning),
                     as<optional<Checkpoint>>(&O::checkpoint), as<Communicator>(&O::communicator)));
  expect(holds_alternative<Auto>(o.method) && o.precision == Precision::automatic);
  expect(o.threads == 0 && !o.certify && !o.warm_start && !o.on_progress && !o.on_warning);
  expect(!o.checkpoint && !o.communicator);
}

void devices() {
  const auto is = [](const Device& device, Device::Kind kind, int ordinal, const void* stream) {
    return device.kind == kind && device.ordinal == ordinal && device.stream == stream;
  };
  expect(starts_with(Device{}, as<Device::Kind>(&Device::kind), as<int>(&Device::ordinal),
                     as<void*>(&Device::stream)));
  expect(is(Options().device, Device::Kind::automatic, 0, nullptr));
  expect(is(returns<Device>(Device::cpu()), Device::Kind::cpu, 0, nullptr));
  expect(is(returns<Device>(Device::cuda()), Device::Kind::cuda, 0, nullptr));
  int stream = 0;
  expect(is(Device::cuda(exactly(2), exactly<void*>(&stream)), Device::Kind::cuda, 2, &stream));
}

void fields_of_results() {
  using P = Progress;
  expect(starts_with(P{}, as<double>(&P::objective), as<double>(&P::error), as<bool>(&P::certified),
                     as<double>(&P::gradient_norm), as<int64_t>(&P::iterations),
                     as<int64_t>(&P::samples), as<int64_t>(&P::pair_evaluations),
                     as<double>(&P::seconds), as<double>(&P::tolerance), as<bool>(&P::heartbeat)));
  using S = Summary;
  const S s;
  expect(starts_with(s, as<Status>(&S::status), as<double>(&S::objective), as<double>(&S::error),
                     as<ErrorKind>(&S::error_kind), as<bool>(&S::certified),
                     as<double>(&S::gradient_norm), as<int64_t>(&S::iterations),
                     as<int64_t>(&S::samples), as<int64_t>(&S::pair_evaluations),
                     as<double>(&S::seconds), as<string>(&S::method), as<string>(&S::device),
                     as<Precision>(&S::precision), as<double>(&S::epsilon), as<double>(&S::eta),
                     as<double>(&S::tolerance), as<uint64_t>(&S::seed), as<int>(&S::ranks),
                     as<Strings>(&S::warnings)));
  expect(!returns<bool>(s.converged()) && s.status == Status::stalled && s.ranks == 1);
  expect(s.error_kind == ErrorKind::kl_to_optimum && s.precision == Precision::f64);

  expect(starts_with(PlanEntries{}, as<Integers>(&PlanEntries::rows),
                     as<Integers>(&PlanEntries::columns), as<Doubles>(&PlanEntries::masses)));
  expect(starts_with(ObjectiveParts{}, as<double>(&ObjectiveParts::transport_cost),
                     as<double>(&ObjectiveParts::plan_kl), as<double>(&ObjectiveParts::prior_kl)));
  expect(starts_with(Gradients{}, as<Doubles>(&Gradients::source_weights),
                     as<Doubles>(&Gradients::prior_weights), as<Matrix>(&Gradients::source_points),
                     as<Matrix>(&Gradients::support_points)));
  expect(
      starts_with(Posterior{}, as<Matrix>(&Posterior::means), as<Matrix>(&Posterior::deviations)));
}

void callbacks() {
  static_assert(!std::convertible_to<ProgressCallback, bool>);
  const ProgressCallback silent = [](const Progress&) {};
  const ProgressCallback cancelling = [](const Progress&) { return Verdict::cancel; };
  expect(silent && returns<Verdict>(silent(Progress{})) == Verdict::proceed);
  expect(cancelling(Progress{}) == Verdict::cancel && !ProgressCallback());
}

void custom_costs() {
  const auto of_points = [](const double* x, const double* y, int) { return std::abs(*x - *y); };
  const auto of_indices = [](int64_t i, int64_t j) { return i == j ? 0.0 : 1.0; };
  EstimateProblem problem = small_problem();
  const double expected = estimate(problem, on_cpu()).summary().objective;
  for (const Cost& cost : {Cost(returns<CustomCost>(custom_cost(of_points))),
                           Cost(custom_cost(of_indices)), Cost(CostMatrix{{{0, 1}, {1, 0}}})}) {
    problem.cost = cost;
    expect(std::abs(estimate(problem, on_cpu()).summary().objective - expected) < 1e-8);
  }
}

void solutions() {
  const auto solution = returns<Solution>(estimate(exactly(small_problem()), exactly(on_cpu())));
  expect(returns<const Summary&>(solution.summary()).converged());
  expect(returns<const Doubles&>(solution.weights()).size() == 2);
  expect(returns<const double*>(solution.device_weights()) == nullptr);
  expect(returns<const Matrix&>(solution.support()).rows() == 2);
  expect(returns<Potentials>(solution.potentials()).a.size() == 2);
  expect(returns<ObjectiveParts>(solution.objective_parts()).transport_cost > 0);
  expect(returns<Gradients>(solution.gradients()).source_points.rows() == 2);
  expect(returns<Plan>(solution.plan(exactly<int64_t>(0))).dense().rows() == 2);

  const Plan plan = solution.plan();
  const auto values = exactly(two_points().points);
  const auto many = exactly<int64_t>(100);
  expect(returns<Matrix>(plan.barycentric_map()).rows() == 2);
  expect(returns<Matrix>(plan.barycentric_map(values)).rows() == 2);
  expect(returns<Matrix>(plan.times(values)).rows() == 2);
  expect(returns<Matrix>(plan.transposed_times(values)).rows() == 2);
  expect(returns<PlanEntries>(plan.top(exactly<int64_t>(1))).rows.size() == 2);
  expect(returns<PlanEntries>(plan.above(exactly(0.0))).rows.size() == 4);
  expect(returns<PlanEntries>(plan.sample(many)).columns ==
         plan.sample(many, exactly<uint64_t>(0)).columns);
  expect(returns<Matrix>(plan.dense()).columns() == 2);
  expect(returns<Plan>(plan.exact()).dense().columns() == 2);
}

/// Each is called with options and without. Braces alone must pick the problem's type.
void solvers() {
  const auto cpu = exactly(on_cpu());
  const Measure x = two_points();
  const Measure y = even_points();
  const auto solved = [](const Solution& one, const Solution& other) {
    return one.summary().converged() && other.summary().converged();
  };
  expect(estimate({x, y}).summary().converged());
  expect(solved(returns<Solution>(transport(exactly(TransportProblem{x, y}), cpu)),
                transport({x, y})));
  expect(solved(returns<Solution>(barycenter(exactly(BarycenterProblem{{x, y}, {}, y}), cpu)),
                barycenter({.sources = {x, y}, .prior = y})));
  const Chunks chunks{1, [](int64_t) { return two_points(); }};
  expect(solved(returns<Solution>(estimate_stream(exactly(StreamProblem{chunks, y}), cpu)),
                estimate_stream({chunks, y})));

  const auto law = returns<Deconvolution>(deconvolve(exactly(DeconvolveProblem{x, 0.3, y}), cpu));
  expect(solved(law, deconvolve({x, 0.3, y})));
  expect(std::isfinite(returns<double>(law.log_likelihood())));
  expect(returns<Posterior>(law.posterior()).means.rows() == 2);

  const Strings labels{"a", "b"};
  const auto fit = returns<Mixture>(mixture(exactly(MixtureProblem{x, y, labels}), cpu));
  expect(solved(fit, mixture({x, y, Integers{0, 1}})));
  expect(returns<const Strings&>(fit.classes()) == labels);
  expect(returns<Integers>(fit.assignments()) == Integers{0, 1});
  expect(returns<Matrix>(fit.memberships()).columns() == 2);

  using D = Divergence;
  const D d = returns<D>(sinkhorn_divergence(exactly(TransportProblem{x, y}), cpu));
  expect(returns<bool>(d.converged()) && sinkhorn_divergence({x, y}).converged());
  expect(starts_with(d, as<double>(&D::value), as<Solution>(&D::across),
                     as<Solution>(&D::within_source), as<Solution>(&D::within_target)));
}

}  // namespace

int main() {
  return run(names, errors, arrays, fields_of_problems, fields_of_options, devices,
             fields_of_results, callbacks, custom_costs, solutions, solvers);
}
