#pragma once

#include "host/core/vectors.hpp"
#include "host/intake/given.hpp"

namespace sower {

/// Whether it is a barycenter or a deconvolution that was given no support.
bool lacks_support(const Given& given);
/// The support for one: see docs/problems.md and docs/deconvolution.md.
Matrix choose_support(Backend& backend, const Given& given, bool debiased, const Warn& warn);
/// The one that the first release chose, which its checkpoints are of.
Matrix first_release_support(Backend& backend, const Given& given);

}  // namespace sower
