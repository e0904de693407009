#pragma once

#include "host/cli/reading/columns.hpp"

namespace sower::cli {

/// This rank's rows of a file of numbers, without any column of row names. `columns` gets those
/// that were read. `advice` ends the refusal of a missing value.
Matrix whole_matrix(const InputFile& file, const std::string& option, const std::string& advice,
                    Columns& columns, const RankGroup& ranks = RankGroup());

}  // namespace sower::cli
