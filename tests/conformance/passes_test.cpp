#include "tests/conformance/scene.hpp"

namespace sower::tests {
namespace {

using kernels::Arithmetic;

struct Request {
  Arithmetic arithmetic = Arithmetic::f64;
  bool as_product = false;
  bool transposed = false;
  int width = 0;
  double skip_below = 0;
  /// Potentials in units of epsilon; random, with some left out, if empty.
  std::vector<double> potential{};
  unsigned long long* kept = nullptr;
  bool by_rows = false;
};

/// The softmins in units of epsilon, then the means and the entropies.
std::vector<double> run_pass(Backend& backend, const Scene& scene, const Request& request) {
  Intake intake = take_in(backend, scene);
  Problem& problem = intake.problem;
  const Cloud& rows = request.transposed ? problem.support : problem.source;
  const Cloud& columns = request.transposed ? problem.source : problem.support;
  Random random(5);
  std::vector<double> given = request.potential;
  for (Index j = std::ssize(given); j < columns.count; ++j) {
    given.push_back(j % 13 == 5 ? -kInfinity : 3 * random.normal());
  }
  const Vec potential = combine({{scene.epsilon, Vec::from_host(backend, given)}});
  const Vec values =
      Vec::from_host(backend, problems::uniform_cube(columns.count, request.width, random));
  Vec softmin(backend, rows.count);
  Vec means(backend, rows.count * request.width);
  Vec entropy(backend, request.width > 0 ? rows.count : 0);
  // Whatever is there must be replaced.
  auto kept = Buffer<unsigned long long>::from_host(backend, std::vector{1ULL << 60U});
  problem.cost.transposed = request.transposed;
  const kernels::PairPass pass{problem.cost,       rows.side(),        columns.side(),
                               {potential.data()}, scene.epsilon,      request.arithmetic,
                               request.as_product, request.skip_below, kept.data(),
                               softmin.data(),     values.data(),      request.width,
                               means.data(),       entropy.data()};
  if (request.by_rows) {
    backend.accumulate_segments(rows.count, kernels::SoftminOfRows{pass});
  } else {
    backend.run_pass(pass);
  }
  if (request.kept != nullptr) *request.kept = std::min(*request.kept, kept.read(0));
  std::vector<double> result = combine({{1 / scene.epsilon, softmin}}).to_host();
  for (const Vec* more : {&means, &entropy}) {
    std::ranges::copy(more->to_host(), std::back_inserter(result));
  }
  return result;
}

class Passes : public Conformance {
 protected:
  static void expect_conformance(const Scene& scene, Request request, double float_error = 5e-5) {
    const std::vector<double> expected =
        run_pass(*kernels::make_reference_backend(), scene, request);
    for (const Arithmetic arithmetic : {Arithmetic::f32, Arithmetic::f64}) {
      request.arithmetic = arithmetic;
      const double tolerance = float_error * (arithmetic == Arithmetic::f64 ? 1e-7 : 1);
      EXPECT_TRUE(agree(run_pass(*make_backend(), scene, request), expected, tolerance))
          << scene.name << (arithmetic == Arithmetic::f64 ? ", doubles" : ", floats");
    }
  }
};
SOWER_RUN_ON(Passes, every_backend());

TEST_P(Passes, SoftminOfEveryCostAtAwkwardSizes) {
  for (const auto& [rows, columns] : {std::pair{1, 1}, {3, 257}, {131, 37}}) {
    for (const Scene& scene : scenes(rows, columns)) expect_conformance(scene, {});
  }
}

TEST_P(Passes, SoftminOntoTheSupport) {
  for (const Scene& scene : scenes(130, 17)) expect_conformance(scene, {.transposed = true});
}

TEST_P(Passes, OneSegmentForEachRow) {
  for (const Metric metric : {Metric::sqeuclidean, Metric::manhattan, Metric::haversine}) {
    const Scene scene = metric_scene(metric, 2, 7, 300);
    for (const auto& potential : {std::vector<double>(), std::vector(300, -kInfinity)}) {
      EXPECT_TRUE(agree(
          run_pass(*make_backend(), scene, {.potential = potential, .by_rows = true}),
          run_pass(*kernels::make_reference_backend(), scene, {.potential = potential}), 5e-12));
    }
  }
}

TEST_P(Passes, SizesAroundEachBlockAndSlice) {
  for (const auto& [rows, columns] :
       {std::pair{511, 127}, {512, 128}, {513, 129}, {2, 8200}, {4100, 3}}) {
    expect_conformance(metric_scene(Metric::sqeuclidean, 3, rows, columns), {.as_product = true});
    expect_conformance(scenes(rows, columns).back(), {.width = 1});
  }
}

TEST_P(Passes, ProductFormInEveryDimension) {
  for (const int dimension : {1, 2, 3, 4, 7, 8, 16, 17, 65}) {
    expect_conformance(metric_scene(Metric::sqeuclidean, dimension, 133, 141),
                       {.as_product = true});
  }
}

TEST_P(Passes, TensorCoresStayWithinTheirRounding) {
  const Scene scene = metric_scene(Metric::sqeuclidean, 17, 130, 70);
  EXPECT_TRUE(conforms(4e-3, [&](Backend& backend) {
    return run_pass(backend, scene, {.arithmetic = Arithmetic::tf32, .as_product = true});
  }));
}

TEST_P(Passes, MeansAndEntropies) {
  for (const Scene& scene : scenes(35, 150)) expect_conformance(scene, {.width = 3});
  for (const int width : {1, 4, 5, 9}) {
    expect_conformance(metric_scene(Metric::sqeuclidean, 2, 20, 300),
                       {.as_product = true, .width = width});
  }
}

TEST_P(Passes, ExponentsThatKeepRisingOrFalling) {
  for (const double slope : {-3.0, 0.3, 3.0}) {
    std::vector<double> potential(700);
    for (int j = 0; j < 700; ++j) potential[j] = slope * (slope > 0 ? j - 699 : j);
    for (const int dimension : {2, 5}) {
      const Scene scene = metric_scene(Metric::sqeuclidean, dimension, 9, 700);
      expect_conformance(scene, {.potential = potential});
      expect_conformance(scene, {.width = 2, .potential = potential});
    }
  }
}

TEST_P(Passes, RowsWithNoAllowedPairAreInfinite) {
  for (const Scene& scene : scenes(5, 3)) {
    for (const int width : {0, 1}) {
      expect_conformance(scene, {.width = width, .potential = std::vector(3, -kInfinity)});
    }
  }
}

TEST_P(Passes, ALargeConstantInAMatrixCancelsBeforeFloats) {
  const Scene scene{"shifted", {}, {}, CostMatrix{{{1e9, 1e9 + 1}, {1e9 + 0.25, 1e9}}}, 1};
  EXPECT_TRUE(conforms(2e-6, [&](Backend& backend) {
    return run_pass(backend, scene, {.arithmetic = Arithmetic::f32, .potential = {1e9, 1e9}});
  }));
}

/// Points along a curve, so that their order is a spatial one.
Measure along_a_curve(int count, Metric metric) {
  std::vector<double> points;
  const double size = metric == Metric::haversine ? 60 : 1;
  for (int i = 0; i < count; ++i) {
    points.push_back(size * i / count);
    points.push_back(size * std::sin(3.0 * i / count));
  }
  return {{std::move(points), 2}};
}

TEST_P(Passes, SkippingLeavesOutMostPairsAndChangesNothing) {
  constexpr int kRows = 2600;
  constexpr int kColumns = 1300;
  for (const auto& [metric, epsilon] :
       {std::pair{Metric::sqeuclidean, 5e-4}, {Metric::manhattan, 3e-3}, {Metric::haversine, 20}}) {
    const Scene scene{"a curve", along_a_curve(kRows, metric), along_a_curve(kColumns, metric),
                      metric, epsilon};
    unsigned long long kept = ULLONG_MAX;
    expect_conformance(scene, {.skip_below = 35, .kept = &kept}, 5e-4);
    EXPECT_GT(kept, 0U);
    if (GetParam() != "reference") {
      EXPECT_LT(kept, 0.7 * kRows * kColumns);
    }
  }
}

// A sharp kernel's factors underflow, and so do values far below their line's largest.
TEST_P(Passes, AlongOneAxisWhereProductsWouldUnderflow) {
  constexpr Index kNodes = 50;
  constexpr Index kLines = 20;
  for (const double epsilon : {0.05, 1e-4}) {
    EXPECT_TRUE(conforms(1e-10, [&](Backend& backend) {
      Random random(3);
      std::vector<double> nodes(kNodes);
      for (Index n = 0; n < kNodes; ++n) nodes[n] = static_cast<double>(n) / kNodes;
      std::vector<double> values(kNodes * kLines);
      for (Index k = 0; k < kNodes * kLines; ++k)
        values[k] = static_cast<double>(k % kLines) * 100 * random.normal();
      const Vec positions = Vec::from_host(backend, nodes);
      const Vec in = Vec::from_host(backend, values);
      Vec out(backend, in.size());
      backend.run_axis_pass({1, kLines, positions.data(), kNodes, positions.data(), kNodes, epsilon,
                             Arithmetic::f64, in.data(), out.data()});
      return out.to_host();
    })) << epsilon;
  }
}

TEST_P(Passes, AlongOneAxisOfAGrid) {
  for (const auto& [outer, from, to, inner] :
       {std::array{1, 1, 1, 1}, {1, 133, 5, 35}, {37, 9, 131, 1}, {3, 6, 7, 5}, {2, 43, 47, 19}}) {
    for (const Arithmetic arithmetic : {Arithmetic::f32, Arithmetic::f64}) {
      EXPECT_TRUE(conforms(
          arithmetic == Arithmetic::f64 ? 1e-12 : 5e-5,
          [&](Backend& backend) {
            Random random(3);
            const Vec sources = Vec::from_host(backend, problems::uniform_cube(from, 1, random));
            const Vec targets = Vec::from_host(backend, problems::uniform_cube(to, 1, random));
            std::vector<double> values = problems::uniform_cube(outer * from * inner, 1, random);
            // Some entries have no mass, and so has the whole of the second line.
            for (int k = 1; k < std::ssize(values); ++k) {
              if (k % 7 == 3 || k % inner == 1) values[k] = -kInfinity;
            }
            const Vec in = Vec::from_host(backend, values);
            Vec out(backend, outer * to * inner);
            backend.run_axis_pass({outer, inner, sources.data(), from, targets.data(), to, 0.02,
                                   arithmetic, in.data(), out.data()});
            return out.to_host();
          }))
          << outer << " x " << from << " x " << inner;
    }
  }
}

}  // namespace
}  // namespace sower::tests
