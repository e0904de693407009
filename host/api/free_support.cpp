#include "host/api/free_support.hpp"

#include "host/api/solution_state.hpp"
#include "host/core/monitor.hpp"
#include "host/core/text.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

namespace sower {
namespace {

using Numbers = std::vector<double>;

constexpr double kDefaultTolerance = 1e-5;
constexpr Index kDefaultMostMoves = 2000;
/// Each solve is this much closer than the moves' tolerance, or its error would steer them.
constexpr double kInnerShare = 0.01;
constexpr std::size_t kMemory = 10;

double dot(const Numbers& x, const Numbers& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

Numbers plus(Numbers x, double factor, const Numbers& y) {
  for (std::size_t k = 0; k < x.size(); ++k) x[k] += factor * y[k];
  return x;
}

/// The support at one position, solved.
struct Position {
  SolvedState state;
  Numbers points;
  Numbers gradient;
  /// For each coordinate, the move for a unit of gradient. Under the squared cost it takes a point
  /// to the mean of what it receives, which never raises the objective.
  Numbers reach;
  double objective = 0;
  double stationarity = 0;
};

class Mover {
 public:
  Mover(const Request& request, const Options& options, std::shared_ptr<Backend> backend)
      : request_(request),
        inner_(options),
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
    request_.free_support = false;
    inner_.stop = {.tolerance = kInnerShare * tolerance_};
    inner_.on_progress = [this](const Progress& progress) {
      // Until the first position is solved, its solve's weights are all that there is.
      if (!inner_.warm_start) {
        monitor_.weigh_by([&progress](const Vec& /*psi*/) { return progress.weights(); });
      }
      try {
        monitor_.poll();
      } catch (const Interrupted& interruption) {
        interruption_ = interruption.status;
      }
      return interruption_ ? Verdict::cancel : Verdict::proceed;
    };
  }

  SolvedState run(std::vector<std::string> warnings) {
    Position here = evaluate();
    monitor_.weigh_by([&here](const Vec& /*psi*/) { return Solution(here.state).weights(); });
    std::ranges::copy(here.state->summary.warnings, std::back_inserter(warnings));
    // What the first solve chose must not follow the points.
    request_.epsilon = here.state->summary.epsilon;
    inner_.on_warning = nullptr;
    std::optional<Status> status;
    while (!status) {
      const Summary& inner = here.state->summary;
      monitor_.report({.objective = here.objective,
                       .error = here.stationarity,
                       .gradient_norm = std::sqrt(dot(here.gradient, here.gradient))});
      if (!inner.converged()) {
        status = interruption_.value_or(inner.status);
      } else if (here.stationarity <= tolerance_) {
        status = Status::converged;
      } else if (monitor_.progress().iterations >=
                 monitor_.stop().max_iterations.value_or(kDefaultMostMoves)) {
        status = Status::max_iterations;
      } else if (!move(here)) {
        status = interruption_.value_or(Status::stalled);
      }
    }
    const Progress& progress = monitor_.progress();
    Summary& summary = here.state->summary;
    summary.status = *status;
    summary.error =
        here.stationarity + (here.state->fit.status == Status::converged ? 0 : summary.error);
    summary.error_kind = ErrorKind::stationarity;
    summary.certified = false;
    summary.gradient_norm = progress.gradient_norm;
    summary.iterations = progress.iterations;
    summary.pair_evaluations = progress.pair_evaluations;
    summary.seconds = monitor_.seconds();
    summary.tolerance = tolerance_;
    summary.warnings = warnings;
    return here.state;
  }

 private:
  struct Change {
    Numbers points;
    Numbers gradient;
  };

  /// The square of the length, in one coordinate, that costs one unit.
  [[nodiscard]] double squared_unit(const double* point, int width, int k, double epsilon) const {
    constexpr double kKmPerDegree = kernels::kEarthRadiusKm * kernels::kPi / 180;
    switch (metric_) {
      case Metric::sqeuclidean: return 0.5;
      case Metric::cosine: return kernels::squared_norm(point, width);
      case Metric::haversine:
        return epsilon /
               std::pow(kKmPerDegree *
                            (k == 0 ? 1 : std::max(0.01, std::cos(point[0] * kernels::kPi / 180))),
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
    const int width = at.state->intake.dimension;
    // After an interruption nobody waits for a gradient.
    const Matrix gradient = interruption_ ? Matrix(Numbers(at.points.size()), width)
                                          : solution.gradients().support_points;
    const Numbers& masses = solution.weights();
    for (Index j = 0; j < gradient.rows(); ++j) {
      for (int k = 0; k < width; ++k) {
        const double slope = at.gradient.emplace_back(gradient(j, k));
        // A point that has next to no mass would otherwise leap on the strength of rounding.
        const double mass = masses[j] + 1e-4 / static_cast<double>(masses.size());
        const double reach = at.reach.emplace_back(
            squared_unit(&at.points[j * width], width, k, summary.epsilon) / mass);
        at.stationarity += reach * slope * slope / (2 * summary.epsilon);
      }
    }
    return at;
  }

  /// The two-loop recursion, with the reaches as the first inverse Hessian.
  [[nodiscard]] Numbers direction(const Position& here) const {
    Numbers step = here.gradient;
    Numbers factors(history_.size());
    for (std::size_t h = history_.size(); h-- > 0;) {
      factors[h] = dot(history_[h].points, step) / dot(history_[h].points, history_[h].gradient);
      step = plus(std::move(step), -factors[h], history_[h].gradient);
    }
    const auto reached = [&here](Numbers slopes) {
      std::ranges::transform(slopes, here.reach, slopes.begin(), std::multiplies());
      return slopes;
    };
    const double scale = history_.empty()
                             ? 1
                             : dot(history_.back().points, history_.back().gradient) /
                                   dot(history_.back().gradient, reached(history_.back().gradient));
    step = plus(Numbers(step.size()), scale, reached(step));
    for (std::size_t h = 0; h < history_.size(); ++h) {
      const double back =
          dot(history_[h].gradient, step) / dot(history_[h].points, history_[h].gradient);
      step = plus(std::move(step), factors[h] - back, history_[h].points);
    }
    return step;
  }

  /// Returns whether it found a lower position.
  bool move(Position& here) {
    const int width = here.state->intake.dimension;
    const Numbers step = direction(here);
    inner_.warm_start = Solution(here.state).potentials();
    for (int cuts = 0; cuts < (history_.empty() ? 10 : 3) && !interruption_; ++cuts) {
      const double length = std::pow(0.3, cuts);
      Numbers points = plus(here.points, -length, step);
      for (std::size_t entry = 0; metric_ == Metric::haversine && entry < points.size();
           entry += 2) {
        points[entry] = std::clamp(points[entry], -90.0, 90.0);
      }
      request_.given.support.points = {std::move(points), width};
      Position there = evaluate();
      if (!there.state->summary.converged() ||
          there.objective > here.objective - 1e-4 * length * dot(step, here.gradient))
        continue;
      Change change{plus(there.points, -1, here.points), plus(there.gradient, -1, here.gradient)};
      if (dot(change.points, change.gradient) > 0) history_.push_back(std::move(change));
      if (history_.size() > kMemory) history_.pop_front();
      here = std::move(there);
      monitor_.count_iterations(1);
      return true;
    }
    if (history_.empty() || interruption_) return false;
    history_.clear();
    return move(here);
  }

  Request request_;
  Options inner_;
  std::shared_ptr<Backend> backend_;
  double tolerance_;
  Monitor monitor_;
  Metric metric_ = Metric::sqeuclidean;
  std::optional<Status> interruption_;
  std::deque<Change> history_;
};

}  // namespace

SolvedState move_support(const Request& request, const Options& options,
                         const std::shared_ptr<Backend>& backend,
                         std::vector<std::string> warnings) {
  return Mover(request, options, backend).run(std::move(warnings));
}

}  // namespace sower
