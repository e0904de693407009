#pragma once

#include "host/softmin/operator.hpp"

namespace sower {

/// Whether skipping pairs would pay, were the clouds in spatial order.
bool is_sharp(const Problem& problem, const PassSettings& settings);

}  // namespace sower
