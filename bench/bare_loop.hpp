#pragma once

#include <cstdint>

namespace sower::bench {

/// The ceiling of a softmin on one core: the same exp2 and an addition, over exponents that are
/// already in the first-level cache. Returns the sum.
float add_powers_of_two(std::int64_t count);

/// The ceiling of a matrix product on one core: multiply-adds on registers. Returns their sum.
float multiply_and_add(std::int64_t count);

}  // namespace sower::bench
