#include "kernels/cpu/grid_passes.hpp"

#include "kernels/buffer.hpp"
#include "kernels/cpu/grid_kernels.hpp"
#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/cpu/tuning.hpp"

#include <algorithm>
#include <vector>

namespace sower::kernels::cpu {
namespace {

/// Empty where even one unit of outputs is too wide. `reach` is from the inputs' middle.
std::vector<AxisBlock> axis_blocks(const AxisPass& pass, double reach) {
  std::vector<AxisBlock> blocks;
  double low = kInfinity;
  double high = -kInfinity;
  const auto fits = [&](double width) { return width * reach <= kWidestAxisFactor * pass.epsilon; };
  for (Index first = 0; first < pass.to_count; first += kAxisBlockUnit) {
    const Index count = lesser(kAxisBlockUnit, pass.to_count - first);
    const auto [least, most] = std::ranges::minmax(std::span(pass.to + first, count));
    if (!fits(most - least)) return {};
    low = lesser(low, least);
    high = greater(high, most);
    if (blocks.empty() || !fits(high - low)) {
      blocks.push_back({first});
      low = least;
      high = most;
    }
    blocks.back().count += count;
    blocks.back().centre = (low + high) / 2;
  }
  return blocks;
}

/// Nodes in memory of their own, as yet without mass.
class NodeStore {
 public:
  NodeStore(Backend& backend, Index capacity)
      : capacity_(round_up(capacity, kNodePadding)), values_(backend, 2 * capacity_) {}

  ScaledNodes view(Index first, Index count) {
    return {first, count, values_.data(), values_.data() + capacity_};
  }

 private:
  Index capacity_;
  Buffer<double> values_;
};

void clear(const ScaledNodes& nodes, Index begin, Index end) {
  std::fill_n(nodes.sums + (begin - nodes.first), end - begin, 0.0);
  std::fill_n(nodes.references + (begin - nodes.first), end - begin, kNoExponent<double>);
}

Index window_span(const Lattice& lattice) {
  return lattice.node_number({0, lattice.z.window - 1, lattice.y.window - 1, lattice.x.window});
}

/// Each task spreads its points onto nodes of its own, and those are added in the tasks' order. So
/// the result does not depend on the number of threads.
void spread_in_tasks(Backend& backend, ThreadPool& pool, const SpreadOntoNodes& spread,
                     const ScaledNodes& all) {
  const BinnedPoints& binned = spread.columns;
  const Lattice& lattice = binned.lattice;
  const Index window = Index{lattice.z.window} * lattice.y.window * lattice.x.window;
  const Index grain = std::max({divide_up(binned.count, kMostSpreadTasks), kGriddedGrain,
                                kSpreadWorkPerNode * window_span(lattice) / window});
  const Index tasks = divide_up(binned.count, grain);
  const auto end_of = [&](Index task) { return lesser((task + 1) * grain, binned.count); };
  const auto corner_at = [&](Index p) {
    return lattice.node_number(lattice.corner(binned.bin_at(p)));
  };
  std::vector<ScaledNodes> parts(tasks);
  std::vector<Index> capacities(lesser(Index{pool.threads()}, tasks));
  const Index wave = std::ssize(capacities);
  for (Index task = 0; task < tasks; ++task) {
    const Index first = corner_at(task * grain) / kNodePadding * kNodePadding;
    const Index end = round_up(corner_at(end_of(task) - 1) + window_span(lattice), kNodePadding);
    parts[task] = {first, end - first};
    capacities[task % wave] = greater(capacities[task % wave], end - first);
  }
  std::vector<NodeStore> stores;
  stores.reserve(wave);
  for (const Index capacity : capacities) stores.emplace_back(backend, capacity);
  for (Index first = 0; first < tasks; first += wave) {
    const std::span running = std::span(parts).subspan(first, lesser(wave, tasks - first));
    pool.for_each(std::ssize(running), 1, [&](Index k) {
      const ScaledNodes& own = running[k] = stores[k].view(running[k].first, running[k].count);
      clear(own, own.first, own.first + own.count);
      spread_points(spread, (first + k) * grain, end_of(first + k), own);
    });
    pool.run_ranges(all.count, kNodeGrain, [&](Index begin, Index end) {
      for (const ScaledNodes& own : running)
        add_nodes(own, all, greater(begin, own.first), lesser(end, own.first + own.count));
    });
  }
}

}  // namespace

void run_axis_pass(Backend& backend, ThreadPool& pool, const AxisPass& pass) {
  const Index tasks = divide_up(pass.lines(), kAxisLines);
  const Index factor_count = round_up(pass.to_count, kAxisBlockUnit) * pass.from_count;
  const auto [low, high] = std::ranges::minmax(std::span(pass.from, pass.from_count));
  const std::vector<AxisBlock> blocks = factor_count <= kMostAxisFactors
                                            ? axis_blocks(pass, (high - low) / 2)
                                            : std::vector<AxisBlock>();
  const bool small = pass.lines() * pass.from_count * pass.to_count < kFewestThreadedPairs;
  if (blocks.empty()) {
    pool.for_each(tasks, small ? tasks : 1,
                  [&](Index task) { sum_lines(pass, task * kAxisLines); });
    return;
  }
  Buffer<double> factors(backend, factor_count);
  const AxisProduct product{&pass, blocks, (low + high) / 2, factors.data()};
  pool.for_each(divide_up(pass.to_count, kAxisBlockUnit),
                greater(Index{1}, kElementGrain / pass.from_count), [&](Index unit) {
                  const Index first = unit * kAxisBlockUnit;
                  const auto next = std::ranges::upper_bound(blocks, first, {}, &AxisBlock::first);
                  tabulate_factors(product, *std::prev(next), first);
                });
  pool.for_each(tasks, small ? tasks : 1,
                [&](Index task) { multiply_lines(product, task * kAxisLines); });
}

void run_tuned(Backend& backend, ThreadPool& pool, Index count, const SpreadOntoNodes& spread) {
  const Lattice& lattice = spread.columns.lattice;
  NodeStore store(backend, count);
  const ScaledNodes all = store.view(0, round_up(count, kNodePadding));
  pool.run_ranges(all.count, kNodeGrain, [&](Index begin, Index end) { clear(all, begin, end); });
  if (spread.columns.count > 0) spread_in_tasks(backend, pool, spread, all);
  pool.run_ranges(all.count, kNodeGrain,
                  [&](Index begin, Index end) { take_logs(all, begin, end); });
  const LatticeAxis x = lattice.x;
  pool.for_each(count / x.nodes(), divide_up(kNodeGrain, x.nodes()), [&](Index line) {
    const Index first = line * x.nodes();
    const Lattice::Place place = lattice.node_place(first);
    const double bend = lattice.z.bend_at(place.z) + lattice.y.bend_at(place.y);
    for (int n = 0; n < x.nodes(); ++n)
      spread.nodes[first + n] = all.sums[first + n] + (bend + x.bend_at(n));
  });
}

void run_tuned(Backend& /*backend*/, ThreadPool& pool, Index count, const GatherFromNodes& gather) {
  pool.run_ranges(count, kGriddedGrain,
                  [&](Index begin, Index end) { gather_points(gather, begin, end); });
}

}  // namespace sower::kernels::cpu
