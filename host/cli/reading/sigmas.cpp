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
  if (file->rows() == points->rows()) {
    check_row_names(*points, *file);
    return {{}, data};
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
  return {{std::move(listed), width}, {}};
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
