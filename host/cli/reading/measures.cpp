#include "host/cli/reading/measures.hpp"

#include "host/cli/reading/column_choice.hpp"
#include "host/cli/reading/references.hpp"
#include "host/cli/reading/row_names.hpp"
#include "host/core/text.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sower::cli {
namespace {

bool is_whole(const InputFile& file, const Columns& columns) {
  return file.table() == nullptr && columns.size() == file.width() &&
         std::ranges::is_sorted(columns);
}

std::size_t weight_count(const LoadedMeasure& loaded) {
  return loaded.weights_column ? loaded.weights_file->rows() : loaded.weights_file->width();
}

std::optional<double> weight_of(const LoadedMeasure& loaded, std::size_t row) {
  if (loaded.weights_file) {
    return loaded.weights_column ? loaded.weights_file->number(row, *loaded.weights_column)
                                 : loaded.weights_file->number(0, row);
  }
  if (!loaded.file) return std::nullopt;
  const std::vector<double>& own = loaded.file->pixel_weights();
  return own.empty() ? std::nullopt : std::optional(own[row]);
}

}  // namespace

std::string LoadedMeasure::weight_place(std::size_t row) const {
  if (!weights_file) return file->place(row);
  if (!weights_column) return weights_file->place(0, row);
  return weights_file->width() > 1 ? weights_file->place(row, *weights_column)
                                   : weights_file->place(row);
}

void open_weights(LoadedMeasure& loaded, const std::string& given, const std::string& option,
                  const OpenFile& open) {
  if (loaded.file && !loaded.file->pixel_weights().empty()) {
    refuse(option, " cannot be used with ", loaded.file->name(),
           ", whose pixels carry their own weights");
  }
  const Reference reference = resolve(option, given, loaded.file.get());
  loaded.weights_file = reference.path.empty() ? loaded.file : open(reference.path);
  const InputFile& file = *loaded.weights_file;
  if (file.image() != nullptr)
    refuse(option, ": ", file.name(),
           " is a picture; give it as the points, with --image-as density");
  if (!reference.columns.empty()) {
    loaded.weights_column = find_column(file, reference.columns);
    if (!loaded.weights_column)
      refuse(option, ": ", file.name(), " has no column '", reference.columns, "'; ",
             available_columns(file));
  } else if (file.rows() > 1 || file.numeric_columns().size() < file.width()) {
    loaded.weights_column = choose_weights(file, option);
  }
  if (!loaded.file) return;
  const std::size_t count = weight_count(loaded);
  if (count != loaded.file->rows()) {
    refuse(option, ": ", file.name(), " has ", count, " weights, but ", loaded.file->name(),
           " has ", loaded.file->rows(), " points; it needs one for each");
  }
  if (loaded.weights_column) check_row_names(*loaded.file, file);
}

void read_measure(LoadedMeasure& loaded, bool drop_missing, const RankGroup& ranks) {
  if (!loaded.file && !loaded.weights_file && !loaded.row_values.file) return;
  const std::size_t rows = loaded.file           ? loaded.file->rows()
                           : loaded.weights_file ? weight_count(loaded)
                                                 : loaded.row_values.file->rows();
  const IndexRange part = loaded.part = ranks.shard_of(rows);
  const bool as_stored = loaded.file && is_whole(*loaded.file, loaded.columns) && !drop_missing &&
                         part.size() == loaded.file->held().size();
  const Columns copied = as_stored ? Columns() : loaded.columns;
  std::vector<double> points;
  std::vector<double> weights;
  points.reserve(part.size() * copied.size());
  for (std::size_t row = part.begin; row < part.end; ++row) {
    const std::size_t before = points.size();
    std::string missing;
    for (const std::size_t k : copied) {
      points.push_back(loaded.file->number(row, k));
      if (std::isnan(points.back()) && missing.empty())
        missing = drop_missing ? "dropped" : loaded.file->place(row, k);
    }
    const std::optional<double> weight = weight_of(loaded, row);
    if (weight && std::isnan(*weight) && missing.empty())
      missing = drop_missing ? "dropped" : loaded.weight_place(row);
    if (missing.empty() && loaded.row_values.file && row < loaded.row_values.file->rows())
      missing = loaded.row_values.missing_place(row);
    if (missing.empty()) {
      if (weight) weights.push_back(*weight);
      if (drop_missing) loaded.kept.push_back(row);
      continue;
    }
    if (!drop_missing)
      refuse(missing,
             " is missing or NaN; fill it in, or pass --drop-missing to leave such rows out");
    points.resize(before);
  }
  if (!weights.empty()) loaded.measure.weights = std::move(weights);
  if (loaded.columns.empty()) return;
  loaded.measure.points = loaded.file->array();
  if (!as_stored) loaded.measure.points = {std::move(points), std::ssize(copied)};
}

std::vector<std::size_t> rows_of_points(const LoadedMeasure& loaded) {
  if (!loaded.kept.empty() ||
      (loaded.file && !loaded.columns.empty() && loaded.measure.points.rows() == 0))
    return loaded.kept;
  std::vector<std::size_t> all(loaded.part.size());
  std::iota(all.begin(), all.end(), loaded.part.begin);
  return all;
}

}  // namespace sower::cli
