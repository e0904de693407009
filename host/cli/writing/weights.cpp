#include "host/cli/writing/weights.hpp"

#include "host/cli/writing/matrices.hpp"
#include "host/cli/writing/paths.hpp"
#include "host/core/text.hpp"
#include "host/io/csv_writer.hpp"
#include "host/io/npy.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>

namespace sower::cli {
namespace {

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

/// Along a path with no support, maximum likelihood has atoms of its own.
bool has_own_atoms(const Result& result, const Results& results) {
  const auto is_zero = [](const Result& one) { return one.solution.summary().eta == 0; };
  const Matrix& own = result.solution.support();
  const Matrix& last = results.back().solution.support();
  if (!result.deconvolution || (!is_zero(result) && !is_zero(results.back()))) return false;
  const auto* first = static_cast<const double*>(own.data());
  return own.rows() != last.rows() || !std::equal(first, first + own.rows() * own.columns(),
                                                  static_cast<const double*>(last.data()));
}

/// The last result's points, and then any that the others have of their own.
struct JointSupport {
  Matrix points;
  /// Where each result's begin.
  std::vector<std::size_t> starts;

  explicit JointSupport(const Results& results) : points(results.back().solution.support()) {
    std::optional<std::size_t> of_grid;
    for (const Result& result : results) {
      const bool on_grid = result.solution.summary().eta > 0;
      if (!has_own_atoms(result, results) || (on_grid && of_grid)) {
        starts.push_back(has_own_atoms(result, results) ? *of_grid : 0);
        continue;
      }
      starts.push_back(points.rows());
      if (on_grid) of_grid = points.rows();
      std::vector<double> values;
      for (const Matrix& part : {points, result.solution.support()}) {
        const auto* first = static_cast<const double*>(part.data());
        values.insert(values.end(), first, first + part.rows() * part.columns());
      }
      points = {std::move(values), points.columns()};
    }
  }
};

std::string density_png(const io::Image& grid, const std::vector<double>& weights) {
  io::Image image = io::blank_image(grid.width, grid.height);
  image.is_16_bit = true;
  // Unbalanced transport may move no mass at all.
  const double top = std::max(std::ranges::max(weights), std::numeric_limits<double>::min());
  for (std::size_t entry = 0; entry < 3 * weights.size(); ++entry)
    image.set_level(entry / 3, entry % 3, weights[entry / 3] / top);
  return io::write_png(image);
}

}  // namespace

bool has_new_support(const Arguments& arguments, const Inputs& inputs) {
  return arguments.free_support || (!inputs.support.file && arguments.cost_matrix.empty());
}

Matrix support_to_write(const Arguments& arguments, const Inputs& inputs, const Results& results) {
  return has_new_support(arguments, inputs) ? JointSupport(results).points
                                            : results.back().solution.support();
}

std::string encode_batch_weights(const Inputs& inputs, const Results& results) {
  const LoadedMeasure& support = inputs.support;
  const bool is_shared = !support.row_values.file;
  io::CsvWriter csv;
  add_headings(csv, support.file.get(),
               is_shared ? std::vector<std::string>{"problem", "weight"}
                         : std::vector<std::string>{"weight"});
  for (std::size_t k = 0; k < results.size(); ++k) {
    const BatchMember& member = inputs.members[k];
    const std::vector<double>& weights = results[k].solution.weights();
    for (std::size_t j = 0; j < weights.size(); ++j) {
      add_input_cells(csv, support.file.get(), support.row_of(is_shared ? j : member.support[j]));
      if (is_shared) csv.add_text(member.label);
      csv.add_number(weights[j]);
      csv.end_row();
    }
  }
  return std::move(csv).finish();
}

std::string encode_weights(const Arguments& arguments, const Inputs& inputs,
                           const Results& results) {
  const std::string& path = arguments.out;
  const LoadedMeasure& support = inputs.support;
  const bool by_class = arguments.command == Command::mixture;
  const bool by_row = !by_class && !has_new_support(arguments, inputs);
  std::vector<double> weights;
  std::vector<std::string> headings;
  const std::optional<JointSupport> joint =
      by_row || by_class ? std::nullopt : std::optional(JointSupport(results));
  for (const Result& result : results) {
    const std::size_t before = weights.size();
    if (joint) weights.resize(before + joint->starts[headings.size()]);
    std::ranges::copy(by_row ? weights_by_row(support, result.solution) : result.solution.weights(),
                      std::back_inserter(weights));
    if (joint) weights.resize(before + joint->points.rows());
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
  if (!by_row) {
    const Matrix points = joint ? joint->points : Matrix();
    std::vector<double> cells;
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::int64_t k = 0; k < points.columns(); ++k)
        cells.push_back(points(static_cast<std::int64_t>(row), k));
      for (std::size_t solve = 0; solve < results.size(); ++solve)
        cells.push_back(weights[solve * rows + row]);
    }
    const std::vector<std::string> leading =
        by_class ? std::vector<std::string>{"label"} : inputs.coordinate_names();
    headings.insert(headings.begin(), leading.begin(), leading.end());
    return encode_matrix(path, {std::move(cells), points.columns() + std::ssize(results)}, headings,
                         by_class ? nullptr : &support, inputs.classes);
  }
  io::CsvWriter csv;
  const bool by_heading = arguments.command == Command::deconvolve && !support.file &&
                          !inputs.cost_file->names().empty();
  if (by_heading) csv.add_text("component");
  add_headings(csv, support.file.get(), headings);
  for (std::size_t row = 0; row < rows; ++row) {
    if (by_heading) csv.add_text(inputs.cost_file->names()[inputs.cost_columns[row]]);
    add_input_cells(csv, support.file.get(), row);
    for (std::size_t solve = 0; solve < results.size(); ++solve)
      csv.add_number(weights[solve * rows + row]);
    csv.end_row();
  }
  return std::move(csv).finish();
}

}  // namespace sower::cli
