#include "tests/support/backends.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/functors.hpp"

namespace sower::tests {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();

class Refusals : public OnBackend {
 protected:
  auto solving() {
    return [this] { estimate(problem_, options_); };
  }

  EstimateProblem problem_ = base_case();
  Options options_;
};
SOWER_RUN_ON(Refusals, shipped_backends());

TEST_P(Refusals, CoordinatesThatAreNotFinite) {
  problem_.source.points = {{0.0}, {kNan}};
  EXPECT_THAT(solving(), is_refused_with("source.points(1, 0) is nan", "finite"));
  problem_ = base_case();
  problem_.prior.points = {{-kInf}, {kInf}};
  EXPECT_THAT(solving(), is_refused_with("prior.points(0, 0) is -inf"));
}

TEST_P(Refusals, Weights) {
  problem_.source.weights = {1, -0.5};
  EXPECT_THAT(solving(), is_refused_with("source.weights[1] is -0.5"));
  problem_.source.weights = {kNan, 1};
  EXPECT_THAT(solving(), is_refused_with("source.weights[0] is nan"));
  problem_.source.weights = {0, 0};
  EXPECT_THAT(solving(), is_refused_with("source.weights sum to zero"));
  problem_.source.weights = {1, 2, 3};
  EXPECT_THAT(solving(), is_refused_with("source.weights has 3 values", "2 points"));
  problem_.source.weights = std::vector<double>{};
  EXPECT_THAT(solving(), is_refused_with("source.weights has 0 values"));
}

TEST_P(Refusals, Shapes) {
  problem_.prior.points = {{0, 0}, {1, 1}};
  EXPECT_THAT(solving(), is_refused_with("dimension 1", "dimension 2"));
  problem_.prior.points = {};
  EXPECT_THAT(solving(), is_refused_with("prior has no points"));
  problem_ = base_case();
  problem_.cost = CostMatrix{{{0, 1, 2}, {1, 0, 2}}};
  EXPECT_THAT(solving(), is_refused_with("prior.points has 2 rows", "3 columns"));
  EXPECT_THAT([] { Matrix({{1, 2}, {3}}); }, is_refused_with("row 1 has 1 values"));
  EXPECT_THAT([] { Matrix(std::vector<double>(5), 2); }, is_refused_with("whole rows"));
}

TEST_P(Refusals, CostMatrices) {
  problem_.cost = CostMatrix{{{0, 1}, {kInf, kInf}}};
  for (const Method& method : {Method{Sinkhorn{}}, Method{Sgd{}}, Method{Multiscale{}}}) {
    options_.method = method;
    EXPECT_THAT(solving(), is_refused_with("cost row 1 has every pair forbidden"));
  }
  problem_.cost = CostMatrix{{{0, kNan}, {1, 0}}};
  EXPECT_THAT(solving(), is_refused_with("cost.values(0, 1) is nan"));
  problem_.cost = CostMatrix{{{0, kInf}, {1, kInf}}};
  EXPECT_EQ(estimate(problem_).weights(), std::vector<double>({1, 0}));
  EXPECT_THAT([&] { transport(as_transport(problem_)); }, is_refused_with("cost column 1"));
}

TEST_P(Refusals, ForbiddenPairsThatLeaveNoPlan) {
  for (const double no : {kInf, 1e20}) {
    const CostMatrix costs{{{0, no, no}, {1, no, no}, {2, 0, 1}}};
    EXPECT_THAT([&] { transport({.cost = costs}); },
                is_refused_with("no feasible plan", "cost rows 0 to 1", "cost column 0"));
  }
}

TEST_P(Refusals, PointsThatTheCostCannotTake) {
  problem_.cost = Metric::cosine;
  EXPECT_THAT(solving(), is_refused_with("source.points row 0 is the zero vector"));
  problem_.cost = Metric::haversine;
  EXPECT_THAT(solving(), is_refused_with("latitude and longitude"));
  problem_.source.points = problem_.prior.points = {{10, 20}, {120, 40}};
  EXPECT_THAT(solving(), is_refused_with("source.points(1, 0) is 120", "latitude first"));
}

TEST_P(Refusals, AFunctorThatReturnsNan) {
  problem_.cost = faulty_functor(1, 0);
  for (const Method& method : {Method{Sinkhorn{}}, Method{Sgd{}}}) {
    options_.method = method;
    EXPECT_THAT(solving(), is_refused_with("source point 1 and support point 0 is NaN"));
  }
}

TEST_P(Refusals, Regularisation) {
  for (const double epsilon : {0.0, -1.0, kNan, kInf}) {
    problem_.epsilon = epsilon;
    EXPECT_THAT(solving(), is_refused_with("epsilon is", "positive"));
  }
  problem_ = base_case();
  for (const double eta : {-1.0, kNan, kInf}) {
    problem_.eta = eta;
    EXPECT_THAT(solving(), is_refused_with("eta is"));
  }
}

TEST_P(Refusals, TheAdditiveStepWithoutItsDual) {
  problem_.eta = problem_.epsilon;
  for (const Step step : {Step::inverse, Step::sqrt}) {
    options_.method = Sgd{.step = step};
    EXPECT_THAT(solving(), is_refused_with("sgd.step", "eta > epsilon"));
  }
}

TEST_P(Refusals, Options) {
  options_ = {.stop = {.tolerance = 0}};
  EXPECT_THAT(solving(), is_refused_with("stop.tolerance is 0"));
  options_ = {.method = Sgd{.batch_size = -4}};
  EXPECT_THAT(solving(), is_refused_with("sgd.batch_size is -4"));
  options_ = {.warm_start = Potentials{{0, 0}, {0}}};
  EXPECT_THAT(solving(), is_refused_with("warm_start has 2 and 1"));
  options_ = {.warm_start = Potentials{{0, 0}, {0, kNan}}};
  EXPECT_THAT(solving(), is_refused_with("warm_start.b[1] is nan"));
}

TEST_P(Refusals, HostMemoryMarkedAsTheDevices) {
  const std::array points{0.0, 1.0};
  problem_.source.points = Matrix::view(points.data(), 2, 1, Memory::device);
  EXPECT_THAT(solving(), is_refused_with("source.points is marked Memory::device"));
}

TEST(Devices, AnExplicitDeviceNeverFallsBack) {
  EXPECT_THAT([] { estimate(base_case(), {.device = Device::cuda(99)}); },
              testing::ThrowsMessage<DeviceError>(testing::HasSubstr("cuda:99 is not available")));
}

}  // namespace
}  // namespace sower::tests
