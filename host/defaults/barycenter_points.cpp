#include "host/defaults/barycenter_points.hpp"

#include "host/core/quantiles.hpp"
#include "host/defaults/bures.hpp"
#include "host/intake/intake.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sower {
namespace {

/// For all the inputs together, and the fewest for one.
constexpr Index kMostTailPoints = 2048;
constexpr Index kFewestTailPoints = 16;
/// Of a bulk, as partners for the others' tails.
constexpr Index kTailPartners = 1024;
constexpr int kWeiszfeldSteps = 200;

/// Half of the draws go by distance, so that a light point far out is not missed.
PointSet thinned_tail(const Outline& outline, Index count) {
  const PointSet& tail = outline.tail;
  if (tail.count() == 0) return tail;
  const Eigen::VectorXd moments =
      tail.weights.cwiseProduct((tail.points.rowwise() - outline.mean).rowwise().norm());
  return thinned(tail, count, tail.weights / tail.weights.sum() + moments / moments.sum());
}

/// The point that has this much mass beyond it in a direction.
Index row_at_rank(const PointSet& set, const Eigen::VectorXd& heights, double beyond) {
  std::vector<WeightedValue> depths(set.count());
  for (Index i = 0; i < set.count(); ++i) depths[i] = {-heights[i], set.weights[i]};
  const double height = -Quantiles(std::move(depths)).at(std::min(beyond, 1.0));
  return std::find(heights.data(), heights.data() + heights.size(), height) - heights.data();
}

Index share_of_points(double theta, Index count) {
  return static_cast<Index>(std::ceil(theta * static_cast<double>(count)));
}

/// Each input's points under the map between Gaussians, which is exact where the inputs differ by
/// a shift and a stretch.
PointSet carried_points(const BarycenterInputs& inputs, Index count) {
  std::vector<const PointSet*> bulks;
  bulks.reserve(inputs.outlines.size());
  for (const Outline& outline : inputs.outlines) bulks.push_back(&outline.bulk);
  const BuresBarycenter gaussian(bulks, inputs.theta);
  const Eigen::RowVectorXd centre = inputs.centre(Metric::sqeuclidean);
  PointSet all;
  for (std::size_t k = 0; k < bulks.size(); ++k) {
    PointSet own = thinned(*bulks[k], share_of_points(inputs.theta[k], count));
    own.points = gaussian.carry(*bulks[k], own.points.rowwise() - inputs.outlines[k].mean);
    own.points.rowwise() += centre;
    own.weights *= inputs.theta[k];
    all.append(own);
  }
  return all;
}

}  // namespace

BarycenterInputs::BarycenterInputs(const std::vector<PointSet>& sets,
                                   const std::vector<double>& all_theta) {
  for (std::size_t k = 0; k < sets.size(); ++k) {
    if (all_theta[k] <= kLeastTheta) continue;
    outlines.emplace_back(sets[k]);
    theta.push_back(all_theta[k]);
  }
}

/// Under a distance it is a median, by Weiszfeld's steps from the mean. Where there are many, as
/// between two inputs, that is the one in the middle.
Eigen::RowVectorXd BarycenterInputs::centre(Metric metric) const {
  Eigen::RowVectorXd at = outlines[0].mean;
  for (std::size_t k = 1; k < theta.size(); ++k)
    at += theta[k] * (outlines[k].mean - outlines[0].mean);
  for (int step = 0; metric != Metric::sqeuclidean && step < kWeiszfeldSteps; ++step) {
    Eigen::RowVectorXd pull = Eigen::RowVectorXd::Zero(width());
    Eigen::RowVectorXd total = pull;
    for (std::size_t k = 0; k < theta.size(); ++k) {
      const Eigen::RowVectorXd offset = outlines[k].mean - at;
      Eigen::RowVectorXd distances = offset.cwiseAbs();
      if (metric == Metric::euclidean) distances.setConstant(offset.norm());
      constexpr double kLeastDistance = 1e-200;
      const Eigen::RowVectorXd shares =
          theta[k] * distances.cwiseMax(kLeastDistance).cwiseInverse();
      pull += shares.cwiseProduct(offset);
      total += shares;
    }
    at += pull.cwiseQuotient(total);
  }
  return at;
}

/// A far point is matched with those of the same rank in its direction. On a line that is exact.
PointSet tail_points(const BarycenterInputs& inputs) {
  const auto with_tails = std::ranges::count_if(
      inputs.outlines, [](const Outline& outline) { return outline.tail.count() > 0; });
  if (with_tails == 0) return {};
  // Each input about its mean, with its tail first.
  std::vector<PointSet> sets;
  std::vector<Index> tail_counts;
  for (const Outline& outline : inputs.outlines) {
    PointSet& set = sets.emplace_back(
        thinned_tail(outline, std::max<Index>(kFewestTailPoints, kMostTailPoints / with_tails)));
    tail_counts.push_back(set.count());
    PointSet bulk = thinned(outline.bulk, kTailPartners);
    bulk.weights *= 1 - outline.tail.weights.sum();
    set.append(bulk);
    set.points.rowwise() -= outline.mean;
  }
  const Eigen::RowVectorXd centre = inputs.centre(Metric::sqeuclidean);
  PointSet all;
  for (std::size_t k = 0; k < sets.size(); ++k) {
    PointSet own{centre.replicate(tail_counts[k], 1),
                 inputs.theta[k] * sets[k].weights.head(tail_counts[k])};
    for (Index i = 0; i < own.count(); ++i) {
      const Eigen::VectorXd direction = sets[k].points.row(i).normalized().transpose();
      const Eigen::VectorXd heights = sets[k].points * direction;
      const double beyond =
          (heights.array() > heights[i]).select(sets[k].weights, 0).sum() + sets[k].weights[i] / 2;
      for (std::size_t l = 0; l < sets.size(); ++l) {
        const Index partner = l == k ? i : row_at_rank(sets[l], sets[l].points * direction, beyond);
        own.points.row(i) += inputs.theta[l] * sets[l].points.row(partner);
      }
    }
    all.append(own);
  }
  return all;
}

PointSet likely_points(const Given& given, std::vector<PointSet> sets, Index count) {
  const std::vector<double> theta = take_theta(given);
  const bool directions = has_metric(given, Metric::cosine);
  if (directions || has_metric(given, Metric::sqeuclidean)) {
    // The direction of least mean cosine distance is that of the mean of the unit vectors.
    for (std::size_t k = 0; directions && k < sets.size(); ++k) {
      for (Index i = 0; i < sets[k].count(); ++i) sets[k].points.row(i).normalize();
    }
    const BarycenterInputs inputs(sets, theta);
    PointSet all = carried_points(inputs, count);
    all.append(tail_points(inputs));
    // Opposite inputs have no mean direction, and every one is as good.
    if (!directions || all.points.rowwise().squaredNorm().minCoeff() > 0) return all;
  }
  const bool flat = has_metric(given, Metric::euclidean) || has_metric(given, Metric::manhattan);
  const Eigen::RowVectorXd centre =
      flat ? BarycenterInputs(sets, theta).centre(std::get<Metric>(given.cost))
           : Eigen::RowVectorXd();
  PointSet all;
  for (std::size_t k = 0; k < sets.size(); ++k) {
    if (theta[k] <= kLeastTheta) continue;
    PointSet own = thinned(sets[k], share_of_points(theta[k], count));
    if (flat) own.points.rowwise() += centre - Outline(sets[k]).mean;
    own.weights *= theta[k];
    all.append(own);
  }
  return all;
}

}  // namespace sower
