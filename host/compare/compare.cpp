#include "host/api/choices.hpp"
#include "host/compare/product_problems.hpp"
#include "host/compare/projection.hpp"
#include "host/compare/race.hpp"
#include "host/core/text.hpp"
#include "host/intake/given_arrays.hpp"

#include <sower/compare.hpp>

#include <algorithm>

namespace sower {
namespace {

using problems::KnownProblem;

constexpr double kDefaultGoal = 1e-4;
constexpr double kDefaultSecondsPerRun = 60;
/// The reference answer has an error B of its own, which moves a measured error e by up to
/// 2 sqrt(B e). These shares of the goal keep that to 2%, and to 20% where rounding allows no
/// better.
constexpr double kTruthShare = 1e-4;
constexpr double kLargestReferenceShare = 1e-2;
/// About what rounding in doubles lets Sinkhorn prove.
constexpr double kFinestReference = 1e-14;
/// sgd's error falls like 1 / time, once it is this small.
constexpr double kLargestProjectedError = 0.01;

void check_comparable(const Request& request, const CompareOptions& given) {
  const Options& options = given.options;
  if (given.methods.empty()) refuse(FieldName("methods"), " is empty; there is nothing to compare");
  if (request.eta == 0)
    refuse(FieldName("eta"), " is 0, which has a single solver; there is nothing to compare");
  for (const auto& [given_too, field] :
       {std::pair(request.free_support, FieldName("free_support")),
        {options.checkpoint.has_value(), FieldName("checkpoint", "a checkpoint")},
        {options.communicator != nullptr, FieldName("communicator", "a communicator")}}) {
    if (given_too) refuse(field, " cannot be used in a comparison");
  }
  for (const Method& method : given.methods) {
    Options own = options;
    own.method = method;
    check_ranges(request, own);
  }
}

class Comparer {
 public:
  Comparer(const Request& request, const CompareOptions& given)
      : methods_(given.methods), options_(given.options) {
    check_comparable(request, given);
    Stop& stop = options_.stop;
    stop.tolerance = result_.tolerance = stop.tolerance.value_or(kDefaultGoal);
    if (!stop.max_seconds && !stop.max_iterations && !stop.max_samples)
      stop.max_seconds = kDefaultSecondsPerRun;
    options_.device = gpu_if_any(request, options_);
    options_.on_progress = [this, listener = given.options.on_progress](const Progress& progress) {
      if (listener && listener(progress) == Verdict::cancel) result_.cancelled = true;
      return result_.cancelled ? Verdict::cancel : Verdict::proceed;
    };
    // The reference solve and each method would all give the same warnings.
    options_.on_warning =
        WarningListener{[this, listener = given.options.on_warning](const Message& warning) {
          if (std::ranges::count(warned_, warning.str()) > 0) return;
          warned_.push_back(warning.str());
          pass_warning(listener, warning);
        }};
  }
  Comparer(const Comparer&) = delete;
  Comparer& operator=(const Comparer&) = delete;

  /// A reference solve that is cancelled throws an Error, which ends `races` with the runs so far.
  template <class Races>
  Comparison run(const Races& races) {
    try {
      races();
    } catch (const Error&) {
      if (!result_.cancelled) throw;
    }
    return std::move(result_);
  }

  void race_given(const EstimateProblem& problem) {
    const SweepCount counted = count_sweeps("the problem", problem, proof(), goal());
    race(counted.known, [&counted] { return counted.sweeps; });
  }

  void race_made(std::size_t points, int dimension, double epsilon, double eta) {
    if (result_.cancelled) return;
    // The problem is a product of two small ones, which can be solved as far as doubles allow.
    problems::Proof finest = proof();
    if (dimension > 1) finest.tolerance = kFinestReference;
    race(problems::made_problem(points, dimension, epsilon, eta, finest),
         [&] { return sweeps_for_made_problem(points, dimension, epsilon, eta, proof(), goal()); });
  }

 private:
  [[nodiscard]] double goal() const { return result_.tolerance; }

  [[nodiscard]] problems::Proof proof() const {
    return {std::max(kFinestReference, kTruthShare * std::min(goal(), kDefaultGoal)),
            std::max(kFinestReference, kLargestReferenceShare * goal()), options_};
  }

  template <class CountSweeps>
  void race(const KnownProblem& known, const CountSweeps& sweeps) {
    for (const Method& method : methods_) {
      if (result_.cancelled) return;
      Options options = options_;
      options.method = method;
      warm_up(known, options);
      ComparedRun& run = result_.runs.emplace_back(race_to(goal(), known, options));
      if (const CurvePoint* reached = first_within(run, goal())) {
        run.seconds_to_tolerance = reached->seconds;
      } else if (!result_.cancelled && was_stopped_by_a_limit(run.summary.status)) {
        run.seconds_to_tolerance = project(known, options, run, sweeps);
        run.projected = run.seconds_to_tolerance.has_value();
      }
    }
  }

  static bool was_stopped_by_a_limit(Status status) {
    return status == Status::max_seconds || status == Status::max_iterations ||
           status == Status::max_samples;
  }

  /// A GPU loads each kernel at its first launch, which is no part of a method's time.
  static void warm_up(const KnownProblem& known, Options options) {
    if (options.device.kind != Device::Kind::cuda) return;
    constexpr double kSeconds = 0.1;
    options.stop.max_seconds = std::min(options.stop.max_seconds.value_or(kSeconds), kSeconds);
    options.on_progress = {};
    options.on_warning = nullptr;
    estimate(known.problem, options);
  }

  template <class CountSweeps>
  [[nodiscard]] std::optional<double> project(const KnownProblem& known, const Options& options,
                                              const ComparedRun& run,
                                              const CountSweeps& sweeps) const {
    const CurvePoint& last = run.curve.back();
    if (std::holds_alternative<Sgd>(options.method) && last.true_error <= kLargestProjectedError)
      return last.seconds * last.true_error / goal();
    const auto* sinkhorn = std::get_if<Sinkhorn>(&options.method);
    if (sinkhorn == nullptr) return std::nullopt;
    const std::int64_t done = run.summary.certified ? run.summary.iterations : 0;
    const auto needed = static_cast<double>(std::max(sweeps(), done + 1));
    if (done > 0) return needed * last.seconds / static_cast<double>(done);
    constexpr double kSecondsToMeasure = 1;
    const auto backend = open_device(request_of(known.problem), options, Ranks());
    return needed * projected_sweep_seconds(*backend, known.problem, run.summary,
                                            sinkhorn->skip_tiles, kSecondsToMeasure);
  }

  std::vector<Method> methods_;
  Options options_;
  std::vector<std::string> warned_;
  Comparison result_;
};

void check_counts(const std::vector<std::int64_t>& counts, const FieldName& field,
                  std::int64_t most) {
  if (counts.empty()) refuse(field, " is empty; it needs at least one value");
  for (const std::int64_t count : counts) {
    if (count < 1 || count > most) refuse(field, " has ", count, "; each must be from 1 to ", most);
  }
}

}  // namespace

Comparison compare(const EstimateProblem& problem, const CompareOptions& options) {
  Comparer comparer(request_of(problem), options);
  return comparer.run([&] { comparer.race_given(problem); });
}

Comparison compare(const MadeProblems& problems, const CompareOptions& options) {
  check_counts(problems.points, FieldName("points"), kMostPoints);
  check_counts(problems.dimensions, FieldName("dimensions", "dimension"), kMostDimensions);
  if (options.options.warm_start)
    refuse(FieldName("warm_start"), " cannot be given for a made problem");
  Comparer comparer(request_of(EstimateProblem{.epsilon = problems.epsilon, .eta = problems.eta}),
                    options);
  return comparer.run([&] {
    for (const std::int64_t points : problems.points) {
      for (const auto width : problems.dimensions) {
        const auto dimension = static_cast<int>(width);
        const double epsilon = problems.epsilon.value_or(sower::problems::usual_epsilon(dimension));
        comparer.race_made(points, dimension, epsilon, problems.eta.value_or(2 * epsilon));
      }
    }
  });
}

}  // namespace sower
