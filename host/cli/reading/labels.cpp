#include "host/cli/reading/labels.hpp"

#include "host/cli/reading/references.hpp"
#include "host/cli/reading/row_names.hpp"
#include "host/core/message.hpp"
#include "host/io/files.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>

namespace sower::cli {
namespace {

/// Of a file that holds only labels, perhaps beside row names.
std::optional<std::size_t> only_column(const InputFile& file) {
  const bool named = file.width() == 2 && file.table() != nullptr && file.table()->has_row_names();
  return file.width() == 1 || named ? std::optional(file.width() - 1) : std::nullopt;
}

/// A file that holds only text does not show whether its first line is a header, so the number of
/// labels that are needed decides. Spaces in a file of one column belong to the labels.
FileHandle open_labels(const std::string& path, const io::TableHints& given, std::size_t count,
                       bool one_column) {
  const std::string bytes = io::read_file(path);
  io::TableHints hints = given;
  if (one_column && !hints.delimiter && bytes.find_first_of(",;|\t") == std::string::npos)
    hints.delimiter = ',';
  auto file = std::make_shared<const InputFile>(io::file_name(path), bytes, hints, ImageAs::colors);
  if (file->table() == nullptr || hints.header ||
      file->rows() != (file->names().empty() ? count + 1 : count - 1))
    return file;
  // Numbers are never a header: one too many of them is a mistake.
  if (file->names().empty() && !file->numeric_columns().empty()) return file;
  if (!file->names().empty() && file->table()->is_numeric(file->width() - 1)) return file;
  hints.header = file->names().empty();
  auto again =
      std::make_shared<const InputFile>(io::file_name(path), bytes, hints, ImageAs::colors);
  // A first line that is repeated below is a label, not a header.
  for (std::size_t row = 0; *hints.header && row < again->rows(); ++row) {
    if (again->table()->cells(row).back() == again->names().back()) return file;
  }
  return again;
}

}  // namespace

RowValues find_labels(const Arguments& arguments, const FileHandle& points, std::size_t count,
                      OpenFiles& files) {
  const Reference reference = resolve("--labels", arguments.labels, points.get());
  const bool own = reference.path.empty() || reference.path == arguments.support.points;
  if (!own) files.note(reference.path);
  const FileHandle file =
      own ? points : open_labels(reference.path, arguments.hints, count, reference.columns.empty());
  if (file->image() != nullptr) refuse("--labels: ", file->name(), " is a picture");
  if (file->rows() != count) {
    refuse("--labels: ", file->name(), " has ", file->rows(), " labels, but the support has ",
           count, " points; it needs one for each");
  }
  const std::optional<std::size_t> column =
      reference.columns.empty() ? only_column(*file) : find_column(*file, reference.columns);
  if (!column)
    refuse("--labels: name one column of ", file->name(), ", as ", file->name(), ":COLUMN; ",
           available_columns(*file));
  if (points) check_row_names(*points, *file);
  return {file, {*column}, true};
}

bool is_exact_label(double number) {
  constexpr double kFirstInexactInteger = 0x1p53;
  return std::abs(number) < kFirstInexactInteger;
}

Labels read_labels(const RowValues& labels, const std::vector<std::size_t>& rows) {
  const io::Table* table = labels.file->table();
  const auto number_at = [&](std::size_t row) {
    return table != nullptr ? table->peek(row, labels.columns[0])
                            : labels.file->number(row, labels.columns[0]);
  };
  const bool numeric =
      std::ranges::all_of(rows, [&](std::size_t row) { return is_exact_label(number_at(row)); });
  const auto key_of = [&](std::size_t row) {
    return numeric ? std::pair(number_at(row), std::string()) : std::pair(0.0, labels.text_at(row));
  };
  std::map<std::pair<double, std::string>, std::size_t> found;
  for (const std::size_t row : rows) found.emplace(key_of(row), row);
  Labels result;
  for (auto& [key, first_row] : found) {
    result.classes.push_back(labels.text_at(first_row));
    first_row = result.classes.size() - 1;
  }
  result.positions.reserve(rows.size());
  for (const std::size_t row : rows) {
    const std::size_t position = found.at(key_of(row));
    result.positions.push_back(static_cast<std::int64_t>(position));
    if (numeric && !result.merged && labels.text_at(row) != result.classes[position])
      result.merged.emplace(result.classes[position], labels.text_at(row));
  }
  return result;
}

std::optional<std::pair<std::string, std::string>> find_near_duplicates(
    const std::vector<std::string>& classes) {
  std::map<std::string, std::string> seen;
  for (const std::string& label : classes) {
    std::string plain = io::lower_case(label);
    if (plain.ends_with('.')) plain.pop_back();
    const auto [earlier, is_new] = seen.emplace(std::move(plain), label);
    if (!is_new) return std::pair(earlier->second, label);
  }
  return std::nullopt;
}

}  // namespace sower::cli
