#include "host/cli/writing/plan_outputs.hpp"

#include "host/cli/writing/matrices.hpp"
#include "host/cli/writing/paths.hpp"
#include "host/cli/writing/plan_shape.hpp"
#include "host/cli/writing/posteriors.hpp"
#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>
#include <span>

namespace sower::cli {
namespace {

using Names = std::vector<std::string>;

Names prefixed(const std::string& prefix, const Names& names, Names before = {}) {
  for (const std::string& name : names) before.push_back(prefix + name);
  return before;
}

class PlanEncoder {
 public:
  PlanEncoder(const Arguments& arguments, const Inputs& inputs)
      : arguments_(arguments), plan_(arguments.plan), inputs_(inputs), ranks_(arguments.ranks()) {}

  [[nodiscard]] std::string map(const Result& result) const {
    const LoadedMeasure& rows = mapped_points(plan_, inputs_);
    const Matrix means = ranks_.gather_rows([&] {
      return plan_.map_points.empty() ? plan(result).barycentric_map()
                                      : plan(result).barycentric_map(rows.measure.points);
    });
    if (!ranks_.is_root()) return {};
    if (extension_of(plan_.map) != ".png")
      return encode_matrix(plan_.map, means, inputs_.coordinate_names(), &rows);
    io::Image image = *rows.file->image();
    for (std::int64_t entry = 0; entry < 3 * means.rows(); ++entry)
      image.set_level(entry / 3, entry % 3, means(entry / 3, entry % 3));
    return io::write_png(image);
  }

  /// Both count from 1 among the files' rows. A point with no allowed pair is left out.
  [[nodiscard]] std::string partners(const Result& result) const {
    const LoadedMeasure& rows = mapped_points(plan_, inputs_);
    const std::vector<std::int64_t> drawn =
        plan_.map_points.empty() ? plan(result).partners(arguments_.seed)
                                 : plan(result).partners(rows.measure.points, arguments_.seed);
    std::string bytes = "source_row,support_row\n";
    for (std::size_t i = 0; i < drawn.size(); ++i) {
      if (drawn[i] < 0) continue;
      bytes += std::to_string(rows.row_of(i) + 1) + ',' +
               std::to_string(inputs_.support.row_of(drawn[i]) + 1) + '\n';
    }
    return bytes;
  }

  /// Rows and columns count from 1 among the files' rows, in both sparse formats.
  [[nodiscard]] std::string entries(const Result& result) const {
    const Plan whole = plan(result);
    if (extension_of(plan_.entries) == ".npy")
      return encode_matrix(plan_.entries, whole.dense(), {});
    const PlanEntries found = plan_.top       ? whole.top(*plan_.top)
                              : plan_.samples ? whole.sample(*plan_.samples, arguments_.seed)
                                              : whole.above(plan_.threshold.value_or(0));
    const LoadedMeasure& source = inputs_.sources[plan_.input_index()];
    const LoadedMeasure& support = inputs_.support;
    const bool matrix_market = extension_of(plan_.entries) == ".mtx";
    const auto size = [](const LoadedMeasure& loaded, std::int64_t points) {
      return loaded.kept.empty() ? static_cast<std::size_t>(points) : loaded.file->rows();
    };
    std::string bytes = matrix_market
                            ? text("%%MatrixMarket matrix coordinate real general\n",
                                   size(source, plan_rows(inputs_, plan_.input_index())), " ",
                                   size(support, plan_columns(inputs_, result.solution.support())),
                                   " ", found.rows.size(), "\n")
                            : "source_row,support_row,mass\n";
    const char separator = matrix_market ? ' ' : ',';
    for (std::size_t e = 0; e < found.rows.size(); ++e) {
      bytes += std::to_string(source.row_of(found.rows[e]) + 1) + separator +
               std::to_string(support.row_of(found.columns[e]) + 1) + separator +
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
                         transposed ? &inputs_.support : &inputs_.sources[plan_.input_index()]);
  }

  [[nodiscard]] std::string source_gradient(const Result& result) const {
    const Gradients all = result.solution.gradients();
    return gradient(plan_.source_gradient, all.source_points, all.source_weights,
                    inputs_.sources.size() == 1 ? inputs_.sources.data() : nullptr);
  }

  /// A mixture's prior is on its classes, not its points, so there is no d_weight column.
  [[nodiscard]] std::string support_gradient(const Result& result) const {
    const Gradients all = result.solution.gradients();
    return gradient(plan_.support_gradient, all.support_points,
                    result.mixture ? std::vector<double>() : all.prior_weights, &inputs_.support);
  }

  [[nodiscard]] std::string posterior(const Result& result) const {
    return encode_posterior(arguments_, inputs_, result.deconvolution.value());
  }

  /// An NPY file holds the shares alone.
  [[nodiscard]] std::string assignments(const Result& result) const {
    const Matrix shares = ranks_.gather_rows([&] { return result.mixture->memberships(); });
    if (!ranks_.is_root()) return {};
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
  [[nodiscard]] Plan plan(const Result& result) const {
    const Plan solved = result.solution.plan(static_cast<std::int64_t>(plan_.input_index()));
    if (plan_.approximate) return solved.approximate();
    return plan_.exact ? solved.exact() : solved;
  }

  [[nodiscard]] std::string gradient(const std::string& path, const Matrix& points,
                                     const std::vector<double>& weights,
                                     const LoadedMeasure* labelled) const {
    Names headings = prefixed("d_", points.columns() > 0 ? inputs_.coordinate_names() : Names());
    if (weights.empty()) return encode_matrix(path, points, headings, labelled);
    headings.emplace_back("d_weight");
    return encode_matrix(path, side_by_side({points, Matrix(weights, 1)}), headings, labelled);
  }

  const Arguments& arguments_;
  const PlanArguments& plan_;
  const Inputs& inputs_;
  RankGroup ranks_;
};

}  // namespace

std::vector<PlanOutput> plan_outputs(const Arguments& arguments, const Inputs& inputs) {
  const PlanEncoder encoder(arguments, inputs);
  const PlanArguments& plan = arguments.plan;
  std::vector<PlanOutput> outputs;
  const auto add = [&](const char* option, const std::string& path, auto encode) {
    if (!path.empty()) outputs.push_back({option, path, std::bind_front(encode, encoder)});
  };
  add("--map", plan.map, &PlanEncoder::map);
  add("--partners", plan.partners, &PlanEncoder::partners);
  add("--plan", plan.entries, &PlanEncoder::entries);
  add("--product", plan.product, &PlanEncoder::product);
  add("--source-gradient", plan.source_gradient, &PlanEncoder::source_gradient);
  add("--support-gradient", plan.support_gradient, &PlanEncoder::support_gradient);
  add("--posterior", plan.posterior, &PlanEncoder::posterior);
  add("--assignments", plan.assignments, &PlanEncoder::assignments);
  return outputs;
}

}  // namespace sower::cli
