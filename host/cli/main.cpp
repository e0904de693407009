#include "host/cli/messages.hpp"
#include "host/cli/outputs.hpp"
#include "host/cli/plot.hpp"
#include "host/cli/reports.hpp"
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

Solution solve(const Arguments& arguments, const Inputs& inputs, std::optional<double> eta,
               const Options& options) {
  const Measure& source = inputs.source.measure;
  const Measure& support = inputs.support.measure;
  try {
    return arguments.command == Command::transport
               ? transport({source, support, inputs.cost, arguments.epsilon}, options)
               : estimate({source, support, inputs.cost, arguments.epsilon, eta}, options);
  } catch (const InvalidInput& error) {
    refuse(in_users_terms(error.what(), inputs));
  }
}

/// Each solve starts from the last, and they share the time limit.
Results solve_path(const Arguments& arguments, const Inputs& inputs, Console& console) {
  // A bad eta late in the list must not cost the solves before it.
  for (const std::optional<double>& eta : arguments.etas) {
    if (eta && !(*eta > 0 && std::isfinite(*eta))) solve(arguments, inputs, eta, {});
  }
  Results results;
  std::vector<Progress> reports;
  Options options = arguments.options;
  options.on_warning = [&console](const std::string& warning) { console.warn(warning); };
  options.on_progress = [&](const Progress& progress) {
    if (!progress.heartbeat) reports.push_back(progress);
    console.show(progress);
    return interrupted ? Verdict::cancel : Verdict::proceed;
  };
  for (const std::optional<double>& eta : arguments.etas) {
    if (!results.empty()) {
      const Solution& last = results.back().solution;
      if (last.summary().status == Status::cancelled) break;
      options.warm_start = last.potentials();
      if (auto& left = options.stop.max_seconds)
        left = std::max(*left - last.summary().seconds, 1e-9);
      if (options.checkpoint && arguments.options.checkpoint) {
        options.checkpoint->path =
            text(arguments.options.checkpoint->path, ".", results.size() + 1);
      }
    }
    Solution solution = solve(arguments, inputs, eta, options);
    results.push_back({std::move(solution), std::exchange(reports, {})});
    console.end_progress();
    if (!arguments.quiet)
      std::cout << (results.size() > 1 ? "\n" : "")
                << summary_text(results.back().solution.summary()) << std::flush;
  }
  return results;
}

/// All are on the disk before any takes its place.
void write_results(const Arguments& arguments, const Inputs& inputs, const Results& results) {
  std::list<StagedFile> files;
  if (!arguments.out.empty())
    files.emplace_back(arguments.out, encode_weights(arguments.out, inputs.support, results));
  if (!arguments.report.empty()) files.emplace_back(arguments.report, report_json(results));
  if (!arguments.trace.empty()) files.emplace_back(arguments.trace, trace_csv(results));
  if (!arguments.plot.empty())
    files.emplace_back(arguments.plot, plot_png(arguments, inputs, results));
  for (StagedFile& file : files) file.commit();
}

/// The map is another pass over the pairs, which someone who interrupts will not wait for.
void write_map(const Arguments& arguments, const Inputs& inputs, const Solution& solution,
               Console& console) {
  constexpr double kPairsInAMoment = 2e8;
  const auto* matrix = std::get_if<CostMatrix>(&inputs.cost);
  const Matrix& rows = matrix != nullptr ? matrix->values : inputs.source.measure.points;
  if (interrupted &&
      static_cast<double>(rows.rows()) * static_cast<double>(solution.weights().size()) >
          kPairsInAMoment) {
    console.warn(text(arguments.map, " was not written, since the run was interrupted"));
    return;
  }
  on_interrupt(SIG_DFL);
  StagedFile(arguments.map, encode_map(arguments.map, inputs, solution.plan().barycentric_map()))
      .commit();
}

ExitStatus run(const Arguments& arguments) {
  Console console(arguments.quiet);
  for (const std::string& remark : arguments.remarks) console.warn(remark);
  const Inputs inputs = load_inputs(arguments, console);
  check_outputs(arguments, inputs);
  on_interrupt([](int /*signal*/) { interrupted = true; });
  const Results results = solve_path(arguments, inputs, console);
  write_results(arguments, inputs, results);
  if (!arguments.map.empty()) write_map(arguments, inputs, results.back().solution, console);

  ExitStatus status = kConverged;
  for (const Result& result : results) {
    const Summary& summary = result.solution.summary();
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
