#pragma once

// The few points that lie far from all the others. A sketch misses their partners by thousands of
// epsilon, which is further than log steps travel, and uniform draws seldom bring them together.
// So they start from exact updates, and are drawn more often.

#include "host/softmin/passes.hpp"

namespace sower {

/// 1 at each far point and 0 elsewhere. A side that has none is empty.
struct FarPoints {
  Vec rows;
  Vec columns;
};

FarPoints find_far_points(const Problem& problem, const DualPoint& point);

/// A sketched sweep from psi = 0, in which the far points are exact and mislead no other.
std::pair<DualPoint, FarPoints> start_with_far_points(const Problem& problem, Index draws,
                                                      const Passes& passes, RandomSource& random);

}  // namespace sower
