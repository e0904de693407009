#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Advice, ValuesThatMakeTheAnswerTrivialOrOutOfReachAreWarnedOf) {
  const auto warnings_for = [](double epsilon, double eta, const Method& method = Auto{}) {
    std::vector<std::string> heard;
    const Solution fit =
        estimate(random_problem(30, 30, 2, epsilon, eta),
                 {.method = method,
                  .stop = {.max_iterations = 2},
                  .on_warning = [&heard](const std::string& said) { heard.push_back(said); }});
    EXPECT_EQ(fit.summary().warnings, heard);
    return heard;
  };
  EXPECT_THAT(warnings_for(0.01, 0.02), ElementsAre());
  EXPECT_THAT(warnings_for(20, 20), ElementsAre(HasSubstr("shape is lost; try epsilon = 0.01")));
  EXPECT_THAT(warnings_for(0.01, 1e3),
              ElementsAre(HasSubstr("hardly differ from the prior; try eta = ")));
  EXPECT_THAT(warnings_for(1e-9, 1), ElementsAre(HasSubstr("very slow")));
  EXPECT_THAT(warnings_for(1e-9, 2e-9), ElementsAre(HasSubstr("nearest")));
  EXPECT_THAT(warnings_for(0.1, 1e-6), ElementsAre(HasSubstr("try eta = 0.05")));
  EXPECT_THAT(warnings_for(1e-4, 2e-4, Sgd{}), ElementsAre(HasSubstr("sgd will be far slower")));
}

}  // namespace
}  // namespace sower::tests
