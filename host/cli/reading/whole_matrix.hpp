#pragma once

#include "host/cli/reading/columns.hpp"

namespace sower::cli {

/// This rank's rows of a file, all but its row names, which must be numbers. `advice` follows a
/// missing one's place.
Matrix whole_matrix(const InputFile& file, const std::string& option, const std::string& advice,
                    Columns& columns, const Team& team = Team());

}  // namespace sower::cli
