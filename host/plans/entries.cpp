#include "host/plans/entries.hpp"

#include "host/core/text.hpp"
#include "host/plans/row_searcher.hpp"
#include "host/plans/screened_entries.hpp"
#include "host/problem/cost_table.hpp"

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

using kernels::Scores;

constexpr Index kFewestCellsSearched = 16;
/// In epsilons: how far a member may outscore its cell's point and still be found.
constexpr double kCellMargin = 3;

/// Entry (i, c) of the plan is exp((row_potential_i + score) / epsilon), in column column_of[c].
class Scan {
 public:
  explicit Scan(Coupling& plan) : problem(plan.problem()), backend(problem.backend()) {
    const PlanSide& source = plan.side(Onto::source);
    const PlanSide& support = plan.side(Onto::support);
    const double epsilon = problem.epsilon;
    rows = points_at(source.cloud, source.places);
    row_potential = gather(plan.softmin(Onto::source).to_host(), source.places);
    for (std::size_t i = 0; i < row_potential.size(); ++i) {
      row_potential[i] = source.masses[i] > 0
                             ? row_potential[i] + epsilon * std::log(source.masses[i])
                             : -kInfinity;
    }
    column_of.resize(support.places.size());
    std::iota(column_of.begin(), column_of.end(), 0);
    if (support.cells) guide_by_cells(support);

    const std::vector<double> merged_masses = support.cloud.weights.to_host();
    const std::vector<double> merged_potential = support.potential.to_host();
    std::vector<Id> places;
    std::vector<double> own_potential;
    for (const Id j : column_of) {
      const Id place = places.emplace_back(support.places[j]);
      const double share = merged_masses[place] > 0 ? support.masses[j] / merged_masses[place] : 1;
      own_potential.push_back(merged_potential[place] + epsilon * std::log(share));
    }
    columns = points_at(support.cloud, places);
    potential = Vec::from_host(backend, own_potential);
  }

  [[nodiscard]] Scores cell_scores(const Scores& of_run) const {
    return {problem.cost, of_run.rows, cells->side(), cell_potential.data()};
  }

  void add(PlanEntries& entries, Index row, Id column, double score) const {
    if (column < 0 || std::isinf(row_potential[row])) return;
    entries.rows.push_back(row);
    entries.columns.push_back(column_of[column]);
    entries.masses.push_back(std::exp((row_potential[row] + score) / problem.epsilon));
  }

  const Problem& problem;
  Backend& backend;
  Cloud rows;
  Cloud columns;
  std::vector<double> row_potential;
  Vec potential;
  std::vector<Id> column_of;
  /// After a multiscale solve: the cells, each scored as its heaviest member would be.
  const Cloud* cells = nullptr;
  Vec cell_potential;
  Buffer<Id> cell_starts;

 private:
  void guide_by_cells(const PlanSide& support) {
    Members members(support);
    std::vector<double> scores = support.cells->potential.to_host();
    for (std::size_t cell = 0; cell < scores.size(); ++cell) {
      double total = DBL_MIN;
      double heaviest = 0;
      for (Id m = members.starts[cell]; m < members.starts[cell + 1]; ++m) {
        total += support.masses[members.points[m]];
        heaviest = std::max(heaviest, support.masses[members.points[m]]);
      }
      scores[cell] += problem.epsilon * (std::log(heaviest / total) + kCellMargin);
    }
    cells = &support.cells->cloud;
    cell_potential = Vec::from_host(backend, scores);
    cell_starts = Buffer<Id>::from_host(backend, members.starts);
    column_of = std::move(members.points);
  }
};

}  // namespace

void check_entry_count(double entries, std::string_view what, std::string_view advice) {
  if (entries > kMostEntries)
    refuse(what, " would have ", entries, " entries, and the limit is ", kMostEntries, advice);
}

PlanEntries top_entries(Coupling& plan, Index count) {
  if (count < 1) refuse(FieldName("top"), " is ", count, "; it must be at least 1");
  count = std::min(count, std::ssize(plan.side(Onto::support).places));
  check_entry_count(
      static_cast<double>(count) * static_cast<double>(plan.side(Onto::source).places.size()),
      "the top matches", "");
  if (!plan.side(Onto::support).cells) return screen_top(plan, count);
  const Scan scan(plan);
  // The best entries are spread over more cells than would hold them.
  constexpr Index kSpareFactor = 4;
  const Index searched =
      std::min(scan.cells->count, kFewestCellsSearched + kSpareFactor * count * scan.cells->count /
                                                             scan.columns.count);
  PlanEntries entries;
  for_each_run(scan.problem, scan.rows, scan.columns, scan.potential, count + searched,
               [&](Index first, const Scores& scores) {
                 const Index rows = scores.rows.count;
                 Vec best_scores(scan.backend, rows * std::max(count, searched));
                 Buffer<Id> cells(scan.backend, rows * searched);
                 scan.backend.for_each(
                     rows,
                     kernels::TopColumns{
                         {}, scan.cell_scores(scores), searched, best_scores.data(), cells.data()});
                 Buffer<Id> best(scan.backend, rows * count);
                 scan.backend.for_each(rows, kernels::TopColumns{{},
                                                                 scores,
                                                                 count,
                                                                 best_scores.data(),
                                                                 best.data(),
                                                                 cells.data(),
                                                                 searched,
                                                                 scan.cell_starts.data()});
                 const std::vector<double> found = slice(best_scores, 0, best.size()).to_host();
                 const std::vector<Id> columns = best.to_host();
                 for (Index e = 0; e < best.size(); ++e)
                   scan.add(entries, first + e / count, columns[e], found[e]);
               });
  return entries;
}

PlanEntries entries_above(Coupling& plan, double mass) {
  if (!(mass >= 0)) refuse(FieldName("threshold"), " is ", mass, "; it must not be negative");
  const auto check_count = [](Index count) {
    check_entry_count(static_cast<double>(count), "the sparse plan", "; raise the threshold");
  };
  if (!plan.side(Onto::support).cells) return screen_above(plan, mass, check_count);
  const Scan scan(plan);
  std::vector<double> levels = scan.row_potential;
  for (double& level : levels)
    level = std::isinf(level) ? kInfinity
                              : scan.problem.epsilon * std::log(std::max(mass, DBL_MIN)) - level;
  // Of a row, for sizing the runs.
  constexpr Index kUsualEntries = 64;
  const Vec bars = Vec::from_host(scan.backend, levels);
  PlanEntries entries;
  for_each_run(scan.problem, scan.rows, scan.columns, scan.potential, kUsualEntries,
               [&](Index first, const Scores& scores) {
                 const Index rows = scores.rows.count;
                 Buffer<std::uint64_t> ends(scan.backend, rows);
                 kernels::ColumnsAbove search{{}, scores, bars.data() + first, ends.data()};
                 search.cells = scan.cell_scores(scores);
                 search.cell_starts = scan.cell_starts.data();
                 scan.backend.for_each(rows, search);
                 scan.backend.running_sum(ends.data(), rows);
                 const std::vector<std::uint64_t> row_ends = ends.to_host();
                 const auto total = static_cast<Index>(row_ends.back());
                 check_count(std::ssize(entries.rows) + total);
                 if (total == 0) return;
                 Vec found_scores(scan.backend, total);
                 Buffer<Id> found_columns(scan.backend, total);
                 search.found_scores = found_scores.data();
                 search.found_columns = found_columns.data();
                 scan.backend.for_each(rows, search);
                 const std::vector<double> found = found_scores.to_host();
                 const std::vector<Id> columns = found_columns.to_host();
                 std::vector<Index> order;
                 for (Index i = 0; i < rows; ++i) {
                   const auto begin = static_cast<Index>(i > 0 ? row_ends[i - 1] : 0);
                   order.resize(row_ends[i] - begin);
                   std::iota(order.begin(), order.end(), begin);
                   std::ranges::sort(order, {},
                                     [&](Index e) { return scan.column_of[columns[e]]; });
                   for (const Index e : order) scan.add(entries, first + i, columns[e], found[e]);
                 }
               });
  return entries;
}

std::vector<double> dense_entries(Coupling& plan) {
  check_entry_count(static_cast<double>(plan.side(Onto::source).places.size()) *
                        static_cast<double>(plan.side(Onto::support).places.size()),
                    "the dense plan", "; ask for the top matches or a threshold");
  const Scan scan(plan);
  const Vec row_potential = Vec::from_host(scan.backend, scan.row_potential);
  Vec tile = tabulate_costs(scan.backend, scan.problem.cost, scan.rows.side(), scan.columns.side());
  scan.backend.for_each(
      tile.size(), kernels::ExponentiateCosts{tile.data(), scan.columns.count, row_potential.data(),
                                              scan.potential.data(), scan.problem.epsilon});
  return tile.to_host();
}

}  // namespace sower
