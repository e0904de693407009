// With L_i = sum_j x_j exp(-C_ij / epsilon), minimises sum_j x_j - sum_i mu_i log L_i over x >= 0.
// The minimum has sum 1 by itself, so any block of x can be stepped alone. The gradient is 1 - K,
// with K_j = sum_i mu_i exp(-C_ij / epsilon) / L_i, and only a few x_j, the atoms, are positive.

#include "host/solvers/likelihood/newton.hpp"

#include "host/marginals/dual.hpp"
#include "host/problem/cost_table.hpp"
#include "host/problem/extent.hpp"
#include "host/problem/stranded_points.hpp"
#include "host/softmin/dense.hpp"
#include "host/softmin/passes.hpp"
#include "host/solvers/likelihood/bounded_quadratic.hpp"

#include <algorithm>
#include <array>
#include <numeric>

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
/// A block's Hessian takes its square times I operations. Many atoms lie far apart beside the
/// noise, and lose little by being stepped in smaller blocks.
constexpr Index kLargestWholeBlock = 600;
constexpr Index kBlock = 256;
/// The blocks' borders move by this prime at each iteration, so that no two atoms stay apart.
constexpr Index kBorderStride = 97;
/// The Hessian is summed over tiles of this many ratios, 16 MiB, and of no fewer rows than fill a
/// pass.
constexpr Index kTileEntries = Index{1} << 21;
constexpr Index kFewestTileRows = 1024;
/// Keeps the products of two K finite.
constexpr double kLargestLogK = 300;
/// What new atoms start with between them, before a step of EM.
constexpr double kEnteringMass = 1e-3;
/// Below it, an atom's products would underflow.
constexpr double kLeastMass = 1e-250;
/// The line search: the lengths that it tries, and Armijo's share of the slope that it asks for.
constexpr std::array kStepLengths{1.0, 0.9, 0.5, 0.2, 0.05, 0.01, 1e-3, 1e-4};
constexpr double kSufficientDecrease = 0.01;
/// Above this gap some point is so badly covered that log L is nothing like its parabola.
constexpr double kLargestNewtonGap = 1;
/// The most that one step may take from any log L_i, for the same reason.
constexpr double kLargestLoss = 3;
/// The log-density that stands for no mass: its exponential is 0.
constexpr double kNoMass = -800;

using Points = std::vector<Id>;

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
        prior_(problem.support.weights.to_host()),
        log_present_(logarithm(present(problem.source.weights))),
        warm_(!start.empty()),
        x_(warm_ ? exponential(log_answer(problem, start)).to_host() : prior_) {}

  [[nodiscard]] Limits limits(const Stop& stop) const override {
    return {.iterations = stop.max_iterations.value_or(kDefaultMostIterations)};
  }

  Outcome step(const Budget& /*budget*/) override {
    const double error_before = best_.error;
    const double objective_before = best_.objective;
    if (log_k_.empty()) {
      choose_first_atoms(warm_);
    } else {
      improve(log_k_);
    }
    log_k_ = assess();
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
  static Vec present(const Vec& weights) {
    Vec marks(weights.backend(), weights.size());
    weights.backend().for_each(marks.size(), kernels::MarkPositive{weights.data(), marks.data()});
    return marks;
  }

  [[nodiscard]] double mean_of(const Vec& values) const {
    return problem_.ranks.mean(weighted_sum(problem_.source.weights, values));
  }

  [[nodiscard]] double noise() const {
    return problem_.epsilon * rounding_ * kObjectiveShareOfRounding;
  }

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
    return passes_
        .onto_source(problem_.source, cloud_of(atoms),
                     Vec::from_host(problem_.backend(), potential))
        .values;
  }

  [[nodiscard]] Softmin softmin_at(const Cloud& points, const Passes& passes) const {
    const Cloud& source = problem_.source;
    return passes.onto_support(points, source, {source.log_weights, a_, problem_.epsilon});
  }

  [[nodiscard]] std::vector<double> log_k_of(const Softmin& softmin) const {
    return combine({{-1 / problem_.epsilon, softmin.values}}).to_host();
  }

  [[nodiscard]] std::vector<double> log_k_at(const Cloud& points) const {
    return log_k_of(softmin_at(points, passes_));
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
  void choose_first_atoms(bool warm) {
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

  void normalise() {
    const double total = std::accumulate(x_.begin(), x_.end(), 0.0);
    for (double& mass : x_) mass /= total;
    a_ = combine({{1, a_}}, problem_.epsilon * std::log(total));
  }

  /// A point's part in the squared norm of the gradient.
  static double squared_slope(double mass, double log_k) {
    return mass > 0 ? std::pow(std::exp(std::log(mass) + log_k) - mass, 2) : 0;
  }

  /// Normalises x, keeps it if it is the best so far, and returns log K.
  std::vector<double> assess() {
    normalise();
    const Softmin softmin = softmin_at(problem_.support, short_cuts_);
    std::vector<double> log_k = log_k_of(softmin);
    const Cloud& source = problem_.source;
    // The pass for a rounds as an exact one for K does, and the atoms lie among the source's
    // points.
    const ErrorBound exact = DenseOperator({problem_, passes_.settings(), monitor_})
                                 .error_bound({Onto::support, problem_.support, source});
    const double size = problem_.ranks.root_mean_square(weighted_norm(source.weights, a_));
    const double extent = cost_across(problem_.cost, 2 * source.squared_radius);
    rounding_ = exact.followed_by(exact).at(size, extent);
    gap_ = 0;
    double squared_gradient = 0;
    for (std::size_t j = 0; j < x_.size(); ++j) {
      if (prior_[j] > 0) gap_ = std::max(gap_, log_k[j]);
      squared_gradient += squared_slope(x_[j], log_k[j]);
    }
    const double objective = mean_of(a_);
    double error = gap_ + exact.followed_by(softmin.error).at(size, extent);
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
    best_.objective_error = problem_.epsilon * error + noise();
    best_.error = error;
    best_.gradient_norm = gradient_norm;
    best_.certified = best_.swept = true;
  }

  /// With no time for K beyond the atoms, the bound is the distance to the objective's floor: no
  /// row can cost less than the cheapest pair, which for a distance is 0.
  void conclude_early() {
    choose_first_atoms(false);
    if (!problem_.cost.has_geometry()) {
      assess();
      return;
    }
    normalise();
    const Points atoms = atoms_of(x_);
    const std::vector<double> log_k = log_k_at(cloud_of(atoms));
    double squared_gradient = 0;
    for (std::size_t k = 0; k < atoms.size(); ++k)
      squared_gradient += squared_slope(x_[atoms[k]], log_k[k]);
    const double objective = mean_of(a_);
    keep(objective, objective / problem_.epsilon, std::sqrt(squared_gradient));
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
    Index end = size == count ? count : 1 + monitor_.iterations() * kBorderStride % size;
    for (Index first = 0; first < count; first = end, end = std::min(count, end + size)) {
      step_block({working.begin() + first, working.begin() + end});
    }
  }

  /// A step of EM, which gives a new atom its order of magnitude at once.
  void rescale(const Points& working, const Points& entering) {
    for (const Id j : entering) x_[j] = kEnteringMass / static_cast<double>(entering.size());
    a_ = row_potential(x_);
    const std::vector<double> log_k = log_k_at(cloud_of(working));
    for (std::size_t w = 0; w < working.size(); ++w) {
      double& mass = x_[working[w]];
      mass = std::exp(std::log(mass) + log_k[w]);
      if (mass < kLeastMass) mass = 0;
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
    const Index rows = std::max(kFewestTileRows, kTileEntries / size);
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
          passes_.means({Onto::support, block, part}, slice(potential, first, count),
                        {ratios, static_cast<int>(size)});
      const std::vector<double> softmin = sums.softmin.to_host();
      const std::vector<double> means = sums.means.to_host();
      for (Index j = 0; j < size; ++j) {
        const double k = std::exp(std::min(-softmin[j] / epsilon, kLargestLogK));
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

    for (const double length : kStepLengths) {
      std::vector<double> x = x_;
      for (std::size_t w = 0; w < block.size(); ++w)
        x[block[w]] = std::max(0.0, masses[w] + length * change[w]);
      Vec a = row_potential(x);
      const Vec losses =
          combine({{1, log_present_}, {1 / problem_.epsilon, a}, {-1 / problem_.epsilon, a_}});
      const double rise = mean_of(losses) + length * growth;
      const double worst = problem_.ranks.max(problem_.ranks.share() > 0 ? largest(losses) : 0);
      if (worst <= kLargestLoss && rise <= kSufficientDecrease * length * slope + rounding_) {
        x_ = std::move(x);
        a_ = std::move(a);
        return;
      }
    }
  }

  const Problem& problem_;
  Monitor& monitor_;
  /// A line search needs exact passes. The gap over the whole support only needs a bound.
  Passes passes_;
  Passes short_cuts_;
  std::vector<double> prior_;
  /// 0 for a source point with mass, and -infinity for one without.
  Vec log_present_;
  bool warm_;
  std::vector<double> x_;
  Vec a_;
  /// At the last assessment.
  std::vector<double> log_k_;
  Index idle_ = 0;
  double gap_ = kInfinity;
  double rounding_ = 0;
  Fit best_;
};

}  // namespace

Fit solve_by_newton(const Problem& problem, const Vec& start, const SolveContext& solve) {
  NewtonIteration iteration(problem, solve.settings.tolerance, start, solve.monitor);
  return drive(iteration, solve);
}

}  // namespace sower
