// What a whole solve by multiscale may ask of a GPU, from intake to result.

#include "host/api/solve.hpp"
#include "host/compare/product_problems.hpp"
#include "tests/support/counting_backend.hpp"

#include <gtest/gtest.h>

namespace sower::tests {
namespace {

TEST(MultiscaleBudget, AMillionPointsASide) {
  const double epsilon = problems::usual_epsilon(3);
  const auto known = problems::product_problem(20, 3, epsilon, 2 * epsilon);
  const auto backend = std::make_shared<CountingBackend>();
  const Solution fit = solve(request_of(known.problem), {Multiscale{}}, backend);
  EXPECT_LE(backend->demands().launches, 400);
  EXPECT_LE(backend->demands().waits, 50);
  EXPECT_TRUE(fit.summary().converged());
  EXPECT_LE(known.error_of(fit), 3 * fit.summary().tolerance);
}

}  // namespace
}  // namespace sower::tests
