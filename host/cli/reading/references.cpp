#include "host/cli/reading/references.hpp"

#include "host/cli/common/lists.hpp"
#include "host/cli/reading/columns.hpp"
#include "host/core/text.hpp"

#include <algorithm>
#include <filesystem>

namespace sower::cli {
namespace {

bool is_file(const std::string& path) {
  std::error_code error;
  return path == "-" ||
         (std::filesystem::exists(path, error) && !std::filesystem::is_directory(path, error));
}

}  // namespace

Reference resolve(const std::string& option, const std::string& given, const InputFile* points) {
  const bool is_column = points != nullptr &&
                         std::ranges::all_of(split_at_commas(given), [&](const std::string& word) {
                           return find_column(*points, word).has_value();
                         });
  if (is_column && is_file(given)) {
    refuse(option, " '", given, "' is both a file and a column; write ./", given, " or ",
           points->name(), ":", given);
  }
  if (is_column) return {"", given};
  const std::size_t colon = is_file(given) ? std::string::npos : given.rfind(':');
  const std::string path = given.substr(0, colon);
  if (!is_file(path)) {
    refuse(option, " '", given, "' is not a file",
           points != nullptr
               ? text(", nor a column of ", points->name(), "; ", available_columns(*points))
               : "");
  }
  return {path, colon != std::string::npos ? given.substr(colon + 1) : ""};
}

}  // namespace sower::cli
