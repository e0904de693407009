#include "host/cli/inputs.hpp"

#include "host/text.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

namespace sower::cli {
namespace {

bool is_file(const std::string& path) {
  std::error_code error;
  return path == "-" ||
         (std::filesystem::exists(path, error) && !std::filesystem::is_directory(path, error));
}

bool is_whole(const InputFile& file, const Columns& columns) {
  return file.table() == nullptr && columns.size() == file.width() &&
         std::ranges::is_sorted(columns);
}

/// Two tables with row names must list them alike, or the weights would land on the wrong points.
void check_row_names(const InputFile& points, const InputFile& weights) {
  const io::Table* first = points.table();
  const io::Table* second = weights.table();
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

class Loader {
 public:
  Loader(const Arguments& arguments, Console& console) : arguments_(arguments), console_(console) {}

  Inputs load() {
    Inputs inputs;
    LoadedMeasure& source = inputs.source;
    LoadedMeasure& support = inputs.support;
    open_measure(source, arguments_.source, "--source-weights");
    open_measure(support, arguments_.support, "--prior");
    const bool geographic = arguments_.metric == Metric::haversine;
    inputs.cost = arguments_.metric;
    if (arguments_.cost_matrix.empty()) {
      std::tie(source.columns, support.columns) =
          choose_coordinates(request(source, arguments_.source.columns),
                             request(support, arguments_.support.columns), geographic);
    } else {
      load_cost_matrix(inputs);
      // Points then serve only the outputs that show them.
      const bool shown = !arguments_.map.empty() || !arguments_.plot.empty();
      const std::string& listed = arguments_.support.columns.empty() ? arguments_.source.columns
                                                                     : arguments_.support.columns;
      if (shown && support.file)
        support.columns = choose_coordinates(request(support, listed), "--support-columns", false);
    }
    read_numbers(source, "source");
    read_numbers(support, "support");
    for (const auto& [path, file] : files_) inputs.paths.push_back(path);
    return inputs;
  }

 private:
  /// Once for each path, since a pipe cannot be read twice.
  std::shared_ptr<const InputFile> open(const std::string& path) {
    std::shared_ptr<const InputFile>& file = files_[path];
    if (file) return file;
    file = std::make_shared<const InputFile>(path, arguments_.hints, arguments_.image_as);
    if (file->table() != nullptr) {
      for (const std::string& remark : file->table()->remarks())
        console_.warn(file->name() + ": " + remark);
    }
    return file;
  }

  static ColumnRequest request(const LoadedMeasure& loaded, const std::string& list) {
    return {*loaded.file, list,
            loaded.weights_file == loaded.file ? loaded.weights_column : std::nullopt};
  }

  void open_measure(LoadedMeasure& loaded, const MeasureArguments& given,
                    const std::string& option) {
    if (!given.points.empty()) loaded.file = open(given.points);
    if (given.weights.empty()) return;
    if (loaded.file && !loaded.file->pixel_weights().empty()) {
      refuse(option, " cannot be used with ", loaded.file->name(),
             ", whose pixels carry their own weights");
    }
    loaded.weights_column = loaded.file ? find_column(*loaded.file, given.weights) : std::nullopt;
    if (loaded.weights_column && is_file(given.weights)) {
      refuse(option, " '", given.weights, "' is both a file and a column; write ./", given.weights,
             " or ", given.points, ":", given.weights);
    }
    loaded.weights_file = loaded.file;
    if (!loaded.weights_column) open_weights(loaded, given.weights, option);
    if (!loaded.file) return;
    const std::size_t count = weight_count(loaded);
    if (count != loaded.file->rows()) {
      refuse(option, ": ", loaded.weights_file->name(), " has ", count, " weights, but ",
             loaded.file->name(), " has ", loaded.file->rows(), " points; it needs one for each");
    }
    if (loaded.weights_column) check_row_names(*loaded.file, *loaded.weights_file);
  }

  void open_weights(LoadedMeasure& loaded, const std::string& given, const std::string& option) {
    const std::size_t colon = is_file(given) ? std::string::npos : given.rfind(':');
    const std::string path = given.substr(0, colon);
    if (!is_file(path)) {
      refuse(option, " '", given, "' is not a file",
             loaded.file ? text(", nor a column of ", loaded.file->name(), "; ",
                                available_columns(*loaded.file))
                         : "");
    }
    loaded.weights_file = open(path);
    const InputFile& file = *loaded.weights_file;
    if (file.image() != nullptr)
      refuse(option, ": ", file.name(),
             " is a picture; give it as the points, with --image-as density");
    if (colon != std::string::npos) {
      loaded.weights_column = find_column(file, given.substr(colon + 1));
      if (!loaded.weights_column) {
        refuse(option, ": ", file.name(), " has no column '", given.substr(colon + 1), "'; ",
               available_columns(file));
      }
    } else if (file.rows() > 1 || file.numeric_columns().size() < file.width()) {
      loaded.weights_column = choose_weights(file, option);
    }
  }

  static std::size_t weight_count(const LoadedMeasure& loaded) {
    return loaded.weights_column ? loaded.weights_file->rows() : loaded.weights_file->width();
  }

  void load_cost_matrix(Inputs& inputs) {
    if (arguments_.drop_missing)
      refuse("--drop-missing cannot be used with --cost-matrix; write inf to forbid a pair");
    inputs.cost_file = open(arguments_.cost_matrix);
    const InputFile& file = *inputs.cost_file;
    if (file.image() != nullptr) refuse("--cost-matrix: ", file.name(), " is a picture");
    // Only a first column of names and empty last ones are not costs.
    Columns& columns = inputs.cost_columns;
    const io::Table* table = file.table();
    const bool named = table != nullptr && file.width() > 1 &&
                       (table->has_row_names() || (!table->is_numeric(0) && !table->is_empty(0)));
    for (std::size_t k = named ? 1 : 0; k < file.width(); ++k) columns.push_back(k);
    std::vector<double> costs;
    for (std::size_t row = 0; table != nullptr && row < file.rows(); ++row) {
      for (const std::size_t k : columns) {
        costs.push_back(file.number(row, k));
        if (std::isnan(costs.back()))
          refuse(file.place(row, k), " is missing or NaN; write inf to forbid a pair");
      }
    }
    inputs.cost =
        CostMatrix{table != nullptr ? Matrix(std::move(costs), std::ssize(columns)) : file.array()};
    console_.note(text("costs: ", file.name(), ", ", file.rows(), " x ", columns.size()));
    for (const auto& [loaded, count] :
         {std::pair(&inputs.source, file.rows()), {&inputs.support, columns.size()}}) {
      if (!loaded->file || loaded->file->rows() == count) continue;
      refuse(loaded->file->name(), " has ", loaded->file->rows(), " points, but ", file.name(),
             " has ", count, loaded == &inputs.source ? " rows" : " columns");
    }
  }

  void read_numbers(LoadedMeasure& loaded, const std::string& role) {
    if (!loaded.file && !loaded.weights_file) return;
    const std::size_t rows = loaded.file ? loaded.file->rows() : weight_count(loaded);
    const bool as_stored =
        loaded.file && is_whole(*loaded.file, loaded.columns) && !arguments_.drop_missing;
    const Columns copied = as_stored ? Columns() : loaded.columns;
    std::vector<double> points;
    std::vector<double> weights;
    points.reserve(rows * copied.size());
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t before = points.size();
      std::string gap;
      for (const std::size_t k : copied) {
        points.push_back(loaded.file->number(row, k));
        if (std::isnan(points.back()) && gap.empty())
          gap = arguments_.drop_missing ? "dropped" : loaded.file->place(row, k);
      }
      const std::optional<double> weight = weight_of(loaded, row);
      if (weight && std::isnan(*weight) && gap.empty())
        gap = arguments_.drop_missing ? "dropped" : loaded.weight_place(row);
      if (gap.empty()) {
        if (weight) weights.push_back(*weight);
        if (arguments_.drop_missing) loaded.kept.push_back(row);
        continue;
      }
      if (!arguments_.drop_missing)
        refuse(gap,
               " is missing or NaN; fill it in, or pass --drop-missing to leave such rows out");
      points.resize(before);
    }
    if (!weights.empty()) loaded.measure.weights = std::move(weights);
    if (loaded.columns.empty()) return;
    loaded.measure.points =
        as_stored ? loaded.file->array() : Matrix(std::move(points), std::ssize(copied));
    describe(loaded, role);
  }

  static std::optional<double> weight_of(const LoadedMeasure& loaded, std::size_t row) {
    if (loaded.weights_file) {
      return loaded.weights_column ? loaded.weights_file->number(row, *loaded.weights_column)
                                   : loaded.weights_file->number(0, row);
    }
    const std::vector<double>& own = loaded.file->pixel_weights();
    return own.empty() ? std::nullopt : std::optional(own[row]);
  }

  void describe(LoadedMeasure& loaded, const std::string& role) {
    const InputFile& file = *loaded.file;
    const auto count = static_cast<std::size_t>(loaded.measure.points.rows());
    if (count == 0) refuse(file.name(), " has no points: every row has a missing value");
    if (count == file.rows()) {
      loaded.kept.clear();
    } else {
      console_.warn(text(file.name(), ": left out ", file.rows() - count, " of ", file.rows(),
                         " rows with a missing value"));
    }
    const std::string coordinates = file.table() != nullptr
                                        ? text(loaded.columns.size() > 1 ? "columns " : "column ",
                                               file.column_labels(loaded.columns))
                                        : text("dimension ", loaded.columns.size());
    std::string weights = file.pixel_weights().empty() ? "" : ", weighted by its pixels";
    if (loaded.weights_file) weights = ", weights from " + loaded.weights_file->name();
    if (loaded.weights_column && loaded.weights_file->width() > 1)
      weights += " column " + loaded.weights_file->column_label(*loaded.weights_column);
    console_.note(text(role, ": ", file.name(), ", ", count, count == 1 ? " point, " : " points, ",
                       coordinates, weights));
  }

  const Arguments& arguments_;
  Console& console_;
  std::map<std::string, std::shared_ptr<const InputFile>> files_;
};

}  // namespace

std::string LoadedMeasure::weight_place(std::size_t row) const {
  if (!weights_file) return file->place(row);
  if (!weights_column) return weights_file->place(0, row);
  return weights_file->width() > 1 ? weights_file->place(row, *weights_column)
                                   : weights_file->place(row);
}

Inputs load_inputs(const Arguments& arguments, Console& console) {
  return Loader(arguments, console).load();
}

}  // namespace sower::cli
