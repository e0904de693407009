#include "host/cli/writing/plan_checks.hpp"

#include "host/cli/writing/paths.hpp"
#include "host/cli/writing/plan_shape.hpp"
#include "host/core/text.hpp"

namespace sower::cli {
namespace {

void check_map(const Arguments& arguments, const Inputs& inputs) {
  const PlanArguments& plan = arguments.plan;
  if (!plan.map_points.empty()) {
    if ((plan.map + plan.partners).empty())
      refuse("--map-points needs --map FILE or --partners FILE");
    const bool of_counts = std::holds_alternative<Poisson>(inputs.noise) ||
                           std::holds_alternative<Binomial>(inputs.noise);
    if (arguments.command == Command::deconvolve &&
        (of_counts || inputs.sources[0].row_values.file))
      refuse(
          "--map-points cannot be used with counts, or with a sigma for each row; use --predict");
  }
  check_extension("--partners", plan.partners, {".csv"});
  if (plan.map.empty()) return;
  check_extension("--map", plan.map, {".npy", ".csv", ".png"});
  const std::size_t width = inputs.coordinate_names().size();
  const bool colours = mapped_points(plan, inputs).file &&
                       mapped_points(plan, inputs).file->image() != nullptr &&
                       arguments.image_as == ImageAs::colors && width == 3;
  if (extension_of(plan.map) == ".png" && !colours) {
    refuse("--map is ", plan.map,
           "; a .png needs a picture of colours as the source, and colours as the support");
  }
  if (width == 0) refuse("--map needs the support's points; give --support");
}

void check_entries(const Arguments& arguments, const Inputs& inputs) {
  const PlanArguments& plan = arguments.plan;
  const int chosen = (plan.top ? 1 : 0) + (plan.threshold ? 1 : 0) + (plan.samples ? 1 : 0);
  if (chosen > 1) refuse("give only one of --top, --threshold and --samples");
  if (chosen > 0 && plan.entries.empty())
    refuse("--top, --threshold and --samples need --plan FILE");
  using Extensions = std::vector<std::string>;
  check_extension("--plan", plan.entries,
                  chosen > 0 ? Extensions{".csv", ".mtx"} : Extensions{".npy", ".csv", ".mtx"});
  if (plan.top.value_or(1) < 1 || plan.samples.value_or(1) < 1)
    refuse(plan.top ? "--top" : "--samples", " must be at least 1");
  if (plan.threshold.value_or(0) < 0)
    refuse("--threshold is ", *plan.threshold, "; it must not be negative");
  // The library's own limit, checked here so that the refusal comes before the solve.
  constexpr double kMostEntries = 0x1p28;
  const double pairs = static_cast<double>(plan_rows(inputs, plan.input_index())) *
                       static_cast<double>(plan_columns(inputs, inputs.support.measure.points));
  if (chosen == 0 && !plan.entries.empty() && pairs > kMostEntries) {
    refuse("--plan would have ", pairs,
           " entries, and the limit is 2^28; add --top, --threshold or --samples");
  }
}

void check_product(const Arguments& arguments, const Inputs& inputs) {
  const PlanArguments& plan = arguments.plan;
  const int factors = (plan.times.empty() ? 0 : 1) + (plan.transposed_times.empty() ? 0 : 1);
  if (factors != (plan.product.empty() ? 0 : 1))
    refuse("--product goes with one of --times and --transposed-times");
  if (factors == 0) return;
  const bool transposed = plan.times.empty();
  const std::int64_t needed = transposed ? plan_rows(inputs, plan.input_index())
                                         : plan_columns(inputs, inputs.support.measure.points);
  if (needed == 0 || inputs.factor.rows() == needed) return;
  refuse(transposed ? plan.transposed_times : plan.times, " has ", inputs.factor.rows(),
         " rows; it needs one for each of the ", needed, transposed ? " source" : " support",
         " points");
}

}  // namespace

void check_plan_outputs(const Arguments& arguments, const Inputs& inputs) {
  const PlanArguments& plan = arguments.plan;
  const bool uses_plan = !(plan.map + plan.partners + plan.entries + plan.product).empty();
  const auto sources = std::ssize(inputs.sources);
  if (uses_plan && sources > 1 && !plan.input)
    refuse("a barycenter has a plan for each source; choose one with --input");
  if (plan.input && (*plan.input < 1 || *plan.input > sources))
    refuse("--input is ", *plan.input, "; it must be from 1 to ", sources);
  if (uses_plan && plan.input_index() < arguments.theta.size() &&
      arguments.theta[plan.input_index()] == 0) {
    refuse("--input is ", plan.input_index() + 1,
           ", whose theta is 0, so its plan is not solved for");
  }
  if (arguments.stream &&
      (!(plan.entries + plan.product + plan.source_gradient + plan.support_gradient).empty() ||
       (!(plan.map + plan.partners).empty() && plan.map_points.empty()))) {
    refuse(
        "--stream does not hold the source, so the plan gives only --map with --map-points, "
        "or --partners with them");
  }
  if (!(plan.quantiles.empty() && plan.tails.empty()) && inputs.coordinate_names().empty())
    refuse("--quantiles and --tails need the components' values; give --support");
  check_map(arguments, inputs);
  check_entries(arguments, inputs);
  check_product(arguments, inputs);
  for (const auto& [option, path] : {std::pair("--source-gradient", plan.source_gradient),
                                     {"--support-gradient", plan.support_gradient},
                                     {"--posterior", plan.posterior},
                                     {"--assignments", plan.assignments},
                                     {"--product", plan.product}}) {
    check_extension(option, path, {".npy", ".csv"});
  }
  if (!plan.support_gradient.empty() && arguments.command == Command::mixture &&
      !arguments.cost_matrix.empty()) {
    refuse("--support-gradient of a mixture is in its points, and --cost-matrix has none");
  }
}

}  // namespace sower::cli
