#include "host/cli/command.hpp"

#include "host/cli/batching.hpp"
#include "host/cli/comparing.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/options/parse.hpp"
#include "host/cli/options/rank_limits.hpp"
#include "host/cli/solving.hpp"
#include "host/cli/writing/checks.hpp"
#include "host/cli/writing/plan_outputs.hpp"
#include "host/cli/writing/plan_shape.hpp"
#include "host/cli/writing/result_files.hpp"
#include "host/cli/writing/summary.hpp"
#include "host/core/staged_file.hpp"
#include "host/core/text.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <iostream>

namespace sower::cli {
namespace {

enum ExitStatus : std::uint8_t { kConverged = 0, kFailed = 1, kBadInput = 2, kStoppedShort = 3 };

std::atomic<bool> interrupt_received{false};

void on_interrupt(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, handler));
}

void catch_interrupts() {
  on_interrupt([](int /*signal*/) { interrupt_received = true; });
}

/// Runs `work` on every rank, and puts a refusal in the command's terms.
void run_step(const Arguments& arguments, const Inputs& inputs, const std::function<void()>& work) {
  arguments.ranks().run_on_all([&] {
    try {
      work();
    } catch (const InvalidInput& error) {
      const Message message = message_of(error);
      if (message.rank) throw;
      refuse(in_users_terms(message, inputs));
    }
  });
}

/// Each of these files takes another pass over the pairs, so an interrupted run skips long ones.
void write_from_plan(const Arguments& arguments, const Inputs& inputs, const Result& result,
                     Console& console) {
  // Under a second on a CPU.
  constexpr double kMostPairsAfterInterrupt = 2e8;
  const RankGroup ranks = arguments.ranks();
  const bool is_long = count_pairs(inputs, result.solution) > kMostPairsAfterInterrupt;
  const bool skip = ranks.sum(interrupt_received && is_long ? 1 : 0) > 0;
  on_interrupt(SIG_DFL);
  for (const PlanOutput& output : plan_outputs(arguments, inputs)) {
    if (skip) {
      console.warn(text(output.path, " was not written, since the run was interrupted"));
    } else {
      run_step(arguments, inputs, [&] {
        const std::string bytes = output.encode(result);
        if (ranks.is_root()) StagedFile(output.path, bytes).commit();
      });
    }
  }
}

/// A method that reaches its limit is still a valid result, so only an interruption exits with 3.
ExitStatus compare_methods(const Arguments& arguments, const Inputs& inputs, Console& console) {
  check_comparison_outputs(arguments, inputs);
  catch_interrupts();
  bool complete = false;
  run_step(arguments, inputs,
           [&] { complete = run_comparison(arguments, inputs, console, interrupt_received); });
  return complete ? kConverged : kStoppedShort;
}

ExitStatus run_batch(const Arguments& arguments, const Inputs& inputs, Console& console) {
  Results results;
  run_step(arguments, inputs,
           [&] { results = solve_members(arguments, inputs, console, interrupt_received); });
  run_step(arguments, inputs, [&] { write_batch(arguments, inputs, results); });
  if (!arguments.quiet) std::cout << batch_text(results, inputs);
  const auto first = std::ranges::find_if(
      results, [](const Result& result) { return !result.summary().converged(); });
  if (first == results.end()) return kConverged;
  console.warn(text("problem '", inputs.members[first - results.begin()].label,
                    "' is the first that ", shortfall_text(first->summary())));
  return kStoppedShort;
}

ExitStatus run(const Arguments& arguments) {
  const RankGroup ranks = arguments.ranks();
  Console console(!ranks.is_root()  ? Verbosity::silent
                  : arguments.quiet ? Verbosity::warnings
                                    : Verbosity::full);
  for (const std::string& warning : arguments.warnings) console.warn(warning);
  Inputs inputs;
  if (!arguments.made) ranks.run_on_all([&] { inputs = load_inputs(arguments, console); });
  if (!arguments.methods.empty()) return compare_methods(arguments, inputs, console);
  const double dropped = ranks.sum(static_cast<double>(inputs.dropped_from_shard));
  if (dropped > 0)
    console.warn(
        text("left out ", std::llround(dropped), " rows of the source with a missing value"));
  ranks.run_on_all([&] { check_outputs(arguments, inputs, console); });
  catch_interrupts();
  if (!arguments.by.empty()) return run_batch(arguments, inputs, console);
  Results results;
  run_step(arguments, inputs,
           [&] { results = solve_path(arguments, inputs, console, interrupt_received); });
  run_step(arguments, inputs, [&] { write_results(arguments, inputs, results); });
  write_from_plan(arguments, inputs, results.back(), console);

  ExitStatus status = kConverged;
  for (const Result& result : results) {
    const Summary summary = result.summary();
    if (summary.converged()) continue;
    console.warn(shortfall_text(summary));
    status = kStoppedShort;
  }
  return status;
}

}  // namespace

int run_command(int count, const char* const* words, const Communicator& communicator) {
  // A closed pipe or a file size limit then fails one write, and does not kill the process.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  const bool is_root = RankGroup(communicator).is_root();
  if (!is_root) std::cout.setstate(std::ios::failbit);
  const auto fail = [is_root](ExitStatus status, std::string_view message) {
    if (is_root) std::cerr << "sower: " << message << '\n';
    return status;
  };
  try {
    std::optional<Arguments> arguments = parse_arguments(count, words);
    if (!arguments) return kConverged;
    arguments->options.communicator = communicator;
    check_for_ranks(*arguments);
    return run(*arguments);
  } catch (const InvalidInput& error) {
    return fail(kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kFailed, "out of memory");
  } catch (const std::exception& error) {
    return fail(kFailed, error.what());
  }
}

}  // namespace sower::cli
