#pragma once

// Points that forbidden pairs cut off, so that no plan exists.

#include "host/core/message.hpp"
#include "host/problem/problem.hpp"

namespace sower {

/// A point with mass and no allowed pair. `id` is its number in the caller's order.
class StrandedPoint : public WithMessage<InvalidInput> {
 public:
  StrandedPoint(bool in_source, Index id, std::optional<int> rank = {});
};

/// The two parts of its message.
Message stranded_cause(bool in_source, Index id);
inline constexpr const char* kRemedyForStranded = "allow it a pair, or give it a weight of 0";

/// Refuses a cost matrix that strands a row of a fixed source, or a column if `columns_too`.
void check_every_point_is_reached(const Problem& problem, bool columns_too);

/// Throws StrandedPoint, on every rank, if a point with mass has an infinite softmin.
void check_reached(const Problem& problem, const Vec& softmin, bool in_source);

}  // namespace sower
