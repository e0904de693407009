#include "host/cli/reading/inputs.hpp"

#include "host/cli/reading/column_choice.hpp"
#include "host/cli/reading/labels.hpp"
#include "host/cli/reading/new_observations.hpp"
#include "host/cli/reading/noises.hpp"
#include "host/cli/reading/row_names.hpp"
#include "host/cli/reading/whole_matrix.hpp"
#include "host/core/text.hpp"

#include <algorithm>

namespace sower::cli {
namespace {

class Loader {
 public:
  Loader(const Arguments& arguments, Console& console)
      : arguments_(arguments), console_(console), files_(arguments, console) {}

  Inputs load() {
    inputs_.cost = arguments_.metric;
    const bool barycenter = arguments_.command == Command::barycenter;
    const IndexRange own = inputs_.own_inputs =
        barycenter ? arguments_.ranks().shard_of(arguments_.sources.size()) : IndexRange{0, 1};
    if (arguments_.stream) open_stream();
    for (std::size_t k = 0; k < arguments_.sources.size(); ++k) {
      if (k > 0 && (k < own.begin || k >= own.end)) {
        files_.note(arguments_.sources[k].points);
        continue;
      }
      LoadedMeasure& loaded = inputs_.sources.emplace_back();
      if (!arguments_.stream) open_measure(loaded, arguments_.sources[k], "--source-weights");
    }
    LoadedMeasure& source = inputs_.sources[0];
    LoadedMeasure& support = inputs_.support;
    open_measure(support, arguments_.support, "--prior");
    if (!arguments_.cost_matrix.empty()) load_cost_matrix();
    const std::size_t columns = support.file ? support.file->rows() : inputs_.cost_columns.size();
    const bool has_noise = arguments_.command == Command::deconvolve && !inputs_.cost_file;
    inputs_.noise_option = arguments_.noise.option;
    NoiseValues noise =
        has_noise ? find_noise(arguments_.noise, source.file, files_) : NoiseValues();
    source.row_values = noise.by_row;
    if (!arguments_.labels.empty())
      support.row_values = find_labels(arguments_, support.file, columns, files_);

    if (!arguments_.by.empty()) find_member_columns(arguments_.by, source, support);
    if (inputs_.cost_file) check_names_of_costs();

    choose_columns();
    if (has_noise) {
      match_to_coordinates(arguments_.noise, noise, source);
      source.row_values = noise.by_row;
    }
    for (LoadedMeasure& loaded : inputs_.sources)
      read_numbers(loaded, "source", barycenter ? RankGroup() : arguments_.ranks());
    read_numbers(support, "support");
    if (has_noise)
      inputs_.noise = noise_with(arguments_.noise.kind, read_noise(noise, rows_of_points(source)));
    if (arguments_.command == Command::mixture) load_components(rows_of_points(support));
    if (!arguments_.by.empty()) load_members();
    if (barycenter && !support.file) take_largest_picture();
    load_for_the_plan();
    inputs_.paths = files_.paths();
    return std::move(inputs_);
  }

 private:
  static ColumnRequest request(const LoadedMeasure& loaded, const std::string& list) {
    ColumnRequest wanted{
        *loaded.file, list,
        loaded.row_values.file == loaded.file ? loaded.row_values.columns : Columns()};
    if (loaded.weights_file == loaded.file && loaded.weights_column)
      wanted.taken.push_back(*loaded.weights_column);
    return wanted;
  }

  /// Every file's coordinates are matched to the first source's.
  void choose_columns() {
    const bool geographic = arguments_.metric == Metric::haversine;
    const std::string& listed = arguments_.sources[0].columns;
    LoadedMeasure& first = inputs_.sources[0];
    LoadedMeasure& support = inputs_.support;
    if (!arguments_.cost_matrix.empty() || arguments_.stream) {
      // Beside a cost matrix, points serve only the outputs that show them.
      const bool needed =
          arguments_.stream ||
          !(arguments_.plan.map + arguments_.plan.posterior + arguments_.plot).empty();
      if (needed && support.file) {
        support.columns = choose_coordinates(
            request(support,
                    arguments_.support.columns.empty() ? listed : arguments_.support.columns),
            "--support-columns", geographic);
      }
      return;
    }
    if (support.file) {
      std::tie(first.columns, support.columns) = choose_coordinates(
          request(first, listed), request(support, arguments_.support.columns), geographic);
    } else {
      first.columns = choose_coordinates(request(first, listed), "--columns", geographic);
    }
    for (LoadedMeasure& other : std::span(inputs_.sources).subspan(1)) {
      other.columns =
          choose_coordinates(request(first, listed), request(other, {}), geographic).second;
    }
  }

  void open_measure(LoadedMeasure& loaded, const MeasureArguments& given,
                    const std::string& option) {
    const auto open = [&](const std::string& path) {
      return &loaded == &inputs_.support ? files_.open(path) : files_.open_shard(path);
    };
    if (!given.points.empty()) loaded.file = open(given.points);
    if (!given.weights.empty()) open_weights(loaded, given.weights, option, open);
  }

  void read_numbers(LoadedMeasure& loaded, const std::string& role,
                    const RankGroup& ranks = RankGroup()) {
    read_measure(loaded, arguments_.drop_missing, ranks);
    if (!loaded.columns.empty()) describe(loaded, role, ranks.several());
  }

  void describe(LoadedMeasure& loaded, const std::string& role, bool is_shard) {
    const InputFile& file = *loaded.file;
    const auto taken = static_cast<std::size_t>(loaded.measure.points.rows());
    const std::size_t count = is_shard ? file.rows() : taken;
    if (count == 0) refuse(file.name(), " has no points: every row has a missing value");
    if (taken == loaded.part.size()) {
      loaded.kept.clear();
    } else if (is_shard) {
      inputs_.dropped_from_shard = loaded.part.size() - taken;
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

  void load_members() {
    inputs_.members = read_members(inputs_.sources[0], inputs_.support);
    console_.note(text("problems: ", inputs_.members.size(),
                       inputs_.support.row_values.file
                           ? ", each with its own rows of the support"
                           : ", on the whole support, which lacks that column"));
  }

  void open_stream() {
    const MeasureArguments& given = arguments_.sources[0];
    if (!given.weights.empty() || !arguments_.cost_matrix.empty() || arguments_.drop_missing ||
        arguments_.free_support) {
      refuse(
          "--stream cannot be used with --source-weights, --cost-matrix, --drop-missing or "
          "--free-support");
    }
    if (!given.columns.empty())
      refuse("--stream takes every column of the source; use --support-columns for the support");
    files_.note(given.points);
    inputs_.stream = stream_of(given.points, *arguments_.stream);
    console_.note(text("source: ", given.points, ", in ", inputs_.stream->chunks.count, " chunks"));
  }

  /// A barycenter of pictures takes the pixel grid of the largest as its support.
  void take_largest_picture() {
    const auto is_density = [this](const LoadedMeasure& loaded) {
      return loaded.file->image() != nullptr && arguments_.image_as != ImageAs::colors;
    };
    if (!std::ranges::all_of(inputs_.sources, is_density)) return;
    // With several ranks, only the first picture is one that all of them have read.
    const auto seen =
        std::span(inputs_.sources).first(arguments_.ranks().several() ? 1 : inputs_.sources.size());
    inputs_.support = *std::ranges::max_element(
        seen, {}, [](const LoadedMeasure& loaded) { return loaded.file->rows(); });
    inputs_.support.measure.weights = {};
  }

  void load_components(const std::vector<std::size_t>& rows) {
    if (inputs_.support.row_values.file) {
      Labels labels = read_labels(inputs_.support.row_values, rows);
      if (const auto alike = find_near_duplicates(labels.classes)) {
        console_.warn(text(inputs_.support.row_values.file->name(), ": the labels '", alike->first,
                           "' and '", alike->second,
                           "' count as two classes; spell them alike if they are one"));
      }
      if (labels.merged) {
        console_.warn(text(inputs_.support.row_values.file->name(), ": the labels '",
                           labels.merged->first, "' and '", labels.merged->second,
                           "' count as one class; put a letter in front if they are two"));
      }
      inputs_.classes = std::move(labels.classes);
      inputs_.components = std::move(labels.positions);
      return;
    }
    if (!inputs_.support.kept.empty())
      refuse("--components cannot be used when --drop-missing leaves out rows of the support");
    const InputFile& file = *(inputs_.components_file = files_.open(arguments_.components));
    inputs_.components = whole_matrix(file, "--components", "write 0 where a component has no mass",
                                      inputs_.components_columns);
    if (inputs_.support.file && file.rows() == rows.size())
      check_row_names(*inputs_.support.file, file);
    for (const std::size_t k : inputs_.components_columns) {
      inputs_.classes.push_back(file.names().empty() ? text(inputs_.classes.size() + 1)
                                                     : file.names()[k]);
    }
  }

  void load_for_the_plan() {
    const PlanArguments& plan = arguments_.plan;
    if (const std::string& path = plan.times.empty() ? plan.transposed_times : plan.times;
        !path.empty()) {
      inputs_.factor_file = files_.open(path);
      inputs_.factor =
          whole_matrix(*inputs_.factor_file, plan.times.empty() ? "--transposed-times" : "--times",
                       "fill it in", inputs_.factor_columns);
      const LoadedMeasure& side = plan.times.empty() ? inputs_.sources[0] : inputs_.support;
      if (side.file) check_row_names(*side.file, *inputs_.factor_file);
    }
    if (!plan.predict.empty()) {
      if (!plan.map_points.empty()) refuse("--map-points cannot be used with --predict");
      load_new_observations(arguments_, files_, inputs_);
      if (!inputs_.cost_file) describe(inputs_.new_points, "observations to predict", false);
    }
    if (plan.map_points.empty()) return;
    if (!arguments_.cost_matrix.empty())
      refuse("--map-points cannot be used with ", matrix_option());
    LoadedMeasure& points = inputs_.new_points;
    points.file = files_.open(plan.map_points);
    const LoadedMeasure& model = arguments_.stream ? inputs_.support : inputs_.sources[0];
    const std::string& listed =
        arguments_.stream ? arguments_.support.columns : arguments_.sources[0].columns;
    points.columns = choose_coordinates(request(model, listed), request(points, {}),
                                        arguments_.metric == Metric::haversine)
                         .second;
    if (points.columns.size() != model.columns.size()) {
      refuse("--map-points: ", points.file->name(), " has dimension ", points.columns.size(),
             ", and ", model.file->name(), " has ", model.columns.size());
    }
    read_numbers(points, "points to map");
  }

  [[nodiscard]] std::string matrix_option() const {
    return arguments_.noise.option.empty() ? "--cost-matrix" : arguments_.noise.option;
  }

  void load_cost_matrix() {
    const bool of_costs = arguments_.noise.option.empty();
    const std::string advice = of_costs ? "write inf to forbid a pair" : "fill it in";
    if (arguments_.drop_missing)
      refuse("--drop-missing cannot be used with ", matrix_option(), "; ", advice);
    const InputFile& file = *(inputs_.cost_file = files_.open_shard(arguments_.cost_matrix));
    Columns& columns = inputs_.cost_columns;
    const Matrix values = whole_matrix(file, matrix_option(), advice, columns, arguments_.ranks());
    inputs_.cost = CostMatrix{values};
    inputs_.noise = noise_with(arguments_.noise.kind, values);
    inputs_.sources[0].part = arguments_.ranks().shard_of(file.rows());
    console_.note(text(of_costs ? "costs: " : "likelihoods: ", file.name(), ", ", file.rows(),
                       " x ", columns.size()));
    for (const auto& [loaded, count] :
         {std::pair(inputs_.sources.data(), file.rows()), {&inputs_.support, columns.size()}}) {
      if (!loaded->file || loaded->file->rows() == count) continue;
      refuse(loaded->file->name(), " has ", loaded->file->rows(), " points, but ", file.name(),
             " has ", count, loaded == &inputs_.support ? " columns" : " rows");
    }
  }

  void check_names_of_costs() const {
    const LoadedMeasure& source = inputs_.sources[0];
    const LoadedMeasure& support = inputs_.support;
    for (const FileHandle& file : {source.file, source.weights_file}) {
      if (file) check_row_names(*inputs_.cost_file, *file);
    }
    for (const FileHandle& file : {support.file, support.weights_file, support.row_values.file}) {
      if (file) check_column_names(*inputs_.cost_file, inputs_.cost_columns, *file);
    }
  }

  const Arguments& arguments_;
  Console& console_;
  OpenFiles files_;
  Inputs inputs_;
};

}  // namespace

std::vector<std::string> Inputs::coordinate_names() const {
  const LoadedMeasure& model = support.file ? support : sources[0];
  std::vector<std::string> names;
  names.reserve(model.columns.size());
  for (const std::size_t k : model.columns)
    names.push_back(model.file->names().empty() ? text("x", k + 1) : model.file->names()[k]);
  return names;
}

Inputs load_inputs(const Arguments& arguments, Console& console) {
  return Loader(arguments, console).load();
}

}  // namespace sower::cli
