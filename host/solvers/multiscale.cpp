#include "host/solvers/multiscale.hpp"

#include "host/problem/intake.hpp"
#include "host/solvers/cells.hpp"
#include "host/solvers/probes.hpp"
#include "host/solvers/sinkhorn.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <functional>
namespace sower {
std::function<void(Index, Index, const Probe&, double, double, double, const Vec&, double)>
    debug_hook;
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

struct Level {
  Fit fit;
  Vec log_nu;
  Index cells = 0;
  Index sweeps = 0;
  /// From the probes alone, which is what predicts the next level's.
  double probed_error = kInfinity;
};

class MultiscaleSolver {
 public:
  MultiscaleSolver(const Problem& problem, const SolverSettings& settings, Monitor& monitor)
      : problem_(problem), settings_(settings), monitor_(monitor), random_{settings.seed} {}

  Fit solve(Vec start) {
    start_ = std::move(start);
    try {
      for (Index cells = kFirstCells; is_worthwhile(cells); cells = next_cells(cells)) {
        if (monitor_.iterations_left() <= 0) return stop(Status::max_iterations);
        if (!solve_level(cells)) continue;
        const Fit& fit = last_->fit;
        monitor_.report(fit.objective, fit.error, false, fit.gradient_norm);
        if (fit.error > settings_.tolerance) continue;
        if (!settings_.certify) return stop(Status::converged);
        break;
      }
    } catch (const Interrupted& interruption) {
      return stop(interruption.status);
    }
    Fit full = solve_by_sinkhorn(problem_, settings_, warm_start().clone(), monitor_);
    const bool better = full.certified && (!last_ || full.status == Status::converged ||
                                           settings_.certify || full.error < last_->fit.error);
    return better || !last_ ? std::move(full) : stop(full.status);
  }

 private:
  [[nodiscard]] const Vec& warm_start() const { return last_ ? last_->fit.point.psi : start_; }

  Fit stop(Status status) {
    Fit fit = last_ ? std::move(last_->fit) : salvage(problem_, settings_, start_, monitor_);
    fit.status = status;
    return fit;
  }

  /// How the error falls with the cells, as an exponent. Measured; see docs/methods.md.
  [[nodiscard]] double order() const {
    return uses_centroids(problem_.source) ? std::min(1.6, 4.2 / problem_.cost.dimension) : 1;
  }

  [[nodiscard]] double cells_needed() const {
    const double error = std::max(last_->probed_error, last_->fit.error / 4);
    return static_cast<double>(last_->cells) *
           std::pow(error / (kAim * settings_.tolerance), 1 / order());
  }

  [[nodiscard]] Index next_cells(Index cells) const {
    const double needed =
        last_ && last_->cells == cells ? cells_needed() / static_cast<double>(cells) : kMostGrowth;
    // When one level will not do, leave the last a modest step, so that its aim is good.
    const double growth = needed > kMostGrowth ? needed / 4 : needed;
    return static_cast<Index>(static_cast<double>(cells) *
                              std::clamp(growth, kLeastGrowth, kMostGrowth));
  }

  /// In full sweeps.
  [[nodiscard]] double price_of(double cells) const {
    const double rows = std::min(1.0, cells / static_cast<double>(problem_.source.count));
    const double columns = std::min(1.0, cells / static_cast<double>(problem_.support.count));
    return (rows + columns) / 2 + 4 * rows * columns;
  }

  /// A level that cannot finish is only a warm start, and is worth less.
  [[nodiscard]] bool is_worthwhile(Index cells) const {
    constexpr double kDearestLevel = 1.5;
    constexpr double kDearestWarmStart = 0.35;
    const bool hopeless =
        last_ && (settings_.certify || price_of(cells_needed() / 2) > kDearestLevel);
    return price_of(static_cast<double>(cells)) <= (hopeless ? kDearestWarmStart : kDearestLevel);
  }

  /// Returns false if forbidden pairs leave this sample of the points without a plan.
  bool solve_level(Index wanted) {
    const Cloud& source = problem_.source;
    const Cloud& support = problem_.support;
    monitor_.poll();
    const Cells row_cells = cut_into_cells(source, source.weights, wanted);
    monitor_.poll();
    const Cells column_cells = cut_into_cells(support, cutting_law(), wanted);
    Sample columns = represent_cells(column_cells, support, problem_.cost.kind, random_);
    Problem coarse{problem_.cost,
                   represent_cells(row_cells, source, problem_.cost.kind, random_).cloud,
                   std::move(columns.cloud), problem_.epsilon, problem_.eta};

    Level level;
    level.cells = wanted;
    const std::optional<Fit> solved = solve_coarse(coarse, gather(warm_start(), columns.picks));
    if (!solved) return false;

    const double epsilon = problem_.epsilon;
    const PassSettings pass = extension_settings(*solved, coarse);
    const Passes passes(problem_, pass, monitor_);
    const Vec coarse_log_nu = log_target(coarse, solved->point.psi);
    Vec potential = with_weights(coarse_log_nu, solved->point.psi, epsilon);
    Fit& fit = level.fit;
    fit.point.psi = passes.onto_support(
        support, coarse.source, with_weights(coarse.source.log_weights, solved->point.a, epsilon));
    fit.point.a = passes.onto_source(source, coarse.support, potential);
    if (find_non_finite(source.weights, fit.point.a) >= 0 ||
        find_non_finite(support.weights, fit.point.psi) >= 0) {
      return false;
    }

    Target target = target_of(problem_, fit.point.psi);
    const Probe seen =
        probe(problem_, fit.point, target, std::clamp<Index>(wanted / 4, 128, 512), passes, random_,
              {spread_over_cells(row_cells, source), spread_over_cells(column_cells, support)});
    const double drift = last_ ? divergence(target.log_weights, last_->log_nu) : kInfinity;
    const Vec cell_nu = sum_cells(column_cells, target.weights);
    const double mismatch = divergence(logarithm(cell_nu), coarse_log_nu);
    level.probed_error = seen.likely_error(problem_);
    fit.error = last_ ? level.probed_error + solved->error
                      : std::max(seen.cautious_error(problem_), 2 * settings_.tolerance);
    if (debug_hook) {
      debug_hook(wanted, row_cells.count, seen, drift, mismatch, solved->error, target.log_weights,
                 monitor_.seconds());
    }
    fit.objective = seen.objective;
    fit.gradient_norm = seen.gradient_norm;
    fit.precision = precision_of(pass.arithmetic);
    fit.coarse_support = {std::move(coarse.support), std::move(potential),
                          std::move(columns.picks)};
    level.log_nu = std::move(target.log_weights);
    last_ = std::move(level);
    return true;
  }

  [[nodiscard]] Vec cutting_law() const {
    const Vec& prior = problem_.support.weights;
    if (warm_start().empty()) return prior.clone();
    const Vec nu = exponential(log_target(problem_, warm_start()));
    return combine({{1 - kPriorShare, nu}, {kPriorShare, prior}});
  }

  std::optional<Fit> solve_coarse(const Problem& coarse, Vec start) {
    SolverSettings settings = settings_;
    // A level cannot be much closer than the last one, and need not be solved as if it could.
    const double reachable = last_ ? std::min(last_->probed_error, 1e-2) / 100 : 1e-5;
    settings.tolerance = kCoarseShare * std::max(settings_.tolerance, reachable);
    SinkhornIteration iteration(coarse, settings, std::move(start), monitor_);
    try {
      const Index most = std::min(kMostCoarseSweeps, monitor_.iterations_left());
      for (Index sweep = 1; sweep <= most; ++sweep) {
        if (sweep == most) iteration.skip_scaling();
        monitor_.count_iterations(1);
        if (iteration.advance()) break;
      }
    } catch (const StrandedPoint&) {
      return std::nullopt;
    }
    return iteration.best().certified ? std::optional(iteration.take_best()) : std::nullopt;
  }

  /// The narrowest arithmetic whose rounding is well within the tolerance.
  [[nodiscard]] PassSettings extension_settings(const Fit& solved, const Problem& coarse) const {
    PassSettings pass{problem_.epsilon, first_arithmetic(problem_, settings_.precision),
                      slack_for(problem_, settings_.tolerance), settings_.may_skip};
    const double size =
        weighted_norm(coarse.source.weights, solved.point.a) +
        weighted_norm(target_of(coarse, solved.point.psi).weights, solved.point.psi);
    const double squared_radius = problem_.source.squared_radius + problem_.support.squared_radius;
    const double gain = problem_.is_transport() ? 1 : problem_.epsilon / problem_.eta;
    const auto too_coarse = [&] {
      return !(gain * sweep_error(problem_, pass, size, squared_radius) <
               std::sqrt(settings_.tolerance));
    };
    if (pass.arithmetic == Arithmetic::tf32 && too_coarse()) pass.arithmetic = Arithmetic::f32;
    if (settings_.precision == Precision::automatic && too_coarse())
      pass.arithmetic = Arithmetic::f64;
    return pass;
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  Monitor& monitor_;
  RandomSource random_;
  Vec start_;
  std::optional<Level> last_;
};

}  // namespace

Fit solve_by_multiscale(const Problem& problem, const SolverSettings& settings, Vec start,
                        Monitor& monitor) {
  return MultiscaleSolver(problem, settings, monitor).solve(std::move(start));
}

}  // namespace sower
