#pragma once

#include "host/intake/given.hpp"
#include "kernels/backend.hpp"

namespace sower {

/// A support for a barycenter or a deconvolution that was given none: see docs/problems.md.
Matrix choose_support(kernels::Backend& backend, const Given& given, const Warn& warn);

}  // namespace sower
