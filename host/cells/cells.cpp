#include "host/cells/cells.hpp"

#include <algorithm>
#include <bit>

namespace sower {
namespace {

/// Nothing is searched where every point gets a cell.
kernels::LowerThresholds::Side search_in(const Vec& scores, Index wanted) {
  if (wanted >= scores.size()) return {};
  const auto root = std::bit_floor(static_cast<std::uint64_t>(scores.size() - 1));
  return {scores.size(), scores.data(), scores.data() + root, wanted};
}

kernels::MarkCells::Side marks_of(const Uncut& cloud, Index wanted) {
  return {cloud.scores.size(), search_in(cloud.scores, wanted).values, cloud.pins.data()};
}

/// From importance weights' logs. Only the estimator draws by another law, and it ignores their
/// total.
void normalise_weights(Cloud& cloud) {
  Backend& backend = cloud.weights.backend();
  double* logs = cloud.log_weights.data();
  const Deferred<kernels::Normaliser> normaliser(backend);
  backend.accumulate(cloud.count, kernels::Normalise{kernels::Iterate::of(logs), logs, 0, 0,
                                                     nullptr, logs, normaliser.on_device()});
  backend.for_each(cloud.count, kernels::StoreWeights{
                                    {logs, normaliser.on_device()}, logs, cloud.weights.data()});
}

}  // namespace

Vec score_splits(const Cloud& cloud, const Law& law) {
  Backend& backend = cloud.weights.backend();
  Vec scores(backend, cloud.count);
  Vec moments(backend, kernels::divide_up(cloud.count, 2) * (cloud.dimension + 2));
  backend.score_splits({cloud.points.data(), cloud.dimension, law.view(), cloud.count,
                        moments.data(), scores.data()});
  return scores;
}

Cells cut_into_cells(const Uncut& cloud, Index wanted) {
  const Vec none;
  return std::move(cut_into_cells(cloud, {none, none}, wanted)[0]);
}

std::array<Cells, 2> cut_into_cells(const Uncut& first, const Uncut& second, Index wanted) {
  Backend& backend = first.scores.backend();
  const std::array sizes{first.scores.size(), second.scores.size()};
  const Deferred<kernels::Thresholds> thresholds =
      find_thresholds(backend, search_in(first.scores, wanted), search_in(second.scores, wanted));
  Buffer<std::uint64_t> ranks(backend, std::max(sizes[0], sizes[1]));
  backend.for_each(ranks.size(),
                   kernels::MarkCells{{marks_of(first, wanted), marks_of(second, wanted)},
                                      thresholds.on_device(),
                                      ranks.data()});
  backend.running_sum(ranks.data(), ranks.size());
  const std::uint64_t counts = ranks.read(ranks.size() - 1);
  std::array<Cells, 2> cells;
  kernels::NumberCells number{{}, ranks.data()};
  for (int s = 0; s < 2 && sizes[s] > 0; ++s) {
    const Index count = kernels::count_of_side(counts, s);
    cells[s] = {count, {backend, sizes[s]}, {backend, count + 1}};
    number.sides[s] = {sizes[s], cells[s].cell_of.data(), cells[s].starts.data()};
  }
  backend.for_each(ranks.size(), number);
  return cells;
}

bool uses_centroids(const Cloud& cloud) {
  return cloud.dimension > 0 && cloud.dimension <= kernels::kMostCentroidDimensions;
}

Representatives represent_cells(const Cells& cells, const Cloud& cloud, const Law* law,
                                const Vec& potential, kernels::CostKind kind,
                                RandomSource& random) {
  Backend& backend = cloud.weights.backend();
  const auto like = [&]<class T>(const Buffer<T>& fine) {
    return Buffer<T>(backend, fine.size() / cloud.count * cells.count);
  };
  // Like any points that are picked from a cloud, they keep its extent.
  Representatives found{.cloud = {.count = cells.count,
                                  .dimension = cloud.dimension,
                                  .points = like(cloud.points),
                                  .squared_norms = like(cloud.squared_norms),
                                  .ids = like(cloud.ids),
                                  .weights = like(cloud.weights),
                                  .log_weights = like(cloud.log_weights),
                                  .squared_radius = cloud.squared_radius,
                                  .squared_reach = cloud.squared_reach,
                                  .ordered = cloud.ordered,
                                  .grid = {},
                                  .groups = {}},
                        .picks = {backend, cells.count},
                        .members = {backend, cells.count},
                        .potential = like(potential)};
  Cloud& coarse = found.cloud;
  const bool reweighs = law != nullptr && !uses_centroids(cloud);
  backend.accumulate_segments(
      cells.count,
      kernels::RepresentCells{
          .starts = cells.starts.data(),
          .dimension = cloud.dimension,
          .fine = {cloud.points.data(), cloud.ids.data(), cloud.log_weights.data(),
                   potential.data()},
          .law = reweighs ? law->view() : Law(cloud.weights).view(),
          .reweighs = reweighs,
          .as_centroids = uses_centroids(cloud),
          .on_sphere = kind == kernels::CostKind::arc,
          .salt = kernels::philox(random.seed, random.next_stream(), 0).row,
          .coarse = {coarse.points.data(), coarse.squared_norms.data(), coarse.ids.data(),
                     coarse.weights.data(), coarse.log_weights.data(), found.potential.data(),
                     found.picks.data(), found.members.data()}});
  if (reweighs) normalise_weights(coarse);
  coarse.groups = groups_of_picks(cloud, found.picks);
  return found;
}

Deferred<kernels::Thresholds> find_thresholds(Backend& backend,
                                              const kernels::LowerThresholds::Side& first,
                                              const kernels::LowerThresholds::Side& second) {
  Deferred<kernels::Thresholds> thresholds(backend);
  for (int round = 0; round < kernels::LowerThresholds::kRounds; ++round) {
    backend.accumulate(std::max({first.count, second.count, Index{1}}),
                       kernels::LowerThresholds{{first, second}, round, thresholds.on_device()});
  }
  return thresholds;
}

double threshold_for(const Vec& scores, Index wanted) {
  Backend& backend = scores.backend();
  const Deferred<double> top(backend);
  backend.reduce_into(scores.size() - 1, kernels::Largest{{}, scores.data() + 1}, 1,
                      top.on_device());
  const kernels::Thresholds found =
      find_thresholds(backend, {scores.size(), scores.data(), top.on_device(), wanted}).value();
  return kernels::largest_of_grade(found.grades[0]);
}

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

}  // namespace sower
