#include "host/plans/entries.hpp"

#include "host/core/text.hpp"
#include "host/problem/cost_table.hpp"

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

using kernels::Scores;

/// Bounds the memory for one run of rows.
constexpr Index kRunEntries = Index{1} << 23;
constexpr Index kFewestCellsSearched = 16;
/// In epsilons: how far a member may outscore its cell's point and still be found.
constexpr double kCellMargin = 3;

/// Calls visit(first, scores) for runs of rows. A functor's costs are tabulated for each run.
template <class Visit>
void for_each_run(const Problem& problem, const Cloud& rows, const Cloud& columns,
                  const Vec& potential, Index scratch_a_row, const Visit& visit) {
  Backend& backend = problem.backend();
  const bool tabulated = problem.cost.kind == CostKind::functor;
  const Index run =
      std::max<Index>(1, kRunEntries / std::max(scratch_a_row, tabulated ? columns.count : 1));
  const Buffer<Id> numbers =
      enumerated(backend, tabulated ? std::max(std::min(run, rows.count), columns.count) : 0);
  for (Index first = 0; first < rows.count; first += run) {
    const Index count = std::min(run, rows.count - first);
    Scores scores{problem.cost, rows.side().slice(first, count, rows.dimension), columns.side(),
                  potential.data()};
    Vec costs;
    if (tabulated) {
      costs = tabulate_costs(backend, problem.cost, scores.rows, scores.columns);
      scores.cost = {
          .kind = CostKind::matrix, .matrix = {costs.data()}, .matrix_columns = columns.count};
      scores.rows.ids = scores.columns.ids = numbers.data();
    }
    visit(first, scores);
  }
}

Cloud callers_points(const PlanSide& side, std::span<const Id> places) {
  Backend& backend = side.cloud.weights.backend();
  return select_points(side.cloud, Buffer<Id>::from_host(backend, places),
                       filled(backend, std::ssize(places), 0));
}

/// The caller's points of a side, node by node.
struct Members {
  std::vector<Id> points;
  std::vector<Id> starts;

  explicit Members(const PlanSide& side)
      : points(side.places.size()), starts(side.nodes().count + 1) {
    for (std::size_t p = 0; p < points.size(); ++p) ++starts[side.node_of(p) + 1];
    std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
    std::vector<Id> next = starts;
    for (std::size_t p = 0; p < points.size(); ++p)
      points[next[side.node_of(p)]++] = static_cast<Id>(p);
  }
};

/// Entry (i, c) of the plan is exp((row_potential_i + score) / epsilon), in column column_of[c].
class Scan {
 public:
  explicit Scan(Coupling& plan) : problem(plan.problem()), backend(problem.backend()) {
    const PlanSide& source = plan.side(Onto::source);
    const PlanSide& support = plan.side(Onto::support);
    const double epsilon = problem.epsilon;
    rows = callers_points(source, source.places);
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
    columns = callers_points(support, places);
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

void check_size(double entries, const std::string& what, const std::string& advice) {
  if (entries > kMostEntries)
    refuse(what, " would have ", entries, " entries, and the limit is ", kMostEntries, advice);
}

/// The position from `first` to `last` at which a running sum passes `level` of its total.
template <class Mass>
Index find_level(double level, Index first, Index last, const Mass& running_mass) {
  const double target = level * running_mass(last);
  while (first < last) {
    const Index middle = (first + last) / 2;
    if (running_mass(middle) > target) {
      last = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

}  // namespace

PlanEntries top_entries(Coupling& plan, Index count) {
  if (count < 1) refuse(FieldName("top"), " is ", count, "; it must be at least 1");
  const Scan scan(plan);
  count = std::min(count, scan.columns.count);
  check_size(static_cast<double>(count) * static_cast<double>(scan.rows.count), "the top matches",
             "");
  // The best entries are spread over more cells than would hold them.
  constexpr Index kSpareFactor = 4;
  const Index searched =
      scan.cells == nullptr
          ? 0
          : std::min(scan.cells->count, kFewestCellsSearched + kSpareFactor * count *
                                                                   scan.cells->count /
                                                                   scan.columns.count);
  PlanEntries entries;
  for_each_run(
      scan.problem, scan.rows, scan.columns, scan.potential, count + searched,
      [&](Index first, const Scores& scores) {
        const Index rows = scores.rows.count;
        Vec best_scores(scan.backend, rows * std::max(count, searched));
        Buffer<Id> cells(scan.backend, rows * searched);
        if (searched > 0) {
          scan.backend.for_each(
              rows, kernels::TopColumns{
                        {}, scan.cell_scores(scores), searched, best_scores.data(), cells.data()});
        }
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
                 if (scan.cells != nullptr) search.cells = scan.cell_scores(scores);
                 search.cell_starts = scan.cell_starts.data();
                 scan.backend.for_each(rows, search);
                 scan.backend.running_sum(ends.data(), rows);
                 const std::vector<std::uint64_t> row_ends = ends.to_host();
                 const auto total = static_cast<Index>(row_ends.back());
                 check_size(static_cast<double>(std::ssize(entries.rows) + total),
                            "the sparse plan", "; raise the threshold");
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

PlanEntries sample_entries(Coupling& plan, Index count, std::uint64_t seed) {
  if (count < 1) refuse(FieldName("samples"), " is ", count, "; it must be at least 1");
  check_size(static_cast<double>(count), "the sample", "");
  const Problem& problem = plan.problem();
  Backend& backend = problem.backend();
  const PlanSide& source = plan.side(Onto::source);
  const PlanSide& support = plan.side(Onto::support);
  const auto level = [seed](std::uint64_t stream, Index draw) {
    return kernels::unit_interval(kernels::philox(seed, stream, draw).row);
  };

  PlanEntries entries{std::vector<std::int64_t>(count), std::vector<std::int64_t>(count),
                      std::vector(count, 1 / static_cast<double>(count))};
  std::vector<double> running(source.masses.size());
  std::inclusive_scan(source.masses.begin(), source.masses.end(), running.begin());
  std::vector<std::tuple<Id, double, Index>> draws;
  for (Index draw = 0; draw < count; ++draw) {
    entries.rows[draw] =
        find_level(level(1, draw), 0, std::ssize(running) - 1, [&](Index i) { return running[i]; });
    draws.emplace_back(source.places[entries.rows[draw]], level(2, draw), draw);
  }
  // One scan of a row serves all its draws.
  std::ranges::sort(draws);
  std::vector<Id> places;
  std::vector<Index> starts;
  std::vector<double> levels;
  for (const auto& [place, within_row, draw] : draws) {
    if (places.empty() || places.back() != place) {
      places.push_back(place);
      starts.push_back(std::ssize(levels));
    }
    levels.push_back(within_row);
  }
  starts.push_back(count);
  const Cloud rows = callers_points(source, places);
  const Vec softmin =
      plan.passes().onto_source(rows, support.nodes(), support.node_potential()).values;
  const auto row_starts = Buffer<Index>::from_host(backend, starts);
  const Vec row_levels = Vec::from_host(backend, levels);
  Buffer<Id> drawn(backend, count);
  for_each_run(problem, rows, support.nodes(), support.node_potential(), 1,
               [&](Index first, const Scores& scores) {
                 backend.for_each(scores.rows.count, kernels::DrawColumns{{},
                                                                          scores,
                                                                          softmin.data() + first,
                                                                          problem.epsilon,
                                                                          row_starts.data() + first,
                                                                          row_levels.data(),
                                                                          drawn.data()});
               });

  const std::vector<Id> nodes = drawn.to_host();
  const Members members(support);
  running = gather(support.node_shares(), members.points);
  for (std::size_t node = 0; node + 1 < members.starts.size(); ++node) {
    const auto begin = running.begin() + members.starts[node];
    std::inclusive_scan(begin, running.begin() + members.starts[node + 1], begin);
  }
  for (Index d = 0; d < count; ++d) {
    const Index draw = std::get<2>(draws[d]);
    entries.columns[draw] = members.points[find_level(level(3, draw), members.starts[nodes[d]],
                                                      members.starts[nodes[d] + 1] - 1,
                                                      [&](Index m) { return running[m]; })];
  }
  return entries;
}

std::vector<double> dense_entries(Coupling& plan) {
  check_size(static_cast<double>(plan.side(Onto::source).places.size()) *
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
