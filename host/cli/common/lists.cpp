#include "host/cli/common/lists.hpp"

#include "host/io/numbers.hpp"

#include <algorithm>

namespace sower::cli {

std::vector<std::string> split_at_commas(std::string_view list) {
  std::vector<std::string> items;
  for (std::size_t start = 0; start <= list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    items.emplace_back(io::trimmed(list.substr(start, end - start)));
    start = end + 1;
  }
  return items;
}

}  // namespace sower::cli
