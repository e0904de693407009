#include "host/solvers/atoms/merges.hpp"

namespace sower {
namespace {

PointRows units_of(const Heights& heights, const PointRows& places) {
  PointRows units = places;
  for (Index j = 0; j < units.rows(); ++j) {
    for (int k = 0; k < units.cols(); ++k) units(j, k) = heights.precision_root(j, k);
  }
  return units;
}

/// Each atom takes part once at most. One that is merged away is left with no mass.
bool merge_pairs(const Observed& observed, PointSet& atoms, const Vec& a, const Heights& heights,
                 double radius, double rounding) {
  std::vector<bool> taken(atoms.count());
  std::vector<NearPair> pairs;
  for (const NearPair& pair : near_pairs(atoms.points, units_of(heights, atoms.points), radius)) {
    if (taken[pair.first] || taken[pair.second]) continue;
    taken[pair.first] = taken[pair.second] = true;
    pairs.push_back(pair);
  }
  const auto share = [&](const NearPair& pair) {
    return atoms.weights[pair.second] / (atoms.weights[pair.first] + atoms.weights[pair.second]);
  };
  PointRows means(std::ssize(pairs), atoms.width());
  for (Index p = 0; p < means.rows(); ++p) {
    const auto first = atoms.points.row(pairs[p].first);
    means.row(p) = first + share(pairs[p]) * (atoms.points.row(pairs[p].second) - first);
  }
  const Heights between = observed.heights(means, a, Moments::value);
  bool merged = false;
  for (Index p = 0; p < means.rows(); ++p) {
    const auto [square, first, second] = pairs[p];
    const double ends = std::lerp(heights.value(first), heights.value(second), share(pairs[p]));
    if (between.value(p) < ends - rounding) continue;
    atoms.points.row(first) = means.row(p);
    atoms.weights[first] += std::exchange(atoms.weights[second], 0);
    merged = true;
  }
  return merged;
}

/// D is even about an end, so moves only ever approach it.
bool snap_to_ends(const Observed& observed, PointSet& atoms, const Vec& a, const Heights& heights,
                  double radius, double rounding) {
  bool snapped = false;
  for (const double end : {0.0, last_position(observed.family())}) {
    for (Index j = 0; j < atoms.count() && std::isfinite(end); ++j) {
      const double distance = std::abs(atoms.points(j, 0) - end) * heights.precision_root(j, 0);
      if (distance == 0 || distance > radius) continue;
      const Heights there = observed.heights(PointRows::Constant(1, 1, end), a, Moments::value);
      if (there.value(0) < heights.value(j) - rounding) continue;
      atoms.points(j, 0) = end;
      snapped = true;
    }
  }
  return snapped;
}

}  // namespace

bool merge_atoms(const Observed& observed, FittedAtoms& fit, double radius, double rounding) {
  constexpr int kMostMergingRounds = 4;
  PointSet& atoms = fit.atoms;
  int rounds = 0;
  // D stays that of the atoms as they were.
  for (; rounds < kMostMergingRounds; ++rounds) {
    const Heights heights = observed.heights(atoms.points, fit.a, Moments::curvatures);
    if (!merge_pairs(observed, atoms, fit.a, heights, radius, rounding) &&
        (observed.family() == CountFamily::none ||
         !snap_to_ends(observed, atoms, fit.a, heights, radius, rounding)))
      break;
    atoms = thinned(atoms, atoms.count());
  }
  if (rounds > 0) fit.a = observed.softmin(atoms);
  return rounds > 0;
}

}  // namespace sower
