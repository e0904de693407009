#include "host/cli/reading/new_observations.hpp"

#include "host/cli/reading/column_choice.hpp"
#include "host/cli/reading/noises.hpp"
#include "host/cli/reading/whole_matrix.hpp"
#include "host/core/text.hpp"

#include <algorithm>

namespace sower::cli {
namespace {

/// The file's columns that have the model's names, in its order. Empty unless both have names.
Columns same_names(const InputFile& model, const Columns& columns, const InputFile& file) {
  Columns found;
  if (model.names().empty() || file.names().empty()) return found;
  for (const std::size_t k : columns) {
    const std::optional<std::size_t> own = find_column(file, model.names()[k]);
    if (!own) {
      refuse("--predict: ", file.name(), " has no column '", model.names()[k], "', as ",
             model.name(), " does; ", available_columns(file));
    }
    found.push_back(*own);
  }
  return found;
}

void load_new_matrix(const Arguments& arguments, Inputs& inputs) {
  LoadedMeasure& rows = inputs.new_points;
  const InputFile& file = *rows.file;
  Columns columns;
  Matrix values = whole_matrix(file, "--predict", "fill it in", columns);
  rows.part = {0, file.rows()};
  if (columns.size() == inputs.cost_columns.size() && file.names() != inputs.cost_file->names()) {
    if (Columns matched = same_names(*inputs.cost_file, inputs.cost_columns, file);
        !matched.empty()) {
      columns = std::move(matched);
      values = read_noise({{}, {rows.file, columns}}, rows_of_points(rows));
    }
  }
  rows.row_values = {rows.file, std::move(columns)};
  inputs.new_noise = noise_with(arguments.noise.kind, values);
}

}  // namespace

void load_new_observations(const Arguments& arguments, OpenFiles& files, Inputs& inputs) {
  const LoadedMeasure& source = inputs.sources[0];
  LoadedMeasure& points = inputs.new_points;
  points.file = files.open(arguments.plan.predict);
  if (inputs.cost_file) {
    load_new_matrix(arguments, inputs);
    return;
  }
  NoiseArguments noise = arguments.noise;
  const FileHandle& own = source.row_values.file;
  if (!arguments.plan.predict_noise.empty()) {
    noise = {noise.kind, "--predict-noise", arguments.plan.predict_noise};
  } else if (own && own != source.file) {
    refuse("--predict needs --predict-noise, since ", noise.option, " has a row for each of ",
           source.file->name());
  }
  NoiseValues values;
  if (own && arguments.plan.predict_noise.empty()) {
    const Columns named = same_names(*own, source.row_values.columns, *points.file);
    if (named.empty() && points.file->width() != own->width())
      refuse("--predict needs --predict-noise, or the columns of ", own->name());
    values.by_row = {points.file, named.empty() ? source.row_values.columns : named};
  } else {
    values = find_noise(noise, points.file, files);
  }
  points.columns = same_names(*source.file, source.columns, *points.file);
  if (points.columns.empty() && points.file->width() == source.file->width())
    points.columns = source.columns;
  if (points.columns.empty()) {
    const Columns taken = values.by_row.file == points.file ? values.by_row.columns : Columns();
    points.columns = choose_coordinates({*points.file, "", taken}, "the source's names", false);
  }
  match_to_coordinates(noise, values, points);
  points.row_values = values.by_row;
  read_measure(points, arguments.drop_missing, RankGroup());
  inputs.new_noise = noise_with(noise.kind, read_noise(values, rows_of_points(points)));
}

}  // namespace sower::cli
