#pragma once

#include "host/core/message.hpp"
#include "host/core/monitor.hpp"
#include "host/intake/intake.hpp"

namespace sower {

/// Makes astronomical markers infinite, refuses forbidden pairs that leave no plan, and warns of
/// lesser markers that a plan cannot avoid. It needs epsilon and eta, and the points in the
/// caller's order. If the monitor interrupts it, the monitor will interrupt the solve too.
void settle_forbidden_pairs(Intake& intake, Monitor& monitor, const Warn& warn);

}  // namespace sower
