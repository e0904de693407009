#pragma once

#include "kernels/common/row_search.hpp"

#include <algorithm>
#include <atomic>
#include <span>

namespace sower::kernels::cpu {

/// Threads share a screen's lists, so each hands in many pairs at once.
inline void hand_in(const Screen& screen, std::span<const Id> rows, std::span<const Id> columns) {
  const auto place = static_cast<Index>(std::atomic_ref(*screen.found).fetch_add(rows.size()));
  if (const auto fitting = lesser<Index>(std::ssize(rows), screen.capacity - place); fitting > 0) {
    std::copy_n(rows.begin(), fitting, screen.rows + place);
    std::copy_n(columns.begin(), fitting, screen.columns + place);
  }
}

}  // namespace sower::kernels::cpu
