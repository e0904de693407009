// The gridded operator against sums in long double.

#include "host/softmin/grid_sums.hpp"
#include "tests/bounds/exact.hpp"

namespace sower {

OperatorPtr gridded_operator(const OperatorContext& context);

namespace tests {
namespace {

/// The largest difference, in units of epsilon.
double worst_error(const Vec& found, const Wides& exact, double epsilon) {
  const Wides values = widened(found);
  Wide worst = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    const Wide error = std::abs(values[i] - exact[i]) / epsilon;
    worst = error <= worst ? worst : error;
    if (std::isnan(error)) return kInfinity;
  }
  return static_cast<double>(worst);
}

/// With no point left to exact sums.
GridDesign design_for_all(const Problem& problem, double slack) {
  kernels::Capabilities device = problem.backend().capabilities();
  device.double_penalty = 1e30;
  return design_grid({problem.source, problem.support, problem.epsilon, slack, device}).value();
}

/// A potential that allows one column makes the softmin that column's costs.
double worst_of_single_pairs(Posed& posed, double slack, Index columns) {
  const Problem& problem = posed.problem;
  const GridSums sums({problem, {problem.epsilon}, posed.monitor}, design_for_all(problem, slack),
                      problem.source, problem.support);
  const WideTable costs = transposed(wide_costs(problem.cost, problem.source, problem.support));
  double worst = 0;
  for (Index j = 0; j < columns; ++j) {
    Wides only(problem.support.count, -HUGE_VALL);
    only[j] = 0;
    worst = std::max(
        worst, worst_error(sums.softmin(Onto::source, posed.vec(only)), costs[j], problem.epsilon));
  }
  return worst;
}

/// Two points within, and then the corners, which pull furthest.
Measure cube_with_corners(std::size_t count, int dimension, Random& random) {
  Table points = rows_of(random_measure(count, dimension, random).points);
  const Table corners = rows_of(grid_points(std::vector<int>(dimension, 2)));
  points.insert(points.begin() + 2, corners.begin(), corners.end());
  return {points};
}

// The kernel of the furthest pairs is as small as exp(-10,000).
TEST(GriddedBounds, EveryPairHasARelativeErrorWithinTheSlack) {
  for (const auto& [dimension, epsilon] :
       {std::pair{1, 10.0}, {1, 0.01}, {1, 1e-4}, {2, 0.1}, {2, 5e-4}, {3, 1.0}, {3, 0.02}}) {
    Random random(1);
    Posed posed(request_of(EstimateProblem{cube_with_corners(300, dimension, random),
                                           cube_with_corners(20, dimension, random),
                                           Metric::sqeuclidean, epsilon, 1}));
    for (const double slack : {1e-3, 1e-5, 1e-8}) {
      const double worst = worst_of_single_pairs(posed, slack, 4);
      EXPECT_LE(worst, slack) << "d = " << dimension << ", epsilon " << epsilon;
      EXPECT_GT(worst, slack / 300) << "the bound is too loose to be tested";
    }
  }
}

TEST(GriddedBounds, CloudsOfUnlikeWidthsFarApartAndFlatOnes) {
  EstimateProblem given = random_problem(200, 30, 2, 0.05, 1);
  const Matrix support = given.prior.points;
  Table flat = rows_of(support);
  for (std::vector<double>& point : flat) point[1] = 0.3;
  for (const Matrix& points : {stretched(support, 50), stretched(support, 1e-3),
                               stretched(support, 1, 100), Matrix(flat)}) {
    given.prior.points = points;
    Posed posed(request_of(given));
    EXPECT_LE(worst_of_single_pairs(posed, 1e-6, 30), 1e-6);
  }
}

TEST(GriddedBounds, NoDesignIsOfferedThatWouldRoundTooMuchOrOutgrowTheMemory) {
  const auto has_design = [](const EstimateProblem& given, double slack) {
    const Posed posed(request_of(given));
    const Problem& problem = posed.problem;
    return design_grid({problem.source, problem.support, problem.epsilon, slack,
                        posed.backend->capabilities()})
        .has_value();
  };
  EXPECT_TRUE(has_design(random_problem(200, 200, 1, 1e-6, 1), 1e-6));
  EXPECT_FALSE(has_design(random_problem(200, 200, 1, 1e-6, 1), 1e-9));
  EXPECT_FALSE(has_design(random_problem(200, 200, 3, 1e-5, 1), 1e-3));
}

/// Both ways, at every point, and through the operator's own choice of boxes.
void expect_gridded_within_bound(const Request& request, double slack) {
  Posed posed(request);
  const Problem& problem = posed.problem;
  const double epsilon = problem.epsilon;
  const OperatorPtr gridded =
      gridded_operator({problem, {epsilon, Arithmetic::f32, slack}, posed.monitor});
  const Pairs forward{Onto::source, problem.source, problem.support};
  for (const Pairs& pairs : {forward, forward.reversed()}) {
    Random random(3);
    Wides potential(pairs.columns.count);
    for (Wide& value : potential) value = 20 * epsilon * random.normal();
    const Softmin found =
        gridded->softmin(pairs, {pairs.columns.log_weights, posed.vec(potential), epsilon});
    const Wides exact = wide_softmin(wide_costs(problem.cost, pairs.rows, pairs.columns),
                                     widened(pairs.columns.weights), potential, epsilon);
    EXPECT_LE(worst_error(found.values, exact, epsilon), slack);
    EXPECT_GE(found.error.at(0, 0), slack);
  }
}

// A lattice that held them would need 10^14 nodes.
TEST(GriddedBounds, OutliersOnBothSidesAreSummedExactly) {
  EstimateProblem given = random_problem(400, 300, 3, 0.02, 1);
  for (Measure* measure : {&given.source, &given.prior}) {
    Table points = rows_of(measure->points);
    points[7] = {900, -800, 700};
    points[100] = {0.5, 0.5, -40};
    measure->points = points;
  }
  expect_gridded_within_bound(request_of(given), 1e-5);
}

TEST(GriddedBounds, EachInputOfABarycenterMeetsOnlyItsOwnLayer) {
  const EstimateProblem one = random_problem(150, 90, 2, 0.01, 1);
  const Measure shifted{stretched(one.prior.points, 0.5, 1)};
  expect_gridded_within_bound(
      request_of(BarycenterProblem{{one.source, shifted}, {2, 1}, one.prior, one.cost, 0.01, 0.01}),
      1e-7);
}

TEST(GriddedBounds, MeansAreWithinTwiceTheSlackOfTheValuesRange) {
  constexpr double kSlack = 1e-6;
  Posed posed(request_of(random_problem(120, 200, 2, 0.01, 1)));
  const Problem& problem = posed.problem;
  Random random(4);
  const Vec values = combine(
      {{10, Vec::from_host(*posed.backend, problems::uniform_cube(200, 3, random))}}, -1005);
  const Vec potential = combine({{0.01, problem.support.log_weights}});
  const Pairs pairs{Onto::source, problem.source, problem.support};
  const OperatorContext context{problem, {0.01, Arithmetic::f64, kSlack}, posed.monitor};
  const RowMeans found = gridded_operator(context)->means(pairs, potential, {values, 3, true});
  const RowMeans exact = DenseOperator(context).means(pairs, potential, {values, 3, true});
  EXPECT_LE(worst_error(found.means, widened(exact.means), 1), 2 * kSlack * 10);
  // An entropy is a mean of costs, which span 2, over epsilon.
  EXPECT_LE(worst_error(found.entropy, widened(exact.entropy), 1), 2 * kSlack * 2 / 0.01);
}

}  // namespace
}  // namespace tests
}  // namespace sower
