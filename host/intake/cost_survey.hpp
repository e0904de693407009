#pragma once

// Reading a matrix's or a functor's costs, to find those that forbid a pair.

#include "host/intake/allowed_pairs.hpp"
#include "host/intake/given_arrays.hpp"
#include "host/intake/markers.hpp"
#include "host/problem/problem.hpp"

namespace sower {

/// Of the pairs between points with mass, on every rank. For a functor, of a sample of them.
struct CostSurvey {
  std::vector<MarkerGap> gaps{};
  bool has_infinity = false;
  double highest = 0;
};

/// Refuses an entry that is no cost, too. An ordinary matrix is read once, where it is.
CostSurvey survey_matrix(const Problem& problem, const DeviceMatrix& values);
CostSurvey survey_functor(const Problem& problem);

/// This rank's pairs between points with mass that cost less than `limit`. It polls the monitor.
AllowedPairs pairs_below(const Problem& problem, double limit, Monitor& monitor);

/// Makes the matrix's costs from `least` up infinite, in `copy`. That is the problem's matrix
/// already, or is empty and becomes it.
void forbid_costs_from(double least, Problem& problem, Buffer<std::byte>& copy);

}  // namespace sower
