#include "host/api/batch.hpp"

#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

class Batches : public OnBackend {
 protected:
  static std::vector<Solution> solve_all(const std::vector<EstimateProblem>& problems,
                                         const Options& options = {}) {
    std::vector<sower::Request> requests;
    requests.reserve(problems.size());
    for (const EstimateProblem& problem : problems) requests.push_back(request_of(problem));
    return solve_batch(requests, options, make_backend());
  }

  std::vector<EstimateProblem> problems_{random_problem(6, 4, 2, 0.1, 0.2),
                                         random_problem(2, 9, 1, 0.05, 0.02, 2),
                                         random_problem(7, 7, 3, 0.2, 5, 3)};
};
SOWER_RUN_ON(Batches, shipped_backends());

TEST_P(Batches, EachMemberIsItsOwnSolve) {
  const std::vector<Solution> fits = solve_all(problems_);
  ASSERT_EQ(fits.size(), problems_.size());
  for (std::size_t k = 0; k < fits.size(); ++k) {
    const DenseAnswer exact = solve_densely(problems_[k]);
    const Summary& summary = fits[k].summary();
    EXPECT_TRUE(summary.converged() && summary.certified);
    EXPECT_EQ(summary.device, make_backend()->name());
    EXPECT_LE(kl_divergence(exact.weights, fits[k].weights()), summary.error + 1e-15);
    EXPECT_NEAR(summary.objective, exact.objective, 1e-10);
    EXPECT_LE(l1_distance(rows_of(fits[k].plan().dense()), exact.plan), 1e-5);
  }
  EXPECT_TRUE(solve_all({}).empty());
}

TEST_P(Batches, TheFirstBadMemberIsNamed) {
  problems_[1].source.weights = {1, -1};
  problems_[2].epsilon = 0;
  EXPECT_THAT([&] { solve_all(problems_); }, is_refused_with("problem 1 of the batch", "is -1"));
  EXPECT_THAT([&] { solve_all(problems_); }, is_blamed_on({"source.weights", 1, 1}));
  EXPECT_THAT([&] { solve_all(problems_, {.warm_start = Potentials()}); },
              is_refused_with("this is a batch"));
}

}  // namespace
}  // namespace sower::tests
