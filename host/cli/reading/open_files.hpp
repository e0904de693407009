#pragma once

#include "host/cli/common/console.hpp"
#include "host/cli/reading/input_file.hpp"

#include <map>

namespace sower::cli {

/// Reads each path once, since a pipe cannot be read twice.
class OpenFiles {
 public:
  OpenFiles(const Arguments& arguments, Console& console)
      : arguments_(arguments), console_(console) {}

  FileHandle open(const std::string& path);
  /// For a file with a row for each source point. Of an NPY file, only this rank's rows are read.
  FileHandle open_shard(const std::string& path);
  /// For a file that is read some other way.
  void note(const std::string& path) { files_[path]; }
  [[nodiscard]] std::vector<std::string> paths() const;

 private:
  const Arguments& arguments_;
  Console& console_;
  std::map<std::string, FileHandle> files_;
  std::map<std::string, FileHandle> shards_;
};

}  // namespace sower::cli
