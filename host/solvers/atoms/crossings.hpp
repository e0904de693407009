#pragma once

#include "host/solvers/atoms/observed.hpp"

namespace sower {

// Where the rows' noises differ in shape, D has peaks that are near no observation: rows that are
// each sharp along another direction agree on a place far from them all.

/// The most promising places where two rows agree.
PointRows crossings_of_rows(const Observed& observed, const Vec& a, Index most);

/// Those where a row passes near one of these tops of D.
PointRows crossings_of_hills(const Observed& observed, const Vec& a, const PointRows& tops,
                             Index most);

/// After a few steps of EM, which leap along a row's loose directions where a climber would creep.
PointRows mean_shifted(const Observed& observed, const Vec& a, PointRows places);

}  // namespace sower
