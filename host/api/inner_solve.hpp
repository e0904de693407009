#pragma once

#include "host/core/monitor.hpp"

#include <optional>

namespace sower {

/// For the callback of a solve within another. The outer one's limits cancel it, and leave their
/// status in `interruption`.
inline Verdict poll_outer(Monitor& outer, std::optional<Status>& interruption) {
  try {
    outer.poll();
  } catch (const Interrupted& interrupted) {
    interruption = interrupted.status;
  }
  return interruption ? Verdict::cancel : Verdict::proceed;
}

}  // namespace sower
