#pragma once

#include "host/defaults/point_set.hpp"

namespace sower {

/// Observations, with a deviation for each entry.
struct NoisyRows {
  PointSet data;
  PointRows sigmas;

  [[nodiscard]] NoisyRows rows(const std::vector<Index>& picks) const {
    return {data.rows(picks), rows_at(sigmas, picks)};
  }
  /// From observation i, in its own sigmas.
  [[nodiscard]] double squared_distance(Index i, const double* point) const {
    double sum = 0;
    for (Index k = 0; k < data.width(); ++k) {
      const double offset = (data.points(i, k) - point[k]) / sigmas(i, k);
      sum += offset * offset;
    }
    return sum;
  }
};

/// Where steps of EM, on the places as well as the masses, take atoms that start on observations.
/// These are the points that no affordable grid holds: the precise means of groups.
PointRows likely_atoms(const NoisyRows& observations);

}  // namespace sower
