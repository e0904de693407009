#include "host/cli/writing/paths.hpp"

#include "host/core/staged_file.hpp"
#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>
#include <filesystem>

namespace sower::cli {
namespace {

namespace fs = std::filesystem;

bool same_file(const std::string& x, const std::string& y) {
  std::error_code error;
  if (fs::exists(x, error)) return fs::is_regular_file(x, error) && fs::equivalent(x, y, error);
  return fs::weakly_canonical(fs::absolute(x, error), error) ==
         fs::weakly_canonical(fs::absolute(y, error), error);
}

}  // namespace

std::string extension_of(const std::string& path) {
  const std::string extension = io::lower_case(std::filesystem::path(path).extension().string());
  return extension.empty() && path.starts_with("/dev/") ? ".csv" : extension;
}

void check_extension(const std::string& option, const std::string& path,
                     const std::vector<std::string>& allowed) {
  if (path.empty() || std::ranges::count(allowed, extension_of(path)) > 0) return;
  std::string listed;
  for (const std::string& extension : allowed)
    listed += (listed.empty() ? "" : &extension == &allowed.back() ? " or " : ", ") + extension;
  refuse(option, " is ", path, "; its name must end in ", listed);
}

void check_places(const std::vector<std::string>& inputs,
                  const std::vector<std::pair<std::string, std::string>>& outputs) {
  std::vector<std::pair<std::string, std::string>> taken;
  taken.reserve(inputs.size());
  for (const std::string& path : inputs) taken.emplace_back("an input", path);
  for (const auto& [option, path] : outputs) {
    if (path.empty()) continue;
    for (const auto& [owner, other] : taken) {
      if (same_file(path, other))
        refuse(option, " is ", path, ", which is also ", owner, "; it would be overwritten");
    }
    StagedFile::check_writable(path);
    taken.emplace_back(option, path);
  }
}

}  // namespace sower::cli
