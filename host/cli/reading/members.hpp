#pragma once

// The problems of a batch, which --by tells apart by a column.

#include "host/cli/reading/measures.hpp"

namespace sower::cli {

struct BatchMember {
  std::string label;
  /// Its points of each measure. The support's are empty if that serves every problem.
  std::vector<std::size_t> source{};
  std::vector<std::size_t> support{};
};

/// Gives each measure that has the column its `row_values`. The source must have it.
void find_member_columns(const std::string& column, LoadedMeasure& source, LoadedMeasure& support);

/// In the order of their labels.
std::vector<BatchMember> read_members(const LoadedMeasure& source, const LoadedMeasure& support);

/// All of it, for no points.
Measure part_of(const Measure& whole, const std::vector<std::size_t>& points);

}  // namespace sower::cli
