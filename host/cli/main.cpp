#include "host/cli/messages.hpp"
#include "host/cli/outputs.hpp"
#include "host/cli/plan_outputs.hpp"
#include "host/cli/plot.hpp"
#include "host/cli/reports.hpp"
#include "host/cli/solving.hpp"
#include "host/staged_file.hpp"
#include "host/text.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <iostream>
#include <list>

namespace sower::cli {
namespace {

enum ExitStatus : std::uint8_t { kConverged = 0, kFailed = 1, kBadInput = 2, kStoppedShort = 3 };

std::atomic<bool> interrupted{false};

void on_interrupt(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, handler));
}

/// All are on the disk before any takes its place.
void write_results(const Arguments& arguments, const Inputs& inputs, const Results& results) {
  std::list<StagedFile> files;
  if (!arguments.out.empty())
    files.emplace_back(arguments.out, encode_weights(arguments, inputs, results));
  if (!arguments.out_support.empty()) {
    files.emplace_back(arguments.out_support,
                       encode_matrix(arguments.out_support, results.back().solution.support(),
                                     inputs.coordinate_names()));
  }
  if (!arguments.report.empty()) files.emplace_back(arguments.report, report_json(results, inputs));
  if (!arguments.trace.empty()) files.emplace_back(arguments.trace, trace_csv(results));
  if (!arguments.plot.empty())
    files.emplace_back(arguments.plot, plot_png(arguments, inputs, results));
  for (StagedFile& file : files) file.commit();
}

/// Each is another pass over the pairs, which someone who interrupts will not wait for.
void write_from_plan(const Arguments& arguments, const Inputs& inputs, const Result& result,
                     Console& console) {
  constexpr double kPairsInAMoment = 2e8;
  const bool hurried = interrupted && count_pairs(inputs, result.solution) > kPairsInAMoment;
  on_interrupt(SIG_DFL);
  for (const PlanOutput& output : plan_outputs(arguments, inputs)) {
    if (hurried) {
      console.warn(text(output.path, " was not written, since the run was interrupted"));
    } else {
      StagedFile(output.path, output.encode(result)).commit();
    }
  }
}

Results solve_and_write(const Arguments& arguments, const Inputs& inputs, Console& console) {
  try {
    Results results = solve_path(arguments, inputs, console, interrupted);
    write_results(arguments, inputs, results);
    write_from_plan(arguments, inputs, results.back(), console);
    return results;
  } catch (const InvalidInput& error) {
    refuse(in_users_terms(error.what(), inputs));
  }
}

ExitStatus run(const Arguments& arguments) {
  Console console(arguments.quiet);
  for (const std::string& remark : arguments.remarks) console.warn(remark);
  const Inputs inputs = load_inputs(arguments, console);
  check_outputs(arguments, inputs, console);
  on_interrupt([](int /*signal*/) { interrupted = true; });
  const Results results = solve_and_write(arguments, inputs, console);

  ExitStatus status = kConverged;
  for (const Result& result : results) {
    const Summary summary = result.summary();
    if (summary.converged()) continue;
    console.warn(text("stopped short (", name(summary.status), ") with error ", summary.error,
                      " and tolerance ", summary.tolerance));
    status = kStoppedShort;
  }
  return status;
}

ExitStatus fail(ExitStatus status, std::string_view message) {
  std::cerr << "sower: " << message << '\n';
  return status;
}

}  // namespace
}  // namespace sower::cli

int main(int count, char** words) {
  using namespace sower::cli;
  // Each then shows as a failed write, so that a closed pipe cannot cost the outputs.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  try {
    const std::optional<Arguments> arguments = parse_arguments(count, words);
    return arguments ? run(*arguments) : kConverged;
  } catch (const sower::InvalidInput& error) {
    return fail(kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kFailed, "out of memory");
  } catch (const std::exception& error) {
    return fail(kFailed, error.what());
  }
}
