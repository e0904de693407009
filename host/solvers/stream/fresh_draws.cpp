#include "host/solvers/stream/fresh_draws.hpp"

#include <algorithm>
#include <set>

namespace sower {

Limits FreshDraws::limits(const Stop& stop) {
  constexpr Index kDefaultMostDraws = Index{1} << 30;
  return {stop.max_iterations.value_or(kNoLimit), stop.max_samples.value_or(kDefaultMostDraws)};
}

Index FreshDraws::batch_near(Index wanted) const {
  // Smaller batches spend their time outside the passes, and larger ones only take more memory.
  constexpr Index kSmallestBatch = 256;
  constexpr Index kLargestCpuBatch = Index{1} << 16;
  constexpr Index kLargestGpuBatch = Index{1} << 20;
  return std::clamp(wanted, kSmallestBatch,
                    problem_.backend().capabilities().gpu ? kLargestGpuBatch : kLargestCpuBatch);
}

Cloud FreshDraws::next(Index count) {
  Cloud batch = draw_(count);
  solve_.monitor.count_samples(batch.count);
  solve_.monitor.count_pairs(batch.count);
  if (is_repeat(batch)) {
    has_repeated_ = true;
    solve_.warn(
        Message(FieldName("source.draw", "the sampler"),
                " returned the same points twice, so the answer cannot be tested on fresh ones; "
                "seed its generator once, outside it, or give fixed points as chunks"));
  }
  return batch;
}

Cloud FreshDraws::at_least(Index count) {
  std::vector<Vec> parts;
  Index drawn = 0;
  do {
    solve_.monitor.poll();
    Cloud batch = next(batch_near(count - drawn));
    drawn += batch.count;
    parts.push_back(std::move(batch.points));
  } while (drawn < count && !has_repeated_);
  return make_cloud(filled(problem_.backend(), drawn, 1 / static_cast<double>(drawn)),
                    concatenate(std::move(parts)), problem_.cost.dimension);
}

bool FreshDraws::is_repeat(const Cloud& batch) {
  // With fewer distinct numbers, fresh draws could agree by chance.
  constexpr Index kPointsWatched = 64;
  constexpr std::size_t kFewestDistinct = 16;
  std::vector<double> head =
      slice(batch.points, 0, std::min(batch.count, kPointsWatched) * batch.dimension).to_host();
  std::swap(head, head_);
  if (head != head_) return false;
  std::set<std::vector<double>> distinct;
  for (auto point = head.begin(); point != head.end(); point += batch.dimension)
    distinct.emplace(point, point + batch.dimension);
  return distinct.size() >= kFewestDistinct;
}

bool FreshDraws::is_objective_too_noisy(const Fit& fit) const {
  // An objective whose noise needs more draws than this is given up.
  constexpr double kMostDrawsForObjective = 1 << 27;
  const SolverSettings& settings = solve_.settings;
  const double excess = fit.objective_as_error(settings) / settings.tolerance;
  return fit.error <= settings.tolerance && !solve_.monitor.stop().max_samples &&
         static_cast<double>(solve_.monitor.samples()) * excess * excess > kMostDrawsForObjective;
}

void RowMean::add(const Cloud& batch, const Vec& a) {
  const auto size = static_cast<double>(batch.count);
  const double mean = weighted_sum(batch.weights, a);
  const double deviation = weighted_norm(batch.weights, combine({{1, a}}, -mean));
  const double share = size / (points_ + size);
  scatter_ += size * deviation * deviation + points_ * share * std::pow(mean - mean_, 2);
  mean_ += share * (mean - mean_);
  points_ += size;
}

double RowMean::error() const {
  constexpr double kStandardErrorsInObjective = 1.5;
  return kStandardErrorsInObjective * std::sqrt(scatter_) / points_;
}

}  // namespace sower
