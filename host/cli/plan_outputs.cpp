#include "host/cli/plan_outputs.hpp"

#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>
#include <span>

namespace sower::cli {
namespace {

using Names = std::vector<std::string>;

Matrix side_by_side(const Matrix& left, const Matrix& right) {
  std::vector<double> values;
  for (std::int64_t i = 0; i < right.rows(); ++i) {
    for (const Matrix* part : {&left, &right}) {
      for (std::int64_t k = 0; k < part->columns(); ++k) values.push_back((*part)(i, k));
    }
  }
  return {std::move(values), left.columns() + right.columns()};
}

Names prefixed(const std::string& prefix, const Names& names, Names before = {}) {
  for (const std::string& name : names) before.push_back(prefix + name);
  return before;
}

std::int64_t rows_of(const Inputs& inputs, std::size_t source) {
  const auto* matrix = std::get_if<CostMatrix>(&inputs.cost);
  return (matrix != nullptr ? matrix->values : inputs.sources[source].measure.points).rows();
}

std::int64_t columns_of(const Inputs& inputs, const Matrix& support) {
  const auto* matrix = std::get_if<CostMatrix>(&inputs.cost);
  return matrix != nullptr ? matrix->values.columns() : support.rows();
}

class Request {
 public:
  Request(const Arguments& arguments, const Inputs& inputs)
      : arguments_(arguments), plan_(arguments.plan), inputs_(inputs), team_(arguments.team()) {}

  void check() const {
    const bool uses_plan = !plan_.map.empty() || !plan_.entries.empty() || !plan_.product.empty();
    const auto sources = std::ssize(inputs_.sources);
    if (uses_plan && sources > 1 && !plan_.input)
      refuse("a barycenter has a plan for each source; choose one with --input");
    if (plan_.input && (*plan_.input < 1 || *plan_.input > sources))
      refuse("--input is ", *plan_.input, "; it must be from 1 to ", sources);
    if (uses_plan && input() < arguments_.theta.size() && arguments_.theta[input()] == 0) {
      refuse("--input is ", input() + 1, ", whose theta is 0, so its plan is not solved for");
    }
    if (arguments_.stream &&
        (!(plan_.entries + plan_.product + plan_.source_gradient + plan_.support_gradient)
              .empty() ||
         (!plan_.map.empty() && plan_.map_points.empty()))) {
      refuse("--stream does not hold the source, so the plan gives only --map with --map-points");
    }
    check_map();
    check_entries();
    check_product();
    for (const auto& [option, path] : {std::pair("--source-gradient", plan_.source_gradient),
                                       {"--support-gradient", plan_.support_gradient},
                                       {"--posterior", plan_.posterior},
                                       {"--assignments", plan_.assignments},
                                       {"--product", plan_.product}}) {
      check_extension(option, path, {".npy", ".csv"});
    }
    if (!plan_.support_gradient.empty() && arguments_.command == Command::mixture &&
        !arguments_.cost_matrix.empty()) {
      refuse("--support-gradient of a mixture is in its points, and --cost-matrix has none");
    }
  }

  [[nodiscard]] std::string map(const Result& result) const {
    const LoadedMeasure& rows = mapped();
    const Matrix means = team_.join_rows([&] {
      return plan_.map_points.empty() ? plan(result).barycentric_map()
                                      : plan(result).barycentric_map(rows.measure.points);
    });
    if (!team_.leads()) return {};
    if (extension_of(plan_.map) != ".png")
      return encode_matrix(plan_.map, means, inputs_.coordinate_names(), &rows);
    io::Image image = *rows.file->image();
    for (std::int64_t entry = 0; entry < 3 * means.rows(); ++entry)
      image.set_level(entry / 3, entry % 3, means(entry / 3, entry % 3));
    return io::write_png(image);
  }

  /// Rows and columns count from 1 among the files' rows, in both sparse formats.
  [[nodiscard]] std::string entries(const Result& result) const {
    const Plan whole = plan(result);
    if (extension_of(plan_.entries) == ".npy")
      return encode_matrix(plan_.entries, whole.dense(), {});
    const PlanEntries found = plan_.top       ? whole.top(*plan_.top)
                              : plan_.samples ? whole.sample(*plan_.samples, arguments_.seed)
                                              : whole.above(plan_.threshold.value_or(0));
    const LoadedMeasure& source = inputs_.sources[input()];
    const LoadedMeasure& support = inputs_.support;
    const bool market = extension_of(plan_.entries) == ".mtx";
    const auto size = [](const LoadedMeasure& loaded, std::int64_t points) {
      return loaded.kept.empty() ? static_cast<std::size_t>(points) : loaded.file->rows();
    };
    std::string bytes = market ? text("%%MatrixMarket matrix coordinate real general\n",
                                      size(source, rows_of(inputs_, input())), " ",
                                      size(support, columns_of(inputs_, result.solution.support())),
                                      " ", found.rows.size(), "\n")
                               : "source_row,support_row,mass\n";
    const char gap = market ? ' ' : ',';
    for (std::size_t e = 0; e < found.rows.size(); ++e) {
      bytes += std::to_string(source.row_of(found.rows[e]) + 1) + gap +
               std::to_string(support.row_of(found.columns[e]) + 1) + gap +
               io::number_text(found.masses[e]) + '\n';
    }
    return bytes;
  }

  [[nodiscard]] std::string product(const Result& result) const {
    const bool transposed = plan_.times.empty();
    const Matrix values = transposed ? plan(result).transposed_times(inputs_.factor)
                                     : plan(result).times(inputs_.factor);
    Names headings;
    for (std::int64_t k = 1; k <= values.columns(); ++k) headings.push_back(text("product", k));
    return encode_matrix(plan_.product, values, headings,
                         transposed ? &inputs_.support : &inputs_.sources[input()]);
  }

  [[nodiscard]] std::string source_gradient(const Result& result) const {
    const Gradients all = result.solution.gradients();
    return gradient(plan_.source_gradient, all.source_points, all.source_weights,
                    inputs_.sources.size() == 1 ? inputs_.sources.data() : nullptr);
  }

  /// A mixture's prior is on its classes, so it has no column here.
  [[nodiscard]] std::string support_gradient(const Result& result) const {
    const Gradients all = result.solution.gradients();
    return gradient(plan_.support_gradient, all.support_points,
                    result.mixture ? std::vector<double>() : all.prior_weights, &inputs_.support);
  }

  [[nodiscard]] std::string posterior(const Result& result) const {
    const Matrix moments = team_.join_rows([&] {
      const Posterior both = result.deconvolution->posterior();
      return side_by_side(both.means, both.deviations);
    });
    if (!team_.leads()) return {};
    const Names names = inputs_.coordinate_names();
    return encode_matrix(plan_.posterior, moments, prefixed("sd_", names, prefixed("mean_", names)),
                         inputs_.sources.data());
  }

  /// An NPY file holds the shares alone.
  [[nodiscard]] std::string assignments(const Result& result) const {
    const Matrix shares = team_.join_rows([&] { return result.mixture->memberships(); });
    if (!team_.leads()) return {};
    Names labels;
    for (std::int64_t i = 0; i < shares.rows(); ++i) {
      const auto row = std::span(static_cast<const double*>(shares.data()) + i * shares.columns(),
                                 shares.columns());
      labels.push_back(inputs_.classes[std::ranges::max_element(row) - row.begin()]);
    }
    return encode_matrix(plan_.assignments, shares, prefixed("share_", inputs_.classes, {"label"}),
                         inputs_.sources.data(), labels);
  }

 private:
  [[nodiscard]] std::size_t input() const { return plan_.input.value_or(1) - 1; }
  [[nodiscard]] const LoadedMeasure& mapped() const {
    return plan_.map_points.empty() ? inputs_.sources[input()] : inputs_.new_points;
  }

  [[nodiscard]] Plan plan(const Result& result) const {
    const Plan solved = result.solution.plan(static_cast<std::int64_t>(input()));
    return plan_.exact ? solved.exact() : solved;
  }

  [[nodiscard]] std::string gradient(const std::string& path, const Matrix& points,
                                     const std::vector<double>& weights,
                                     const LoadedMeasure* labelled) const {
    Names headings = prefixed("d_", points.columns() > 0 ? inputs_.coordinate_names() : Names());
    if (weights.empty()) return encode_matrix(path, points, headings, labelled);
    headings.emplace_back("d_weight");
    return encode_matrix(path, side_by_side(points, {weights, 1}), headings, labelled);
  }

  void check_map() const {
    if (plan_.map.empty() && !plan_.map_points.empty()) refuse("--map-points needs --map FILE");
    if (plan_.map.empty()) return;
    check_extension("--map", plan_.map, {".npy", ".csv", ".png"});
    const std::size_t width = inputs_.coordinate_names().size();
    const bool colours = mapped().file && mapped().file->image() != nullptr &&
                         arguments_.image_as == ImageAs::colors && width == 3;
    if (extension_of(plan_.map) == ".png" && !colours) {
      refuse("--map is ", plan_.map,
             "; a .png needs a picture of colours as the source, and colours as the support");
    }
    if (width == 0) refuse("--map needs the support's points; give --support");
    if (!plan_.map_points.empty() && inputs_.sigma.rows() > 1)
      refuse("--map-points cannot be used with a sigma for each row");
  }

  void check_entries() const {
    const int chosen = (plan_.top ? 1 : 0) + (plan_.threshold ? 1 : 0) + (plan_.samples ? 1 : 0);
    if (chosen > 1) refuse("give only one of --top, --threshold and --samples");
    if (chosen > 0 && plan_.entries.empty())
      refuse("--top, --threshold and --samples need --plan FILE");
    check_extension("--plan", plan_.entries,
                    chosen > 0 ? Names{".csv", ".mtx"} : Names{".npy", ".csv", ".mtx"});
    if (plan_.top.value_or(1) < 1 || plan_.samples.value_or(1) < 1)
      refuse(plan_.top ? "--top" : "--samples", " must be at least 1");
    if (plan_.threshold.value_or(0) < 0)
      refuse("--threshold is ", *plan_.threshold, "; it must not be negative");
    const double pairs = static_cast<double>(rows_of(inputs_, input())) *
                         static_cast<double>(columns_of(inputs_, inputs_.support.measure.points));
    if (chosen == 0 && !plan_.entries.empty() && pairs > 0x1p28) {
      refuse("--plan would have ", pairs,
             " entries, and the limit is 2^28; add --top, --threshold or --samples");
    }
  }

  void check_product() const {
    const int factors = (plan_.times.empty() ? 0 : 1) + (plan_.transposed_times.empty() ? 0 : 1);
    if (factors != (plan_.product.empty() ? 0 : 1))
      refuse("--product goes with one of --times and --transposed-times");
    if (factors == 0) return;
    const bool transposed = plan_.times.empty();
    const std::int64_t needed = transposed ? rows_of(inputs_, input())
                                           : columns_of(inputs_, inputs_.support.measure.points);
    if (needed == 0 || inputs_.factor.rows() == needed) return;
    refuse(transposed ? plan_.transposed_times : plan_.times, " has ", inputs_.factor.rows(),
           " rows; it needs one for each of the ", needed, transposed ? " source" : " support",
           " points");
  }

  const Arguments& arguments_;
  const PlanArguments& plan_;
  const Inputs& inputs_;
  Team team_;
};

}  // namespace

std::vector<PlanOutput> plan_outputs(const Arguments& arguments, const Inputs& inputs) {
  const Request request(arguments, inputs);
  request.check();
  const PlanArguments& plan = arguments.plan;
  std::vector<PlanOutput> outputs;
  const auto add = [&](const char* option, const std::string& path, auto encode) {
    if (!path.empty()) outputs.push_back({option, path, std::bind_front(encode, request)});
  };
  add("--map", plan.map, &Request::map);
  add("--plan", plan.entries, &Request::entries);
  add("--product", plan.product, &Request::product);
  add("--source-gradient", plan.source_gradient, &Request::source_gradient);
  add("--support-gradient", plan.support_gradient, &Request::support_gradient);
  add("--posterior", plan.posterior, &Request::posterior);
  add("--assignments", plan.assignments, &Request::assignments);
  return outputs;
}

double count_pairs(const Inputs& inputs, const Solution& solution) {
  auto rows = static_cast<double>(inputs.new_points.measure.points.rows());
  for (std::size_t k = 0; k < inputs.sources.size(); ++k)
    rows += static_cast<double>(rows_of(inputs, k));
  return rows * static_cast<double>(columns_of(inputs, solution.support()));
}

}  // namespace sower::cli
