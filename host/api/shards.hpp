#pragma once

// What a request must be, and become, when several ranks share it.

#include "host/api/request.hpp"
#include "host/core/ranks.hpp"

namespace sower {

/// Refuses what runs on one device only, and gives an empty shard a stand-in without mass.
void prepare_shard(Request& request, const Options& options, const Ranks& ranks);

/// Refuses ranks that were given different supports or settings.
void check_ranks_agree(const Request& request, const Options& options, Backend& backend,
                       const Ranks& ranks);

}  // namespace sower
