#include "host/solvers/multiscale/multiscale.hpp"

#include "host/accuracy/estimates.hpp"
#include "host/accuracy/sketch.hpp"
#include "host/cells/coarsening.hpp"
#include "host/problem/stranded_points.hpp"
#include "host/softmin/rounding.hpp"
#include "host/solvers/multiscale/outliers.hpp"
#include "host/solvers/sinkhorn/sinkhorn.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Enough to show the error's size, for about the price of the probes.
constexpr Index kFirstCells = 256;
/// Of the cells, from one level to the next. Beyond the most, the error is too hard to predict.
constexpr double kLeastGrowth = 2;
constexpr double kMostGrowth = 8;
/// When one level will not do, the last is left this modest growth, so that its aim is good.
constexpr double kLastGrowth = 4;
/// A level aims this far below the tolerance, since missing it costs another, twice as dear.
constexpr double kAim = 0.6;
/// Of the tolerance, what a coarse problem's own error may be.
constexpr double kCoarseShare = 0.05;
constexpr double kCoarseObjectiveShare = 0.25;
constexpr Index kMostCoarseSweeps = 2000;
/// Of the law that cuts the support, what stays with the prior in case nu is still wrong.
constexpr double kPriorShare = 0.2;
/// How often a size of level is tried again with more points pinned.
constexpr int kMostRepairs = 3;
/// Of a level's whole estimate, the least that more cells are expected to remove.
constexpr double kLeastSmoothShare = 0.25;
/// Measured: with centroids the error falls like cells^-(this / d), and never faster than the most.
constexpr double kOrderTimesDimension = 4.2;
constexpr double kHighestOrder = 1.6;
/// A coarse problem takes about this many sweeps from a warm start.
constexpr double kUsualCoarseSweeps = 4;
/// In full sweeps, what a level may cost if it can finish, and if it only starts the sweeps.
constexpr double kDearestLevel = 1.5;
constexpr double kDearestWarmStart = 0.35;
/// The probes on each side: a share of the cells, so that they cost less than the extension.
constexpr Index kCellsPerProbe = 4;
constexpr Index kFewestProbes = 128;
constexpr Index kMostProbes = 512;
/// No level is expected to come closer than this at first, or than this part of the error before.
constexpr double kClosestFirstLevel = 1e-5;
constexpr double kMostGainOfLevel = 100;
/// A larger error says little about the next level's.
constexpr double kLargestTellingError = 1e-2;

/// For a level that can only be a start.
constexpr double kToleranceOfStart = 1e-3;

/// What the next level needs of a psi.
struct Answer {
  Vec nu;
  /// Of w, which is nu itself unless the marginal mixes.
  Vec log_weights;
};

struct Level {
  Fit fit;
  /// From the spread of the probes' residuals, which is what more cells reduce.
  double smooth_error = kInfinity;
  /// From a few large residuals, which is what pins reduce.
  double outlier_error = 0;
};

/// A coarse solution as the passes take it, with epsilon times the log-weights.
struct WeightedPotentials {
  Vec a;
  Vec psi;
  /// The sum of the plain potentials' norms.
  double size = 0;
};

WeightedPotentials weigh_potentials(const Problem& coarse, const DualPoint& point) {
  Backend& backend = coarse.backend();
  const Index rows = point.a.size();
  const Index columns = point.psi.size();
  const Response response =
      coarse.marginal->respond(coarse, Iterate::of(point.psi.data()), coarse.epsilon, nullptr);
  const SourceMarginal source(coarse, point.a);
  WeightedPotentials weighted{Vec(backend, rows), Vec(backend, columns)};
  const Deferred<kernels::WeighPotentials::Totals> sums(backend);
  backend.accumulate(
      std::max(rows, columns),
      kernels::WeighPotentials{rows, source.log_weights().data(), point.a.data(), columns,
                               response.nu.view(), point.psi.data(), coarse.epsilon,
                               weighted.a.data(), weighted.psi.data(), sums.on_device()});
  weighted.size = std::sqrt(sums.value().row_squares) + std::sqrt(sums.value().column_squares);
  return weighted;
}

class MultiscaleIteration final : public Iteration {
 public:
  MultiscaleIteration(const Problem& problem, const SolverSettings& settings, Vec start,
                      Monitor& monitor)
      : Iteration({problem, settings.precision}),
        problem_(problem),
        settings_(settings),
        monitor_(monitor),
        random_{settings.seed},
        coarsener_(problem),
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
    if (solved && !first && last_->fit.meets(settings_)) {
      outcome.dead_end = yield_to_sweeps_if(settings_.certify);
      return outcome;
    }
    choose_next_level(solved, first);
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
    return uses_centroids(problem_.source)
               ? std::min(kHighestOrder, kOrderTimesDimension / problem_.cost.dimension)
               : 1;
  }

  /// Whether the next level costs little beside a sweep, however much it grows.
  [[nodiscard]] bool is_next_cheap() const {
    return price_of(kMostGrowth * static_cast<double>(cells_)) <= kDearestWarmStart;
  }

  /// Whether outliers keep the level from finishing, or would mislead the aim of the next. Smaller
  /// ones are left to the next, which takes their pins anyway, unless it is too dear to try twice.
  [[nodiscard]] bool is_spoilt(const Level& level) const {
    const bool can_wait = level.smooth_error > settings_.tolerance && is_next_cheap();
    return (can_wait ? kLeastSmoothShare : 1) * level.outlier_error >
           std::max(level.smooth_error, settings_.tolerance);
  }

  /// Whether no level could finish even without its outliers. Sweeps then mend those more cheaply.
  [[nodiscard]] bool is_beyond_repair(const Level& level) const {
    const double needed = std::pow(level.smooth_error / settings_.tolerance, 1 / order());
    return price_of(static_cast<double>(cells_) * needed / kMostGrowth) > kDearestLevel;
  }

  void choose_next_level(bool solved, bool first) {
    double growth = kMostGrowth;
    if (solved) {
      // Outliers inflate all of the first size's error, and it is cheap to repeat.
      const bool repairs = is_spoilt(*last_) && repairs_ < kMostRepairs &&
                           (cells_ == kFirstCells || !is_beyond_repair(*last_));
      repairs_ = repairs ? repairs_ + 1 : 0;
      if (repairs_ > 0) return;
      // The first level reports a cautious error for want of a drift, which the next will have.
      // Aiming by it buys more cells than nu needs. While they are cheap, the plan is worth them.
      const double whole =
          first && !is_next_cheap() ? last_->smooth_error + last_->outlier_error : last_->fit.error;
      // Nor does it know what the cells cost the objective.
      const double of_objective = first ? 0 : last_->fit.objective_as_error(settings_);
      const double error = std::max({last_->smooth_error, kLeastSmoothShare * whole, of_objective});
      const double needed = std::pow(error / (kAim * settings_.tolerance), 1 / order());
      cells_needed_ = static_cast<double>(cells_) * needed;
      growth = needed > kMostGrowth ? needed / kLastGrowth : needed;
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
    return (rows + columns) / 2 + kUsualCoarseSweeps * rows * columns;
  }

  /// A level that cannot finish is only a warm start, and is worth less.
  [[nodiscard]] bool is_worthwhile() const {
    const bool hopeless =
        last_ && (settings_.certify || price_of(cells_needed_ / 2) > kDearestLevel);
    return price_of(static_cast<double>(cells_)) <= (hopeless ? kDearestWarmStart : kDearestLevel);
  }

  /// Returns false if forbidden pairs leave this sample of the points without a plan.
  bool solve_level(Index sweeps_left) {
    if (before_.nu.empty() && !warm_start().empty()) {
      Target target(problem_, warm_start());
      before_ = {std::move(target.weights), log_answer(problem_, warm_start())};
    }
    const Vec& prior = problem_.support.weights;
    const Law law = before_.nu.empty() ? Law(prior) : Law(before_.nu, prior, kPriorShare);
    Coarsening cut = coarsener_.coarsen(
        {cells_, law, warm_start(), outliers_.row_pins(), outliers_.column_pins()}, random_,
        monitor_);
    Problem& coarse = cut.problem;
    const std::optional<Fit> solved = solve_coarse(coarse, std::move(cut.psi), sweeps_left);
    if (!solved) return false;

    WeightedPotentials weighted = weigh_potentials(coarse, solved->point);
    widen_for_extension(weighted.size, solved->objective);
    const Passes passes = passes_in(precision_.arithmetic());
    Level level;
    Fit& fit = level.fit;
    fit.point.psi = passes.onto_support(problem_.support, coarse.source, weighted.a).values;
    fit.point.a = passes.onto_source(problem_.source, coarse.support, weighted.psi).values;

    Target target(problem_, fit.point.psi);
    const std::optional<ProbeEmphasis> emphasis = outliers_.inspect(
        {fit.point, target, cut.rows, cut.columns, solved->point.a}, passes, random_);
    if (!emphasis) return false;
    const QueuedProbe probes =
        queue_probe(problem_, fit.point, target,
                    std::clamp(cells_ / kCellsPerProbe, kFewestProbes, kMostProbes), passes,
                    random_, *emphasis);
    Answer answer{std::move(target.weights), problem_.marginal->mixing() != nullptr
                                                 ? log_answer(problem_, fit.point.psi)
                                                 : std::move(target.log_weights)};
    const Deferred<double> drift = queue_drift(answer);
    const Probe seen = probes.read();
    level.smooth_error = smooth_error_of_level(problem_, seen);
    level.outlier_error = seen.outlier_error;
    fit.error = estimate_error(seen, drift) + solved->error;
    fit.objective = seen.objective;
    fit.objective_error =
        objective_error_of(problem_, seen, fit.error, passes.expected_error(weighted.size),
                           hidden_by_cells(*solved, seen));
    fit.gradient_norm = seen.gradient_norm;
    fit.measured = seen.measured;
    fit.coarse = {{std::move(coarse.source), std::move(weighted.a), std::move(cut.rows.picks),
                   std::move(cut.rows.cell_of)},
                  {std::move(coarse.support), std::move(weighted.psi), std::move(cut.columns.picks),
                   std::move(cut.columns.cell_of)}};
    before_ = std::move(answer);
    last_cells_ = cells_;
    last_ = std::move(level);
    return true;
  }

  /// Cells that follow the geometry keep each cluster's mass, so the coarse solve carries what must
  /// cross a gap. What they still lose falls as they multiply.
  [[nodiscard]] double hidden_by_cells(const Fit& coarse, const Probe& seen) const {
    if (!last_ || !problem_.cost.has_geometry()) return kInfinity;
    const double growth = static_cast<double>(cells_) / static_cast<double>(last_cells_);
    return coarse.objective_error + std::abs(seen.objective - last_->fit.objective) / growth;
  }

  /// KL(answer | the level before's); empty without one.
  [[nodiscard]] Deferred<double> queue_drift(const Answer& answer) const {
    if (!has_level_before()) return {};
    Deferred<double> drift(problem_.backend());
    problem_.backend().reduce_into(
        answer.log_weights.size(),
        kernels::Divergence{{}, answer.log_weights.data(), before_.log_weights.data()}, 1,
        drift.on_device());
    return drift;
  }

  [[nodiscard]] double estimate_error(const Probe& seen, const Deferred<double>& drift) const {
    if (drift.empty()) return error_without_drift(problem_, seen);
    const double growth = static_cast<double>(cells_) / static_cast<double>(last_cells_);
    return error_of_level(problem_, seen, {drift.value(), growth, order()});
  }

  std::optional<Fit> solve_coarse(const Problem& coarse, Vec start, Index sweeps_left) {
    SolverSettings settings = settings_;
    settings.certify = settings.exact_checks = false;
    settings.may_estimate = true;
    settings.objective.share *= kCoarseObjectiveShare;
    settings.objective.floor *= kCoarseObjectiveShare;
    // A level cannot be much closer than the last one, and need not be solved as if it could.
    double reachable = last_cells_ == 0 ? kClosestFirstLevel : 0;
    if (last_) reachable = std::min(last_->smooth_error, kLargestTellingError) / kMostGainOfLevel;
    settings.tolerance = kCoarseShare * std::max(settings_.tolerance, reachable);
    if (last_ && !problem_.marginal->judges_plan() && is_beyond_repair(*last_)) {
      settings.tolerance = std::max(
          settings.tolerance, std::min(kToleranceOfStart, last_->smooth_error / kMostGainOfLevel));
      settings.objective = {};
    }
    SinkhornIteration iteration(coarse, settings, std::move(start), monitor_,
                                {.start_error = last_ ? last_->fit.error : 0});
    try {
      Driver(iteration, settings.tolerance, monitor_,
             {.steps = std::min(kMostCoarseSweeps, sweeps_left)}, settings.objective)
          .finish();
    } catch (const StrandedPoint&) {
      return std::nullopt;
    }
    return iteration.best().exists() ? std::optional(iteration.take_best()) : std::nullopt;
  }

  [[nodiscard]] Passes passes_in(Arithmetic arithmetic) const {
    return {problem_,
            {problem_.epsilon, arithmetic, slack_in(arithmetic, problem_, settings_.tolerance),
             settings_.may_skip},
            monitor_};
  }

  /// To the narrowest arithmetic whose rounding is well within the tolerance, and the objective's
  /// goal.
  void widen_for_extension(double size, double objective) {
    const double gain = problem_.marginal->judges_plan() ? 1 : problem_.epsilon / problem_.eta;
    precision_.climb_until(
        [&](Arithmetic arithmetic) { return gain * passes_in(arithmetic).expected_error(size); },
        std::sqrt(settings_.tolerance));
    precision_.climb_until(
        [&](Arithmetic arithmetic) { return passes_in(arithmetic).expected_error(size); },
        kCoarseObjectiveShare * settings_.objective.allowed(objective) / problem_.epsilon);
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  Monitor& monitor_;
  RandomSource random_;
  Coarsener coarsener_;
  Outliers outliers_;
  Vec start_;
  /// Of the warm start, once a level has asked for it.
  Answer before_;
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
  Fit full =
      solve_by_sinkhorn(problem, (coarse.exists() ? coarse.point.psi : levels.start()).clone(),
                        solve, {.start_error = coarse.exists() ? coarse.error : 0});
  const bool better = full.swept && (full.status == Status::converged || solve.settings.certify ||
                                     full.error < coarse.error);
  if (better || !coarse.exists()) return full;
  coarse.status = full.status;
  return coarse;
}

}  // namespace sower
