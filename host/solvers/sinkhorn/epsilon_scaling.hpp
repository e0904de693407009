#pragma once

// Sweeps contract by 1 - epsilon / eta. Where that is slow, they begin at a larger epsilon, which
// falls stage by stage to the problem's own.

#include "host/problem/problem.hpp"

namespace sower {

/// Whether sweeps at this epsilon are slow enough to need help.
bool is_stiff(const Problem& problem, double epsilon);

double first_epsilon(const Problem& problem);
bool stage_is_over(double residual, Index sweeps);
double next_epsilon(const Problem& problem, double epsilon);

}  // namespace sower
