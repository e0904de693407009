#pragma once

#include "host/softmin/kept_pairs.hpp"
#include "host/softmin/stored_costs.hpp"

#include <optional>

namespace sower {

/// What the sweeps of one solve keep of its pairs, through every epsilon and arithmetic.
struct PairMemory {
  /// In bytes, for the two together.
  double budget = 0;
  std::optional<StoredCosts> costs{};
  std::optional<KeptPairs> kept{};

  /// What the kept pairs may take.
  [[nodiscard]] double room_to_keep() const {
    return budget - (costs ? StoredCosts::bytes_for(costs->problem()) : 0);
  }
};

}  // namespace sower
