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

std::vector<std::pair<std::string, Method>> every_method();

/// For the product problems. It grows with the dimension, as the spread of the costs does.
double usual_epsilon(int dimension);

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

/// How many sweeps accelerated Sinkhorn takes to a true error of `goal`.
std::int64_t sweeps_to_true_error(const Run& run, const problems::KnownProblem& known, double goal);

/// The time of one sweep in floats, from the rate of a run that is stopped after `seconds`.
double projected_sweep_seconds(const Run& run, const problems::KnownProblem& known, bool skip_tiles,
                               double seconds);

}  // namespace sower::bench
