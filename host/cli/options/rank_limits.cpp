#include "host/cli/options/rank_limits.hpp"

#include "host/core/text.hpp"

namespace sower::cli {

void check_for_ranks(const Arguments& arguments) {
  if (!arguments.ranks().several()) return;
  if (!arguments.methods.empty()) refuse("compare runs on one device; run without mpirun");
  const PlanArguments& plan = arguments.plan;
  const bool by_row = !(plan.map + plan.posterior + plan.assignments).empty();
  const bool barycenter = arguments.command == Command::barycenter;
  for (const auto& [what, asked] :
       {std::pair("--stream", arguments.stream.has_value()),
        {"--by", !arguments.by.empty()},
        {"--plot", !arguments.plot.empty()},
        {"--plan", !plan.entries.empty()},
        {"--product", !plan.product.empty()},
        {"--partners", !plan.partners.empty()},
        {"--map-points", !plan.map_points.empty()},
        {"--predict", !plan.predict.empty()},
        {"--eta cv", arguments.cross_validation.has_value()},
        {"a gradient", !(plan.source_gradient + plan.support_gradient).empty()},
        {"a barycenter's --map", barycenter && by_row},
        {"--drop-missing with an output for each source row", arguments.drop_missing && by_row}}) {
    if (asked) refuse(what, " needs the whole source on one rank; run without mpirun");
  }
  if (barycenter && !arguments.theta.empty() &&
      arguments.theta.size() != arguments.sources.size()) {
    refuse("--theta has ", arguments.theta.size(), " values; it needs one for each of the ",
           arguments.sources.size(), " sources");
  }
}

}  // namespace sower::cli
