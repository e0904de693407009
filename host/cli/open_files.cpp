#include "host/cli/open_files.hpp"

#include "host/core/text.hpp"
#include "host/io/npy.hpp"

#include <algorithm>
#include <filesystem>

namespace sower::cli {

bool is_file(const std::string& path) {
  std::error_code error;
  return path == "-" ||
         (std::filesystem::exists(path, error) && !std::filesystem::is_directory(path, error));
}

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

void check_row_names(const InputFile& points, const InputFile& values) {
  const io::Table* first = points.table();
  const io::Table* second = values.table();
  if (first == second || first == nullptr || second == nullptr) return;
  const bool same_key = !first->names().empty() && !second->names().empty() &&
                        first->names()[0] == second->names()[0] && !first->is_numeric(0);
  if (!same_key && !(first->has_row_names() && second->has_row_names())) return;
  std::vector<std::string> ours;
  std::vector<std::string> theirs;
  for (std::size_t row = 0; row < first->rows(); ++row) {
    ours.push_back(first->cells(row)[0]);
    theirs.push_back(second->cells(row)[0]);
  }
  const auto row = static_cast<std::size_t>(std::ranges::mismatch(ours, theirs).in1 - ours.begin());
  if (row == ours.size()) return;
  const std::string message =
      text(second->place(row), " is named '", theirs[row], "', but ", first->place(row),
           " is named '", ours[row], "'; put the rows in the same order");
  std::ranges::sort(ours);
  std::ranges::sort(theirs);
  // Other names altogether, such as an index that starts again, say nothing about the order.
  if (ours == theirs) refuse(message);
}

FileHandle OpenFiles::open(const std::string& path) {
  FileHandle& file = files_[path];
  if (file) return file;
  if (path == "-" && arguments_.team().several())
    refuse("several ranks cannot all read standard input; give a file");
  file = std::make_shared<const InputFile>(path, arguments_.hints, arguments_.image_as);
  if (file->table() != nullptr) {
    for (const std::string& remark : file->table()->remarks())
      console_.warn(file->name() + ": " + remark);
  }
  return file;
}

FileHandle OpenFiles::open_part(const std::string& path) {
  const Team team = arguments_.team();
  if (!team.several() || arguments_.command == Command::barycenter || !io::NpyRows::can_read(path))
    return open(path);
  note(path);
  FileHandle& file = parts_[path];
  if (!file) file = std::make_shared<const InputFile>(path, team);
  return file;
}

std::vector<std::string> OpenFiles::paths() const {
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const auto& [path, file] : files_) paths.push_back(path);
  return paths;
}

Matrix whole_matrix(const InputFile& file, const std::string& option, const std::string& advice,
                    Columns& columns, const Team& team) {
  if (file.image() != nullptr) refuse(option, ": ", file.name(), " is a picture");
  const io::Table* table = file.table();
  const bool named = table != nullptr && file.width() > 1 &&
                     (table->has_row_names() || (!table->is_numeric(0) && !table->is_empty(0)));
  for (std::size_t k = named ? 1 : 0; k < file.width(); ++k) columns.push_back(k);
  const Part part = team.part_of(file.rows());
  if (table == nullptr && part.size() == file.held().size()) return file.array();
  std::vector<double> values;
  for (std::size_t row = part.begin; row < part.end; ++row) {
    for (const std::size_t k : columns) {
      values.push_back(file.number(row, k));
      if (std::isnan(values.back())) refuse(file.place(row, k), " is missing or NaN; ", advice);
    }
  }
  return {std::move(values), std::ssize(columns)};
}

}  // namespace sower::cli
