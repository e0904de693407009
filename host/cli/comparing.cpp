#include "host/cli/comparing.hpp"

#include "host/cli/messages.hpp"
#include "host/cli/writing/result_files.hpp"

#include <iostream>
#include <utility>

namespace sower::cli {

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
  write_comparison(arguments, comparison);
  if (comparison.cancelled) console.warn("interrupted; the runs so far were kept");
  return !comparison.cancelled;
}

}  // namespace sower::cli
