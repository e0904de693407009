#pragma once

// Between unbalanced transport as the caller sees it, and the normalised problem that is solved.

#include "host/api/request.hpp"
#include "host/api/solution_state.hpp"

namespace sower {

/// Gives the problem its penalties, once it has its epsilon.
void relax_marginals(Intake& intake, const Given& given);

/// Reports the caller's objective and weights.
ProgressCallback with_callers_objective(const ProgressCallback& callback,
                                        const Unbalance& unbalance);

/// Scales the summary and the weights of a finished solve.
void restore_mass(detail::SolutionState& state);

Potentials unbalanced_potentials(const detail::SolutionState& state);
Gradients unbalanced_weight_gradients(const detail::SolutionState& state);
ObjectiveParts unbalanced_parts(const detail::SolutionState& state,
                                const ObjectiveParts& normalised);

}  // namespace sower
