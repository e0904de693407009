#pragma once

#include "host/cli/inputs.hpp"

namespace sower::cli {

/// A message of the library's, with its fields and indices replaced by options, files and lines.
std::string in_users_terms(std::string_view message, const Inputs& inputs);

}  // namespace sower::cli
