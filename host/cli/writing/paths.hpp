#pragma once

#include <string>
#include <utility>
#include <vector>

namespace sower::cli {

/// In lower case, with its dot. A device such as /dev/stdout gets CSV.
std::string extension_of(const std::string& path);
/// An empty path passes.
void check_extension(const std::string& option, const std::string& path,
                     const std::vector<std::string>& allowed);

/// Each output is an option and its path, which must be writable, and no input's or other output's.
void check_places(const std::vector<std::string>& inputs,
                  const std::vector<std::pair<std::string, std::string>>& outputs);

}  // namespace sower::cli
