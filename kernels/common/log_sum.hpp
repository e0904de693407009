#pragma once

#include "kernels/common/portable.hpp"

namespace sower::kernels {

/// A running log-sum-exp, as the pair (largest exponent, sum relative to it).
struct LogSum {
  double largest = -DBL_MAX;
  double sum = 0;

  SOWER_HD static LogSum join(LogSum x, LogSum y) {
    const bool first_leads = x.largest >= y.largest;
    const LogSum high = first_leads ? x : y;
    const LogSum low = first_leads ? y : x;
    return {high.largest, high.sum + low.sum * exp_or_zero(low.largest - high.largest)};
  }

  [[nodiscard]] SOWER_HD double value() const { return largest + std::log(sum); }
};

}  // namespace sower::kernels
