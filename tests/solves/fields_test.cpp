// The field that a refusal blames, as data.

#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

TEST(FieldAtFault, HasItsNameAndIndices) {
  EstimateProblem problem = base_case();
  const auto solving = [&] { estimate(problem); };
  EXPECT_THAT([&] { estimate(problem, {.stop = {.tolerance = -1}}); },
              is_blamed_on({"stop.tolerance"}));
  problem.prior.points = {{0.0}, {NAN}};
  EXPECT_THAT(solving, is_blamed_on({.name = "prior.points", .row = 1, .column = 0}));
  problem.source.weights = {1, -1};
  EXPECT_THAT(solving, is_blamed_on({.name = "source.weights", .row = 1}));
  EXPECT_THAT([&] { barycenter({.sources = {base_case().source, problem.source}}); },
              is_blamed_on({.name = "sources.weights", .item = 1, .row = 1}));
  EXPECT_THAT([] { transport({.cost = CostMatrix{{{0, HUGE_VAL}, {1, HUGE_VAL}}}}); },
              is_blamed_on({.name = "cost", .column = 1}));
}

TEST(FieldAtFault, IsTheFirstOfSeveral) {
  EXPECT_THAT([] { estimate(base_case(), {.method = Sgd{.batch_size = 4, .block = 8}}); },
              is_blamed_on({"sgd.block"}));
}

TEST(FieldAtFault, IsNeverReadFromTheText) {
  EXPECT_FALSE(InvalidInput("source.points(0, 0) is nan").field().has_value());
}

}  // namespace
}  // namespace sower::tests
