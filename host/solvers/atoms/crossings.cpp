#include "host/solvers/atoms/crossings.hpp"

#include <Eigen/Cholesky>

#include <algorithm>

namespace sower {
namespace {

/// Of D, at the place: what each of the two rows must add, and both together.
constexpr double kLeastCrossingTerm = 0.02;
constexpr double kLeastCrossingSum = 0.3;
/// The rows that are paired, from those with the highest terms.
constexpr std::size_t kMostCrossedRows = 2048;

struct OwnTerm {
  double log;
  Index row;
};

struct Crossing {
  double height;
  Eigen::VectorXd place;
};

/// No more than the two rows' costs together, anywhere.
double least_joint_cost(const Observed& observed, Index i, Index j) {
  const kernels::NoiseView& noise = observed.host_view();
  double cost = 0;
  for (int k = 0; k < noise.dimension; ++k) {
    cost += std::pow(observed.rows().points(i, k) - observed.rows().points(j, k), 2) /
            (1 / noise.terms[i * noise.stride + k] + 1 / noise.terms[j * noise.stride + k]);
  }
  return cost;
}

/// The mean of row j and of a place whose precision(k, l) is given, weighted by the precisions.
template <class Precision>
Eigen::VectorXd pooled_place(const kernels::NoiseView& noise, Index j, Eigen::VectorXd place,
                             const Precision& precision) {
  const int dimension = noise.dimension;
  if (noise.kind == kernels::NoiseKind::gaussian) {
    for (int k = 0; k < dimension; ++k) {
      const double own = noise.curvature(j, nullptr, k, k);
      place[k] =
          std::lerp(place[k], noise.centres[j * dimension + k], own / (own + precision(k, k)));
    }
    return place;
  }
  Eigen::MatrixXd both = Eigen::MatrixXd::Zero(dimension, dimension);
  Eigen::VectorXd pull(dimension);
  for (int k = 0; k < dimension; ++k) {
    pull[k] = noise.score(j, place.data(), k);
    for (int l = 0; l <= k; ++l) both(k, l) = precision(k, l) + noise.curvature(j, nullptr, k, l);
  }
  return place + Eigen::LLT<Eigen::MatrixXd>(both).solve(pull);
}

/// From the highest.
std::vector<OwnTerm> largest_own_terms(const Observed& observed, const Vec& a) {
  const std::vector<double> offsets = a.to_host();
  std::vector<OwnTerm> terms;
  for (Index i = 0; i < observed.count(); ++i) {
    const double log = std::log(observed.rows().weights[i]) + offsets[i];
    if (log > std::log(kLeastCrossingTerm)) terms.push_back({log, i});
  }
  std::ranges::stable_sort(terms, std::greater(), &OwnTerm::log);
  terms.resize(std::min(terms.size(), kMostCrossedRows));
  return terms;
}

class HighestCrossings {
 public:
  explicit HighestCrossings(Index most) : most_(most) {}

  void add(double height, Eigen::VectorXd place) {
    found_.push_back({height, std::move(place)});
    if (std::ssize(found_) > 2 * most_) trim();
  }

  PointRows places(int dimension) {
    trim();
    PointRows all(std::ssize(found_), dimension);
    for (Index c = 0; c < all.rows(); ++c) all.row(c) = found_[c].place;
    return all;
  }

 private:
  void trim() {
    std::ranges::stable_sort(found_, std::greater(), &Crossing::height);
    found_.resize(std::min(std::ssize(found_), most_));
  }

  Index most_;
  std::vector<Crossing> found_;
};

}  // namespace

PointRows mean_shifted(const Observed& observed, const Vec& a, PointRows places) {
  constexpr int kShifts = 4;
  for (int shift = 0; shift < kShifts; ++shift) {
    const Heights heights = observed.heights(places, a, Moments::curvatures);
    for (Index j = 0; j < places.rows(); ++j) {
      if (!(heights.value(j) > 0)) continue;
      const Eigen::VectorXd gradient = heights.unit_gradient(j);
      for (int k = 0; k < places.cols(); ++k)
        places(j, k) += gradient[k] / heights.precision_root(j, k);
    }
  }
  return places;
}

PointRows crossings_of_rows(const Observed& observed, const Vec& a, Index most) {
  const kernels::NoiseView& noise = observed.host_view();
  const std::vector<OwnTerm> terms = largest_own_terms(observed, a);
  const double least_log_product = std::log(kLeastCrossingTerm * kLeastCrossingSum / 2);
  HighestCrossings found(most);
  for (std::size_t p = 0; p < terms.size(); ++p) {
    observed.monitor().poll();
    const Index i = terms[p].row;
    for (const auto [log, j] : std::span(terms).first(p)) {
      if (terms[p].log + log - least_joint_cost(observed, i, j) < least_log_product) continue;
      Eigen::VectorXd place =
          pooled_place(noise, j, observed.rows().points.row(i),
                       [&](int k, int l) { return noise.curvature(i, nullptr, k, l); });
      const double first = std::exp(terms[p].log - noise.cost(i, place.data(), 0));
      const double second = std::exp(log - noise.cost(j, place.data(), 0));
      if (std::min(first, second) > kLeastCrossingTerm && first + second > kLeastCrossingSum)
        found.add(first + second, std::move(place));
    }
  }
  return found.places(noise.dimension);
}

PointRows crossings_of_hills(const Observed& observed, const Vec& a, const PointRows& tops,
                             Index most) {
  // On the precision of its rows' noise, since a hill is wider than that.
  constexpr double kWidening = 0.25;
  const kernels::NoiseView& noise = observed.host_view();
  const std::vector<OwnTerm> terms = largest_own_terms(observed, a);
  const Heights heights = observed.heights(tops, a, Moments::curvatures);
  HighestCrossings found(most);
  Eigen::VectorXd precisions(noise.dimension);
  for (Index t = 0; t < tops.rows(); ++t) {
    observed.monitor().poll();
    const Eigen::VectorXd top = tops.row(t);
    for (int k = 0; k < noise.dimension; ++k)
      precisions[k] = kWidening * std::pow(heights.precision_root(t, k), 2);
    for (const auto [log, j] : terms) {
      double least_cost = 0;
      for (int k = 0; k < noise.dimension; ++k) {
        least_cost += std::pow(top[k] - observed.rows().points(j, k), 2) /
                      (2 / precisions[k] + 1 / noise.terms[j * noise.stride + k]);
      }
      if (log - least_cost < std::log(kLeastCrossingTerm)) continue;
      Eigen::VectorXd place =
          pooled_place(noise, j, top, [&](int k, int l) { return k == l ? precisions[k] : 0; });
      const double gain = std::exp(log - noise.cost(j, place.data(), 0)) -
                          std::exp(log - noise.cost(j, top.data(), 0));
      const double rest =
          heights.value(t) * std::exp(-precisions.dot((place - top).cwiseAbs2()) / 2);
      if (gain > kLeastCrossingTerm) found.add(rest + gain, std::move(place));
    }
  }
  return found.places(noise.dimension);
}

}  // namespace sower
