#include "host/solvers/sgd/sampling_law.hpp"

#include <algorithm>

namespace sower {
namespace {

Buffer<kernels::DrawOdds> odds_of(const Vec& weights, const Vec& law) {
  Buffer<kernels::DrawOdds> odds(law.backend(), law.size());
  law.backend().for_each(law.size(),
                         kernels::FillDrawOdds{weights.data(), law.data(), odds.data()});
  return odds;
}

SamplingLaw law_for(const Vec& weights, const Vec& law) {
  const Deferred<double> top = queue_largest(law);
  const double lowest = -largest(combine({{-1, law}}));
  if (top.value() == lowest) return {.top_probability = lowest};
  return {make_alias_table(law), odds_of(weights, law), top.value()};
}

Vec mix(const Vec& weights, const Vec& far) {
  Vec law = mix_with_uniform(weights, weights);
  const double count = far.empty() ? 0 : sum(far);
  if (count == 0) return law;
  // A far point is then in about every other large block, and has several times the usual visits.
  constexpr double kLeastProbability = 1.0 / 2048;
  constexpr double kTimesUniform = 8;
  // Most draws stay with the other points.
  constexpr double kLargestShare = 0.25;
  const double each = std::max(kLeastProbability, kTimesUniform / static_cast<double>(law.size()));
  const double share = std::min(kLargestShare, count * each);
  return combine({{1 - share, law}, {share / count, far}});
}

SamplingLaw law_by_groups(const Cloud& cloud, const Vec& far, std::span<const double> theta) {
  Backend& backend = cloud.weights.backend();
  Buffer<kernels::AliasEntry> tables(backend, cloud.count);
  std::vector<Vec> parts;
  for (Index k = 0; k < cloud.group_count(); ++k) {
    const Vec weights = normalised(values_in_group(cloud, cloud.weights, k));
    const Vec within = mix(weights, values_in_group(cloud, far, k));
    backend.copy(tables.data() + cloud.group_start(k), make_alias_table(within).data(),
                 within.size() * sizeof(kernels::AliasEntry), kernels::Direction::within_device);
    parts.push_back(combine({{theta[k], within}}));
  }
  const Vec law = concatenate(std::move(parts));
  return {
      std::move(tables), odds_of(cloud.weights, law), largest(law),
      Buffer<Id>::from_host(backend, std::vector<Id>(cloud.groups.begin(), cloud.groups.end()))};
}

}  // namespace

Buffer<kernels::AliasEntry> make_alias_table(const Vec& law) {
  Backend& backend = law.backend();
  const Index count = law.size();
  Buffer<std::uint64_t> deficits(backend, count);
  Buffer<std::uint64_t> excesses(backend, count);
  backend.for_each(count,
                   kernels::AliasImbalance{law.data(), count, deficits.data(), excesses.data()});
  backend.running_sum(deficits.data(), count);
  backend.running_sum(excesses.data(), count);
  Buffer<kernels::AliasEntry> table(backend, count);
  backend.for_each(count, kernels::FillAliasTable{law.data(), count, deficits.data(),
                                                  excesses.data(), table.data()});
  return table;
}

SamplingLaw law_by_weight(const Cloud& cloud) { return law_for(cloud.weights, cloud.weights); }

SamplingLaw mixed_law(const Cloud& cloud, const Vec& far, std::span<const double> theta) {
  return theta.empty() ? law_for(cloud.weights, mix(cloud.weights, far))
                       : law_by_groups(cloud, far, theta);
}

void keep_odds(SamplingLaw& law, const Cloud& cloud) {
  if (!law.odds.empty()) return;
  law.odds =
      odds_of(cloud.weights, filled(cloud.weights.backend(), cloud.count, law.top_probability));
}

kernels::SampledSide sampled_side(const Cloud& cloud, const SamplingLaw& law, Vec& potential) {
  return {cloud.side(),        cloud.weights.data(), law.table.data(),       law.odds.data(),
          law.top_probability, potential.data(),     law.group_starts.data()};
}

}  // namespace sower
