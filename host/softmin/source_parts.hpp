#pragma once

// A softmin over a source that is not all in one place. It is the softmin of its parts' softmins,
// and no less accurate than the worst of them.

#include "host/softmin/operator.hpp"

namespace sower {

/// From the softmin over this rank's shard to that over every rank's.
Softmin join_shards(const OperatorContext& context, Softmin own);

/// The round trips of the settings' chunks, as one. Its `a` is that of the last.
RoundTrip join_chunks(const OperatorContext& context,
                      const std::function<RoundTrip(const Cloud&)>& round_trip);

}  // namespace sower
