#include "host/defaults/deconvolution_support.hpp"

#include "host/defaults/first_supports.hpp"
#include "host/defaults/likely_atoms.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <span>

namespace sower {
namespace {

/// By dimension: the fewest steps a sigma at which the box's grid is kept, and the most points of a
/// lattice that takes its place.
constexpr std::array<double, 3> kFewestBoxSteps{8, 3, 2};
constexpr std::array<double, 3> kMostLatticePoints{1 << 15, 1 << 16, 1 << 17};
/// In sigmas. An observation with no other this near has its atom on itself.
constexpr int kLoneDistance = 3;
/// A lattice serves a sigma down to this share of its own.
constexpr double kLeastSigmaShare = 0.5;
constexpr Index kMostExtraPoints = Index{1} << 16;

/// Whole numbers, which may be too large for any integer type.
using LatticeKey = std::array<double, kMostOwnGridDimensions>;

/// Calls visit() with the keys from `centre` + `low` to `centre` + `high`, until it returns false.
template <class Visit>
bool for_keys_around(const LatticeKey& centre, Index width, int low, int high, const Visit& visit) {
  const int side = high - low + 1;
  for (int n = 0; n < static_cast<int>(std::pow(side, width)); ++n) {
    LatticeKey key = centre;
    for (int k = 0, rest = n; k < width; ++k, rest /= side) key.at(k) += low + rest % side;
    if (!visit(key)) return false;
  }
  return true;
}

/// Blocks a median sigma wide, around each observation that has neighbours, cut into equal cells.
class NoiseLattice {
 public:
  explicit NoiseLattice(const NoisyRows& all)
      : width_(all.data.width()),
        origin_(column_medians(all.data.points)),
        sigma_(column_medians(all.sigmas)),
        steps_(static_cast<int>(kStepsPerSigma.at(width_ - 1))) {
    std::map<LatticeKey, Index> counts;
    for (Index i = 0; i < all.data.count(); ++i) ++counts[key_of(all.data.points.row(i), 1)];
    const double most = kMostLatticePoints.at(width_ - 1);
    for (const auto& entry : counts) {
      const auto is_vacant = [&](const LatticeKey& key) {
        return key == entry.first || !counts.contains(key);
      };
      if (entry.second == 1 &&
          for_keys_around(entry.first, width_, -kLoneDistance, kLoneDistance, is_vacant))
        continue;
      for_keys_around(entry.first, width_, -1, 1, [&](const LatticeKey& key) {
        blocks_.insert(key);
        return true;
      });
      if (static_cast<double>(blocks_.size()) > most) {
        blocks_.clear();
        steps_ = 1;
        break;
      }
    }
    while (static_cast<double>(blocks_.size()) * std::pow(steps_, width_) > most) steps_ /= 2;
  }

  [[nodiscard]] bool covers(const Eigen::RowVectorXd& point) const {
    return blocks_.contains(key_of(point, 1));
  }
  /// Whether its cells are small enough for an observation with these sigmas.
  [[nodiscard]] bool resolves(const Eigen::RowVectorXd& sigmas) const {
    return steps_ * sigmas.cwiseQuotient(sigma_).minCoeff() >=
           kLeastSigmaShare * kStepsPerSigma.at(width_ - 1);
  }

  /// Its cells' centres, and the extra points. These take the place of their cells' centres, so
  /// that equal weights are still a flat prior.
  [[nodiscard]] PointRows with(const PointRows& extras) const {
    std::vector<double> points(extras.data(), extras.data() + extras.size());
    std::set<LatticeKey> taken;
    for (Index j = 0; j < extras.rows(); ++j) taken.insert(key_of(extras.row(j), steps_));
    for (LatticeKey corner : blocks_) {
      for (double& index : corner) index *= steps_;
      for_keys_around(corner, width_, 0, steps_ - 1, [&](const LatticeKey& cell) {
        if (taken.contains(cell)) return true;
        for (Index k = 0; k < width_; ++k)
          points.push_back(origin_[k] + sigma_[k] * (cell.at(k) + 0.5) / steps_);
        return true;
      });
    }
    return point_rows(points, width_);
  }

 private:
  [[nodiscard]] LatticeKey key_of(const Eigen::RowVectorXd& point, int steps) const {
    LatticeKey key{};
    for (Index k = 0; k < width_; ++k)
      key.at(k) = std::floor(steps * ((point[k] - origin_[k]) / sigma_[k]));
    return key;
  }

  Index width_;
  Eigen::RowVectorXd origin_;
  Eigen::RowVectorXd sigma_;
  int steps_;
  std::set<LatticeKey> blocks_;
};

/// One of the rows for each cell of a lattice that suits the row's own sigmas.
std::vector<Index> one_in_each_cell(const NoisyRows& all, const std::vector<Index>& rows) {
  const Index width = all.data.width();
  std::set<std::pair<LatticeKey, LatticeKey>> seen;
  std::vector<Index> kept;
  for (const Index i : rows) {
    LatticeKey steps{};
    LatticeKey cell{};
    for (Index k = 0; k < width; ++k) {
      steps.at(k) = std::ldexp(1 / kStepsPerSigma.at(width - 1), std::ilogb(all.sigmas(i, k)));
      cell.at(k) = std::floor(all.data.points(i, k) / steps.at(k));
    }
    if (seen.emplace(steps, cell).second) kept.push_back(i);
  }
  return kept;
}

/// A sample of the rows, and then those that no pick so far could explain, such as outliers.
std::vector<Index> sample_and_strays(const NoisyRows& all) {
  std::vector<Index> picks = stratified_rows(all.data.weights, kMostSampledPoints);
  picks.erase(std::ranges::unique(picks).begin(), picks.end());
  // Two observations of one atom are this far apart, in the mean plus two deviations.
  const auto width = static_cast<double>(all.data.width());
  const double reach = 2 * (width + 2 * std::sqrt(2 * width));
  std::size_t last = 0;
  for (Index i = 0; i < all.data.count() && std::ssize(picks) < 2 * kMostSampledPoints; ++i) {
    // From the last match on, since neighbouring rows are often alike.
    std::size_t tried = 0;
    while (tried < picks.size() &&
           all.squared_distance(i, &all.data.points(picks[last], 0)) > reach) {
      last = (last + 1) % picks.size();
      ++tried;
    }
    if (tried == picks.size()) picks.push_back(i);
  }
  return picks;
}

/// Without the atoms that EM left on an observation that the support has anyway.
PointRows with_likely_atoms(const NoisyRows& all, const std::vector<Index>& rows) {
  constexpr double kOnAnObservation = 1e-4;
  const Eigen::RowVectorXd least = all.sigmas.colwise().minCoeff();
  PointSet atoms{likely_atoms(all), {}};
  atoms.weights.setOnes(atoms.count());
  for (Index j = 0; j < atoms.count(); ++j) {
    const auto is_on = [&](Index i) {
      return (all.data.points.row(i) - atoms.points.row(j)).cwiseQuotient(least).squaredNorm() <
             kOnAnObservation;
    };
    if (std::ranges::any_of(rows, is_on)) atoms.weights[j] = 0;
  }
  PointSet both = all.data.rows(rows);
  both.append(thinned(atoms, atoms.count()));
  return std::move(both.points);
}

void warn_of_sample(Index kept, Index needed, const Warn& warn) {
  warn(Message("the automatic support holds only ", kept, " of ", needed,
               " observations that may need a point of their own, so the likelihood may be well "
               "below its maximum; give a ",
               FieldName("prior", "support"), " of this result's points and all the observations"));
}

NoisyRows observations_of(const PointSet& data, const PointRows& sigmas) {
  NoisyRows all{data, PointRows(data.count(), data.width())};
  std::vector<Index> present;
  for (Index i = 0; i < data.count(); ++i) {
    all.sigmas.row(i) = sigmas.row(i % sigmas.rows());
    if (data.weights[i] > 0) present.push_back(i);
  }
  return all.rows(present);
}

}  // namespace

PointRows deconvolution_support(const PointSet& data, const PointRows& sigmas, const Warn& warn) {
  const bool gridded = data.width() <= kMostOwnGridDimensions;
  if (gridded) {
    const BoxGrid box(data, sigmas);
    if (box.steps_per_sigma >= kFewestBoxSteps.at(data.width() - 1)) return grid_of(box.axes);
  }
  const NoisyRows all = observations_of(data, sigmas);
  std::vector<Index> rows;
  if (!gridded) {
    for (Index i = 0; i < all.data.count(); ++i) rows.push_back(i);
    if (std::ssize(rows) > kMostSampledPoints) rows = sample_and_strays(all);
    if (std::ssize(rows) < all.data.count())
      warn_of_sample(std::ssize(rows), all.data.count(), warn);
    return with_likely_atoms(all, rows);
  }
  const NoiseLattice lattice(all);
  bool too_coarse = false;
  for (Index i = 0; i < all.data.count(); ++i) {
    const bool resolved = lattice.resolves(all.sigmas.row(i));
    if (!resolved || !lattice.covers(all.data.points.row(i))) rows.push_back(i);
    too_coarse = too_coarse || !resolved;
  }
  rows = one_in_each_cell(all, rows);
  if (const Index needed = std::ssize(rows); needed > kMostExtraPoints) {
    for (Index n = 0; n < kMostExtraPoints; ++n) rows[n] = rows[n * needed / kMostExtraPoints];
    rows.resize(kMostExtraPoints);
    warn_of_sample(kMostExtraPoints, needed, warn);
  }
  // Even its own steps leave a lattice in space too coarse for many small groups.
  const bool needs_atoms = too_coarse || data.width() > 1;
  const PointRows points =
      lattice.with(needs_atoms ? with_likely_atoms(all, rows) : all.data.rows(rows).points);
  return rows_at(points, grid_order(points));
}

}  // namespace sower
