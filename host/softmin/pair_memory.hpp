#pragma once

#include "host/softmin/kept_pairs.hpp"
#include "host/softmin/stored_costs.hpp"

#include <sower/errors.hpp>

#include <optional>

namespace sower {

/// What the sweeps of one solve keep of its pairs, through every epsilon and arithmetic.
struct PairMemory {
  /// In bytes, for the two together.
  double budget = 0;
  std::optional<StoredCosts> costs{};
  std::optional<KeptPairs> kept{};

  /// Null where the device has less room than the budget. Nothing is stored after that.
  const StoredCosts* store_costs(const OperatorContext& context) {
    try {
      return costs ? &*costs : &costs.emplace(context);
    } catch (const OutOfMemory&) {
      budget = 0;
      return nullptr;
    }
  }

  /// What the kept pairs may take.
  [[nodiscard]] double room_to_keep() const {
    return budget - (costs ? StoredCosts::bytes_for(costs->problem()) : 0);
  }
};

}  // namespace sower
