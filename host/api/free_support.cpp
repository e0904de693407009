#include "host/api/free_support.hpp"

#include "host/api/defaults.hpp"
#include "host/api/inner_solve.hpp"
#include "host/api/solution_state.hpp"
#include "host/core/lbfgs.hpp"
#include "host/core/text.hpp"
#include "host/defaults/reseeding.hpp"
#include "host/solvers/driver.hpp"

#include <algorithm>
#include <functional>
#include <optional>

namespace sower {
namespace {

constexpr double kDefaultTolerance = 1e-5;
constexpr Index kDefaultMostMoves = 2000;
/// Each solve is this much closer than the moves' tolerance, or its error would steer them.
constexpr double kInnerShare = 0.01;
/// The changes that L-BFGS remembers.
constexpr std::size_t kMemory = 10;
/// The line search cuts a move by this factor, until it gains Armijo's share of what its slope
/// promises. A quasi-Newton move that needs many cuts is better replaced by a plain one.
constexpr double kCutFactor = 0.3;
constexpr double kArmijoShare = 1e-4;
constexpr int kMostPlainCuts = 10;
constexpr int kMostQuasiNewtonCuts = 3;
/// Of the mean mass. A point with less would otherwise leap on the strength of rounding.
constexpr double kLeastMassShare = 1e-4;
/// Keeps a degree of longitude at a pole from having no length.
constexpr double kLeastCosine = 0.01;
/// Each round of jumps costs a descent. One that gains less than this, in epsilons, is the last.
constexpr int kMostJumpRounds = 10;
constexpr double kLeastJumpGain = 0.01;

/// The support at one position, solved.
struct Position {
  SolvedState state;
  Numbers points;
  Numbers gradient;
  /// For each coordinate, the move for a unit of gradient. Under the squared cost it takes a point
  /// to the mean of what it receives, which never raises the objective.
  Numbers inverse_curvature;
  double objective = 0;
  /// Both are infinite where the solve was interrupted, since nobody then waits for a gradient.
  double stationarity = kInfinity;
  double gradient_norm = kInfinity;
};

class MoveIteration final : public Iteration {
 public:
  MoveIteration(const Request& request, const Options& options, std::shared_ptr<Backend> backend)
      : request_(request),
        inner_(options),
        on_warning_(options.on_warning),
        backend_(std::move(backend)),
        tolerance_(options.stop.tolerance.value_or(kDefaultTolerance)),
        monitor_(options.stop, options.on_progress, tolerance_, Monitor::Clock::now()) {
    const auto* metric = std::get_if<Metric>(&request.given.cost);
    if (metric == nullptr) refuse(FieldName("free_support"), " needs a Metric as the cost");
    if (options.checkpoint)
      refuse(FieldName("free_support"),
             " cannot be checkpointed; continue a run by giving it the support that it "
             "reached");
    metric_ = *metric;
    prepare_start();
    request_.free_support = false;
    request_.is_centred = true;
    inner_.stop = {.tolerance = kInnerShare * tolerance_};
    inner_.on_progress = [this](const Progress& progress) {
      // Until the first position is solved, its solve's weights are all that there is.
      if (!here_.state) {
        monitor_.weigh_by([&progress](const Vec& /*psi*/) { return progress.weights(); });
      }
      return poll_outer(monitor_, interruption_);
    };
  }

  [[nodiscard]] Limits limits(const Stop& stop) const override {
    return {.iterations = stop.max_iterations.value_or(kDefaultMostMoves)};
  }

  Outcome begin() override {
    here_ = evaluate();
    monitor_.weigh_by([this](const Vec& /*psi*/) { return Solution(here_.state).weights(); });
    const Summary& first = here_.state->summary;
    first_warnings_ = first.warnings;
    inner_.on_warning = nullptr;
    if (interruption_) throw Interrupted(*interruption_);
    if (first.converged()) return review();
    return {.measured = &measure(), .finality = Finality::provisional, .dead_end = first.status};
  }

  Outcome step(const Budget& /*budget*/) override {
    if (jumps_) {
      start_trial();
    } else if (!move(trial_ ? *trial_ : here_)) {
      if (!trial_) return propose_jumps() ? Outcome{} : Outcome{.dead_end = Status::stalled};
      trial_.reset();
    }
    return review();
  }

  Fit conclude(Status status) override {
    measure().status = status;
    return std::move(measured_);
  }

  SolvedState run(std::vector<std::string> warnings) {
    Checkpointer none;
    const Fit fit = drive(*this, {{.tolerance = tolerance_}, monitor_, none, {}});
    Summary& summary = here_.state->summary;
    summary.status = fit.status;
    summary.error = fit.error;
    summary.objective_error += summary.epsilon * here_.stationarity;
    summary.error_kind = ErrorKind::stationarity;
    summary.certified = false;
    summary.gradient_norm = fit.gradient_norm;
    summary.iterations = monitor_.iterations();
    summary.pair_evaluations = monitor_.counts().pair_evaluations;
    summary.seconds = monitor_.seconds();
    summary.tolerance = tolerance_;
    std::ranges::copy(first_warnings_, std::back_inserter(warnings));
    if (fit.status == Status::converged && (jumps_ || trial_ || rounds_ > kMostJumpRounds)) {
      const Message warning(FieldName("free_support"),
                            " stopped at a local minimum where some points may serve little of "
                            "the data; solve again from the support that it reached");
      warnings.push_back(warning.str());
      pass_warning(on_warning_, warning);
    }
    summary.warnings = std::move(warnings);
    return here_.state;
  }

 private:
  /// Fixes epsilon, which must not follow the points, and replaces a start that is far away.
  void prepare_start() {
    const Intake intake = take_in(*backend_, request_.given);
    if (!request_.epsilon) request_.epsilon = choose_epsilon(request_, intake.problem);
    if (request_.has_own_support) return;
    reseeding_.emplace(*backend_, request_.given, *request_.epsilon);
    Matrix& start = request_.given.support.points;
    const Numbers points =
        take_points(*backend_, start, FieldName("prior.points"), false).to_host();
    if (std::optional<Matrix> nearer = reseeding_->nearer_start(points)) start = std::move(*nearer);
  }

  /// Returns whether there are any to try.
  bool propose_jumps() {
    const double gain = objective_before_jumps_ - here_.objective;
    if (!reseeding_ || gain < kLeastJumpGain * *request_.epsilon) return false;
    objective_before_jumps_ = here_.objective;
    jumps_ = reseeding_->after_jumps(here_.points);
    if (jumps_ && ++rounds_ > kMostJumpRounds) jumps_.reset();
    return jumps_.has_value();
  }

  void start_trial() {
    request_.given.support.points = *jumps_;
    inner_.warm_start.reset();
    history_.forget();
    Position there = evaluate();
    if (interruption_) throw Interrupted(*interruption_);
    monitor_.count_iterations(1);
    jumps_.reset();
    if (there.state->summary.converged()) trial_ = std::move(there);
  }

  /// A stationary position is final once jumps from it have been tried.
  Outcome review() {
    if (trial_ && trial_->objective < here_.objective - tolerance_ * *request_.epsilon) {
      here_ = std::move(*trial_);
      trial_.reset();
    } else if (trial_ && trial_->stationarity <= tolerance_) {
      trial_.reset();
    }
    if (!trial_ && here_.stationarity <= tolerance_) propose_jumps();
    return {.measured = &measure(),
            .finality = trial_ || jumps_ ? Finality::seeking_proof : Finality::final};
  }

  Fit& measure() {
    const Summary& inner = here_.state->summary;
    measured_ = {.objective = here_.objective,
                 .error = here_.stationarity + (inner.converged() ? 0 : inner.error),
                 .gradient_norm = here_.gradient_norm};
    return measured_;
  }

  /// The square of the length, in one coordinate, that costs one unit.
  [[nodiscard]] double squared_unit(const double* point, int width, int k, double epsilon) const {
    constexpr double kKmPerDegree = kernels::kEarthRadiusKm * kernels::kPi / 180;
    switch (metric_) {
      case Metric::sqeuclidean: return 0.5;
      case Metric::cosine: return kernels::squared_norm(point, width);
      case Metric::haversine:
        return epsilon /
               std::pow(kKmPerDegree * (k == 0 ? 1
                                               : std::max(kLeastCosine,
                                                          std::cos(point[0] * kernels::kPi / 180))),
                        2);
      default: return epsilon;
    }
  }

  Position evaluate() {
    Position at;
    at.state = solve_to_state(request_, inner_, backend_);
    const Solution solution(at.state);
    const Summary& summary = solution.summary();
    monitor_.count_pairs(summary.pair_evaluations);
    at.objective = summary.objective;
    at.points = at.state->given_points(Onto::support);
    const int width = at.state->intake->dimension;
    if (interruption_) return at;
    at.stationarity = 0;
    const Matrix gradient = solution.gradients().support_points;
    const Numbers& masses = solution.weights();
    for (Index j = 0; j < gradient.rows(); ++j) {
      for (int k = 0; k < width; ++k) {
        const double slope = at.gradient.emplace_back(gradient(j, k));
        const double mass = masses[j] + kLeastMassShare / static_cast<double>(masses.size());
        const double inverse_curvature = at.inverse_curvature.emplace_back(
            squared_unit(&at.points[j * width], width, k, summary.epsilon) / mass);
        at.stationarity += inverse_curvature * slope * slope / (2 * summary.epsilon);
      }
    }
    at.gradient_norm = std::sqrt(dot(at.gradient, at.gradient));
    return at;
  }

  [[nodiscard]] Numbers direction(const Position& here) const {
    return history_.direction(here.gradient, [&here](Numbers slopes) {
      std::ranges::transform(slopes, here.inverse_curvature, slopes.begin(), std::multiplies());
      return slopes;
    });
  }

  /// Returns whether it found a lower position.
  bool move(Position& here) {
    const int width = here.state->intake->dimension;
    const Numbers step = direction(here);
    inner_.warm_start = Solution(here.state).potentials();
    for (int cuts = 0; cuts < (history_.empty() ? kMostPlainCuts : kMostQuasiNewtonCuts); ++cuts) {
      const double length = std::pow(kCutFactor, cuts);
      Numbers points = plus(here.points, -length, step);
      for (std::size_t entry = 0; metric_ == Metric::haversine && entry < points.size();
           entry += 2) {
        points[entry] = std::clamp(points[entry], -90.0, 90.0);
      }
      request_.given.support.points = {std::move(points), width};
      Position there = evaluate();
      if (interruption_) throw Interrupted(*interruption_);
      if (!there.state->summary.converged() ||
          there.objective > here.objective - kArmijoShare * length * dot(step, here.gradient))
        continue;
      history_.remember(plus(there.points, -1, here.points),
                        plus(there.gradient, -1, here.gradient));
      here = std::move(there);
      monitor_.count_iterations(1);
      return true;
    }
    if (history_.empty()) return false;
    history_.forget();
    return move(here);
  }

  Request request_;
  Options inner_;
  std::function<void(const std::string&)> on_warning_;
  std::shared_ptr<Backend> backend_;
  double tolerance_;
  Monitor monitor_;
  Metric metric_ = Metric::sqeuclidean;
  std::optional<Status> interruption_;
  Lbfgs history_{kMemory};
  /// The lowest position so far.
  Position here_;
  std::optional<Reseeding> reseeding_;
  /// Points to try next, and then the descent from them until it is lower than here_.
  std::optional<Matrix> jumps_;
  std::optional<Position> trial_;
  int rounds_ = 0;
  /// Where the last round of jumps set out from.
  double objective_before_jumps_ = kInfinity;
  Fit measured_;
  std::vector<std::string> first_warnings_;
};

}  // namespace

SolvedState move_support(const Request& request, const Options& options,
                         const std::shared_ptr<Backend>& backend,
                         std::vector<std::string> warnings) {
  return MoveIteration(request, options, backend).run(std::move(warnings));
}

}  // namespace sower
