#include "host/plans/draws.hpp"

#include "host/core/text.hpp"
#include "host/plans/entries.hpp"
#include "host/plans/row_searcher.hpp"

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

/// What a draw chooses, each from a random stream of its own.
enum class DrawStream : std::uint8_t { row = 1, node, member };

double level_for(std::uint64_t seed, DrawStream what, Index draw) {
  return kernels::unit_interval(kernels::philox(seed, static_cast<std::uint64_t>(what), draw).row);
}

/// The position at which a running sum passes `level` of its total.
Index find_level(double level, std::span<const double> running) {
  return std::ranges::upper_bound(running.first(running.size() - 1), level * running.back()) -
         running.begin();
}

/// For each place, a node of the support. One scan of a row serves all its draws.
std::vector<Id> draw_nodes(const Coupling& plan, const Cloud& rows, std::span<const Id> places,
                           std::uint64_t seed) {
  std::vector<std::uint64_t> next(rows.count + 1);
  for (const Id place : places) ++next[place + 1];
  std::inclusive_scan(next.begin(), next.end(), next.begin());
  std::vector<Id> used;
  std::vector<std::uint64_t> ends;
  for (Id row = 0; row < rows.count; ++row) {
    if (next[row + 1] == next[row]) continue;
    used.push_back(row);
    ends.push_back(next[row + 1]);
  }
  std::vector<Id> slots(places.size());
  std::vector<double> levels(places.size());
  for (Index draw = 0; draw < std::ssize(places); ++draw) {
    slots[draw] = static_cast<Id>(next[places[draw]]++);
    levels[slots[draw]] = level_for(seed, DrawStream::node, draw);
  }
  Cloud scanned = points_at(rows, used);
  scanned.ordered = rows.ordered;
  const PlanSide& support = plan.side(Onto::support);
  const std::vector<Id> drawn = RowSearcher(plan.problem(), plan.passes().settings(), scanned,
                                            support.nodes(), support.node_potential())
                                    .draw(ends, levels);
  for (Id& slot : slots) slot = drawn[slot];
  return slots;
}

}  // namespace

std::vector<std::int64_t> partners_of(const Coupling& plan, const Cloud& rows,
                                      std::span<const Id> places, std::uint64_t seed) {
  const std::vector<Id> nodes = draw_nodes(plan, rows, places, seed);
  const PlanSide& support = plan.side(Onto::support);
  const Members members(support);
  std::vector<double> running = gather(support.node_shares(), members.points);
  const auto running_in = [&](Id node) {
    return std::span(running).subspan(members.starts[node],
                                      members.starts[node + 1] - members.starts[node]);
  };
  for (Id node = 0; node < support.nodes().count; ++node) {
    const std::span<double> shares = running_in(node);
    std::inclusive_scan(shares.begin(), shares.end(), shares.begin());
  }
  std::vector<std::int64_t> partners(places.size(), -1);
  for (Index draw = 0; draw < std::ssize(places); ++draw) {
    const Id node = nodes[draw];
    if (node < 0) continue;
    const Index member = find_level(level_for(seed, DrawStream::member, draw), running_in(node));
    partners[draw] = members.points[members.starts[node] + member];
  }
  return partners;
}

PlanEntries sample_entries(const Coupling& plan, Index count, std::uint64_t seed) {
  if (count < 1) refuse(FieldName("samples"), " is ", count, "; it must be at least 1");
  check_entry_count(static_cast<double>(count), "the sample", "");
  const PlanSide& source = plan.side(Onto::source);
  std::vector<double> running(source.masses.size());
  std::inclusive_scan(source.masses.begin(), source.masses.end(), running.begin());
  std::vector<std::int64_t> rows(count);
  std::vector<Id> places(count);
  for (Index draw = 0; draw < count; ++draw) {
    rows[draw] = find_level(level_for(seed, DrawStream::row, draw), running);
    places[draw] = source.places[rows[draw]];
  }
  return {std::move(rows), partners_of(plan, source.cloud, places, seed),
          std::vector(count, 1 / static_cast<double>(count))};
}

}  // namespace sower
