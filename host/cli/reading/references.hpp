#pragma once

#include "host/cli/reading/input_file.hpp"

namespace sower::cli {

/// What an option that takes a column of the points' file, FILE or FILE:COLUMN refers to.
struct Reference {
  /// Empty for the points' own file.
  std::string path;
  /// Empty if none was named.
  std::string columns;
};

/// `points` may be null.
Reference resolve(const std::string& option, const std::string& given, const InputFile* points);

}  // namespace sower::cli
