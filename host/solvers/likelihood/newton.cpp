#include "host/solvers/likelihood/newton.hpp"

#include "host/marginals/dual.hpp"
#include "host/problem/extent.hpp"
#include "host/problem/stranded_points.hpp"
#include "host/softmin/dense.hpp"
#include "host/solvers/likelihood/mass_steps.hpp"

#include <algorithm>
#include <array>

namespace sower {
namespace {

constexpr Index kDefaultMostIterations = 2000;
/// Without a gain in the gap of this share, or in the objective, for this many iterations, rounding
/// is what holds it.
constexpr double kLeastGain = 0.1;
constexpr Index kMostIdleIterations = 25;
/// The objective is a mean over the rows, so it rounds far less than the bound on any one does.
constexpr double kObjectiveShareOfRounding = 1.0 / 16;
/// The support is cut into at least this many runs, each of which may give a new atom.
constexpr Index kFewestRuns = 32;
/// A cold start fits one row in this many, if that leaves enough, to about the sample's own error.
constexpr std::array<Index, 2> kSampleShares{128, 16};
constexpr Index kFewestSampledRows = 1024;
constexpr Index kWidestSampledSupport = 2048;
constexpr double kGapOfSample = 1e-4;
constexpr int kMostSampleSteps = 15;
/// Above it, some ratio may have been cut, and K must be summed in logarithms.
constexpr double kLargestPlainLogK = 50;
/// The log-density that stands for no mass: its exponential is 0.
constexpr double kNoMass = -800;

class NewtonIteration final : public Iteration {
 public:
  NewtonIteration(const Problem& problem, double tolerance, const Vec& start, Monitor& monitor)
      : problem_(problem),
        monitor_(monitor),
        passes_(problem,
                {problem.epsilon, Arithmetic::f64, problem.marginal->slack_for(problem, tolerance),
                 false},
                monitor),
        short_cuts_(problem, {problem.epsilon, Arithmetic::f64, passes_.settings().slack}, monitor),
        ratios_(Ratios::of(problem, monitor)),
        densities_(ratios_ ? densities_by_ratios(*ratios_, components_of(problem), problem.ranks)
                           : densities_by_passes(problem, passes_, monitor)),
        steps_(*densities_, problem.source.weights, problem.ranks),
        prior_(problem.support.weights.to_host()),
        warm_(!start.empty()),
        masses_{warm_ ? exponential(log_answer(problem, start)).to_host() : prior_, {}} {}

  [[nodiscard]] Limits limits(const Stop& stop) const override {
    return {.iterations = stop.max_iterations.value_or(kDefaultMostIterations)};
  }

  Outcome step(const Budget& /*budget*/) override {
    const double error_before = best_.error;
    const double objective_before = best_.objective;
    if (log_k_.empty()) {
      choose_first_atoms(warm_);
      if (!warm_) fit_samples();
    } else {
      improve(steps_, masses_, log_k_, gap_);
    }
    assess();
    monitor_.count_iterations(1);
    const bool gained = best_.error < (1 - kLeastGain) * error_before ||
                        best_.objective < objective_before - noise();
    idle_ = gained ? 0 : idle_ + 1;
    return {.measured = &best_, .needs_precision = idle_ > kMostIdleIterations};
  }

  Fit conclude(Status status) override {
    if (!best_.exists()) conclude_early();
    best_.status = status;
    return std::move(best_);
  }

  void save(Archive& archive) override { archive.on_support("psi", best_.point.psi); }
  [[nodiscard]] bool can_save() const override { return best_.exists(); }

 private:
  [[nodiscard]] double objective() const {
    return problem_.epsilon * problem_.ranks.mean(weighted_sum(problem_.source.weights, masses_.a));
  }

  [[nodiscard]] double noise() const {
    return problem_.epsilon * rounding_ * kObjectiveShareOfRounding;
  }

  /// In each of `runs` runs of the support, the point of the highest score above `bar`.
  [[nodiscard]] Picks leaders(const std::vector<double>& scores, Index runs, double bar) const {
    const Index count = std::ssize(scores);
    Picks found;
    for (Index run = 0; run < runs; ++run) {
      Index best = -1;
      for (Index j = run * count / runs; j < (run + 1) * count / runs; ++j) {
        if (prior_[j] > 0 && scores[j] > (best < 0 ? bar : scores[best])) best = j;
      }
      if (best >= 0) found.push_back(static_cast<Id>(best));
    }
    return found;
  }

  /// A start with mass everywhere is thinned to a few atoms, unless a row would then have none.
  void choose_first_atoms(bool warm) {
    std::vector<double>& x = masses_.x;
    if (!warm || std::ssize(atoms_of(x)) > problem_.rows()) {
      std::vector<double> thinned(x.size());
      for (const Id j : leaders(x, kFewestRuns, 0)) thinned[j] = 1;
      x = std::move(thinned);
    }
    masses_.a = densities_->a_of(x, nullptr);
    if (!problem_.ranks.any(find_non_finite(problem_.source.weights, masses_.a) >= 0)) return;
    masses_.a = densities_->a_of(x = prior_, nullptr);
    check_reached(problem_, masses_.a, true);
  }

  /// Over the whole support. Returns the bound on its error.
  ErrorBound measure_log_k(const ErrorBound& exact) {
    if (problem_.noise) {
      log_k_ = densities_->log_k(all_columns(), masses_.a);
      if (std::ranges::max(log_k_) < kLargestPlainLogK)
        return exact.followed_by({.constant = rounding_of_sums(problem_.rows())});
    }
    const Cloud& source = problem_.source;
    const Vec a = combine({{problem_.epsilon, masses_.a}});
    const Softmin softmin = short_cuts_.onto_support(problem_.support, source,
                                                     {source.log_weights, a, problem_.epsilon});
    log_k_ = combine({{-1 / problem_.epsilon, softmin.values}}).to_host();
    return softmin.error;
  }

  /// Normalises x, and keeps it if it is the best so far.
  void assess() {
    masses_.normalise();
    const Cloud& source = problem_.source;
    // The pass for a rounds as an exact one for K does, and the atoms lie among the source's
    // points.
    ErrorBound exact = DenseOperator({problem_, passes_.settings(), monitor_})
                           .error_bound({Onto::support, problem_.support, source});
    if (problem_.noise) {
      exact.per_size *= 1 + problem_.noise->view.dimension;
      exact.constant += problem_.ranks.max(problem_.noise->rounding);
    }
    const ErrorBound of_k = measure_log_k(exact);
    const double size = problem_.epsilon *
                        problem_.ranks.root_mean_square(weighted_norm(source.weights, masses_.a));
    const double extent = cost_across(problem_.cost, 2 * source.squared_radius);
    rounding_ = exact.followed_by(exact).at(size, extent);
    gap_ = gap_of(log_k_);
    double squared_gradient = 0;
    for (std::size_t j = 0; j < log_k_.size(); ++j)
      squared_gradient += squared_slope(masses_.x[j], log_k_[j]);
    const double now = objective();
    double error = gap_ + exact.followed_by(of_k).at(size, extent);
    // An earlier bound on the minimum still holds, and the gap does not fall at every step.
    if (best_.exists())
      error = std::min(error, best_.error + (now - best_.objective + noise()) / problem_.epsilon);
    if (error < best_.error || now < best_.objective)
      keep(now, std::max(error, rounding_), std::sqrt(squared_gradient));
  }

  void keep(double objective, double error, double gradient_norm) {
    best_.point = point_of_masses(problem_, masses_.x, masses_.a);
    best_.objective = objective;
    best_.objective_error = problem_.epsilon * error + noise();
    best_.error = error;
    best_.gradient_norm = gradient_norm;
    best_.certified = best_.swept = true;
  }

  /// With no time for K beyond the atoms, the bound is the distance to the objective's floor: no
  /// row can cost less than the cheapest pair, which for a distance or for noise is 0.
  void conclude_early() {
    choose_first_atoms(false);
    if (!problem_.cost.has_geometry() && !problem_.noise) {
      assess();
      return;
    }
    masses_.normalise();
    const Picks atoms = atoms_of(masses_.x);
    const std::vector<double> log_k = densities_->log_k(atoms, masses_.a);
    double squared_gradient = 0;
    for (std::size_t k = 0; k < atoms.size(); ++k)
      squared_gradient += squared_slope(masses_.x[atoms[k]], log_k[k]);
    const double now = objective();
    keep(now, now / problem_.epsilon, std::sqrt(squared_gradient));
  }

  void improve(const MassSteps& steps, Masses& masses, std::vector<double> log_k,
               double gap) const {
    const Picks atoms = atoms_of(masses.x);
    for (const Id j : atoms) log_k[j] = 0;
    steps.improve(masses, leaders(log_k, std::max(kFewestRuns, std::ssize(atoms)), 0),
                  {gap, rounding_, monitor_.iterations()});
  }

  /// Most of the steps only find where the atoms are, which samples of many rows can do. Half of
  /// each is drawn by how badly the rows are covered, so that it has the rare ones.
  void fit_samples() {
    const Cloud& source = problem_.source;
    // A metric's own short cuts may cost less than a sample against all of a large support.
    if (!ratios_ || problem_.ranks.several() ||
        (!problem_.noise && problem_.support.count > kWidestSampledSupport))
      return;
    RandomSource random;
    for (const Index share : kSampleShares) {
      if (source.count / share < kFewestSampledRows) continue;
      const Vec surprises =
          normalised(exponential(smaller(combine({{1, source.log_weights}, {1, masses_.a}}),
                                         filled(problem_.backend(), source.count, 0))));
      const Vec law = combine({{0.5, surprises}, {0.5, source.weights}});
      const Buffer<Id> picks = draw_stratified(law, source.count / share, random);
      const Cloud rows =
          select_points(source, picks,
                        normalised(exponential(combine({{1, gather(source.log_weights, picks)},
                                                        {-1, logarithm(gather(law, picks))}}))));
      const Ratios ratios = ratios_->of_rows(rows, picks);
      std::vector<double> x =
          fit_sample(*densities_by_ratios(ratios, components_of(problem_)), rows.weights);
      Vec a = densities_->a_of(x, nullptr);
      if (find_non_finite(source.weights, a) >= 0) return;
      masses_ = {std::move(x), std::move(a)};
    }
  }

  [[nodiscard]] std::vector<double> fit_sample(const Densities& densities,
                                               const Vec& weights) const {
    const MassSteps steps(densities, weights);
    Masses masses{masses_.x, densities.a_of(masses_.x, nullptr)};
    for (int step = 0; step < kMostSampleSteps; ++step) {
      masses.normalise();
      const std::vector<double> log_k = densities.log_k(all_columns(), masses.a);
      if (gap_of(log_k) < kGapOfSample) break;
      improve(steps, masses, log_k, gap_of(log_k));
    }
    return std::move(masses.x);
  }

  [[nodiscard]] Picks all_columns() const {
    return ComponentList::all(nullptr, problem_.support.count).ids;
  }

  [[nodiscard]] double gap_of(const std::vector<double>& log_k) const {
    double gap = 0;
    for (std::size_t j = 0; j < log_k.size(); ++j)
      gap = prior_[j] > 0 ? std::max(gap, log_k[j]) : gap;
    return gap;
  }

  const Problem& problem_;
  Monitor& monitor_;
  /// A line search needs exact passes. The gap over the whole support only needs a bound.
  Passes passes_;
  Passes short_cuts_;
  std::optional<Ratios> ratios_;
  std::unique_ptr<Densities> densities_;
  MassSteps steps_;
  std::vector<double> prior_;
  bool warm_;
  Masses masses_;
  /// At the last assessment.
  std::vector<double> log_k_;
  Index idle_ = 0;
  double gap_ = kInfinity;
  double rounding_ = 0;
  Fit best_;
};

}  // namespace

DualPoint point_of_masses(const Problem& problem, const std::vector<double>& x, const Vec& a) {
  std::vector<double> b = problem.support.weights.to_host();
  for (std::size_t j = 0; j < b.size(); ++j)
    b[j] = problem.epsilon * (x[j] > 0 ? std::log(x[j]) - std::log(b[j]) : kNoMass);
  return {combine({{problem.epsilon, a}}), Vec::from_host(problem.backend(), b)};
}

Fit solve_by_newton(const Problem& problem, const Vec& start, const SolveContext& solve) {
  NewtonIteration iteration(problem, solve.settings.tolerance, start, solve.monitor);
  return drive(iteration, solve);
}

}  // namespace sower
