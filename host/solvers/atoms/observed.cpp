#include "host/solvers/atoms/observed.hpp"

#include "host/problem/placement.hpp"

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

/// No sigma that is allowed has so large an inverse, and any share of an exact one's does.
constexpr double kPinnedPrecisionRoot = 1e75;

PointRows fetch_rows(Backend& backend, const double* values, Index rows, Index width) {
  PointRows fetched(rows, width);
  backend.copy(fetched.data(), values, fetched.size() * sizeof(double),
               kernels::Direction::to_host);
  return fetched;
}

template <class Array>
Vec on_device(Backend& backend, const Array& values) {
  return Vec::from_host(backend, {values.data(), static_cast<std::size_t>(values.size())});
}

}  // namespace

double Heights::precision_root(Index j, int k) const {
  const double mean = sums_[j * width_ + 1 + dimension_ + k] / value(j);
  return std::sqrt(mean > DBL_MIN ? std::min(mean, 2 * kernels::kExactSharpness) : DBL_MIN);
}

bool Heights::is_pinned(Index j, int k) const {
  return precision_root(j, k) > kPinnedPrecisionRoot;
}

Eigen::VectorXd Heights::unit_gradient(Index j) const {
  Eigen::VectorXd gradient(dimension_);
  for (int k = 0; k < dimension_; ++k)
    gradient[k] = is_pinned(j, k) ? 0 : slope(j, k) / value(j) / precision_root(j, k);
  return gradient;
}

Eigen::MatrixXd Heights::unit_concavity(Index j) const {
  Eigen::MatrixXd concavity = Eigen::MatrixXd::Identity(dimension_, dimension_);
  Eigen::VectorXd units(dimension_);
  for (int k = 0; k < dimension_; ++k) units[k] = precision_root(j, k);
  const double* hessian = &sums_[j * width_ + 1 + 2 * dimension_];
  for (int k = 0; k < dimension_; ++k) {
    for (int l = 0; l <= k; ++l) {
      if (std::max(units[k], units[l]) > kPinnedPrecisionRoot) continue;
      concavity(k, l) = concavity(l, k) =
          -hessian[kernels::triangle_entry(k, l)] / value(j) / units[k] / units[l];
    }
  }
  return concavity;
}

Observed::Observed(const Problem& problem, Monitor& monitor)
    : monitor_(monitor), family_(problem.noise ? problem.noise->family : CountFamily::none) {
  Backend& backend = problem.backend();
  const Cloud& source = problem.source;
  const Ratios given = Ratios::of(problem, monitor).value();
  host_view_ = given.noise();
  std::vector<Id> ids = source.ids.to_host();
  if (ids.empty()) ids = ComponentList::all(nullptr, source.count).ids;
  const Index stored = std::ranges::max(ids) + 1;
  const bool by_row = host_view_.stride > 0;
  const PointRows centres = fetch_rows(backend, host_view_.centres, stored, dimension());
  terms_ = fetch_rows(backend, host_view_.terms, by_row ? stored : 1, host_view_.term_count());
  scales_ = column_medians(terms_.leftCols(dimension())).cwiseSqrt();
  for (double& scale : scales_) scale = scale > 0 && scale < kPinnedPrecisionRoot ? scale : 1;

  const std::vector<double> weights = source.weights.to_host();
  std::vector<Id> present;
  std::vector<Index> picks;
  for (Id i = 0; i < source.count; ++i) {
    if (weights[i] == 0) continue;
    present.push_back(i);
    picks.push_back(ids[i]);
  }
  weights_ = Vec(backend, 0);
  const std::vector<Index> order = spatial_order(rows_at(centres, picks));
  rows_.weights.resize(std::ssize(order));
  for (std::size_t r = 0; r < order.size(); ++r) {
    const Id origin = origins_.emplace_back(present[order[r]]);
    picks[r] = ids[origin];
    rows_.weights[static_cast<Index>(r)] = weights[origin];
  }
  rows_.points = rows_at(centres, picks);
  if (by_row) terms_ = rows_at(terms_, picks);
  upload();
}

Observed::Observed(const Observed& whole, Index count, const Eigen::VectorXd& law)
    : monitor_(whole.monitor_),
      family_(whole.family_),
      scales_(whole.scales_),
      host_view_(whole.host_view_),
      weights_(whole.backend(), 0) {
  PointSet numbers{PointRows(whole.count(), 1), whole.rows_.weights};
  std::iota(numbers.points.data(), numbers.points.data() + whole.count(), 0.0);
  const PointSet drawn = thinned(numbers, count, law);
  const std::vector<Index> picks(drawn.points.data(), drawn.points.data() + drawn.count());
  rows_ = {rows_at(whole.rows_.points, picks), drawn.weights / drawn.weights.sum()};
  terms_ = host_view_.stride > 0 ? rows_at(whole.terms_, picks) : whole.terms_;
  upload();
}

void Observed::upload() {
  weights_ = on_device(backend(), rows_.weights);
  log_weights_ = logarithm(weights_);
  device_centres_ = on_device(backend(), rows_.points);
  device_terms_ = on_device(backend(), terms_);
  kernels::NoiseView view = host_view_;
  view.centres = device_centres_.data();
  view.terms = device_terms_.data();
  ratios_.emplace(backend(), view, count(), nullptr, weights_.data(), monitor_);
  host_view_.centres = rows_.points.data();
  host_view_.terms = terms_.data();
}

Vec Observed::records(const PointRows& places) const {
  if (family_ == CountFamily::none) return on_device(backend(), places);
  return on_device(backend(),
                   records_at(family_, {places.data(), static_cast<std::size_t>(places.size())}));
}

Vec Observed::softmin(const PointSet& atoms, const Vec* near) const {
  const Vec listed = records(atoms.points);
  return ratios_->softmin({ComponentList::all(listed.data(), atoms.count()),
                           {atoms.weights.data(), static_cast<std::size_t>(atoms.count())}},
                          near);
}

Heights Observed::heights(const PointRows& places, const Vec& a, Moments wanted) const {
  const Vec listed = records(places);
  return {ratios_->moments(ComponentList::all(listed.data(), places.rows()), a, wanted), wanted,
          dimension()};
}

Heights Observed::shapes(const PointRows& places, const Vec& a) const {
  return heights(places, a,
                 dimension() <= kMostHessianDimensions ? Moments::hessian : Moments::curvatures);
}

void Observed::fold(PointRows& places) const {
  // What rounding leaves of a step that starts on an end.
  constexpr double kOnTheEnd = 1e-40;
  for (Index j = 0; family_ != CountFamily::none && j < places.rows(); ++j) {
    double& u = places(j, 0);
    u = std::abs(family_ == CountFamily::poisson ? u : std::remainder(u, kernels::kPi));
    if (u < kOnTheEnd) u = 0;
  }
}

std::vector<Index> Observed::spatial_order(const PointRows& places) const {
  const Index count = places.rows();
  const PointRows scaled = places.array().rowwise() * scales_.array();
  Cloud cloud = make_cloud(filled(backend(), count, 1), on_device(backend(), scaled), dimension());
  Placement placement;
  placement.order_in_space(cloud);
  const std::vector<Id> moves = placement.places(cloud);
  std::vector<Index> order(count);
  for (Index j = 0; j < count; ++j) order[moves[j]] = j;
  return order;
}

std::vector<NearPair> near_pairs(const PointRows& places, const PointRows& units, double radius) {
  std::vector<Index> order(places.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index j) { return places(j, 0); });
  std::vector<NearPair> pairs;
  for (std::size_t p = 0; p < order.size(); ++p) {
    const Index first = order[p];
    for (std::size_t q = p + 1; q < order.size(); ++q) {
      const Index second = order[q];
      if ((places(second, 0) - places(first, 0)) * units(first, 0) > radius) break;
      double square = 0;
      for (Index k = 0; k < places.cols() && square <= radius * radius; ++k) {
        const double gap =
            (places(first, k) - places(second, k)) * std::max(units(first, k), units(second, k));
        square += gap * gap;
      }
      if (square <= radius * radius) pairs.push_back({square, first, second});
    }
  }
  std::ranges::stable_sort(pairs, {}, &NearPair::square);
  return pairs;
}

}  // namespace sower
