#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sower::cli {

/// Each item without the spaces around it.
std::vector<std::string> split_at_commas(std::string_view list);

}  // namespace sower::cli
