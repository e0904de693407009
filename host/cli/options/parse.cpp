#include "host/cli/options/parse.hpp"

#include "host/cli/options/combinations.hpp"
#include "host/cli/options/declarations.hpp"
#include "host/core/text.hpp"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace sower::cli {

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  CLI::App app("Regularized Wasserstein estimators", "sower");
  app.set_version_flag("--version", text("sower ", version()));
  app.footer(
      "Exit status: 0 converged; 1 the run failed; 2 bad input; 3 stopped short, with the result "
      "so far.");
  app.require_subcommand(0, 1);
  Arguments arguments;
  RawOptions raw;
  const auto declare = [&](Command command, const std::string& name, const std::string& help) {
    CLI::App& sub = *app.add_subcommand(name, help);
    sub.callback([&, command] {
      arguments.command = command;
      combine_solve_options(sub, raw, arguments);
    });
    declare_solve_options(sub, command, arguments, raw);
  };
  declare(Command::estimate, "estimate",
          "Minimise OT_epsilon(source, nu) + eta KL(nu | prior) over weights nu on the support");
  declare(Command::transport, "transport", "OT_epsilon between two given measures");
  declare(Command::barycenter, "barycenter",
          "The weighted mean of several measures under OT_epsilon");
  declare(Command::deconvolve, "deconvolve", "The law of values that were observed with noise");
  declare(Command::mixture, "mixture", "The proportions of the support's classes in the source");
  CLI::App& comparison =
      *app.add_subcommand("compare", "Race the methods on an estimate, against its true answer");
  comparison.footer(
      "Exit status: 0, even if runs reach their limit; 1 failed; 2 bad input; 3 interrupted.");
  comparison.callback([&] { combine_compare_options(comparison, raw, arguments); });
  declare_compare_options(comparison, arguments, raw);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& done) {
    app.exit(done);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse(error.what(), "; see --help");
  }
  if (app.get_subcommands().empty()) refuse("a command is missing\n\n", app.help());
  return arguments;
}

}  // namespace sower::cli
