// With L_i = sum_j x_j exp(-C_ij / epsilon), minimises sum_j x_j - sum_i mu_i log L_i over x >= 0.
// The minimum has sum 1 by itself, so any block of x can be stepped alone. The gradient is 1 - K,
// with K_j = sum_i mu_i exp(-C_ij / epsilon) / L_i, and only a few x_j, the atoms, are positive.

#include "host/solvers/likelihood/newton.hpp"

#include "host/intake/intake.hpp"
#include "host/marginals/dual.hpp"
#include "host/softmin/passes.hpp"
#include "host/solvers/likelihood/bounded_quadratic.hpp"

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

constexpr Index kDefaultMostIterations = 2000;
constexpr Index kFewestRuns = 32;
/// A block's Hessian takes its square times I operations. Many atoms lie far apart beside the
/// noise, and lose little by being stepped in smaller blocks.
constexpr Index kLargestWholeBlock = 600;
constexpr Index kBlock = 256;
constexpr Index kTileEntries = Index{1} << 21;
/// Above this gap some point is so badly covered that log L is nothing like its parabola.
constexpr double kLargestNewtonGap = 1;
/// The most that one step may take from any log L_i, for the same reason.
constexpr double kLargestLoss = 3;
/// The log-density that stands for no mass: its exponential is 0.
constexpr double kNoMass = -800;

using Points = std::vector<Id>;

class NewtonSolver {
 public:
  NewtonSolver(const Problem& problem, const SolverSettings& settings, Monitor& monitor)
      : problem_(problem),
        settings_(settings),
        monitor_(monitor),
        pass_{problem.epsilon, Arithmetic::f64, slack_for(problem, settings.tolerance), false},
        passes_(problem, pass_, monitor),
        prior_(problem.support.weights.to_host()),
        log_present_(logarithm(present(problem.source.weights))) {}

  Fit solve(const Vec& start) {
    const auto state = [this](Archive& archive) { archive.on_support("psi", best_.point.psi); };
    Index left = monitor_.stop().max_iterations.value_or(kDefaultMostIterations);
    std::optional<Status> status;
    x_ = start.empty() ? prior_ : exponential(log_answer(problem_, start)).to_host();
    try {
      begin(!start.empty());
      for (Index idle = 0; !status;) {
        const double before = best_.error;
        const double objective_before = best_.objective;
        const std::vector<double> log_k = assess();
        monitor_.count_iterations(1);
        monitor_.report(best_);
        monitor_.checkpoints().save_if_due(state);
        const bool gained =
            best_.error < 0.9 * before || best_.objective < objective_before - noise();
        idle = gained ? 0 : idle + 1;
        if (best_.error <= settings_.tolerance) status = Status::converged;
        if (!status && idle > 25) status = Status::stalled;
        if (!status && --left <= 0) status = Status::max_iterations;
        if (!status) improve(log_k);
      }
    } catch (const Interrupted& interruption) {
      status = interruption.status;
      if (!best_.exists()) conclude_early();
    }
    monitor_.checkpoints().save(state);
    best_.status = *status;
    return std::move(best_);
  }

 private:
  static Vec present(const Vec& weights) {
    Vec marks(weights.backend(), weights.size());
    weights.backend().for_each(marks.size(), kernels::MarkPositive{weights.data(), marks.data()});
    return marks;
  }

  [[nodiscard]] double mean_of(const Vec& values) const {
    return problem_.ranks.mean(weighted_sum(problem_.source.weights, values));
  }

  [[nodiscard]] double noise() const { return problem_.epsilon * rounding_ / 16; }

  [[nodiscard]] Cloud cloud_of(const Points& points) const {
    Backend& backend = problem_.backend();
    const Index count = std::ssize(points);
    return select_points(problem_.support, Buffer<Id>::from_host(backend, points),
                         filled(backend, count, 1 / static_cast<double>(count)));
  }

  static Points atoms_of(const std::vector<double>& x) {
    Points atoms;
    for (Id j = 0; j < std::ssize(x); ++j) {
      if (x[j] > 0) atoms.push_back(j);
    }
    return atoms;
  }

  /// -epsilon log L
  [[nodiscard]] Vec row_potential(const std::vector<double>& x) const {
    const Points atoms = atoms_of(x);
    if (atoms.empty()) return filled(problem_.backend(), problem_.source.count, kInfinity);
    std::vector<double> potential;
    potential.reserve(atoms.size());
    for (const Id j : atoms) potential.push_back(problem_.epsilon * std::log(x[j]));
    return passes_.onto_source(problem_.source, cloud_of(atoms),
                               Vec::from_host(problem_.backend(), potential));
  }

  [[nodiscard]] std::vector<double> log_k_at(const Cloud& points) const {
    const Cloud& source = problem_.source;
    const Vec softmin = passes_.onto_support(
        points, source, with_weights(source.log_weights, a_, problem_.epsilon));
    return combine({{-1 / problem_.epsilon, softmin}}).to_host();
  }

  /// In each of `runs` runs of the support, the point of the highest score above `bar`.
  [[nodiscard]] Points leaders(const std::vector<double>& scores, Index runs, double bar) const {
    const Index count = std::ssize(scores);
    Points found;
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
  void begin(bool warm) {
    if (!warm || std::ssize(atoms_of(x_)) > problem_.rows()) {
      std::vector<double> thinned(x_.size());
      for (const Id j : leaders(x_, kFewestRuns, 0)) thinned[j] = 1;
      x_ = std::move(thinned);
    }
    a_ = row_potential(x_);
    if (!problem_.ranks.any(find_non_finite(problem_.source.weights, a_) >= 0)) return;
    a_ = row_potential(x_ = prior_);
    check_reached(problem_, a_, true);
  }

  /// Normalises x, keeps it if it is the best so far, and returns log K.
  std::vector<double> assess() {
    const double total = std::accumulate(x_.begin(), x_.end(), 0.0);
    for (double& mass : x_) mass /= total;
    a_ = combine({{1, a_}}, problem_.epsilon * std::log(total));
    std::vector<double> log_k = log_k_at(problem_.support);
    const Cloud& source = problem_.source;
    rounding_ = sweep_error(problem_, pass_,
                            problem_.ranks.root_mean_square(weighted_norm(source.weights, a_)),
                            2 * source.squared_radius);
    gap_ = 0;
    double squared_gradient = 0;
    for (std::size_t j = 0; j < x_.size(); ++j) {
      if (prior_[j] > 0) gap_ = std::max(gap_, log_k[j]);
      if (x_[j] > 0) squared_gradient += std::pow(std::exp(std::log(x_[j]) + log_k[j]) - x_[j], 2);
    }
    const double objective = mean_of(a_);
    double error = gap_ + rounding_;
    // An earlier bound on the minimum still holds, and the gap does not fall at every step.
    if (best_.exists()) {
      error =
          std::min(error, best_.error + (objective - best_.objective + noise()) / problem_.epsilon);
    }
    if (error < best_.error || objective < best_.objective)
      keep(objective, std::max(error, rounding_), std::sqrt(squared_gradient));
    return log_k;
  }

  void keep(double objective, double error, double gradient_norm) {
    std::vector<double> b(x_.size());
    for (std::size_t j = 0; j < b.size(); ++j) {
      b[j] = problem_.epsilon * (x_[j] > 0 ? std::log(x_[j]) - std::log(prior_[j]) : kNoMass);
    }
    best_.point = {a_.clone(), Vec::from_host(problem_.backend(), b)};
    best_.objective = objective;
    best_.error = error;
    best_.gradient_norm = gradient_norm;
    best_.certified = best_.swept = true;
  }

  /// With no time for K, the bound is the distance to the objective's floor: no row can cost less
  /// than the cheapest pair, which for a distance is 0.
  void conclude_early() {
    monitor_.wind_down();
    begin(false);
    if (!problem_.cost.has_geometry()) {
      assess();
      return;
    }
    const double total = std::accumulate(x_.begin(), x_.end(), 0.0);
    for (double& mass : x_) mass /= total;
    a_ = combine({{1, a_}}, problem_.epsilon * std::log(total));
    const double objective = mean_of(a_);
    keep(objective, objective / problem_.epsilon, 1);
  }

  void improve(const std::vector<double>& log_k) {
    Points working = atoms_of(x_);
    std::vector<double> scores = log_k;
    for (const Id j : working) scores[j] = 0;
    const Points entering = leaders(scores, std::max(kFewestRuns, std::ssize(working)), 0);
    working.insert(working.end(), entering.begin(), entering.end());
    std::ranges::sort(working);
    if (gap_ > kLargestNewtonGap) rescale(working, entering);

    // The blocks' borders move from one iteration to the next.
    const Index count = std::ssize(working);
    const Index size = count <= kLargestWholeBlock ? count : kBlock;
    Index end = size == count ? count : 1 + monitor_.progress().iterations * 97 % size;
    for (Index first = 0; first < count; first = end, end = std::min(count, end + size)) {
      step_block({working.begin() + first, working.begin() + end});
    }
  }

  /// A step of EM, which gives a new atom its order of magnitude at once.
  void rescale(const Points& working, const Points& entering) {
    for (const Id j : entering) x_[j] = 1e-3 / static_cast<double>(entering.size());
    a_ = row_potential(x_);
    const std::vector<double> log_k = log_k_at(cloud_of(working));
    for (std::size_t w = 0; w < working.size(); ++w) {
      double& mass = x_[working[w]];
      mass = std::exp(std::log(mass) + log_k[w]);
      if (mass < 1e-250) mass = 0;
    }
    a_ = row_potential(x_);
  }

  /// With q_ij = exp(-C_ij / epsilon) / L_i, the Hessian is sum_i mu_i q_ij q_ik: K_j times the
  /// mean of q_ik under column j of the plan.
  void differentiate(const Cloud& block, std::vector<double>& hessian,
                     std::vector<double>& gradient) const {
    const Cloud& source = problem_.source;
    const double epsilon = problem_.epsilon;
    const Index size = block.count;
    hessian.assign(size * size, 0);
    gradient.assign(size, 1);
    const Index rows = std::max<Index>(1024, kTileEntries / size);
    const Vec potential = with_weights(source.log_weights, a_, epsilon);
    for (Index first = 0; first < source.count; first += rows) {
      const Index count = std::min(rows, source.count - first);
      Cloud part;
      part.count = count;
      part.points = slice(source.points, first * source.dimension, count * source.dimension);
      part.ids = slice(source.ids, first, count);
      Vec ratios = tabulate_costs(problem_.backend(), problem_.cost, part.side(), block.side());
      monitor_.count_pairs(ratios.size());
      problem_.backend().for_each(
          ratios.size(),
          kernels::ExponentiateCosts{ratios.data(), size, a_.data() + first, nullptr, epsilon});
      const RowMeans sums =
          passes_.means(Onto::support, block, part, slice(potential, first, count), ratios,
                        static_cast<int>(size));
      const std::vector<double> softmin = sums.softmin.to_host();
      const std::vector<double> means = sums.means.to_host();
      for (Index j = 0; j < size; ++j) {
        const double k = std::exp(std::min(-softmin[j] / epsilon, 300.0));
        gradient[j] -= k;
        for (Index c = 0; c < size; ++c) hessian[j * size + c] += k * means[j * size + c];
      }
    }
    hessian = problem_.ranks.mean(std::move(hessian));
    gradient = problem_.ranks.mean(std::move(gradient));
  }

  void step_block(const Points& block) {
    std::vector<double> hessian;
    std::vector<double> gradient;
    differentiate(cloud_of(block), hessian, gradient);
    std::vector<double> masses;
    masses.reserve(block.size());
    for (const Id j : block) masses.push_back(x_[j]);
    const std::vector<double> change =
        minimise_bounded_quadratic(std::move(hessian), gradient, masses);
    const double slope = std::inner_product(change.begin(), change.end(), gradient.begin(), 0.0);
    const double growth = std::accumulate(change.begin(), change.end(), 0.0);
    if (!(slope < 0)) return;

    for (const double length : {1.0, 0.9, 0.5, 0.2, 0.05, 0.01, 1e-3, 1e-4}) {
      std::vector<double> x = x_;
      for (std::size_t w = 0; w < block.size(); ++w)
        x[block[w]] = std::max(0.0, masses[w] + length * change[w]);
      Vec a = row_potential(x);
      const Vec losses =
          combine({{1, log_present_}, {1 / problem_.epsilon, a}, {-1 / problem_.epsilon, a_}});
      const double rise = mean_of(losses) + length * growth;
      const double worst = problem_.ranks.max(problem_.ranks.share() > 0 ? largest(losses) : 0);
      if (worst <= kLargestLoss && rise <= 0.01 * length * slope + rounding_) {
        x_ = std::move(x);
        a_ = std::move(a);
        return;
      }
    }
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  Monitor& monitor_;
  PassSettings pass_;
  Passes passes_;
  std::vector<double> prior_;
  /// 0 for a source point with mass, and -infinity for one without.
  Vec log_present_;
  std::vector<double> x_;
  Vec a_;
  double gap_ = kInfinity;
  double rounding_ = 0;
  Fit best_;
};

}  // namespace

Fit solve_by_newton(const Problem& problem, const SolverSettings& settings, const Vec& start,
                    Monitor& monitor) {
  return NewtonSolver(problem, settings, monitor).solve(start);
}

}  // namespace sower
