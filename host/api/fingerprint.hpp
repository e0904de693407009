#pragma once

#include "host/api/request.hpp"
#include "host/core/ranks.hpp"

namespace sower {

/// Of the numbers that the caller gave, the same on every device, for any number of ranks and in
/// every release. It cannot
/// see inside a functor. Device pointers must already have been checked.
std::uint64_t fingerprint_of(const Request& request, kernels::Backend& backend,
                             const Ranks& ranks = {});

std::uint64_t fingerprint_of(const Matrix& matrix, kernels::Backend& backend);

}  // namespace sower
