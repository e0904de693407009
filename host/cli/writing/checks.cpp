#include "host/cli/writing/checks.hpp"

#include "host/cli/writing/paths.hpp"
#include "host/cli/writing/plan_checks.hpp"
#include "host/cli/writing/plan_outputs.hpp"
#include "host/cli/writing/weights.hpp"
#include "host/core/text.hpp"

namespace sower::cli {

void check_outputs(const Arguments& arguments, const Inputs& inputs, Console& console) {
  if (!arguments.by.empty()) check_extension("--out", arguments.out, {".csv"});
  check_extension("--out", arguments.out, {".npy", ".csv", ".png"});
  const bool density = inputs.support.file && inputs.support.file->image() != nullptr &&
                       arguments.image_as != ImageAs::colors;
  if (extension_of(arguments.out) == ".png" &&
      (!density || arguments.etas.size() > 1 || arguments.free_support ||
       arguments.command == Command::mixture)) {
    refuse("--out is ", arguments.out,
           "; a .png needs one eta, and a picture as a fixed support, with --image-as density or "
           "darkness");
  }
  check_extension("--out-support", arguments.out_support, {".npy", ".csv"});
  if (!arguments.out_support.empty() && inputs.coordinate_names().empty())
    refuse("--out-support needs the support's points");
  if (has_new_support(arguments, inputs) && extension_of(arguments.out) == ".npy" &&
      arguments.out_support.empty()) {
    console.warn(text(arguments.out,
                      " will hold weights alone; --out-support, or a .csv, gives their points"));
  }
  check_extension("--plot", arguments.plot, {".png"});
  if (!arguments.plot.empty() && arguments.stream)
    refuse("--plot needs the source, and --stream does not hold it");
  check_plan_outputs(arguments, inputs);

  const std::optional<Checkpoint>& checkpoint = arguments.options.checkpoint;
  std::vector<std::pair<std::string, std::string>> outputs{
      {"--out", arguments.out},       {"--out-support", arguments.out_support},
      {"--report", arguments.report}, {"--trace", arguments.trace},
      {"--plot", arguments.plot},     {"--checkpoint", checkpoint ? checkpoint->path : ""}};
  for (const PlanOutput& output : plan_outputs(arguments, inputs))
    outputs.emplace_back(output.option, output.path);
  if (arguments.ranks().is_root()) check_places(inputs.paths, outputs);
}

void check_comparison_outputs(const Arguments& arguments, const Inputs& inputs) {
  check_extension("--out", arguments.out, {".csv"});
  check_extension("--plot", arguments.plot, {".png", ".svg"});
  check_places(
      inputs.paths,
      {{"--out", arguments.out}, {"--report", arguments.report}, {"--plot", arguments.plot}});
}

}  // namespace sower::cli
