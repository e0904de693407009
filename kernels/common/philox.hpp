#pragma once

#include "kernels/common/portable.hpp"

namespace sower::kernels {

/// 64 random bits for each index of a pair.
struct RandomBits {
  std::uint64_t row;
  std::uint64_t column;
};

inline constexpr int kPhiloxRounds = 10;
inline constexpr std::uint32_t kPhiloxMultipliers[2] = {0xD2511F53, 0xCD9E8D57};
inline constexpr std::uint32_t kPhiloxKeySteps[2] = {0x9E3779B9, 0xBB67AE85};

SOWER_HD RandomBits join_words(std::uint64_t x, std::uint64_t y, std::uint64_t z, std::uint64_t w) {
  return {x << 32U | y, z << 32U | w};
}

/// Philox4x32-10 (Salmon et al., 2011): what curand4 returns after
/// curand_init(seed, stream, 4 * counter), for builds and devices without cuRAND.
SOWER_HD RandomBits philox(std::uint64_t seed, std::uint64_t stream, std::uint64_t counter) {
  constexpr std::uint64_t kLow = 0xFFFFFFFF;
  constexpr std::uint64_t kFirstMultiplier = kPhiloxMultipliers[0];
  constexpr std::uint64_t kSecondMultiplier = kPhiloxMultipliers[1];
  constexpr std::uint32_t kFirstStep = kPhiloxKeySteps[0];
  constexpr std::uint32_t kSecondStep = kPhiloxKeySteps[1];
  std::uint64_t x = counter & kLow;
  std::uint64_t y = counter >> 32U;
  std::uint64_t z = stream & kLow;
  std::uint64_t w = stream >> 32U;
  auto first_key = static_cast<std::uint32_t>(seed);
  auto second_key = static_cast<std::uint32_t>(seed >> 32U);
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const std::uint64_t first = kFirstMultiplier * x;
    const std::uint64_t second = kSecondMultiplier * z;
    x = (second >> 32U) ^ y ^ first_key;
    z = (first >> 32U) ^ w ^ second_key;
    y = second & kLow;
    w = first & kLow;
    first_key += kFirstStep;
    second_key += kSecondStep;
  }
  return join_words(x, y, z, w);
}

/// In [0, 1).
SOWER_HD double unit_interval(std::uint64_t bits) {
  return static_cast<double>(bits >> 11U) * 0x1p-53;
}

}  // namespace sower::kernels
