#include "host/cli/writing/result_files.hpp"

#include "host/cli/drawing/curves_plot.hpp"
#include "host/cli/drawing/plot.hpp"
#include "host/cli/writing/matrices.hpp"
#include "host/cli/writing/paths.hpp"
#include "host/cli/writing/reports.hpp"
#include "host/cli/writing/traces.hpp"
#include "host/cli/writing/weights.hpp"
#include "host/core/staged_file.hpp"

#include <list>

namespace sower::cli {

void write_results(const Arguments& arguments, const Inputs& inputs, const Results& results) {
  // Every rank takes part in the report's sums.
  const std::string report = arguments.report.empty() ? "" : report_json(results, inputs);
  if (!arguments.ranks().is_root()) return;
  std::list<StagedFile> files;
  if (!arguments.out.empty())
    files.emplace_back(arguments.out, encode_weights(arguments, inputs, results));
  if (!arguments.out_support.empty()) {
    files.emplace_back(
        arguments.out_support,
        encode_matrix(arguments.out_support, support_to_write(arguments, inputs, results),
                      inputs.coordinate_names()));
  }
  if (!arguments.report.empty()) files.emplace_back(arguments.report, report);
  if (!arguments.trace.empty()) files.emplace_back(arguments.trace, trace_csv(results));
  if (!arguments.plot.empty())
    files.emplace_back(arguments.plot, plot_png(arguments, inputs, results));
  for (StagedFile& file : files) file.commit();
}

void write_batch(const Arguments& arguments, const Inputs& inputs, const Results& results) {
  std::list<StagedFile> files;
  if (!arguments.out.empty())
    files.emplace_back(arguments.out, encode_batch_weights(inputs, results));
  if (!arguments.report.empty()) files.emplace_back(arguments.report, batch_json(results, inputs));
  for (StagedFile& file : files) file.commit();
}

void write_comparison(const Arguments& arguments, const Comparison& comparison) {
  std::list<StagedFile> files;
  if (!arguments.report.empty()) files.emplace_back(arguments.report, comparison_json(comparison));
  if (!arguments.out.empty()) files.emplace_back(arguments.out, curves_csv(comparison));
  if (!arguments.plot.empty()) {
    files.emplace_back(arguments.plot,
                       plot_curves(comparison, extension_of(arguments.plot) == ".svg"));
  }
  for (StagedFile& file : files) file.commit();
}

}  // namespace sower::cli
