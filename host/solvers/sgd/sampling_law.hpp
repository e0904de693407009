#pragma once

#include "host/problem/cloud.hpp"

namespace sower {

/// How sgd draws one side's points.
struct SamplingLaw {
  /// Both empty when the law is uniform.
  Buffer<kernels::AliasEntry> table{};
  Buffer<kernels::DrawOdds> odds{};
  double top_probability = 1;
  /// For a barycenter.
  Buffer<Id> group_starts{};
};

Buffer<kernels::AliasEntry> make_alias_table(const Vec& law);

/// Draws by the cloud's own weights.
SamplingLaw law_by_weight(const Cloud& cloud);

/// Draws half by weight and half uniformly, and corrects by importance weights.
/// A barycenter's group k is drawn with probability theta_k, and then a point within it.
/// Points that are marked as `far` are drawn more often.
SamplingLaw mixed_law(const Cloud& cloud, const Vec& far = {}, std::span<const double> theta = {});

/// For weights that will change. A uniform law has no odds otherwise.
void keep_odds(SamplingLaw& law, const Cloud& cloud);

kernels::SampledSide sampled_side(const Cloud& cloud, const SamplingLaw& law, Vec& potential);

}  // namespace sower
