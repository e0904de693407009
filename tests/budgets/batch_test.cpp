#include "host/api/batch.hpp"

#include "tests/support/counting_backend.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

TEST(BatchBudget, AThousandProblemsTakeOneLaunch) {
  constexpr int kProblems = 1000;
  std::vector<Request> requests;
  requests.reserve(kProblems);
  for (int k = 0; k < kProblems; ++k)
    requests.push_back(request_of(as_transport(random_problem(64, 32 + k % 33, 2, 0.01, 1, k))));
  const auto device = std::make_shared<CountingBackend>();
  const std::vector<Solution> fits = solve_batch(requests, {}, device);
  EXPECT_EQ(device->demands().launches, 1);
  EXPECT_LE(device->demands().waits, 3);
  for (const Solution& fit : fits)
    EXPECT_TRUE(fit.summary().converged() && fit.summary().iterations <= 20);
}

}  // namespace
}  // namespace sower::tests
