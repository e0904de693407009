#include "host/solvers/correction/cell_newton.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "host/solvers/correction/laplacian.hpp"

namespace sower {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// A smaller share of a column is lost in the rounding of its sum.
constexpr double kLeastLogShare = -36;
/// A smaller share bends the dual less than the ridge does.
constexpr double kLeastCurvedShare = 1e-13;
/// Of each cell's mass. It keeps rounding from carrying a balanced cluster across a gap.
constexpr double kRidgeOnMass = 1e-13;
/// Across a gap the dual is linear, and only a trust radius says how far to go. Damping by the
/// gradient alone never gets there.
constexpr double kFirstRadius = 4;
constexpr double kRadiusGrowth = 4;
constexpr double kLargestRadius = 1e12;
constexpr double kStepCut = 0.35;
constexpr double kShortStep = 1e-3;
constexpr int kMostStepCuts = 40;
constexpr int kMostCellSteps = 100;
/// A sparse step leaves out links that could carry only this part of the mass to be moved, and is
/// solved only this closely. Both cost fewer steps than they save time.
constexpr double kLinkShareOfMismatch = 1e-3;
constexpr double kAccuracyOfStep = 0.03;
/// The Hessian serves until the shifts have moved this far from where it was taken.
constexpr double kReachOfHessian = 0.02;

/// One cell's share of a column, or of a component.
struct CellShare {
  int cell;
  double value;
};

/// The dual at some shifts.
struct CellState {
  VectorXd shifts;
  /// What the cells should hold at these shifts.
  VectorXd masses;
  VectorXd gradient;
  /// Of H, from no shifts.
  double gain = 0;
  /// Of each column's sum, from no shifts.
  std::vector<double> log_growth;
  std::vector<double> log_w;
  std::vector<double> w;
  std::vector<double> nu;
  /// Column j's are from starts[j] to starts[j + 1], by ascending cell.
  std::vector<CellShare> shares;
  std::vector<std::size_t> starts;

  [[nodiscard]] std::span<const CellShare> shares_of(std::size_t column) const {
    return {shares.data() + starts[column], shares.data() + starts[column + 1]};
  }
};

/// A column's largest entry is often its only one, and needs no exponential.
double share_below_top(double log) { return log == 0 ? 1 : std::exp(log); }

double largest_of(std::span<const double> values) {
  return values.empty() ? -kInfinity : VectorXd::Map(values.data(), std::ssize(values)).maxCoeff();
}

/// lower += weight * shares shares^T
void add_outer(MatrixXd& lower, double weight, std::span<const CellShare> shares) {
  for (std::size_t first = 0; first < shares.size(); ++first) {
    double* column = &lower(0, shares[first].cell);
    const double factor = weight * shares[first].value;
    for (const CellShare& other : shares.subspan(first)) column[other.cell] += factor * other.value;
  }
}

/// A counting sort, which keeps each component's entries in order.
void group_by_component(std::vector<SparseEntry>& entries, std::size_t components) {
  std::vector<std::size_t> next(components + 1);
  for (const SparseEntry& entry : entries) ++next[entry.column + 1];
  std::inclusive_scan(next.begin(), next.end(), next.begin());
  std::vector<SparseEntry> grouped(entries.size());
  for (const SparseEntry& entry : entries) grouped[next[entry.column]++] = entry;
  entries = std::move(grouped);
}

class CellDual {
 public:
  explicit CellDual(CellProblem problem)
      : mixing_(std::move(problem.mixing)),
        log_prior_(std::move(problem.log_prior)),
        tilt_(problem.tilt),
        source_tilt_(problem.source_tilt) {
    if (tilt_ > 0) group_by_component(mixing_, log_prior_.size());
    std::vector<double> masses;
    for (CellBlock& block : problem.blocks) {
      if (block.starts.empty()) {
        add_block(block);
      } else {
        add_lists(block);
      }
      masses.insert(masses.end(), block.masses.begin(), block.masses.end());
    }
    masses_ = Eigen::Map<const VectorXd>(masses.data(), std::ssize(masses));
    // From here on everything is measured from no shifts, so that a small gain does not cancel.
    log_prior_ = tilted(collected(log_sums_));
    prior_.resize(log_prior_.size());
    std::ranges::transform(log_prior_, prior_.begin(), [](double log) { return std::exp(log); });
  }

  [[nodiscard]] const VectorXd& masses() const { return masses_; }
  [[nodiscard]] Index pairs() const { return pairs_; }

  /// At state.shifts.
  void evaluate(CellState& state) const {
    share_columns(state);
    const std::vector<double> growth = collected(state.log_growth);
    state.log_w = tilted(growth);
    state.w = prior_;
    if (tilt_ > 0)
      std::ranges::transform(state.log_w, state.w.begin(), [](double x) { return std::exp(x); });
    state.nu.assign(log_sums_.size(), 0);
    for (const auto& [column, component, value] : mixing_)
      state.nu[column] += value * state.w[component];
    const double of_rows = tilt_masses(state);
    state.gradient = state.masses;
    for (std::size_t j = 0; j < state.nu.size(); ++j) {
      for (const auto& [cell, value] : state.shares_of(j))
        state.gradient[cell] -= state.nu[j] * value;
    }
    // H = <mu, a> + <nu, psi> + eta KL(w | prior), which needs no care as eta grows.
    state.gain = of_rows;
    for (std::size_t l = 0; l < growth.size(); ++l) state.gain -= state.w[l] * growth[l];
    if (tilt_ > 0) state.gain += answer_change(state) / tilt_;
  }

  /// The lower triangle of minus the Hessian.
  [[nodiscard]] MatrixXd curvature(const CellState& state) const {
    const Eigen::Index cells = masses_.size();
    MatrixXd lower = MatrixXd::Zero(cells, cells);
    std::vector<CellShare> curved;
    for (std::size_t j = 0; j < state.nu.size(); ++j) {
      curved.clear();
      std::ranges::copy_if(state.shares_of(j), std::back_inserter(curved), is_curved);
      if (state.nu[j] > 0) add_outer(lower, -state.nu[j], curved);
    }
    // A Laplacian. Its diagonal is summed from the links, or a weak link would cancel in it.
    lower.diagonal().setZero();
    const VectorXd links = lower.rowwise().sum() + lower.colwise().sum().transpose();
    lower.diagonal() = -links;
    if (tilt_ > 0) add_covariance(state, lower);
    if (source_tilt_ > 0) {
      lower.diagonal() += source_tilt_ * state.masses;
      lower.noalias() -= source_tilt_ * state.masses * state.masses.transpose();
    }
    return lower;
  }

  [[nodiscard]] bool is_sparse() const { return !lists_.starts.empty(); }

  /// The step of damped_step(), without the Hessian. That is what is left of a Laplacian on the
  /// cells and the columns once the columns are eliminated, and the prior grounds each column.
  [[nodiscard]] VectorXd sparse_step(const CellState& state, double radius) const {
    const Eigen::Index cells = masses_.size();
    const Eigen::Index nodes = cells + std::ssize(state.nu);
    const double least_share =
        std::max(kLeastCurvedShare, kLinkShareOfMismatch * state.gradient.lpNorm<1>());
    VectorXd ground(nodes);
    ground.head(cells) =
        state.gradient.cwiseAbs() / radius + kRidgeOnMass * masses_ + source_tilt_ * state.masses;
    std::vector<Link> links;
    for (std::size_t j = 0; j < state.nu.size(); ++j) {
      const int column = static_cast<int>(cells + j);
      ground[column] = state.nu[j] * tilt_ / (1 - tilt_);
      for (const auto& [cell, share] : state.shares_of(j)) {
        if (share > least_share && state.nu[j] * share > DBL_MIN)
          links.push_back({cell, column, state.nu[j] * share});
      }
    }
    VectorXd demand = VectorXd::Zero(nodes);
    demand.head(cells) = state.gradient;
    const VectorXd step = solve_laplacian(links, ground, demand, kAccuracyOfStep).head(cells);
    return step.allFinite() ? step : VectorXd::Zero(cells);
  }

  [[nodiscard]] double answer_change(const CellState& state) const {
    double total = 0;
    for (std::size_t l = 0; l < prior_.size(); ++l)
      total += kernels::kl_term({state.log_w[l], state.w[l]}, {log_prior_[l], prior_[l]});
    return total;
  }

  [[nodiscard]] std::vector<double> psi(const CellState& state) const {
    std::vector<double> values(log_sums_.size());
    for (std::size_t j = 0; j < values.size(); ++j) values[j] = -log_sums_[j] - state.log_growth[j];
    return values;
  }

 private:
  static bool is_curved(const CellShare& share) { return share.value > kLeastCurvedShare; }

  /// Sets state.masses. Returns the rows' part of the gain: <masses, shifts> and the penalty.
  double tilt_masses(CellState& state) const {
    state.masses = masses_;
    if (source_tilt_ == 0) return masses_.dot(state.shifts);
    VectorXd logs = -source_tilt_ * state.shifts;
    kernels::LogSum total;
    for (Eigen::Index p = 0; p < logs.size(); ++p) {
      if (masses_[p] > 0) total = kernels::LogSum::join(total, {logs[p], masses_[p]});
    }
    logs.array() -= total.value() - std::log(masses_.sum());
    double kl = 0;
    for (Eigen::Index p = 0; p < logs.size(); ++p) {
      state.masses[p] = std::exp(logs[p] + std::log(masses_[p]));
      kl += kernels::kl_term({logs[p], state.masses[p]}, {0, masses_[p]});
    }
    return state.masses.dot(state.shifts) + kl / source_tilt_;
  }

  /// Turns the block so that a column's cells are adjacent, and normalises each column.
  void add_block(CellBlock& block) {
    const Eigen::Index cells = std::ssize(block.masses);
    const std::vector<double> given = std::move(block.log_kernel);
    pairs_ += std::ssize(given);
    MatrixXd& kernel = kernels_.emplace_back(
        Eigen::Map<const MatrixXd>(given.data(), std::ssize(given) / cells, cells).transpose());
    for (Eigen::Index j = 0; j < kernel.cols(); ++j) normalise(std::span(&kernel(0, j), cells));
  }

  void add_lists(CellBlock& block) {
    lists_ = {{}, std::move(block.log_kernel), std::move(block.starts), std::move(block.cells)};
    pairs_ += std::ssize(lists_.log_kernel);
    for (std::size_t j = 0; j + 1 < lists_.starts.size(); ++j) {
      normalise(std::span(lists_.log_kernel)
                    .subspan(lists_.starts[j], lists_.starts[j + 1] - lists_.starts[j]));
    }
  }

  void normalise(std::span<double> column) {
    const double top = largest_of(column);
    double total = 0;
    for (const double entry : column)
      total += entry - top > kLeastLogShare ? share_below_top(entry - top) : 0;
    log_sums_.push_back(top + std::log(total));
    if (total == 0) return;
    for (double& entry : column) entry -= log_sums_.back();
  }

  /// cell_of(p) is the cell of exponent p.
  template <class CellOf>
  static void share_column(std::span<const double> exponents, const CellOf& cell_of,
                           CellState& state) {
    const double top = largest_of(exponents);
    double total = 0;
    for (std::size_t p = 0; p < exponents.size(); ++p) {
      if (!(exponents[p] - top > kLeastLogShare)) continue;
      total += state.shares.emplace_back(cell_of(p), share_below_top(exponents[p] - top)).value;
    }
    for (std::size_t e = state.starts.back(); e < state.shares.size(); ++e)
      state.shares[e].value /= total;
    state.starts.push_back(state.shares.size());
    state.log_growth.push_back(total > 0 ? top + std::log(total) : 0);
  }

  void share_columns(CellState& state) const {
    state.shares.clear();
    state.starts.assign(1, 0);
    state.log_growth.clear();
    int first = 0;
    std::vector<double> exponents;
    for (const MatrixXd& kernel : kernels_) {
      const auto cells = static_cast<int>(kernel.rows());
      exponents.resize(cells);
      for (Eigen::Index j = 0; j < kernel.cols(); ++j) {
        VectorXd::Map(exponents.data(), cells) = kernel.col(j) + state.shifts.segment(first, cells);
        share_column(
            exponents, [first](std::size_t p) { return first + static_cast<int>(p); }, state);
      }
      first += cells;
    }
    for (std::size_t j = 0; j + 1 < lists_.starts.size(); ++j) {
      const std::uint64_t start = lists_.starts[j];
      exponents.resize(lists_.starts[j + 1] - start);
      for (std::size_t p = 0; p < exponents.size(); ++p)
        exponents[p] = lists_.log_kernel[start + p] + state.shifts[lists_.cells[start + p]];
      share_column(exponents, [&](std::size_t p) { return lists_.cells[start + p]; }, state);
    }
  }

  /// M^T values
  [[nodiscard]] std::vector<double> collected(const std::vector<double>& values) const {
    std::vector<double> sums(log_prior_.size());
    for (const auto& [column, component, value] : mixing_)
      sums[component] += value * values[column];
    return sums;
  }

  /// log softmax(log prior + tilt * values)
  [[nodiscard]] std::vector<double> tilted(const std::vector<double>& values) const {
    std::vector<double> logs = log_prior_;
    if (tilt_ == 0) return logs;
    for (std::size_t l = 0; l < logs.size(); ++l) logs[l] += tilt_ * values[l];
    const double top = std::ranges::max(logs);
    double total = 0;
    for (const double log : logs) total += std::exp(log - top);
    const double log_total = std::log(total);
    for (double& log : logs) log = (log - top) - log_total;
    return logs;
  }

  /// The prior's part: tilt times the covariance, under w, of the cells' shares of a component.
  void add_covariance(const CellState& state, MatrixXd& lower) const {
    VectorXd mean = VectorXd::Zero(masses_.size());
    VectorXd sums = mean;
    std::vector<CellShare> shares;
    for (auto entry = mixing_.begin(); entry != mixing_.end();) {
      const Id component = entry->column;
      for (; entry != mixing_.end() && entry->column == component; ++entry) {
        for (const CellShare& share : state.shares_of(entry->row))
          sums[share.cell] += is_curved(share) ? entry->value * share.value : 0;
      }
      shares.clear();
      for (int p = 0; p < sums.size(); ++p) {
        if (sums[p] == 0) continue;
        mean[p] += state.w[component] * sums[p];
        shares.push_back({p, std::exchange(sums[p], 0)});
      }
      add_outer(lower, tilt_ * state.w[component], shares);
    }
    shares.clear();
    for (int p = 0; p < mean.size(); ++p) shares.push_back({p, mean[p]});
    add_outer(lower, -tilt_, shares);
  }

  /// For each block, with a column for each of the support's.
  std::vector<MatrixXd> kernels_;
  /// In their place, where the kernel is sparse.
  CellBlock lists_;
  /// What each column was normalised by.
  std::vector<double> log_sums_;
  VectorXd masses_;
  /// By component.
  std::vector<SparseEntry> mixing_;
  std::vector<double> log_prior_;
  std::vector<double> prior_;
  double tilt_;
  double source_tilt_;
  Index pairs_ = 0;
};

/// Each cell is damped by its own gradient over the radius. A cluster that is cut off from the rest
/// then moves by about the radius, however little mass it has to send.
VectorXd damped_step(const MatrixXd& curvature, const VectorXd& masses, const VectorXd& gradient,
                     double radius) {
  // Rounding can leave the matrix just short of definite.
  for (const double ridge :
       {kRidgeOnMass, 1e3 * kRidgeOnMass, 1e6 * kRidgeOnMass, 1e9 * kRidgeOnMass}) {
    MatrixXd damped = curvature;
    damped.diagonal() += gradient.cwiseAbs() / radius + ridge * masses;
    const Eigen::LLT<Eigen::Ref<MatrixXd>> factors(damped);
    if (factors.info() != Eigen::Success) continue;
    VectorXd step = factors.solve(gradient);
    if (step.allFinite()) return step;
  }
  return VectorXd::Zero(gradient.size());
}

/// Whether `there` is higher, by its value or, where that is lost in rounding, by its slope.
bool is_higher(const CellState& there, const CellState& here, const VectorXd& masses) {
  constexpr double kGainRounding = 1e-14;
  const VectorXd step = there.shifts - here.shifts;
  const double rounding = kGainRounding * (1 + masses.dot(there.shifts.cwiseAbs()));
  return there.gain > here.gain + rounding ||
         (there.gain >= here.gain - rounding &&
          there.gradient.dot(step) >= -here.gradient.dot(step) / 2);
}

}  // namespace

CellSolution solve_cells(CellProblem problem, double mismatch, Monitor& monitor,
                         double widest_shifts) {
  const CellDual dual(std::move(problem));
  const VectorXd& masses = dual.masses();
  const auto evaluate = [&](CellState& state, VectorXd shifts) {
    monitor.poll();
    state.shifts = std::move(shifts);
    dual.evaluate(state);
    monitor.count_pairs(dual.pairs());
  };
  CellState here;
  CellState there;
  evaluate(here, VectorXd::Zero(masses.size()));
  MatrixXd curvature;
  double moved = kInfinity;
  double radius = kFirstRadius;
  const auto went_far = [&] {
    return here.shifts.maxCoeff() - here.shifts.minCoeff() > widest_shifts;
  };
  for (int steps = 0; steps < kMostCellSteps && here.gradient.lpNorm<1>() > mismatch && !went_far();
       ++steps) {
    if (moved > kReachOfHessian && !dual.is_sparse()) {
      curvature = dual.curvature(here);
      moved = 0;
    }
    VectorXd step = dual.is_sparse() ? dual.sparse_step(here, radius)
                                     : damped_step(curvature, masses, here.gradient, radius);
    // A common shift changes nothing.
    step.array() -= masses.dot(step);
    int cuts = 0;
    for (; cuts < kMostStepCuts; ++cuts, step *= kStepCut) {
      evaluate(there, here.shifts + step);
      if (is_higher(there, here, masses)) break;
    }
    const double length = step.lpNorm<Eigen::Infinity>();
    if (cuts == kMostStepCuts || length == 0) break;
    std::swap(here, there);
    // So near, Newton's method converges at once unless all that is left is rounding.
    if (length < kShortStep && 2 * here.gradient.lpNorm<1>() > there.gradient.lpNorm<1>()) break;
    moved += length;
    radius = std::clamp(cuts == 0 ? std::max(radius, kRadiusGrowth * length) : length, 1.0,
                        std::clamp(widest_shifts / 2, 1.0, kLargestRadius));
  }
  return {.psi = dual.psi(here),
          .gain = std::max(0.0, here.gain),
          .answer_change = dual.answer_change(here),
          .travel = std::sqrt(masses.dot(here.shifts.cwiseAbs2())),
          .went_far = went_far()};
}

}  // namespace sower
