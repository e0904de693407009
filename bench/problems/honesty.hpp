#pragma once

#include "host/compare/known_problem.hpp"

namespace sower::problems {

/// How the runs at one tolerance turned out.
struct Tally {
  double tolerance = 0;
  int runs = 0;
  int converged = 0;
  /// Converged on its estimate; for multiscale, before the level reached the full problem.
  int estimated = 0;
  /// The largest true error of a converged run, in tolerances, and whose it was.
  double worst = 0;
  std::string worst_name{};
};

struct Audit {
  /// Multiscale or Sgd. sgd gets none of the exact checks that so small a problem could afford.
  Method method;
  bool transport = false;
  std::uint64_t first_seed = 0;
  std::uint64_t problems = 0;
  std::size_t points = 0;
  std::vector<double> tolerances;
};

/// Solves awkward problems at each tolerance, and compares what they claim with the truth.
std::vector<Tally> run_audit(const Audit& audit);

}  // namespace sower::problems
