#include "host/solvers/correction/corrector.hpp"

#include "host/marginals/dual.hpp"
#include "host/problem/cost_table.hpp"
#include "host/problem/extent.hpp"
#include "host/problem/mixing.hpp"
#include "host/softmin/passes.hpp"
#include "host/solvers/correction/plan_cells.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sower {
namespace {

/// Of an input. Between grids each cell takes a pass of its own, so they start with few.
constexpr Index kFirstPlanCells = 48;
constexpr Index kFirstGridCells = 4;
constexpr Index kFewestPlanCells = 2;
/// Of all the inputs, at first.
constexpr Index kMostFirstCells = 600;
/// Of all the inputs. Its Cholesky factor then takes about a tenth of a second.
constexpr Index kMostPlanCells = 1024;
/// The cells times the columns: at most 200 MB on the host, unless that leaves too few cells.
constexpr Index kMostKernelEntries = Index{5} << 20;
constexpr Index kCellsBeyondMemory = 8;

/// Single rows need no pass: -epsilon log of their kernel is a cost less a potential.
std::vector<double> kernel_of_rows(const std::vector<double>& costs, const RowCells& cells,
                                   const Vec& potential, double epsilon) {
  const Index columns = std::ssize(costs) / potential.size();
  const std::vector<double> own = potential.to_host();
  std::vector<double> kernel;
  kernel.reserve(cells.size() * columns);
  for (const std::vector<Id>& cell : cells) {
    for (const double cost : std::span(costs).subspan(cell[0] * columns, columns))
      kernel.push_back((own[cell[0]] - cost) / epsilon);
  }
  return kernel;
}

/// A softmin over each cell's rows, which is one pass in all. Between grids it is quicker to go
/// over the whole source each time, with the other rows left out.
std::vector<double> kernel_of_cells(const Problem& part, const RowCells& cells,
                                    const Vec& potential, const Passes& passes) {
  const bool masks = std::ssize(cells) * pairs_per_pass(part) < part.pairs();
  std::vector<double> kernel;
  kernel.reserve(cells.size() * part.support.count);
  for (const std::vector<Id>& cell : cells) {
    const Buffer<Id> picks = Buffer<Id>::from_host(part.backend(), cell);
    Vec own = gather(potential, picks);
    Cloud rows;
    if (masks) {
      Vec masked = filled(part.backend(), part.source.count, -kInfinity);
      scatter(own, picks, masked);
      own = std::move(masked);
    } else {
      rows = select_points(part.source, picks, gather(part.source.weights, picks));
      rows.ordered = part.source.ordered;
    }
    const Softmin softmin = passes.onto_support(part.support, masks ? part.source : rows, own);
    for (const double value : softmin.values.to_host())
      kernel.push_back(-value / passes.settings().epsilon);
  }
  return kernel;
}

}  // namespace

Corrector::Corrector(const Problem& problem, Monitor& monitor)
    : problem_(problem),
      monitor_(monitor),
      cells_(std::min({most_cells(), is_between_grids() ? kFirstGridCells : kFirstPlanCells,
                       std::max(kFewestPlanCells, kMostFirstCells / problem.source_parts())})) {}

bool Corrector::is_between_grids() const { return pairs_per_pass(problem_) < problem_.pairs(); }

bool Corrector::applies_to(const Problem& problem) {
  return kFewestPlanCells * problem.source_parts() <= kMostPlanCells;
}

Index Corrector::most_cells() const {
  const Index parts = problem_.source_parts();
  const Index by_memory = kMostKernelEntries / (parts * problem_.support.group_size(0));
  return std::min(kMostPlanCells / parts, std::max(by_memory, kCellsBeyondMemory));
}

/// Cells of two or three rows save little, and leave Newton's method inexact.
bool Corrector::takes_single_rows(Index cells) const {
  constexpr Index kRowsPerCell = 3;
  return problem_.rows() <= problem_.source_parts() * std::min(kRowsPerCell * cells, most_cells());
}

Index Corrector::refined_cells() const {
  constexpr Index kCellGrowth = 3;
  return std::min(most_cells(), kCellGrowth * cells_);
}

double Corrector::price_of(Index cells) const {
  // In seconds, measured on one core of the host, for a usual number of Newton steps.
  constexpr double kPerSeededPoint = 2.5e-8;
  constexpr double kPerEntry = 5e-8;
  constexpr double kPerCrossedInput = 5e-9;
  constexpr double kPerCubedCell = 4e-10;
  constexpr double kPerSweptColumn = 5e-8;
  constexpr double kPerSweep = 2e-5;
  constexpr double kPassesInSweep = 1.5;
  const bool whole = takes_single_rows(cells);
  const auto all = static_cast<double>(whole ? problem_.rows() : cells * problem_.source_parts());
  const auto points = static_cast<double>(problem_.points());
  const auto columns = static_cast<double>(problem_.support.group_size(0));
  // Each input has a cell or two in every point of a barycenter.
  const double layers = kPerCrossedInput * std::pow(static_cast<double>(problem_.groups()), 2);
  const double on_host = (whole ? 0 : kPerSeededPoint * static_cast<double>(cells) * points) +
                         (kPerEntry * all + layers) * columns + kPerCubedCell * all * all * all;
  const kernels::Capabilities device = problem_.backend().capabilities();
  const Index pairs = pairs_per_pass(problem_);
  const double pass = device.pair_seconds(problem_.cost.dimension) * static_cast<double>(pairs);
  const auto passes = static_cast<double>(whole ? 0 : std::min(cells, problem_.pairs() / pairs));
  return (on_host + passes * pass) /
         (kPerSweep + (device.gpu ? 0 : kPerSweptColumn * static_cast<double>(problem_.columns())) +
          kPassesInSweep * pass);
}

CellBlock Corrector::block_of(Index k, const DualPoint& point, const SourceMarginal& rows,
                              const Vec& log_nu, const PassSettings& settings) {
  const Problem& part = parts_[k];
  const Cloud& source = problem_.source;
  const DualPoint own{values_in_group(source, point.a, k),
                      values_in_group(problem_.support, point.psi, k)};
  const Vec potential =
      combine({{settings.epsilon, values_in_group(source, rows.log_weights(), k)}, {1, own.a}},
              settings.epsilon * std::log(problem_.share_in_column_sums()));
  RowCells cells;
  CellBlock block;
  if (takes_single_rows(cells_)) {
    cells = single_rows(part.source);
    if (k == std::ssize(costs_)) {
      costs_.push_back(
          tabulate_costs(part.backend(), part.cost, part.source.side(), part.support.side())
              .to_host());
      monitor_.count_pairs(part.pairs());
    }
    block.log_kernel = kernel_of_rows(costs_[k], cells, potential, settings.epsilon);
  } else {
    cells = cut_by_plan(part, own, values_in_group(problem_.support, log_nu, k), cells_, random_);
    monitor_.count_pairs(std::ssize(cells) * part.points());
    block.log_kernel = kernel_of_cells(part, cells, potential, {part, settings, monitor_});
  }
  const std::vector<double> masses = values_in_group(source, rows.weights(), k).to_host();
  for (const std::vector<Id>& cell : cells) {
    // The sum's rounding would pass for mass that has to cross a gap.
    long double total = 0;
    for (const Id row : cell) total += masses[row];
    block.masses.push_back(problem_.ranks.share() * static_cast<double>(total));
  }
  return block;
}

/// Every rank solves the same small problem. Shards of one source share their columns, and so
/// their block.
std::vector<CellBlock> Corrector::of_every_rank(std::vector<CellBlock> blocks) const {
  const Ranks& ranks = problem_.ranks;
  if (!ranks.several()) return blocks;
  std::vector<double> sizes;
  CellBlock own;
  for (const CellBlock& block : blocks) {
    if (ranks.share() == 0) break;
    sizes.push_back(static_cast<double>(block.masses.size()));
    own.masses.insert(own.masses.end(), block.masses.begin(), block.masses.end());
    own.log_kernel.insert(own.log_kernel.end(), block.log_kernel.begin(), block.log_kernel.end());
  }
  const CellBlock all{ranks.concatenate(own.masses), ranks.concatenate(own.log_kernel)};
  if (!problem_.support_ranks.several()) return {all};
  blocks.clear();
  const Index columns = problem_.support.group_size(0);
  Index first = 0;
  for (const double size : ranks.concatenate(sizes)) {
    const Index end = first + static_cast<Index>(size);
    blocks.push_back(
        {{all.masses.begin() + first, all.masses.begin() + end},
         {all.log_kernel.begin() + first * columns, all.log_kernel.begin() + end * columns}});
    first = end;
  }
  return blocks;
}

CellProblem Corrector::problem_of(std::vector<CellBlock> blocks, double epsilon) const {
  const Marginal& marginal = *problem_.marginal;
  CellProblem cells{.blocks = std::move(blocks),
                    .mixing = {},
                    .log_prior = marginal.prior(problem_).log_weights.to_host(),
                    .tilt = epsilon / marginal.eta_at(problem_, epsilon),
                    .source_tilt = epsilon / (problem_.source_eta - epsilon)};
  const Mixing* mixing = marginal.mixing();
  if (mixing != nullptr && !mixing->is_layered()) {
    cells.mixing = mixing->entries();
    return cells;
  }
  // Each layer takes its input's mass, and a single layer is the identity.
  for (const CellBlock& block : cells.blocks) {
    const double theta = std::reduce(block.masses.begin(), block.masses.end());
    for (Id j = 0; j < problem_.support.group_size(0); ++j) {
      cells.mixing.push_back({static_cast<Id>(cells.mixing.size()),
                              mixing != nullptr ? mixing->entries()[j].column : j, theta});
    }
  }
  return cells;
}

Correction Corrector::correct(const DualPoint& point, const PassSettings& settings,
                              double mismatch) {
  const double epsilon = settings.epsilon;
  const Vec log_nu =
      problem_.marginal->respond(problem_, Iterate::of(point.psi.data()), epsilon, nullptr)
          .nu.log_weights();
  for (Index k = std::ssize(parts_); k < problem_.source.group_count(); ++k) {
    parts_.push_back({problem_.cost, group_of(problem_.source, k), group_of(problem_.support, k),
                      problem_.epsilon});
  }
  const SourceMarginal rows(problem_, point.a);
  // The cells follow the mass that is moved.
  if (problem_.relaxes_source()) parts_[0].source.weights = rows.weights().clone();
  std::vector<CellBlock> blocks;
  blocks.reserve(parts_.size());
  for (Index k = 0; k < std::ssize(parts_); ++k)
    blocks.push_back(block_of(k, point, rows, log_nu, settings));
  const CellSolution solved =
      solve_cells(problem_of(of_every_rank(std::move(blocks)), epsilon), mismatch, monitor_);
  const Index columns = problem_.support.count;
  const auto first =
      static_cast<Index>(problem_.support_ranks.sum_before(static_cast<double>(columns)));
  const Vec psi = Vec::from_host(problem_.backend(), std::span(solved.psi).subspan(first, columns));
  return {.psi = combine({{epsilon, psi}}),
          .gain = epsilon * solved.gain,
          .answer_change = solved.answer_change,
          .travel = solved.travel};
}

}  // namespace sower
