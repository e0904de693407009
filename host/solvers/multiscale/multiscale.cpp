#include "host/solvers/multiscale/multiscale.hpp"

#include "host/accuracy/sketch.hpp"
#include "host/cells/coarsening.hpp"
#include "host/problem/stranded_points.hpp"
#include "host/solvers/multiscale/outliers.hpp"
#include "host/solvers/sinkhorn/sinkhorn.hpp"

#include <algorithm>

namespace sower {
namespace {

constexpr Index kFirstCells = 256;
constexpr double kLeastGrowth = 2;
constexpr double kMostGrowth = 8;
/// A level aims this far below the tolerance, since missing it costs another, twice as dear.
constexpr double kAim = 0.6;
/// Of the tolerance, what a coarse problem's own error may be.
constexpr double kCoarseShare = 0.05;
constexpr Index kMostCoarseSweeps = 2000;
/// Of the law that cuts the support, what stays with the prior in case nu is still wrong.
constexpr double kPriorShare = 0.2;
/// How often a size of level is tried again with more points pinned.
constexpr int kMostRepairs = 3;

struct Level {
  Fit fit;
  /// From the spread of the probes' residuals, which is what more cells reduce.
  double smooth_error = kInfinity;
  /// From a few large residuals, which is what pins reduce.
  double outlier_error = 0;
};

class MultiscaleIteration final : public Iteration {
 public:
  MultiscaleIteration(const Problem& problem, const SolverSettings& settings, Vec start,
                      Monitor& monitor)
      : Iteration({problem, settings.precision}),
        problem_(problem),
        settings_(settings),
        monitor_(monitor),
        random_{settings.seed},
        outliers_(problem),
        start_(std::move(start)) {}

  [[nodiscard]] Limits limits(const Stop& stop) const override {
    return {.iterations = stop.max_iterations.value_or(kNoLimit)};
  }

  Outcome begin() override {
    return {.dead_end = yield_to_sweeps_if(at_full_size_ || !is_worthwhile())};
  }

  /// One level.
  Outcome step(const Budget& budget) override {
    between_levels_ = false;
    // Outliers that the first level hides are pinned only for the second, so it cannot be the last.
    const bool first = !has_level_before();
    const bool solved = solve_level(budget.iterations_left());
    Outcome outcome{
        .measured = solved ? &last_->fit : nullptr,
        .finality = first || settings_.certify ? Finality::provisional : Finality::final};
    if (solved && !first && last_->fit.error <= settings_.tolerance) {
      outcome.dead_end = yield_to_sweeps_if(settings_.certify);
      return outcome;
    }
    choose_next_level(solved);
    outcome.is_milestone = between_levels_ = true;
    outcome.dead_end = yield_to_sweeps_if(!is_worthwhile());
    return outcome;
  }

  /// Empty where sweeps are to take over from no level at all.
  Fit conclude(Status status) override {
    Fit fit = last_ ? std::move(last_->fit) : Fit();
    if (!last_ && !yields_)
      fit = sketched_fit(problem_, precision_.arithmetic(), settings_.seed, start_, monitor_);
    fit.status = status;
    return fit;
  }

  void load(Archive& archive) override {
    at_full_size_ = archive.has("sinkhorn.epsilon");
    save(archive);
    cells_ = std::max(cells_, kFirstCells);
  }

  void save(Archive& archive) override {
    archive.on_support("psi", last_ ? last_->fit.point.psi : start_);
    archive.number("multiscale.cells", cells_);
    archive.number("multiscale.repairs", repairs_);
    archive.number("multiscale.stream", random_.last_stream);
    archive.number("multiscale.last_cells", last_cells_);
    outliers_.persist(archive);
  }

  [[nodiscard]] bool can_save() const override { return between_levels_; }

  /// Whether it ended because sweeps over all the pairs should go on from here.
  [[nodiscard]] bool yields_to_sweeps() const { return yields_; }
  [[nodiscard]] const Vec& start() const { return start_; }

 private:
  std::optional<Status> yield_to_sweeps_if(bool yields) {
    yields_ = yields;
    return yields ? std::optional(Status::stalled) : std::nullopt;
  }

  [[nodiscard]] const Vec& warm_start() const { return last_ ? last_->fit.point.psi : start_; }
  [[nodiscard]] bool has_level_before() const { return last_cells_ > 0 && !warm_start().empty(); }

  /// The error falls like cells^-order: see docs/methods.md.
  [[nodiscard]] double order() const {
    return uses_centroids(problem_.source) ? std::min(1.6, 4.2 / problem_.cost.dimension) : 1;
  }

  void choose_next_level(bool solved) {
    double growth = kMostGrowth;
    if (solved) {
      const bool spoilt = last_->outlier_error > std::max(last_->smooth_error, settings_.tolerance);
      repairs_ = spoilt && repairs_ < kMostRepairs ? repairs_ + 1 : 0;
      if (repairs_ > 0) return;
      const double error = std::max(last_->smooth_error, last_->fit.error / 4);
      const double needed = std::pow(error / (kAim * settings_.tolerance), 1 / order());
      cells_needed_ = static_cast<double>(cells_) * needed;
      // When one level will not do, leave the last a modest step, so that its aim is good.
      growth = needed > kMostGrowth ? needed / 4 : needed;
    }
    cells_ = static_cast<Index>(static_cast<double>(cells_) *
                                std::clamp(growth, kLeastGrowth, kMostGrowth));
  }

  /// In full sweeps.
  [[nodiscard]] double price_of(double cells) const {
    const auto share = [cells](Index parts, Index points) {
      return std::min(1.0, cells * static_cast<double>(parts) / static_cast<double>(points));
    };
    const double rows = share(problem_.source_parts(), problem_.rows());
    const double columns = share(problem_.groups(), problem_.columns());
    return (rows + columns) / 2 + 4 * rows * columns;
  }

  /// A level that cannot finish is only a warm start, and is worth less.
  [[nodiscard]] bool is_worthwhile() const {
    constexpr double kDearestLevel = 1.5;
    constexpr double kDearestWarmStart = 0.35;
    const bool hopeless =
        last_ && (settings_.certify || price_of(cells_needed_ / 2) > kDearestLevel);
    return price_of(static_cast<double>(cells_)) <= (hopeless ? kDearestWarmStart : kDearestLevel);
  }

  /// Returns false if forbidden pairs leave this sample of the points without a plan.
  bool solve_level(Index sweeps_left) {
    const Cloud& source = problem_.source;
    const Cloud& support = problem_.support;
    Coarsening cut = coarsen(problem_, cells_, cutting_law(), outliers_.row_pins(),
                             outliers_.column_pins(), random_, monitor_);
    Problem& coarse = cut.problem;
    const std::optional<Fit> solved =
        solve_coarse(coarse, gather(warm_start(), cut.column_picks), sweeps_left);
    if (!solved) return false;

    const double epsilon = problem_.epsilon;
    widen_for_extension(*solved, coarse);
    const Passes passes = passes_in(precision_.arithmetic());
    Vec potential = with_weights(log_target(coarse, solved->point.psi), solved->point.psi, epsilon);
    Level level;
    Fit& fit = level.fit;
    Vec row_potential = with_weights(coarse.source.log_weights, solved->point.a, epsilon);
    fit.point.psi = passes.onto_support(support, coarse.source, row_potential).values;
    fit.point.a = passes.onto_source(source, coarse.support, potential).values;
    if (problem_.ranks.any(find_non_finite(source.weights, fit.point.a) >= 0 ||
                           find_non_finite(support.weights, fit.point.psi) >= 0)) {
      return false;
    }

    const Target target(problem_, fit.point.psi);
    const ProbeEmphasis emphasis = outliers_.inspect(
        {fit.point, target, cut.rows, cut.columns, solved->point.a}, passes, random_);
    const Probe seen = probe(problem_, fit.point, target, std::clamp<Index>(cells_ / 4, 128, 512),
                             passes, random_, emphasis);
    level.smooth_error = smooth_error(seen);
    level.outlier_error = seen.outlier_error;
    fit.error = estimate_error(seen, level) + solved->error;
    fit.objective = seen.objective;
    fit.gradient_norm = seen.gradient_norm;
    fit.coarse = {{std::move(coarse.source), std::move(row_potential), std::move(cut.row_picks),
                   std::move(cut.rows.cell_of)},
                  {std::move(coarse.support), std::move(potential), std::move(cut.column_picks),
                   std::move(cut.columns.cell_of)}};
    last_cells_ = cells_;
    last_ = std::move(level);
    return true;
  }

  /// The prior damps a residual by epsilon / eta if it varies from point to point, and less if it
  /// is smooth. Cells leave some of each; draws without geometry leave mostly the second.
  [[nodiscard]] double smooth_error(const Probe& seen) const {
    const double stiffness = std::max(1.0, problem_.eta / (2 * problem_.epsilon));
    const double allowance = problem_.cost.has_geometry() ? std::sqrt(stiffness) : stiffness;
    return std::min(seen.cautious_error(problem_), allowance * seen.likely_error(problem_));
  }

  /// The drift from the level before is that level's error, and gives a second opinion on this one.
  [[nodiscard]] double estimate_error(const Probe& seen, const Level& level) const {
    const double cautious = seen.cautious_error(problem_);
    if (!has_level_before()) return cautious + seen.outlier_error;
    const double growth = static_cast<double>(cells_) / static_cast<double>(last_cells_);
    const Vec log_now = log_answer(problem_, level.fit.point.psi);
    const double drift = divergence(log_now, log_answer(problem_, warm_start()));
    const double expected = drift / std::pow(growth, order());
    // With coupled columns even the cautious error does not bound the slow modes.
    const double second_opinion =
        problem_.marginal->couples_columns() ? drift / growth : std::min(expected, cautious);
    return std::max(level.smooth_error, second_opinion) + seen.outlier_error;
  }

  [[nodiscard]] Vec cutting_law() const {
    const Vec& prior = problem_.support.weights;
    if (warm_start().empty()) return prior.clone();
    const Vec nu = exponential(log_target(problem_, warm_start()));
    return combine({{1 - kPriorShare, nu}, {kPriorShare, prior}});
  }

  std::optional<Fit> solve_coarse(const Problem& coarse, Vec start, Index sweeps_left) {
    SolverSettings settings = settings_;
    settings.certify = settings.exact_checks = false;
    // A level cannot be much closer than the last one, and need not be solved as if it could.
    double reachable = last_cells_ == 0 ? 1e-5 : 0;
    if (last_) reachable = std::min(last_->smooth_error, 1e-2) / 100;
    settings.tolerance = kCoarseShare * std::max(settings_.tolerance, reachable);
    SinkhornIteration iteration(coarse, settings, std::move(start), monitor_, {});
    try {
      Driver(iteration, settings.tolerance, monitor_,
             {.steps = std::min(kMostCoarseSweeps, sweeps_left)})
          .finish();
    } catch (const StrandedPoint&) {
      return std::nullopt;
    }
    return iteration.best().exists() ? std::optional(iteration.take_best()) : std::nullopt;
  }

  [[nodiscard]] Passes passes_in(Arithmetic arithmetic) const {
    return {problem_,
            {problem_.epsilon, arithmetic,
             problem_.marginal->slack_for(problem_, settings_.tolerance), settings_.may_skip},
            monitor_};
  }

  /// To the narrowest arithmetic whose rounding is well within the tolerance.
  void widen_for_extension(const Fit& solved, const Problem& coarse) {
    const double size = weighted_norm(coarse.source.weights, solved.point.a) +
                        weighted_norm(Target(coarse, solved.point.psi).weights, solved.point.psi);
    const double gain = problem_.marginal->is_fixed() ? 1 : problem_.epsilon / problem_.eta;
    precision_.climb_until(
        [&](Arithmetic arithmetic) { return gain * passes_in(arithmetic).expected_error(size); },
        std::sqrt(settings_.tolerance));
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  Monitor& monitor_;
  RandomSource random_;
  Outliers outliers_;
  Vec start_;
  /// Of the next level.
  Index cells_ = kFirstCells;
  double cells_needed_ = 0;
  int repairs_ = 0;
  std::optional<Level> last_;
  /// Unlike last_, it survives a checkpoint.
  Index last_cells_ = 0;
  /// Whether the checkpoint is of the sweeps that came after the levels.
  bool at_full_size_ = false;
  bool between_levels_ = false;
  bool yields_ = false;
};

}  // namespace

Fit solve_by_multiscale(const Problem& problem, Vec start, const SolveContext& solve) {
  MultiscaleIteration levels(problem, solve.settings, std::move(start), solve.monitor);
  Fit coarse = drive(levels, solve);
  if (!levels.yields_to_sweeps()) return coarse;
  Fit full = solve_by_sinkhorn(
      problem, (coarse.exists() ? coarse.point.psi : levels.start()).clone(), solve);
  const bool better = full.swept && (full.status == Status::converged || solve.settings.certify ||
                                     full.error < coarse.error);
  if (better || !coarse.exists()) return full;
  coarse.status = full.status;
  return coarse;
}

}  // namespace sower
