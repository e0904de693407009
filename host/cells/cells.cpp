#include "host/cells/cells.hpp"

#include <array>
#include <cmath>

namespace sower {
namespace {

Vec score_splits(const Cloud& cloud, const Vec& law) {
  Backend& backend = law.backend();
  Vec scores(backend, cloud.count);
  Vec moments(backend, kernels::divide_up(cloud.count, 2) * (cloud.dimension + 2));
  for (Index half = 1; half == 1 || half < cloud.count; half *= 2) {
    backend.for_each(kernels::divide_up(cloud.count, 2 * half),
                     kernels::ScoreSplits{cloud.points.data(), cloud.dimension, law.data(),
                                          cloud.count, half, moments.data(), scores.data()});
  }
  return scores;
}

/// Sets the scores on both sides of each pinned point above any threshold.
void isolate(Vec& scores, const Vec& pins) {
  Vec after_pins = filled(scores.backend(), scores.size(), 0);
  scores.backend().for_each(scores.size() - 1,
                            kernels::CopyStrided{pins.data(), 1, after_pins.data() + 1, 1});
  scores = combine({{1, scores}, {DBL_MAX, pins}, {DBL_MAX, after_pins}});
}

}  // namespace

Vec mark_above(const Vec& values, double threshold) {
  Vec marks = combine({{1, values}}, -threshold);
  marks.backend().for_each(marks.size(), kernels::MarkPositive{marks.data(), marks.data()});
  return marks;
}

Vec magnitude(const Vec& values) {
  Vec squares(values.backend(), values.size());
  values.backend().for_each(values.size(), kernels::SquaredNorms{values.data(), 1, squares.data()});
  return exponential(combine({{0.5, logarithm(squares)}}));
}

double threshold_for(const Vec& scores, Index wanted) {
  constexpr int kTried = kernels::CountAbove::kThresholds;
  Backend& backend = scores.backend();
  const double top = backend.reduce_one(scores.size() - 1, kernels::Largest{{}, scores.data() + 1});
  if (!(top > 0)) return 0;
  double high = std::log(top) + 1e-6;
  double low = high - 80;
  for (double reached = 1; reached < 0.95 * static_cast<double>(wanted) && high - low > 0.01;) {
    kernels::CountAbove above{{}, scores.data(), {}};
    const double step = (high - low) / (kTried + 1);
    for (int k = 0; k < kTried; ++k) above.thresholds[k] = std::exp(high - (k + 1) * step);
    std::array<double, kTried> counts{};
    backend.reduce(scores.size(), above, counts);
    for (int k = 0; k < kTried && counts[k] <= static_cast<double>(wanted); ++k) {
      high -= step;
      reached = counts[k];
    }
    low = high - step;
  }
  return std::exp(high);
}

Cells cut_into_cells(const Cloud& cloud, const Vec& law, Index wanted, const Vec& pins) {
  Backend& backend = law.backend();
  if (wanted >= cloud.count) {
    return {cloud.count, enumerated(backend, cloud.count), enumerated(backend, cloud.count + 1)};
  }
  Vec scores = score_splits(cloud, law);
  const double threshold = threshold_for(scores, wanted);
  isolate(scores, pins);
  Buffer<std::uint64_t> ranks(backend, cloud.count);
  backend.for_each(cloud.count, kernels::MarkAbove{scores.data(), threshold, ranks.data()});
  backend.running_sum(ranks.data(), cloud.count);
  const auto count = static_cast<Index>(ranks.read(cloud.count - 1));
  Cells cells{count, {backend, cloud.count}, {backend, count + 1}};
  backend.for_each(cloud.count, kernels::NumberCells{ranks.data(), cloud.count,
                                                     cells.cell_of.data(), cells.starts.data()});
  return cells;
}

Vec sum_cells(const Cells& cells, const Vec& values) {
  Vec sums(values.backend(), cells.count);
  values.backend().accumulate_segments(
      cells.count, kernels::SumCells{cells.starts.data(), values.data(), sums.data()});
  return sums;
}

bool uses_centroids(const Cloud& cloud) {
  return cloud.dimension > 0 && cloud.dimension <= kernels::kMostCentroidDimensions;
}

Sample represent_cells(const Cells& cells, const Cloud& cloud, Vec law, kernels::CostKind kind,
                       RandomSource& random) {
  Backend& backend = cloud.weights.backend();
  const bool by_weight = law.empty() || uses_centroids(cloud);
  const Vec& odds = by_weight ? cloud.weights : law;
  Vec masses = sum_cells(cells, odds);
  Buffer<Id> picks(backend, cells.count);
  backend.for_each(cells.count,
                   kernels::DrawFromCells{cells.starts.data(), odds.data(), masses.data(),
                                          random.seed, random.next_stream(), picks.data()});
  if (!by_weight) {
    // Importance weights. Only the estimator draws by another law, and it ignores their total.
    const Vec log_masses = combine({{1, gather(cloud.log_weights, picks)},
                                    {1, logarithm(masses)},
                                    {-1, logarithm(gather(odds, picks))}});
    masses = exponential(combine({{1, log_masses}}, -log_sum_exp(log_masses)));
  }
  Vec points = gather(cloud.points, picks, cloud.dimension);
  if (uses_centroids(cloud)) {
    backend.for_each(cells.count,
                     kernels::CellCentroids{cells.starts.data(), cloud.points.data(),
                                            cloud.dimension, cloud.weights.data(), masses.data(),
                                            points.data(), kind == kernels::CostKind::arc});
  }
  Cloud coarse =
      make_cloud(std::move(masses), std::move(points), cloud.dimension, gather(cloud.ids, picks));
  coarse.ordered = cloud.ordered;
  coarse.groups = groups_of_picks(cloud, picks);
  return {std::move(picks), std::move(coarse)};
}

}  // namespace sower
