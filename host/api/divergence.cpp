// The Sinkhorn divergence is a small difference of three large terms, so each is solved as closely
// as that difference needs.

#include "host/api/earlier_term.hpp"
#include "host/api/solution_state.hpp"
#include "host/api/solve.hpp"
#include "host/problem/extent.hpp"

#include <sower/problems.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <map>

namespace sower {
namespace {

constexpr double kShareOfValue = 0.01;
/// Of the error that the value allows, what the terms aim at.
constexpr double kAimOfTerms = 0.7;
/// Of the error. While it hides the value, that says little about how close is close enough.
constexpr double kMostFallInRound = 1e-3;
/// Enough to go from the default error down to rounding.
constexpr int kMostTightenings = 10;

/// Each distinct point with its mass, whatever their order, and the weights' scale where that is
/// dropped.
std::map<std::vector<double>, double> masses_by_point(const detail::SolutionState& state) {
  const Cloud& source = state.intake->problem.source;
  const std::vector<double> points = state.given_points(Onto::source);
  const std::vector<double> masses =
      state.intake->source_placement.share_out(source, source.log_weights).to_host();
  const std::optional<Unbalance>& unbalance = state.intake->unbalance;
  const double total = unbalance ? std::exp(unbalance->source().log_total) : 1;
  const int width = state.intake->dimension;
  std::map<std::vector<double>, double> found;
  for (Index i = 0; i < std::ssize(masses); ++i) {
    if (masses[i] > 0)
      found[{points.begin() + i * width, points.begin() + (i + 1) * width}] += total * masses[i];
  }
  return found;
}

class DivergenceSolver {
 public:
  DivergenceSolver(const TransportProblem& problem, const Options& options,
                   const Divergence* earlier)
      : problem_(problem), options_(options), epsilon_(problem.epsilon) {
    if (earlier == nullptr) return;
    earlier_ = {EarlierTerm(earlier->across), EarlierTerm(earlier->within_source),
                EarlierTerm(earlier->within_target)};
  }

  Divergence solve() {
    solve_term(0);
    epsilon_ = terms_[0]->summary.epsilon;
    if (limit_epsilon()) solve_term(0);
    solve_term(1);
    solve_term(2);
    if (options_.stop.tolerance || is_resolved()) return result();
    if (are_equal()) {
      Divergence zero = result();
      zero.value = 0;
      return zero;
    }
    for (int round = 0; round < kMostTightenings && result().converged() && !is_resolved(); ++round)
      tighten();
    conclude();
    return result();
  }

 private:
  [[nodiscard]] Divergence result() const {
    const auto objective = [this](int k) { return terms_.at(k)->summary.objective; };
    return {objective(0) - (objective(1) + objective(2)) / 2 + of_totals(), Solution(terms_[0]),
            Solution(terms_[1]), Solution(terms_[2])};
  }

  /// It cancels the terms' epsilon |a| |b|, which no plan changes.
  [[nodiscard]] double of_totals() const {
    const std::optional<Unbalance>& unbalance = terms_[0]->intake->unbalance;
    if (!unbalance) return 0;
    const double apart =
        std::exp(unbalance->source().log_total) - std::exp(unbalance->support().log_total);
    return terms_[0]->summary.epsilon / 2 * apart * apart;
  }

  [[nodiscard]] bool is_resolved() const {
    const Divergence now = result();
    return now.objective_error() <= kShareOfValue * (std::abs(now.value) - now.objective_error());
  }

  /// The three share one epsilon, one time limit and one cancellation. With a `tolerance` on its
  /// objective, a term goes on from where it was.
  void solve_term(int k, std::optional<double> tolerance = {}) {
    constexpr double kNoTime = 1e-9;  // a limit must be positive
    constexpr std::array kSuffixes{"", ".source", ".target"};
    Request request = request_of(TransportProblem{
        k == 2 ? problem_.target : problem_.source, k == 1 ? problem_.source : problem_.target,
        problem_.cost, epsilon_, problem_.relax_source, problem_.relax_support});
    Options own = options_;
    if (auto& left = own.stop.max_seconds) left = std::max(*left - seconds_, kNoTime);
    if (cancelled_) own.stop.max_seconds = kNoTime;
    if (k > 0) own.warm_start.reset();
    SolvedState& term = terms_.at(k);
    if (!term && !earlier_.empty()) {
      if (k > 0) term = earlier_[k].if_unchanged(request, own);
      if (term) {
        is_borrowed_.at(k) = true;
        return;
      }
      if (!own.warm_start) own.warm_start = earlier_[k].warm_start(request);
      request.doubts_start = true;
    }
    if (own.checkpoint) {
      own.checkpoint->path += kSuffixes.at(k);
      own.checkpoint->resume &= !term;
    }
    if (term) own.on_warning = nullptr;
    if (tolerance) {
      request.objective_tolerance = tolerance;
      own.warm_start = Solution(term).potentials();
      // Levels and samples would throw away what sweeps have reached.
      if (!std::holds_alternative<Sinkhorn>(own.method) &&
          (term->fit.swept || std::holds_alternative<Sgd>(own.method))) {
        own.method = Sinkhorn{};
        request.continues_levels = !term->summary.certified;
      }
    }
    SolvedState solved = solve_to_state(request, own);
    Summary& summary = solved->summary;
    seconds_ += summary.seconds;
    cancelled_ |= summary.status == Status::cancelled;
    // By Hoeffding's lemma, every larger epsilon gives a term within this of it.
    if (is_limited_)
      summary.objective_error +=
          std::pow(largest_cost(solved->intake->problem), 2) / (8 * summary.epsilon);
    if (k > 0) remember_term(*solved, request, own);
    // The earlier divergence still holds a borrowed term, which must stay as it is.
    if (term && !std::exchange(is_borrowed_.at(k), false)) {
      const Summary before = term->summary;
      const Summary after = summary;
      if (!tolerance || after.objective_error <= before.objective_error) term = std::move(solved);
      term->summary.status = after.status;
      term->summary.iterations = before.iterations + after.iterations;
      term->summary.pair_evaluations = before.pair_evaluations + after.pair_evaluations;
      term->summary.seconds = before.seconds + after.seconds;
      term->summary.warnings = before.warnings;
    } else {
      term = std::move(solved);
    }
  }

  /// The potentials round at the size of epsilon, while past some epsilon a term no longer changes.
  /// Returns whether a smaller one is to stand in.
  bool limit_epsilon() {
    // Where the two errors are about equal.
    constexpr double kMostEpsilonOverCosts = 1e12;
    const Problem& problem = terms_[0]->intake->problem;
    const double limit = kMostEpsilonOverCosts * largest_cost(problem);
    is_limited_ = !terms_[0]->intake->unbalance && limit > 0 && limit < problem.epsilon;
    if (is_limited_) epsilon_ = limit;
    return is_limited_;
  }

  [[nodiscard]] bool are_equal() const {
    // Normalising rounds each weight.
    constexpr double kRoundingOfMass = 1e-13;
    const Divergence now = result();
    if (std::abs(now.value) > now.objective_error()) return false;
    const auto masses_of = [this](int k) {
      return terms_.at(k)->with_backend(
          [&](const Problem& /*problem*/) { return masses_by_point(*terms_.at(k)); });
    };
    // Each was centred on its own mean, which rounds its points.
    const double rounding =
        kRoundingOfMass * std::sqrt(terms_[0]->intake->problem.source.squared_reach);
    return std::ranges::equal(masses_of(1), masses_of(2), [&](const auto& x, const auto& y) {
      return std::abs(x.second - y.second) <= kRoundingOfMass * x.second &&
             std::ranges::equal(x.first, y.first,
                                [&](double p, double q) { return std::abs(p - q) <= rounding; });
    });
  }

  void tighten() {
    const Divergence now = result();
    const double error = now.objective_error();
    // The across term counts in full, and each of the others by half.
    const double aim = kAimOfTerms * kShareOfValue * std::abs(now.value) / 2;
    const double goal = std::clamp(aim, kMostFallInRound * error, kAimOfTerms * error / 2);
    for (int k = 0; k < 3; ++k) {
      if (terms_.at(k)->summary.objective_error > goal) solve_term(k, goal);
    }
  }

  /// A term that fell short of an aim has done no harm if the value is resolved all the same.
  void conclude() {
    Summary& across = terms_[0]->summary;
    if (is_resolved()) {
      for (const SolvedState& term : terms_) {
        Summary& summary = term->summary;
        if (summary.status == Status::stalled && summary.error <= summary.tolerance)
          summary.status = Status::converged;
      }
      return;
    }
    const Divergence now = result();
    if (now.converged()) across.status = Status::stalled;
    const bool stalled = std::ranges::any_of(
        terms_, [](const SolvedState& term) { return term->summary.status == Status::stalled; });
    if (!stalled) return;
    const Message warning(std::setprecision(2), "the divergence is ", now.value, " within ",
                          now.objective_error(), ", since rounding in terms of size ",
                          across.objective, " hides any more; set ",
                          FieldName("stop.tolerance", "a tolerance"), " to accept that");
    across.warnings.push_back(warning.str());
    pass_warning(options_.on_warning, warning);
  }

  const TransportProblem& problem_;
  const Options& options_;
  std::optional<double> epsilon_;
  /// Across, within the source, and within the target.
  std::array<SolvedState, 3> terms_;
  std::vector<EarlierTerm> earlier_;
  std::array<bool, 3> is_borrowed_{};
  bool is_limited_ = false;
  double seconds_ = 0;
  bool cancelled_ = false;
};

Divergence solve_divergence(const TransportProblem& problem, const Options& options,
                            const Divergence* earlier) {
  const auto* custom = std::get_if<CustomCost>(&problem.cost);
  if (std::holds_alternative<CostMatrix>(problem.cost) ||
      (custom != nullptr && custom->functor && !custom->functor->takes_points())) {
    refuse(
        "the Sinkhorn divergence needs the costs within each measure, so its cost must be a "
        "Metric, or a functor of points");
  }
  if (Ranks(options.communicator).several())
    refuse("the Sinkhorn divergence runs on one device; use one rank");
  return DivergenceSolver(problem, options, earlier).solve();
}

}  // namespace

Divergence sinkhorn_divergence(const TransportProblem& problem, const Options& options) {
  return solve_divergence(problem, options, nullptr);
}

Divergence sinkhorn_divergence_from(const Divergence& earlier, const TransportProblem& problem,
                                    const Options& options) {
  return solve_divergence(problem, options, &earlier);
}

}  // namespace sower
