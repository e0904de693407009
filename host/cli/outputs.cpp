#include "host/cli/outputs.hpp"

#include "host/io/csv_writer.hpp"
#include "host/io/npy.hpp"
#include "host/io/numbers.hpp"
#include "host/staged_file.hpp"
#include "host/text.hpp"

#include <algorithm>

namespace sower::cli {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const std::string& path) {
  return io::lower_case(fs::path(path).extension().string());
}

void check_extension(const std::string& option, const std::string& path, bool png_fits,
                     const std::string& png_rule) {
  const std::string extension = extension_of(path);
  // A device such as /dev/stdout gets CSV.
  if (path.empty() || extension == ".npy" || extension == ".csv" ||
      (extension.empty() && path.starts_with("/dev/")))
    return;
  if (extension != ".png")
    refuse(option, " is ", path, "; its name must end in .npy, .csv or .png");
  if (!png_fits) refuse(option, " is ", path, "; a .png needs ", png_rule);
}

bool same_file(const std::string& x, const std::string& y) {
  std::error_code error;
  if (fs::exists(x, error)) return fs::is_regular_file(x, error) && fs::equivalent(x, y, error);
  return fs::weakly_canonical(fs::absolute(x, error), error) ==
         fs::weakly_canonical(fs::absolute(y, error), error);
}

bool is_picture(const LoadedMeasure& loaded) {
  return loaded.file && loaded.file->image() != nullptr;
}

/// The input's headings, renamed where they would clash with `added`, and then those.
void add_headings(io::CsvWriter& csv, const InputFile* file,
                  const std::vector<std::string>& added) {
  for (std::size_t k = 0; file != nullptr && k < file->width(); ++k) {
    const std::string name = file->names().empty() ? text("x", k + 1) : file->names()[k];
    csv.add_text(std::ranges::count(added, io::lower_case(name)) > 0 ? "input_" + name : name);
  }
  for (const std::string& name : added) csv.add_text(name);
  csv.end_row();
}

void add_input_cells(io::CsvWriter& csv, const InputFile* file, std::size_t row) {
  if (file == nullptr) return;
  const io::Table* table = file->table();
  if (table == nullptr) {
    for (std::size_t k = 0; k < file->width(); ++k) {
      const double value = file->number(row, k);
      csv.add_text(std::isnan(value) ? "" : io::number_text(value));
    }
    return;
  }
  const std::vector<std::string> cells = table->cells(row);
  for (std::size_t k = 0; k < cells.size(); ++k) {
    // As typed, so that 007 keeps its zeros, unless that needs the input's decimal mark.
    const double value = table->peek(row, k);
    const bool respell =
        table->is_numeric(k) && !std::isnan(value) && io::plain_number(cells[k]) != value;
    csv.add_text(respell ? io::number_text(value) : cells[k]);
  }
}

/// A row that was left out has no weight.
std::vector<double> weights_by_row(const LoadedMeasure& support, const Solution& solution) {
  if (support.kept.empty()) return solution.weights();
  std::vector<double> weights(support.file->rows());
  for (std::size_t j = 0; j < support.kept.size(); ++j)
    weights[support.kept[j]] = solution.weights()[j];
  return weights;
}

std::string density_png(const io::Image& grid, const std::vector<double>& weights) {
  io::Image image = io::blank_image(grid.width, grid.height);
  image.deep = true;
  const double top = std::ranges::max(weights);
  for (std::size_t entry = 0; entry < 3 * weights.size(); ++entry)
    image.set_level(entry / 3, entry % 3, weights[entry / 3] / top);
  return io::write_png(image);
}

}  // namespace

void check_outputs(const Arguments& arguments, const Inputs& inputs) {
  const bool colors = arguments.image_as == ImageAs::colors;
  check_extension("--out", arguments.out,
                  is_picture(inputs.support) && !colors && arguments.etas.size() == 1,
                  "one eta, and a picture as the support, with --image-as density or darkness");
  check_extension("--map", arguments.map,
                  is_picture(inputs.source) && colors && inputs.support.columns.size() == 3,
                  "a picture of colours as the source, and colours as the support");
  if (!arguments.map.empty() && inputs.support.columns.empty())
    refuse("--map needs the support's points; give --support");
  if (!arguments.plot.empty() && extension_of(arguments.plot) != ".png") {
    refuse("--plot is ", arguments.plot, "; its name must end in .png");
  }
  std::vector<std::pair<std::string, std::string>> taken;
  taken.reserve(inputs.paths.size());
  for (const std::string& path : inputs.paths) taken.emplace_back("an input", path);
  const std::optional<Checkpoint>& checkpoint = arguments.options.checkpoint;
  for (const auto& [option, path] : {std::pair("--out", arguments.out),
                                     {"--map", arguments.map},
                                     {"--report", arguments.report},
                                     {"--trace", arguments.trace},
                                     {"--plot", arguments.plot},
                                     {"--checkpoint", checkpoint ? checkpoint->path : ""}}) {
    if (path.empty()) continue;
    for (const auto& [owner, other] : taken) {
      if (same_file(path, other))
        refuse(option, " is ", path, ", which is also ", owner, "; it would be overwritten");
    }
    StagedFile::check_writable(path);
    taken.emplace_back(option, path);
  }
}

std::string encode_weights(const std::string& path, const LoadedMeasure& support,
                           const Results& results) {
  std::vector<double> weights;
  std::vector<std::string> headings;
  for (const Result& result : results) {
    std::ranges::copy(weights_by_row(support, result.solution), std::back_inserter(weights));
    headings.push_back(results.size() > 1
                           ? "weight_eta_" + io::number_text(result.solution.summary().eta)
                           : "weight");
  }
  const std::size_t rows = weights.size() / results.size();
  if (extension_of(path) == ".png") return density_png(*support.file->image(), weights);
  if (extension_of(path) == ".npy") {
    return io::write_npy(
        weights, results.size() > 1 ? std::vector{results.size(), rows} : std::vector{rows});
  }
  io::CsvWriter csv;
  add_headings(csv, support.file.get(), headings);
  for (std::size_t row = 0; row < rows; ++row) {
    add_input_cells(csv, support.file.get(), row);
    for (std::size_t solve = 0; solve < results.size(); ++solve)
      csv.add_number(weights[solve * rows + row]);
    csv.end_row();
  }
  return std::move(csv).finish();
}

std::string encode_map(const std::string& path, const Inputs& inputs, const Matrix& map) {
  const auto rows = static_cast<std::size_t>(map.rows());
  const auto width = static_cast<std::size_t>(map.columns());
  const std::span values(static_cast<const double*>(map.data()), rows * width);
  if (extension_of(path) == ".npy") return io::write_npy(values, std::vector{rows, width});
  if (extension_of(path) == ".png") {
    io::Image image = *inputs.source.file->image();
    for (std::size_t entry = 0; entry < values.size(); ++entry)
      image.set_level(entry / 3, entry % 3, values[entry]);
    return io::write_png(image);
  }
  // Labels come along; the source's own coordinates would only be mistaken for the map's.
  const io::Table* table = inputs.source.file ? inputs.source.file->table() : nullptr;
  Columns labels;
  io::CsvWriter csv;
  for (std::size_t k = 0; table != nullptr && k < table->width(); ++k) {
    if ((table->is_numeric(k) && !(k == 0 && table->has_row_names())) || table->is_empty(k))
      continue;
    labels.push_back(k);
    csv.add_text(table->names().empty() ? text("label", k + 1) : table->names()[k]);
  }
  const std::vector<std::string>& names = inputs.support.file->names();
  for (const std::size_t k : inputs.support.columns)
    csv.add_text(names.empty() ? text("x", k + 1) : names[k]);
  csv.end_row();
  for (std::size_t row = 0; row < rows; ++row) {
    const auto cells =
        labels.empty() ? std::vector<std::string>() : table->cells(inputs.source.row_of(row));
    for (const std::size_t k : labels) csv.add_text(cells[k]);
    for (const double value : values.subspan(row * width, width)) csv.add_number(value);
    csv.end_row();
  }
  return std::move(csv).finish();
}

}  // namespace sower::cli
