#include "host/defaults/point_set.hpp"

#include "host/intake/intake.hpp"
#include "kernels/common/input_ops.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace sower {

PointSet PointSet::rows(const std::vector<Index>& picks) const {
  PointSet picked{rows_at(points, picks), Eigen::VectorXd(std::ssize(picks))};
  for (Index p = 0; p < picked.count(); ++p) picked.weights[p] = weights[picks[p]];
  return picked;
}

void PointSet::append(const PointSet& more) {
  if (more.count() == 0) return;
  points.conservativeResize(count() + more.count(), more.width());
  weights.conservativeResize(count());
  points.bottomRows(more.count()) = more.points;
  weights.tail(more.count()) = more.weights;
}

PointRows point_rows(const std::vector<double>& values, Index width) {
  return Eigen::Map<const PointRows>(values.data(), std::ssize(values) / width, width);
}

PointRows rows_at(const PointRows& points, const std::vector<Index>& picks) {
  PointRows picked(std::ssize(picks), points.cols());
  for (Index p = 0; p < picked.rows(); ++p) picked.row(p) = points.row(picks[p]);
  return picked;
}

Matrix as_matrix(const PointRows& points) {
  return {std::vector(points.data(), points.data() + points.size()), points.cols()};
}

PointSet as_point_set(const std::vector<double>& points, const std::vector<double>& weights) {
  return {point_rows(points, std::ssize(points) / std::ssize(weights)),
          Eigen::Map<const Eigen::VectorXd>(weights.data(), std::ssize(weights))};
}

std::vector<PointSet> read_sources(Backend& backend, const Given& given) {
  std::vector<PointSet> sets;
  for (std::size_t k = 0; k < given.sources.size(); ++k) {
    const Measure& source = given.sources[k];
    const FieldName name = given.source_name(k);
    const TakenWeights taken =
        take_weights(backend, source.weights, count_points(source, name), name.member("weights"));
    const Vec points = take_points(backend, source.points, name.member("points"),
                                   has_metric(given, Metric::haversine));
    sets.push_back(as_point_set(points.to_host(), taken.weights.to_host()));
    check_dimensions(name.member("points"), sets[k].width(), given.source_name(0).member("points"),
                     sets[0].width());
  }
  return sets;
}

bool share_their_points(const std::vector<PointSet>& sets) {
  return std::ranges::all_of(sets, [&](const PointSet& set) {
    return set.count() == sets[0].count() && set.points == sets[0].points;
  });
}

std::vector<Index> stratified_rows(const Eigen::VectorXd& law, Index count) {
  const double stratum = law.sum() / static_cast<double>(count);
  Index last = law.size() - 1;
  while (last > 0 && law[last] == 0) --last;
  std::vector<Index> rows;
  Index row = 0;
  double reached = law[0];
  for (Index draw = 0; draw < count; ++draw) {
    // Even levels would fall on a few columns of a picture.
    const double jitter = std::ldexp(static_cast<double>(kernels::scramble(draw + 1)), -64);
    while (row < last && reached <= (static_cast<double>(draw) + jitter) * stratum)
      reached += law[++row];
    rows.push_back(row);
  }
  return rows;
}

PointSet thinned(const PointSet& set, Index count, const Eigen::VectorXd& law) {
  std::vector<Index> picks;
  if ((set.weights.array() > 0).count() <= count) {
    for (Index i = 0; i < set.count(); ++i) {
      if (set.weights[i] > 0) picks.push_back(i);
    }
    return set.rows(picks);
  }
  const double stratum = law.sum() / static_cast<double>(count);
  std::vector<double> weights;
  for (const Index row : stratified_rows(law, count)) {
    if (picks.empty() || picks.back() != row) {
      picks.push_back(row);
      weights.push_back(0);
    }
    weights.back() += stratum * (set.weights[row] / law[row]);
  }
  PointSet picked = set.rows(picks);
  std::ranges::copy(weights, picked.weights.data());
  return picked;
}

std::vector<Index> grid_order(const PointRows& points) {
  std::vector<Index> order(points.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index a, Index b) {
    return std::ranges::lexicographical_compare(std::span(&points(a, 0), points.cols()),
                                                std::span(&points(b, 0), points.cols()));
  });
  return order;
}

Eigen::RowVectorXd column_medians(const PointRows& values) {
  Eigen::RowVectorXd medians(values.cols());
  for (Index k = 0; k < values.cols(); ++k) {
    Eigen::VectorXd column = values.col(k);
    double* middle = column.data() + column.size() / 2;
    std::nth_element(column.data(), middle, column.data() + column.size());
    medians[k] = *middle;
  }
  return medians;
}

std::vector<double> evenly_spaced(double low, double high, Index count) {
  if (!(high > low) || count < 2) return {std::lerp(low, high, 0.5)};
  std::vector<double> values(count);
  for (Index step = 0; step < count; ++step)
    values[step] = std::lerp(low, high, static_cast<double>(step) / static_cast<double>(count - 1));
  return values;
}

PointRows grid_of(const std::vector<std::vector<double>>& axes) {
  Index count = 1;
  for (const std::vector<double>& axis : axes) count *= std::ssize(axis);
  PointRows points(count, std::ssize(axes));
  Index stride = count;
  for (Index k = 0; k < points.cols(); ++k) {
    stride /= std::ssize(axes[k]);
    for (Index i = 0; i < count; ++i) points(i, k) = axes[k][i / stride % std::ssize(axes[k])];
  }
  return points;
}

}  // namespace sower
