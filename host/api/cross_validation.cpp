#include "host/api/cross_validation.hpp"

#include "host/api/folds.hpp"
#include "host/api/inner_solve.hpp"
#include "host/api/prediction.hpp"
#include "host/core/quantiles.hpp"
#include "host/defaults/supports.hpp"

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

/// The path, in epsilons. At its top the result is nearly the prior.
constexpr std::array kEtaPath{10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4};
/// Small etas take the most sweeps. So from here down, it ends once this many in a row have each
/// added less than this to the best log-likelihood.
constexpr double kLargestLastEta = 0.1;
constexpr int kIdleEtasToEnd = 2;
constexpr double kLeastScoreGain = 1;
/// A fold's error moves its score by about this much at most, within these tolerances.
constexpr double kScoreError = 0.1;
constexpr double kTightestFoldTolerance = 1e-8;
constexpr double kLoosestFoldTolerance = 1e-4;
/// A time limit must be positive.
constexpr double kNoSecondsLeft = 1e-9;

class EtaSearch {
 public:
  EtaSearch(const Request& request, const Options& options, std::shared_ptr<Backend> backend,
            Monitor::Clock::time_point start_time)
      : backend_(std::move(backend)),
        folds_(deal_folds(request, seed_of(options.method), backend_)),
        monitor_(options.stop, options.on_progress, options.stop.tolerance.value_or(0), start_time),
        has_own_support_(request.has_own_support),
        starts_(folds_.held_out.size()) {
    for (const std::vector<double>& fold : folds_.held_out) {
      for (const double weight : fold) {
        if (weight > 0) weights_.push_back(weight);
        observations_ += folds_.weights_are_counts ? weight : weight > 0 ? 1 : 0;
      }
    }
    unit_ = std::accumulate(weights_.begin(), weights_.end(), 0.0) / observations_;
    inner_ = {.method = Auto{seed_of(options.method)},
              .stop = {.tolerance = std::clamp(kScoreError / observations_, kTightestFoldTolerance,
                                               kLoosestFoldTolerance)},
              .precision = options.precision,
              .memory_budget = options.memory_budget};
    inner_.on_progress = [this](const Progress& progress) {
      monitor_.weigh_by([&progress](const Vec& /*psi*/) { return progress.weights(); });
      return poll_outer(monitor_, interruption_);
    };
  }

  void run() {
    int idle = 0;
    for (const double share : kEtaPath) {
      const double before = curve_.empty() ? -kInfinity : curve_[best()].log_likelihood;
      if (!score(share * folds_.epsilon)) return;
      idle = curve_.back().log_likelihood > before + kLeastScoreGain * unit_ ? 0 : idle + 1;
      if (idle >= kIdleEtasToEnd && share <= kLargestLastEta) break;
    }
    score(0);
  }

  /// Of equal scores the first, which is the smoothest.
  [[nodiscard]] std::size_t best() const {
    return std::ranges::max_element(curve_, {}, &HeldOutScore::log_likelihood) - curve_.begin();
  }
  /// With no score at all, that of one step from the prior, which takes no time.
  [[nodiscard]] double eta() const { return curve_.empty() ? folds_.epsilon : curve_[best()].eta; }
  [[nodiscard]] const std::optional<Status>& interruption() const { return interruption_; }
  [[nodiscard]] const std::vector<double>& unconverged() const { return unconverged_; }
  Monitor& monitor() { return monitor_; }

  [[nodiscard]] std::vector<HeldOutScore> curve() const {
    std::vector<HeldOutScore> curve = curve_;
    for (std::size_t e = 0; e < curve.size(); ++e)
      curve[e].standard_error = standard_error(scores_[e], scores_[best()]);
    std::ranges::reverse(curve);
    return curve;
  }

 private:
  /// Returns false if it was interrupted.
  bool score(double eta) {
    std::vector<double> scores;
    double peaks = 0;
    Request request{.given = folds_.given, .eta = eta};
    for (std::size_t fold = 0; fold < starts_.size(); ++fold) {
      request.given.sources[0].weights = folds_.training_weights(fold);
      // A support that was made from a held-out row would give it mass of its own.
      if (has_own_support_ && supports_.size() == fold)
        supports_.push_back(choose_support(*backend_, request.given, false, [](const Message&) {}));
      if (has_own_support_) request.given.support.points = supports_[fold];
      inner_.warm_start = eta > 0 ? starts_[fold] : std::nullopt;
      const SolvedState solved = solve_to_state(request, inner_, backend_);
      monitor_.count_pairs(solved->summary.pair_evaluations);
      monitor_.count_iterations(solved->summary.iterations);
      if (interruption_) return false;
      if (!solved->summary.converged() && std::ranges::count(unconverged_, eta) == 0)
        unconverged_.push_back(eta);
      starts_[fold] = Potentials{{}, Solution(solved).potentials().b};
      const std::vector<double> all = own_costs(solved);
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (folds_.held_out[fold][i] == 0) continue;
        scores.push_back(all[i]);
        peaks += folds_.held_out[fold][i] * solved->intake->noise->log_peak(static_cast<Index>(i));
      }
    }
    if (curve_.empty()) limit_costs_by(scores);
    for (double& score : scores) score = -std::min(score, largest_cost_);
    curve_.push_back(
        {eta, std::inner_product(scores.begin(), scores.end(), weights_.begin(), peaks)});
    scores_.push_back(std::move(scores));
    return true;
  }

  /// One outlier that no fit foresaw would otherwise decide, in favour of the widest law. The limit
  /// is far beyond any cost that a law which suits the data would give.
  void limit_costs_by(const std::vector<double>& costs) {
    constexpr double kBeyondTypicalCost = 10;
    std::vector<WeightedValue> finite;
    for (std::size_t i = 0; i < costs.size(); ++i) {
      if (std::isfinite(costs[i])) finite.push_back({costs[i], weights_[i]});
    }
    if (finite.empty()) {
      refuse(FieldName("eta"),
             " cannot be chosen, since every held-out observation is impossible, ",
             "as exact ones are; give a number");
    }
    largest_cost_ = Quantiles(std::move(finite)).at(0.5) + kBeyondTypicalCost +
                    static_cast<double>(folds_.given.dimension()) + std::log(observations_);
  }

  /// The observations are taken as independent, though the folds' fits share them.
  [[nodiscard]] double standard_error(const std::vector<double>& scores,
                                      const std::vector<double>& best) const {
    double mean = 0;
    for (std::size_t i = 0; i < scores.size(); ++i) mean += weights_[i] * (scores[i] - best[i]);
    mean /= std::accumulate(weights_.begin(), weights_.end(), 0.0);
    double variance = 0;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      variance += weights_[i] * (folds_.weights_are_counts ? 1 : weights_[i]) *
                  std::pow(scores[i] - best[i] - mean, 2);
    }
    return std::sqrt(variance);
  }

  std::shared_ptr<Backend> backend_;
  Folds folds_;
  Monitor monitor_;
  bool has_own_support_;
  Options inner_;
  /// The mean weight of an observation.
  double unit_ = 1;
  double observations_ = 0;
  double largest_cost_ = kInfinity;
  std::vector<Matrix> supports_;
  std::optional<Status> interruption_;
  /// For each fold, the last eta's result.
  std::vector<std::optional<Potentials>> starts_;
  /// Of what the folds hold out, one fold after another; and for each eta its log-likelihoods,
  /// less their peaks.
  std::vector<double> weights_;
  std::vector<std::vector<double>> scores_;
  std::vector<HeldOutScore> curve_;
  std::vector<double> unconverged_;
};

}  // namespace

SolvedState cross_validate(const Request& request, const Options& options,
                           const std::shared_ptr<Backend>& backend,
                           std::vector<std::string> warnings,
                           Monitor::Clock::time_point start_time) {
  EtaSearch search(request, options, backend, start_time);
  search.run();
  const std::vector<HeldOutScore> curve = search.curve();
  const auto warn = [&](const Message& warning) {
    warnings.push_back(warning.str());
    pass_warning(options.on_warning, warning);
  };
  for (const double eta : search.unconverged()) {
    warn(Message("a fold stopped short at ", FieldName("eta"), " ", eta,
                 ", so that score may be too low"));
  }
  if (search.eta() > 0 && curve.size() > 1 && search.eta() == curve.back().eta) {
    warn(Message("the largest ", FieldName("eta"), " that was tried is the best, so the data say ",
                 "little that the prior does not"));
  }

  Request chosen = request;
  chosen.cross_validation.reset();
  chosen.eta = search.eta();
  if (request.has_own_support && search.eta() == 0) chosen.given.support = {};
  Options rest = options;
  const double spent = search.monitor().seconds();
  if (rest.stop.max_seconds)
    rest.stop.max_seconds = std::max(*rest.stop.max_seconds - spent, kNoSecondsLeft);
  if (search.interruption()) rest.stop.max_seconds = kNoSecondsLeft;
  const SolvedState state = solve_to_state(chosen, rest, backend);
  Summary& summary = state->summary;
  summary.status = search.interruption().value_or(summary.status);
  summary.seconds += spent;
  summary.pair_evaluations += search.monitor().counts().pair_evaluations;
  summary.warnings.insert(summary.warnings.begin(), warnings.begin(), warnings.end());
  state->cv_curve = curve;
  return state;
}

}  // namespace sower
