#pragma once

#include "host/compare/known_problem.hpp"

namespace sower::problems {

/// Problem `seed` of a family made to mislead an error estimate. The seeds cycle through uneven
/// weights, outliers, heavy tails, duplicates and far clusters; dimensions from 1 to 32; every
/// cost; and eta from 0.5 to 20 times epsilon. It comes without its answer.
KnownProblem awkward_problem(std::uint64_t seed, std::size_t points);

}  // namespace sower::problems
