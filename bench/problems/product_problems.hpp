#pragma once

#include "bench/problems/known_problem.hpp"

namespace sower::problems {

/// Blobs against a uniform cube, 2^log_points points a side, built as the product of two small
/// problems: under the squared cost the answer is the product of theirs, and the objectives and
/// potentials add.
/// The product is rotated and shuffled, so that no solver can lean on its axes.
KnownProblem product_problem(int log_points, int dimension, double epsilon, double eta,
                             std::uint64_t seed = 1);

}  // namespace sower::problems
