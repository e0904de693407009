// The driver's stopping rules, on a method that says what the test tells it to.

#include "host/solvers/driver.hpp"
#include "tests/bounds/exact.hpp"

#include <algorithm>

namespace sower::tests {
namespace {

constexpr double kScriptTolerance = 1e-3;

struct Line {
  double error = 1;
  Outcome outcome{};
  std::optional<Status> interruption{};
};

constexpr Outcome kProvisional{.finality = Finality::provisional};
constexpr Outcome kSeekingProof{.finality = Finality::seeking_proof};
constexpr Outcome kNeedsPrecision{.needs_precision = true};

/// Repeats its last line. Each step is an iteration of ten samples.
class Scripted final : public Iteration {
 public:
  explicit Scripted(std::vector<Line> lines, const PrecisionLadder& ladder = {})
      : Iteration(ladder), lines_(std::move(lines)) {}

  Fit run(const Stop& stop = {}, const ProgressCallback& callback = {}) {
    monitor_ = Monitor(stop, callback, kScriptTolerance, Monitor::Clock::now());
    Checkpointer none;
    return drive(
        *this,
        {{.tolerance = kScriptTolerance, .certify = static_cast<bool>(proof)}, monitor_, none, {}});
  }

  [[nodiscard]] Limits limits(const Stop& stop) const override {
    return {stop.max_iterations.value_or(kNoLimit), stop.max_samples.value_or(kNoLimit),
            kMostSteps};
  }

  Outcome step(const Budget& /*budget*/) override {
    if (steps() > kMostSteps) throw std::logic_error("the driver did not stop");
    monitor_.poll();
    const Line& line = lines_[std::min(arithmetics.size(), lines_.size() - 1)];
    if (line.interruption) throw Interrupted(*line.interruption);
    arithmetics.push_back(precision_.arithmetic());
    monitor_.count_iterations(1);
    monitor_.count_samples(10);
    fit_.error = line.error;
    Outcome outcome = line.outcome;
    outcome.measured = &fit_;
    return outcome;
  }

  Fit conclude(Status status) override {
    monitor_.poll();
    return {.status = status, .error = last_word.value_or(fit_.error)};
  }

  void certify(Fit& fit) override { proof(fit); }

  [[nodiscard]] Index steps() const { return std::ssize(arithmetics); }

  static constexpr Index kMostSteps = 20;
  std::vector<Arithmetic> arithmetics;
  /// The error of the result, if not that of the last step.
  std::optional<double> last_word;
  std::function<void(Fit&)> proof;

 private:
  std::vector<Line> lines_;
  Monitor monitor_;
  Fit fit_;
};

void expect_end(Scripted&& method, Status status, Index steps, const Stop& stop = {}) {
  Scripted& script = method;
  EXPECT_EQ(name(script.run(stop).status), name(status));
  EXPECT_EQ(script.steps(), steps);
}

TEST(DriverRules, ItStopsAtTheFirstErrorWithinTheTolerance) {
  expect_end(Scripted({{1}, {NAN}, {1.0001e-3}, {1e-3}, {0}}), Status::converged, 4);
}

TEST(DriverRules, AProvisionalErrorIsNeverConvergence) {
  expect_end(Scripted({{0, kProvisional}, {1}, {0}}), Status::converged, 3);
  expect_end(Scripted({{0, kProvisional}}), Status::max_iterations, 2, {.max_iterations = 2});
}

TEST(DriverRules, ThePursuitOfAProofKeepsTheEstimateWhileThatHolds) {
  const Line met{0, kSeekingProof};
  expect_end(Scripted({met, met, {0}}), Status::converged, 3);
  expect_end(Scripted({met}), Status::converged, 4, {.max_iterations = 4});
  expect_end(Scripted({met, {.interruption = Status::max_seconds}}), Status::converged, 1);
  expect_end(Scripted({met, {.interruption = Status::cancelled}}), Status::cancelled, 1);
  expect_end(Scripted({met, {1}}), Status::max_iterations, 4, {.max_iterations = 4});
}

TEST(DriverRules, EachLimitHoldsToTheStep) {
  const std::vector<Line> endless(1);
  expect_end(Scripted(endless), Status::max_iterations, 3, {.max_iterations = 3});
  expect_end(Scripted(endless), Status::max_samples, 3, {.max_samples = 30});
  expect_end(Scripted(endless), Status::max_iterations, Scripted::kMostSteps);
  expect_end(Scripted(endless), Status::max_seconds, 0, {.max_seconds = 0});
  expect_end(Scripted({{1}, {0}}), Status::converged, 2, {.max_iterations = 2});
}

TEST(DriverRules, WorkThatAwaitsItsMeasurementGetsItBeyondALimit) {
  expect_end(Scripted({{1, {.awaits_measurement = true}}, {0.5}}), Status::max_iterations, 2,
             {.max_iterations = 1});
}

TEST(DriverRules, ACancellationEndsItBeforeTheNextStep) {
  Scripted method({{1}, {0.5}, {0}});
  const auto cancel = [](const Progress& progress) {
    return progress.error == 0.5 ? Verdict::cancel : Verdict::proceed;
  };
  EXPECT_EQ(method.run({}, cancel).status, Status::cancelled);
  EXPECT_EQ(method.steps(), 2);
}

TEST(DriverRules, ADeadEndIsTheStatus) {
  for (const Status status : {Status::stalled, Status::diverged})
    expect_end(Scripted({{1}, {1, {.dead_end = status}}, {0}}), status, 2);
}

TEST(DriverRules, ConvergedNeverLeavesWithALargerError) {
  for (const double error : {1.0001e-3, kInfinity, std::nan("")}) {
    Scripted concluded({{0}, {0}});
    concluded.last_word = error;
    EXPECT_EQ(concluded.run().status, Status::stalled) << error;
    Scripted proven({{0}, {0}});
    proven.proof = [error](Fit& fit) { fit.error = error; };
    EXPECT_EQ(proven.run().status, Status::stalled) << error;
  }
}

TEST(DriverRules, AProofIsNotBegunAfterAnInterruptionAndSaysIfItMeetsOne) {
  Scripted cancelled({{1}, {.interruption = Status::cancelled}});
  cancelled.proof = [](Fit& /*fit*/) { ADD_FAILURE(); };
  EXPECT_EQ(cancelled.run().status, Status::cancelled);
  Scripted late({{1}, {0}});
  late.proof = [](Fit& /*fit*/) { throw Interrupted(Status::max_seconds); };
  EXPECT_EQ(late.run().status, Status::max_seconds);
}

PrecisionLadder ladder_for(Precision asked, double scale = 1) {
  EstimateProblem problem = random_problem(128, 128, 1, 0.1, 0.2);
  problem.source.points = stretched(problem.source.points, scale);
  return {Posed(request_of(problem)).problem, asked};
}

TEST(DriverRules, ItWidensTheArithmeticAndStallsWhereThereIsNoneWider) {
  Scripted method({{1}, {1, kNeedsPrecision}, {1}, {1, kNeedsPrecision}, {0}},
                  ladder_for(Precision::automatic));
  const Fit fit = method.run();
  EXPECT_EQ(fit.status, Status::stalled);
  EXPECT_EQ(fit.precision, Precision::f64);
  EXPECT_THAT(method.arithmetics, testing::ElementsAre(Arithmetic::f32, Arithmetic::f32,
                                                       Arithmetic::f64, Arithmetic::f64));
}

TEST(DriverRules, ACallerWhoAskedForFloatsGetsOneStepInDoubles) {
  for (const double error : {0.0, 1.0}) {
    Scripted method({{1, kNeedsPrecision}, {error}, {0}}, ladder_for(Precision::f32));
    const Fit fit = method.run();
    EXPECT_EQ(fit.status, error == 0 ? Status::converged : Status::stalled);
    EXPECT_EQ(fit.precision, Precision::f32);
    EXPECT_THAT(method.arithmetics, testing::ElementsAre(Arithmetic::f32, Arithmetic::f64));
  }
}

TEST(PrecisionRules, FloatsServeOnlyWhileTheirErrorIsKnownToBeSmall) {
  for (const double error : {0.5, 2.0, std::nan("")}) {
    PrecisionLadder ladder = ladder_for(Precision::automatic);
    ladder.climb_until([error](Arithmetic /*arithmetic*/) { return error; }, 1);
    EXPECT_EQ(ladder.arithmetic(), error < 1 ? Arithmetic::f32 : Arithmetic::f64) << error;
  }
}

TEST(PrecisionRules, CostsThatOverflowFloatsAreInDoublesWhateverWasAsked) {
  EXPECT_EQ(ladder_for(Precision::f32, 1e20).arithmetic(), Arithmetic::f64);
}

}  // namespace
}  // namespace sower::tests
