#include "host/cli/comparing.hpp"

#include "host/cli/curves_plot.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/outputs.hpp"
#include "host/cli/reports.hpp"
#include "host/core/staged_file.hpp"

#include <iostream>
#include <list>

namespace sower::cli {

void check_comparison_outputs(const Arguments& arguments, const Inputs& inputs) {
  check_extension("--out", arguments.out, {".csv"});
  check_extension("--plot", arguments.plot, {".png", ".svg"});
  check_places(
      inputs,
      {{"--out", arguments.out}, {"--report", arguments.report}, {"--plot", arguments.plot}});
}

bool run_comparison(const Arguments& arguments, const Inputs& inputs, Console& console,
                    const std::atomic<bool>& interrupted) {
  CompareOptions options{arguments.methods, arguments.options};
  options.options.on_warning = warning_printer(inputs, console);
  options.options.on_progress = [&, last_seconds = 0.0](const Progress& progress) mutable {
    // Each solve's clock starts again.
    if (progress.seconds < std::exchange(last_seconds, progress.seconds)) console.end_progress();
    console.show(progress);
    return interrupted ? Verdict::cancel : Verdict::proceed;
  };
  Comparison comparison;
  if (arguments.made) {
    comparison = compare(*arguments.made, options);
  } else {
    console.note("finding the truth by a proven solve first, which --max-seconds does not limit");
    comparison = compare({inputs.sources[0].measure, inputs.support.measure, inputs.cost,
                          arguments.epsilon, arguments.etas[0]},
                         options);
  }
  console.end_progress();
  if (!arguments.quiet) std::cout << comparison.table() << std::flush;
  if (comparison.runs.empty()) {
    console.warn("interrupted before the first run, so nothing was written");
    return false;
  }

  // All are on the disk before any takes its place.
  std::list<StagedFile> files;
  if (!arguments.report.empty()) files.emplace_back(arguments.report, comparison_json(comparison));
  if (!arguments.out.empty()) files.emplace_back(arguments.out, curves_csv(comparison));
  if (!arguments.plot.empty()) {
    files.emplace_back(arguments.plot,
                       plot_curves(comparison, extension_of(arguments.plot) == ".svg"));
  }
  for (StagedFile& file : files) file.commit();
  if (comparison.cancelled) console.warn("interrupted; the runs so far were kept");
  return !comparison.cancelled;
}

}  // namespace sower::cli
