#pragma once

#include "host/cli/columns.hpp"
#include "host/cli/console.hpp"

#include <map>
#include <memory>

namespace sower::cli {

using FileHandle = std::shared_ptr<const InputFile>;

bool is_file(const std::string& path);

/// What an option that takes a column of the points' file, FILE or FILE:COLUMN refers to.
struct Reference {
  /// Empty for the points' own file.
  std::string path;
  /// Empty if none was named.
  std::string columns;
};

/// `points` may be null.
Reference resolve(const std::string& option, const std::string& given, const InputFile* points);

/// Two tables with row names must list them alike, or values would land on the wrong points.
void check_row_names(const InputFile& points, const InputFile& values);

/// Reads each path once, since a pipe cannot be read twice.
class OpenFiles {
 public:
  OpenFiles(const Arguments& arguments, Console& console)
      : arguments_(arguments), console_(console) {}

  FileHandle open(const std::string& path);
  /// For a file with a row for each source point. Of an NPY file, only this rank's rows are read.
  FileHandle open_part(const std::string& path);
  /// For a file that is read some other way.
  void note(const std::string& path) { files_[path]; }
  [[nodiscard]] std::vector<std::string> paths() const;

 private:
  const Arguments& arguments_;
  Console& console_;
  std::map<std::string, FileHandle> files_;
  std::map<std::string, FileHandle> parts_;
};

/// This rank's rows of a file, all but its row names, which must be numbers. `advice` follows a
/// missing one's place.
Matrix whole_matrix(const InputFile& file, const std::string& option, const std::string& advice,
                    Columns& columns, const Team& team = Team());

}  // namespace sower::cli
