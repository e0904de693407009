#pragma once

#include "host/softmin/operator.hpp"

namespace sower {

/// Whether skipping pairs would pay, were the clouds in spatial order.
bool is_sharp(const Problem& problem, const PassSettings& settings);
/// Whether it pays between these clouds, as they are.
bool can_skip(const Problem& problem, const PassSettings& settings, const Pairs& pairs);
/// All the pairs of a row below exp(-this) hold less than the slack between them.
double skip_threshold(Index columns, const PassSettings& settings);

}  // namespace sower
