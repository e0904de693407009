#pragma once

#include "bench/harness.hpp"

namespace sower::bench {

struct Timed {
  double seconds = 0;
  /// KL(nu* | nu)
  double true_error = HUGE_VAL;
  Summary summary{};
  std::size_t peak_bytes = 0;
};

Timed timed_solve(const Run& run, const problems::KnownProblem& known, Options options);

/// With the usual epsilon, and twice that as eta.
problems::KnownProblem usual_problem(int log_points, int dimension);

/// Finds the loosest tolerance that gives a true error, so that a method pays for its accuracy and
/// not for its caution.
class AccuracySearch {
 public:
  AccuracySearch(const Run& run, const problems::KnownProblem& known, const Method& method,
                 double most_seconds)
      : run_(run), known_(known), options_{method, {.max_seconds = most_seconds}} {}

  /// The solve that reaches `goal`, unless it takes too long. Goals must come in falling order.
  std::optional<Timed> reach(double goal);

 private:
  const Run& run_;
  const problems::KnownProblem& known_;
  Options options_;
  std::optional<Timed> last_;
};

/// Of Sinkhorn in floats to a true error, on a product problem that is too large to wait for.
struct Projection {
  double sweeps = 0;
  double sweep_seconds = 0;

  [[nodiscard]] double seconds() const { return sweeps * sweep_seconds; }
};

Projection project_sinkhorn(const Run& run, const problems::KnownProblem& known, double goal,
                            bool skip_tiles);

}  // namespace sower::bench
