#include "bench/problems/awkward_problems.hpp"

#include <sower/custom_cost.hpp>

#include <algorithm>
#include <array>
#include <sstream>

namespace sower::problems {
namespace {

enum class Trait : std::uint8_t {
  plain,
  pareto,
  outliers,
  tails,
  duplicates,
  far_cluster,
  tiny_prior
};
constexpr std::array kTraitNames{"plain",      "Pareto weights", "outliers",    "heavy tails",
                                 "duplicates", "a far cluster",  "a tiny prior"};

enum class Kind : std::uint8_t { squared, euclidean, manhattan, cosine, haversine, functor };
constexpr std::array kKindNames{"sqeuclidean", "euclidean", "manhattan",
                                "cosine",      "haversine", "functor"};

struct Side {
  std::vector<double> points;
  std::vector<double> weights;
};

void give_trait(Side& side, Trait trait, int dimension, bool is_source, Random& random) {
  const std::size_t count = side.weights.size();
  const std::size_t outliers = 1 + random.below(12);
  for (std::size_t i = 0; i < count; ++i) {
    double* point = &side.points[i * dimension];
    if (trait == Trait::pareto) side.weights[i] = std::pow(random.uniform(), -1 / 1.2);
    if (trait == Trait::tiny_prior && !is_source) side.weights[i] = std::exp(-25 * point[0]);
    if (trait == Trait::duplicates && i > 0 && random.uniform() < 0.3) {
      std::copy_n(&side.points[random.below(std::min<std::size_t>(i, 50)) * dimension], dimension,
                  point);
    }
    for (int k = 0; k < dimension; ++k) {
      if (trait == Trait::outliers && i < outliers) point[k] += 5 * random.normal();
      if (trait == Trait::tails) point[k] = 0.5 + (is_source ? 0.1 : 0.2) * random.student(3);
      if (trait == Trait::far_cluster && i < count / (is_source ? 500 : 50)) point[k] += 3;
    }
  }
}

void to_degrees(std::vector<double>& points) {
  for (std::size_t i = 0; i < points.size(); i += 2) {
    points[i] = std::clamp(60 * points[i] - 20, -90.0, 90.0);
    points[i + 1] *= 120;
  }
}

struct QuarticRoot {
  double operator()(const double* x, const double* y, int dimension) const {
    double total = 0;
    for (int k = 0; k < dimension; ++k)
      total += (x[k] - y[k]) * (x[k] - y[k]) * (x[k] - y[k]) * (x[k] - y[k]);
    return std::sqrt(total);
  }
};

Cost cost_of(Kind kind) {
  if (kind == Kind::functor) return custom_cost(QuarticRoot{});
  constexpr std::array kMetrics{Metric::sqeuclidean, Metric::euclidean, Metric::manhattan,
                                Metric::cosine, Metric::haversine};
  return kMetrics.at(static_cast<std::size_t>(kind));
}

/// An epsilon of about the usual sharpness for each cost.
double usual_epsilon(Kind kind, int dimension) {
  switch (kind) {
    case Kind::euclidean: return 0.03 * std::pow(dimension, 0.3);
    case Kind::manhattan: return 0.03 * std::pow(dimension, 0.8);
    case Kind::cosine: return 0.01;
    case Kind::haversine: return 300;
    default: return 0.004 * std::pow(dimension, 1.2);
  }
}

}  // namespace

KnownProblem awkward_problem(std::uint64_t seed, std::size_t points) {
  // The three lengths are coprime, so the seeds go through every combination.
  constexpr std::array kDimensions{2, 3, 8, 1, 32};
  constexpr std::array kKinds{Kind::squared,   Kind::euclidean, Kind::squared,
                              Kind::manhattan, Kind::squared,   Kind::cosine,
                              Kind::squared,   Kind::haversine, Kind::functor};
  constexpr std::array kEtaRatios{0.5, 1.1, 2.0, 2.0, 5.0, 20.0};
  Random random(seed);
  const auto trait = static_cast<Trait>(seed % kTraitNames.size());
  const Kind kind = kKinds.at(seed % kKinds.size());
  int dimension = kDimensions.at(seed % kDimensions.size());
  if (kind == Kind::haversine || (kind == Kind::cosine && dimension == 1)) dimension = 2;
  if (kind == Kind::functor) dimension = std::min(dimension, 3);
  const double epsilon = usual_epsilon(kind, dimension) * std::pow(4, 2 * random.uniform() - 1);
  const double ratio = kEtaRatios.at(random.below(kEtaRatios.size()));

  const auto measure = [&](bool is_source) {
    const auto count =
        static_cast<std::size_t>(static_cast<double>(points) * (0.75 + random.uniform() / 2));
    Side side{is_source ? blobs(count, dimension, random) : uniform_cube(count, dimension, random),
              std::vector<double>(count, 1)};
    give_trait(side, trait, dimension, is_source, random);
    if (kind == Kind::haversine) to_degrees(side.points);
    return Measure{{std::move(side.points), dimension}, std::move(side.weights)};
  };
  const Measure source = measure(true);
  const Measure prior = measure(false);
  std::ostringstream name;
  name << "seed " << seed << ": " << kTraitNames.at(static_cast<std::size_t>(trait)) << ", "
       << kKindNames.at(static_cast<std::size_t>(kind)) << ", d = " << dimension
       << ", eps = " << epsilon << ", eta = " << ratio << " eps";
  return {name.str(), {source, prior, cost_of(kind), epsilon, ratio * epsilon}, {}};
}

}  // namespace sower::problems
