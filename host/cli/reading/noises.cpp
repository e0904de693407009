#include "host/cli/reading/noises.hpp"

#include "host/cli/common/lists.hpp"
#include "host/cli/reading/references.hpp"
#include "host/cli/reading/row_names.hpp"
#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>

namespace sower::cli {
namespace {

/// For each coordinate, its place among the names, if they are the same names. Otherwise `places`,
/// or if that is empty their own order.
Columns places_by_name(std::vector<std::string> names, const LoadedMeasure& points,
                       Columns places) {
  while (places.size() < points.columns.size()) places.push_back(places.size());
  if (points.file->names().empty()) return places;
  std::vector<std::string> wanted;
  wanted.reserve(places.size());
  for (const std::size_t k : points.columns)
    wanted.push_back(io::lower_case(points.file->names()[k]));
  for (std::string& name : names) name = io::lower_case(name);
  if (!std::ranges::is_permutation(wanted, names)) return places;
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    const auto found = std::ranges::find(names, wanted[k]);
    places[k] = found - names.begin();
    *found = "\n";  // so that a repeated name goes on to its next column
  }
  return places;
}

/// One covariance, whose rows are in the order of its columns unless they have the names too.
Matrix read_square(const NoiseArguments& noise, const NoiseValues& values,
                   const LoadedMeasure& points) {
  const auto& [file, columns, is_text] = values.by_row;
  const Columns places = places_by_name(values.names, points, {});
  std::vector<std::string> row_names;
  for (std::size_t row = 0; file->table() != nullptr && row < file->rows(); ++row)
    row_names.push_back(file->table()->cells(row)[0]);
  const Columns rows = places_by_name(row_names, points, places);
  std::vector<double> entries;
  for (const std::size_t row : rows) {
    for (const std::size_t k : places) {
      if (std::isnan(entries.emplace_back(file->number(row, columns[k]))))
        refuse(noise.option, ": ", file->place(row, columns[k]), " is missing or NaN; fill it in");
    }
  }
  return {std::move(entries), std::ssize(places)};
}

}  // namespace

NoiseValues find_noise(const NoiseArguments& noise, const FileHandle& points, OpenFiles& files) {
  const auto& [kind, option, given] = noise;
  std::vector<double> listed;
  for (const std::string& word : split_at_commas(given)) listed.push_back(io::plain_number(word));
  if (given == "nan" ||
      std::ranges::none_of(listed, [](double value) { return std::isnan(value); })) {
    const auto width = std::ssize(listed);
    return {{std::move(listed), width}, {}};
  }
  const Reference reference = resolve(option, given, points.get());
  const FileHandle file = reference.path.empty() ? points : files.open(reference.path);
  if (file->image() != nullptr) refuse(option, ": ", file->name(), " is a picture");
  const Columns columns = reference.columns.empty()
                              ? file->numeric_columns()
                              : listed_columns(*file, reference.columns, option);
  if (columns.empty()) refuse(option, ": ", file->name(), " has no column of numbers");
  const RowValues data{file, columns};
  // Columns that the user listed stay in that order.
  std::vector<std::string> names;
  if (reference.columns.empty() && !file->names().empty()) {
    for (const std::size_t k : columns) names.push_back(file->names()[k]);
  }
  // Whether a square is one covariance is known only with the coordinates.
  const bool is_covariance = std::holds_alternative<Covariance>(kind);
  if (is_covariance && file != points && file->rows() == columns.size()) return {{}, data, names};
  if (file->rows() == points->rows()) {
    check_row_names(*points, *file);
    return {{}, data, names};
  }
  const bool by_coordinate = std::holds_alternative<Gaussian>(kind) && columns.size() == 1 &&
                             file->rows() <= points->width();
  if (file->rows() > 1 && !by_coordinate) {
    refuse(option, ": ", file->name(), " has ", file->rows(), " rows, but ", points->name(),
           " has ", points->rows(), " points; it needs one for each",
           is_covariance ? ", or to be one square matrix" : "");
  }
  listed.clear();
  for (std::size_t row = 0; row < file->rows(); ++row) {
    for (const std::size_t k : columns) listed.push_back(file->number(row, k));
  }
  const auto width = std::ssize(listed);
  return {{std::move(listed), width}, {}, file->rows() == 1 ? names : std::vector<std::string>()};
}

void match_to_coordinates(const NoiseArguments& noise, NoiseValues& values,
                          const LoadedMeasure& points) {
  const FileHandle file = values.by_row.file;
  const std::size_t dimension = points.columns.size();
  if (std::holds_alternative<Covariance>(noise.kind)) {
    if (!file || file == points.file) return;
    if (file->rows() == dimension && values.by_row.columns.size() == dimension) {
      values = {read_square(noise, values, points), {}};
    } else if (file->rows() != points.file->rows()) {
      refuse(noise.option, ": ", file->name(), " is ", file->rows(), " x ", file->rows(), ", but ",
             points.file->name(), " has dimension ", dimension);
    }
    return;
  }
  if (values.names.size() != dimension) return;
  Columns columns;
  std::vector<double> shared;
  for (const std::size_t place : places_by_name(values.names, points, {})) {
    if (file) {
      columns.push_back(values.by_row.columns[place]);
    } else {
      shared.push_back(values.shared(0, static_cast<std::int64_t>(place)));
    }
  }
  const auto width = std::ssize(shared);
  values = {{std::move(shared), width}, {file, std::move(columns)}};
}

Matrix read_noise(const NoiseValues& values, const std::vector<std::size_t>& rows) {
  const RowValues& data = values.by_row;
  if (!data.file) return values.shared;
  std::vector<double> numbers;
  for (const std::size_t row : rows) {
    for (const std::size_t k : data.columns) numbers.push_back(data.file->number(row, k));
  }
  return {std::move(numbers), std::ssize(data.columns)};
}

Noise noise_with(Noise kind, const Matrix& values) {
  std::visit([&values](auto& noise) { noise = {values}; }, kind);
  return kind;
}

}  // namespace sower::cli
