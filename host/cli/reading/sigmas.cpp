#include "host/cli/reading/sigmas.hpp"

#include "host/cli/common/lists.hpp"
#include "host/cli/reading/references.hpp"
#include "host/cli/reading/row_names.hpp"
#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>

namespace sower::cli {

Sigmas find_sigmas(const std::string& given, const FileHandle& points, OpenFiles& files) {
  std::vector<double> listed;
  for (const std::string& word : split_at_commas(given)) listed.push_back(io::plain_number(word));
  if (given == "nan" ||
      std::ranges::none_of(listed, [](double value) { return std::isnan(value); })) {
    const auto width = std::ssize(listed);
    return {{std::move(listed), width}, {}};
  }
  const Reference reference = resolve("--sigma", given, points.get());
  const FileHandle file = reference.path.empty() ? points : files.open(reference.path);
  if (file->image() != nullptr) refuse("--sigma: ", file->name(), " is a picture");
  const Columns columns = reference.columns.empty()
                              ? file->numeric_columns()
                              : listed_columns(*file, reference.columns, "--sigma");
  if (columns.empty()) refuse("--sigma: ", file->name(), " has no column of numbers");
  const RowValues data{file, columns};
  // Columns that the user listed stay in that order.
  std::vector<std::string> names;
  if (reference.columns.empty() && !file->names().empty()) {
    for (const std::size_t k : columns) names.push_back(file->names()[k]);
  }
  if (file->rows() == points->rows()) {
    check_row_names(*points, *file);
    return {{}, data, names};
  }
  if (file->rows() > 1 && (columns.size() > 1 || file->rows() > points->width())) {
    refuse("--sigma: ", file->name(), " has ", file->rows(), " rows, but ", points->name(), " has ",
           points->rows(), " points; it needs one for each");
  }
  listed.clear();
  for (std::size_t row = 0; row < file->rows(); ++row) {
    for (const std::size_t k : columns) listed.push_back(file->number(row, k));
  }
  const auto width = std::ssize(listed);
  return {{std::move(listed), width}, {}, file->rows() == 1 ? names : std::vector<std::string>()};
}

void match_to_coordinates(Sigmas& sigmas, const InputFile& points, const Columns& coordinates) {
  if (points.names().empty() || sigmas.names.size() != coordinates.size()) return;
  std::vector<std::string> wanted;
  wanted.reserve(coordinates.size());
  for (const std::size_t k : coordinates) wanted.push_back(points.names()[k]);
  if (wanted == sigmas.names || !std::ranges::is_permutation(wanted, sigmas.names)) return;
  Columns columns;
  std::vector<double> shared;
  for (const std::string& name : wanted) {
    const auto found = std::ranges::find(sigmas.names, name);
    const auto place = found - sigmas.names.begin();
    found->clear();  // so that a repeated name goes on to its next column
    if (sigmas.by_row.file) {
      columns.push_back(sigmas.by_row.columns[place]);
    } else {
      shared.push_back(sigmas.shared(0, place));
    }
  }
  const auto width = std::ssize(shared);
  sigmas = {
      {std::move(shared), width}, {sigmas.by_row.file, std::move(columns)}, std::move(wanted)};
}

Matrix read_sigmas(const Sigmas& sigmas, const std::vector<std::size_t>& rows) {
  const RowValues& data = sigmas.by_row;
  if (!data.file) return sigmas.shared;
  std::vector<double> values;
  for (const std::size_t row : rows) {
    for (const std::size_t k : data.columns) values.push_back(data.file->number(row, k));
  }
  return {std::move(values), std::ssize(data.columns)};
}

}  // namespace sower::cli
