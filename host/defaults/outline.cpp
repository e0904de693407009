#include "host/defaults/outline.hpp"

#include "host/core/quantiles.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace sower {
namespace {

/// The bulk reaches this many times the radius that holds this share: 4.5 deviations of a Gaussian
/// on a line, and more in a plane.
constexpr double kBulkReach = 3.5;
constexpr double kBulkLevel = 0.8;
/// Enough for a median, and for the pairs within each of a dozen bumps.
constexpr Index kOutlineDraws = 768;
/// A tail that adds less than this share to the variance is left out.
constexpr double kLeastTailShare = 1e-3;
/// Under a Gaussian kernel of variance t, the pairs of a flat density have a variance of t in each
/// coordinate. Those of a bump have this share of it at t = 2/3 of the bump's own, and those of a
/// stroke at twice.
constexpr double kBumpShare = 0.75;
/// A density is also searched in parts of equal mass, so that a light bump beside a heavy one
/// counts. The pairs from a bump's peak have this share at the same t.
constexpr int kBumpParts = 16;
constexpr double kPeakShare = 0.6;
constexpr double kLeastPeakMass = 0.01;
/// The standard errors by which a sample must show a bump.
constexpr double kBumpSignificance = 3;
/// Of a lattice's squared step: a narrower kernel sees single points.
constexpr double kNarrowestLatticeKernel = 0.5;
constexpr double kLatticeTolerance = 1e-4;
constexpr double kBinsPerOctave = 4;

double weighted_quantile(const Eigen::VectorXd& values, const Eigen::VectorXd& weights,
                         double level) {
  std::vector<WeightedValue> weighted(values.size());
  for (Index i = 0; i < values.size(); ++i) weighted[i] = {values[i], weights[i]};
  return Quantiles(std::move(weighted)).at(level);
}

/// The pairs from some of a sample's points to the rest, binned by their squared distance.
struct PairHistogram {
  struct Bin {
    double pairs = 0;
    double weight = 0;
    double squares = 0;
  };

  std::map<int, Bin> bins;
  /// Of the points that the pairs are from: their weights' sum, and their squares'.
  double mass = 0;
  double own_pairs = 0;

  void add(int level, const Bin& more) {
    Bin& bin = bins[level];
    bin = {bin.pairs + more.pairs, bin.weight + more.weight, bin.squares + more.squares};
  }
};

/// Finds the narrowest kernel under which a measure's pairs are nearer than a flat density's.
class BumpSearch {
 public:
  BumpSearch(const PointSet& set, double dimension) : dimension_(dimension), parts_(kBumpParts) {
    const PointSet sample = thinned(set, kOutlineDraws);
    const Eigen::VectorXd weights = sample.weights / sample.weights.sum();
    std::vector<PairHistogram*> part_of;
    double before = 0;
    for (Index i = 0; i < sample.count(); before += weights[i++]) {
      part_of.push_back(&parts_[std::min(static_cast<int>(before * kBumpParts), kBumpParts - 1)]);
      part_of[i]->mass += weights[i];
      part_of[i]->own_pairs += weights[i] * weights[i];
      for (Index j = 0; j < i; ++j) {
        const double square = (sample.points.row(i) - sample.points.row(j)).squaredNorm();
        const double weight = weights[i] * weights[j];
        constexpr double kTiny = 1e-300;
        const auto level = static_cast<int>(std::floor(kBinsPerOctave * std::log2(square + kTiny)));
        for (const Index end : {i, j}) part_of[end]->add(level, {0.5, weight, weight * square});
        note_distance(square);
      }
    }
    for (const PairHistogram& part : parts_) {
      for (const auto& [level, bin] : part.bins) whole_.add(level, bin);
      whole_.mass += part.mass;
      whole_.own_pairs += part.own_pairs;
    }
    is_density_ = ties_ > 1 && set.weights.maxCoeff() > 2 * set.weights.minCoeff();
    is_exact_ = is_density_ && sample.count() == set.count();
  }

  /// The kernel's variance, up to `widest`.
  [[nodiscard]] double narrowest(double widest) const {
    for (int step = 0;; ++step) {
      const double t = kNarrowestLatticeKernel * least_ * std::exp2(step / kBinsPerOctave);
      if (!(t > 0 && t < widest)) return widest;
      const auto has_peak = [&](const PairHistogram& part) { return shows(part, t, kPeakShare); };
      if (shows(whole_, t, kBumpShare) || (is_density_ && std::ranges::any_of(parts_, has_peak)))
        return t;
    }
  }

 private:
  void note_distance(double square) {
    if (square == 0 || square > least_ * (1 + kLatticeTolerance)) return;
    ties_ = square < least_ * (1 - kLatticeTolerance) ? 1 : ties_ + 1;
    least_ = std::min(least_, square);
  }

  [[nodiscard]] bool shows(const PairHistogram& histogram, double t, double share) const {
    constexpr double kAllPairs = kOutlineDraws * kOutlineDraws / 2.0;
    const double by_chance = is_exact_ ? 0 : histogram.mass / kOutlineDraws;
    double weight = is_density_ ? std::max(0.0, histogram.own_pairs - by_chance) : 0;
    double pairs = 0;
    double squares = 0;
    for (const auto& [level, bin] : histogram.bins) {
      if (bin.weight == 0) continue;
      const double kernel = std::exp(-bin.squares / bin.weight / (2 * t));
      pairs += kernel * bin.pairs;
      weight += kernel * bin.weight;
      squares += kernel * bin.squares;
    }
    if (is_density_) pairs = weight * kAllPairs;
    const double noise = is_exact_ ? 0 : kBumpSignificance * std::sqrt(2 / (dimension_ * pairs));
    return histogram.mass > kLeastPeakMass && squares < (share - noise) * weight * dimension_ * t;
  }

  double dimension_;
  std::vector<PairHistogram> parts_;
  PairHistogram whole_;
  /// The least squared distance but 0, and how many pairs have it.
  double least_ = kInfinity;
  Index ties_ = 0;
  /// Weights on a lattice are a density: a point pairs with itself too, and only thinning it adds
  /// noise.
  bool is_density_ = false;
  bool is_exact_ = false;
};

}  // namespace

Outline::Outline(const PointSet& set) {
  const PointSet sample = thinned(set, kOutlineDraws);
  Eigen::RowVectorXd median(set.width());
  for (Index k = 0; k < set.width(); ++k)
    median[k] = weighted_quantile(sample.points.col(k), sample.weights, 0.5);
  const double reach =
      kBulkReach * weighted_quantile((sample.points.rowwise() - median).rowwise().norm(),
                                     sample.weights, kBulkLevel);
  std::vector<Index> inside;
  std::vector<Index> outside;
  double tail_variance = 0;
  for (Index i = 0; i < set.count(); ++i) {
    if (set.weights[i] == 0) continue;
    const double distance = (set.points.row(i) - median).norm();
    const bool is_far = reach > 0 && distance > reach;
    (is_far ? outside : inside).push_back(i);
    if (is_far) tail_variance += set.weights[i] * distance * distance;
  }
  bulk = set.rows(inside);
  bulk.weights /= bulk.weights.sum();
  // About the median, so that a constant coordinate has no variance at all.
  PointRows offsets = bulk.points.rowwise() - median;
  const Eigen::RowVectorXd offset = bulk.weights.transpose() * offsets;
  mean = median + offset;
  offsets = (offsets.rowwise() - offset).cwiseAbs2();
  variances = bulk.weights.transpose() * offsets;
  if (tail_variance <= kLeastTailShare * variances.sum()) outside.clear();
  tail = set.rows(outside);
}

Eigen::MatrixXd covariance_of(const PointSet& set) {
  const Eigen::RowVectorXd mean = set.weights.transpose() * set.points;
  const Eigen::MatrixXd scaled =
      set.weights.cwiseSqrt().asDiagonal() * (set.points.rowwise() - mean);
  return scaled.transpose() * scaled;
}

double bump_width(const Outline& outline) {
  const auto dimension = static_cast<double>((outline.variances.array() > 0).count());
  if (dimension == 0) return 0;
  PointSet all = outline.bulk;
  all.weights *= 1 - outline.tail.weights.sum();
  all.append(outline.tail);
  return std::sqrt(BumpSearch(all, dimension).narrowest(outline.variances.sum() / dimension));
}

}  // namespace sower
