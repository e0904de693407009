#pragma once

#include "host/compare/known_problem.hpp"

namespace sower::problems {

/// It grows with the dimension, as the spread of the costs does.
double usual_epsilon(int dimension);

/// Blobs against a uniform cube, with any number of points a side, built as the product of two
/// small problems: under the squared cost the answer is the product of theirs, and the objectives
/// and potentials add. The product is rotated and shuffled, so that no solver can exploit its axes.
/// One dimension has no factors, and is solved whole.
KnownProblem made_problem(std::size_t points, int dimension, double epsilon, double eta,
                          const Proof& proof);

/// The same with 2^log_points points, proven as far as doubles allow.
inline KnownProblem product_problem(int log_points, int dimension, double epsilon, double eta) {
  constexpr double kFinestTolerance = 1e-14;
  return made_problem(std::size_t{1} << static_cast<unsigned>(log_points), dimension, epsilon, eta,
                      {kFinestTolerance});
}

}  // namespace sower::problems
