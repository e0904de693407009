#include "host/softmin/source_parts.hpp"

#include <algorithm>
#include <array>

namespace sower {

Softmin join_shards(const OperatorContext& context, Softmin own) {
  const Ranks& ranks = context.problem.ranks;
  // A sharded support's points meet only this rank's source.
  if (!ranks.several() || context.problem.support_ranks.several()) return own;
  // The ranks may have chosen different operators.
  ErrorBound error = own.error;
  const std::array factors{error.least_size, error.per_size, error.per_extent,
                           error.per_geometric_mean, error.constant};
  for (const std::vector<double>& theirs : ranks.gather(factors))
    error = error.or_else({theirs[0], theirs[1], theirs[2], theirs[3], theirs[4]});
  return {ranks.join_softmins(std::move(own.values), context.settings.epsilon), error};
}

RoundTrip join_chunks(const OperatorContext& context,
                      const std::function<RoundTrip(const Cloud&)>& round_trip) {
  const ChunkedSource& chunks = *context.settings.chunks;
  const double epsilon = context.settings.epsilon;
  RoundTrip whole;
  RoundTrip::RowMoments& rows = whole.rows.emplace();
  Vec log_sums;
  for (Index index = 0; index < chunks.count; ++index) {
    const auto [cloud, log_share] = chunks.read(index);
    RoundTrip part = round_trip(cloud);
    Vec term = combine({{-1 / epsilon, part.psi}}, log_share);
    log_sums = index == 0 ? std::move(term) : log_add(log_sums, term);
    rows.mean += std::exp(log_share) * weighted_sum(cloud.weights, part.a);
    rows.mean_square =
        std::max(rows.mean_square, std::pow(weighted_norm(cloud.weights, part.a), 2));
    rows.squared_radius = std::max(rows.squared_radius, cloud.squared_radius);
    rows.squared_reach = std::max(rows.squared_reach, cloud.squared_reach);
    whole.error = whole.error.or_else(part.error);
    whole.a = std::move(part.a);
  }
  whole.psi = combine({{-epsilon, log_sums}});
  return whole;
}

}  // namespace sower
