#pragma once

// Under the squared cost, moving a barycenter's inputs to their common centre changes neither the
// barycenter nor the plans: with x = x' + s, the cost |x - y|^2 gains only a term in x and one in
// y, and the terms in y cancel between the inputs.

#include "host/core/vectors.hpp"
#include "host/intake/given.hpp"

#include <optional>

namespace sower {

struct CentredInputs {
  std::vector<Measure> sources;
  /// What the caller's problem has more: in the potential of each source point, in that of each
  /// point of each layer, and in the objective.
  std::vector<double> source_terms;
  std::vector<double> support_terms;
  double objective_term = 0;
};

/// Empty unless they are far apart beside their own spread. `given` has a support.
std::optional<CentredInputs> centre_inputs(Backend& backend, const Given& given);

}  // namespace sower
