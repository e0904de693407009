#include "host/problem/grids.hpp"

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

constexpr int kMostGridDimensions = 4;
constexpr Index kFewestGridPairs = Index{1} << 16;
/// A separable pair is dearer than a tiled one, so the grids must save this factor of them.
constexpr Index kLeastSaving = 4;

/// How many points pass before each coordinate first changes. The count, for one that never does.
std::vector<Index> strides_of(const Cloud& cloud) {
  std::vector<double> changes(cloud.dimension);
  cloud.points.backend().reduce(
      cloud.group_size(0), kernels::FirstChange{{}, cloud.points.data(), cloud.dimension}, changes);
  std::vector<Index> strides;
  strides.reserve(changes.size());
  for (const double change : changes) {
    strides.push_back(std::isinf(change) ? cloud.group_size(0) : static_cast<Index>(-change));
  }
  return strides;
}

/// In nested loops, the coordinates that change do so first at different points.
bool may_be_grid(const Cloud& cloud, std::vector<Index> strides) {
  std::erase(strides, cloud.group_size(0));
  std::ranges::sort(strides);
  return std::ranges::adjacent_find(strides) == strides.end();
}

/// Empty unless the cloud is exactly the nested loops over `nesting`.
std::vector<GridAxis> read_axes(const Cloud& cloud, const std::vector<Index>& strides,
                                const std::vector<int>& nesting) {
  Backend& backend = cloud.points.backend();
  std::vector<GridAxis> axes;
  Index span = cloud.group_size(0);
  for (const int coordinate : nesting) {
    const Index stride = std::min(strides[coordinate], span);
    if (span % stride != 0) return {};
    const Index length = span / stride;
    const kernels::OffGrid strays{{},    cloud.points.data(), cloud.dimension, coordinate, stride,
                                  length};
    if (backend.reduce_one(cloud.group_size(0), strays) > 0) return {};
    Vec positions(backend, length);
    backend.for_each(length, kernels::CopyStrided{cloud.points.data() + coordinate,
                                                  stride * cloud.dimension, positions.data(), 1});
    axes.push_back({coordinate, std::move(positions)});
    span = stride;
  }
  if (span != 1) return {};
  return axes;
}

bool groups_are_alike(const Cloud& cloud) {
  const Index size = cloud.group_size(0) * cloud.dimension;
  for (Index k = 1; k < cloud.group_count(); ++k) {
    if (cloud.group_size(k) != cloud.group_size(0) ||
        norm(combine(
            {{1, slice(cloud.points, 0, size)}, {-1, slice(cloud.points, k * size, size)}})) > 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool recognise_grids(Problem& problem) {
  const int dimension = problem.cost.dimension;
  if (problem.cost.kind != CostKind::squared || dimension < 2 || dimension > kMostGridDimensions ||
      problem.pairs() < kFewestGridPairs) {
    return false;
  }
  const std::vector<Index> source_strides = strides_of(problem.source);
  if (!may_be_grid(problem.source, source_strides)) return false;
  const std::vector<Index> support_strides = strides_of(problem.support);
  // An axis of length 1 has no place of its own in the nesting, so try each cloud's order.
  for (const std::vector<Index>* leading : {&source_strides, &support_strides}) {
    std::vector<int> nesting(dimension);
    std::iota(nesting.begin(), nesting.end(), 0);
    std::ranges::stable_sort(nesting, [&](int x, int y) { return (*leading)[x] > (*leading)[y]; });
    problem.source.grid = read_axes(problem.source, source_strides, nesting);
    if (problem.source.grid.empty()) continue;
    problem.support.grid = read_axes(problem.support, support_strides, nesting);
    if (!problem.support.grid.empty() &&
        separable_pairs(problem.source, problem.support) <= problem.pairs() / kLeastSaving &&
        groups_are_alike(problem.source)) {
      return true;
    }
  }
  problem.source.grid.clear();
  problem.support.grid.clear();
  return false;
}

std::vector<kernels::AxisPass> axis_passes(const Cloud& rows, const Cloud& columns) {
  // Axes that shrink go first, so that no array in between is larger than both grids.
  std::vector<std::size_t> sequence(rows.grid.size());
  std::iota(sequence.begin(), sequence.end(), 0);
  std::ranges::stable_partition(sequence, [&](std::size_t k) {
    return rows.grid[k].positions.size() < columns.grid[k].positions.size();
  });
  std::vector<Index> shape;
  shape.reserve(sequence.size());
  for (const GridAxis& axis : columns.grid) shape.push_back(axis.positions.size());
  std::vector<kernels::AxisPass> passes;
  for (const std::size_t k : sequence) {
    const Vec& from = columns.grid[k].positions;
    const Vec& to = rows.grid[k].positions;
    kernels::AxisPass pass{.outer = rows.group_count(),
                           .from = from.data(),
                           .from_count = from.size(),
                           .to = to.data(),
                           .to_count = to.size()};
    for (std::size_t other = 0; other < shape.size(); ++other) {
      if (other != k) (other < k ? pass.outer : pass.inner) *= shape[other];
    }
    passes.push_back(pass);
    shape[k] = to.size();
  }
  return passes;
}

Index separable_pairs(const Cloud& rows, const Cloud& columns) {
  Index pairs = 0;
  for (const kernels::AxisPass& pass : axis_passes(rows, columns))
    pairs += pass.lines() * pass.from_count * pass.to_count;
  return pairs;
}

}  // namespace sower
