#include "host/cli/command.hpp"

#include "host/cli/comparing.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/options/parse.hpp"
#include "host/cli/options/rank_limits.hpp"
#include "host/cli/solving.hpp"
#include "host/cli/writing/checks.hpp"
#include "host/cli/writing/plan_outputs.hpp"
#include "host/cli/writing/plan_shape.hpp"
#include "host/cli/writing/result_files.hpp"
#include "host/core/staged_file.hpp"
#include "host/core/text.hpp"

#include <atomic>
#include <cmath>
#include <csignal>
#include <iostream>

namespace sower::cli {
namespace {

enum ExitStatus : std::uint8_t { kConverged = 0, kFailed = 1, kBadInput = 2, kStoppedShort = 3 };

std::atomic<bool> signalled{false};

void on_interrupt(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, handler));
}

void note_interrupts() {
  on_interrupt([](int /*signal*/) { signalled = true; });
}

void step(const Arguments& arguments, const Inputs& inputs, const std::function<void()>& work) {
  arguments.team().together([&] {
    try {
      work();
    } catch (const InvalidInput& error) {
      const Message message = message_of(error);
      if (message.rank) throw;
      refuse(in_users_terms(message, inputs));
    }
  });
}

/// Each is another pass over the pairs, which someone who interrupts will not wait for.
void write_from_plan(const Arguments& arguments, const Inputs& inputs, const Result& result,
                     Console& console) {
  constexpr double kPairsInAMoment = 2e8;
  const Team team = arguments.team();
  const bool hurried =
      team.sum(signalled && count_pairs(inputs, result.solution) > kPairsInAMoment ? 1 : 0) > 0;
  on_interrupt(SIG_DFL);
  for (const PlanOutput& output : plan_outputs(arguments, inputs)) {
    if (hurried) {
      console.warn(text(output.path, " was not written, since the run was interrupted"));
    } else {
      step(arguments, inputs, [&] {
        const std::string bytes = output.encode(result);
        if (team.leads()) StagedFile(output.path, bytes).commit();
      });
    }
  }
}

/// A run that reaches its limit is a result, so only an interruption stops it short.
ExitStatus compare_methods(const Arguments& arguments, const Inputs& inputs, Console& console) {
  check_comparison_outputs(arguments, inputs);
  note_interrupts();
  bool complete = false;
  step(arguments, inputs,
       [&] { complete = run_comparison(arguments, inputs, console, signalled); });
  return complete ? kConverged : kStoppedShort;
}

ExitStatus run(const Arguments& arguments) {
  const Team team = arguments.team();
  Console console(!team.leads() ? Voice::silent : arguments.quiet ? Voice::warnings : Voice::full);
  for (const std::string& remark : arguments.remarks) console.warn(remark);
  Inputs inputs;
  if (!arguments.made) team.together([&] { inputs = load_inputs(arguments, console); });
  if (!arguments.methods.empty()) return compare_methods(arguments, inputs, console);
  const double dropped = team.sum(static_cast<double>(inputs.dropped_from_shard));
  if (dropped > 0)
    console.warn(
        text("left out ", std::llround(dropped), " rows of the source with a missing value"));
  team.together([&] { check_outputs(arguments, inputs, console); });
  note_interrupts();
  Results results;
  step(arguments, inputs, [&] { results = solve_path(arguments, inputs, console, signalled); });
  step(arguments, inputs, [&] { write_results(arguments, inputs, results); });
  write_from_plan(arguments, inputs, results.back(), console);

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

}  // namespace

int run_command(int count, const char* const* words, const Communicator& communicator) {
  // Each then shows as a failed write, so that a closed pipe cannot cost the outputs.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  const bool leads = Team(communicator).leads();
  if (!leads) std::cout.setstate(std::ios::failbit);
  const auto fail = [leads](ExitStatus status, std::string_view message) {
    if (leads) std::cerr << "sower: " << message << '\n';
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
