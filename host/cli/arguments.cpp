#include "host/cli/arguments.hpp"

#include "host/io/numbers.hpp"
#include "host/text.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <charconv>

namespace sower::cli {
namespace {

double number_of(const std::string& option, const std::string& word) {
  const double value = io::plain_number(word.starts_with('+') ? word.substr(1) : word);
  if (std::isnan(value)) refuse(option, " is '", word, "', which is not a number");
  return value;
}

/// 1e9 is a count too.
std::int64_t count_of(const std::string& option, const std::string& word) {
  const double value = number_of(option, word);
  if (value != std::floor(value) || std::abs(value) > 9e18) {
    refuse(option, " is ", word, "; it must be a whole number, below 9e18");
  }
  return static_cast<std::int64_t>(value);
}

template <class Integer>
std::optional<Integer> digits_of(std::string_view word) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(value)
                                                                  : std::nullopt;
}

Device device_of(const std::string& word) {
  if (word == "auto") return {};
  if (word == "cpu") return Device::cpu();
  if (word == "cuda") return Device::cuda();
  const auto ordinal =
      word.starts_with("cuda:") ? digits_of<std::uint16_t>(word.substr(5)) : std::nullopt;
  if (!ordinal) refuse("--device is '", word, "'; it must be auto, cpu, cuda or cuda:N");
  return Device::cuda(*ordinal);
}

/// Declares options under one heading of the help.
class Section {
 public:
  Section(CLI::App& app, std::string heading) : app_(app), heading_(std::move(heading)) {}

  template <class Take>
  CLI::Option* value(const std::string& name, const std::string& type, const std::string& help,
                     const Take& take) {
    const auto check_and_take = [name, take](const std::string& word) {
      if (word.empty()) refuse(name, " is empty");
      take(word);
    };
    return app_.add_option_function<std::string>(name, check_and_take, help)
        ->type_name(type)
        ->group(heading_);
  }

  CLI::Option* word(const std::string& name, const std::string& type, std::string& target,
                    const std::string& help) {
    return value(name, type, help, [&target](const std::string& given) { target = given; });
  }

  template <class Target>
  void number(const std::string& name, Target& target, const std::string& help) {
    value(name, "NUMBER", help,
          [name, &target](const std::string& given) { target = number_of(name, given); });
  }

  void count(const std::string& name, std::optional<std::int64_t>& target,
             const std::string& help) {
    value(name, "N", help,
          [name, &target](const std::string& given) { target = count_of(name, given); });
  }

  template <class Value, class Target>
  CLI::Option* choice(const std::string& name, Target& target,
                      const std::vector<std::pair<std::string, Value>>& choices,
                      const std::string& help) {
    std::string listed;
    for (const auto& known : choices) listed += (listed.empty() ? "" : "|") + known.first;
    return value(name, listed, help, [=, &target](const std::string& given) {
      const auto found = std::ranges::find(choices, given, &std::pair<std::string, Value>::first);
      if (found == choices.end()) refuse(name, " is '", given, "'; it must be one of ", listed);
      target = found->second;
    });
  }

  void flag(const std::string& name, bool& target, const std::string& help) {
    app_.add_flag(name, target, help)->group(heading_);
  }

 private:
  CLI::App& app_;
  std::string heading_;
};

/// Options that make one field between them.
struct Parts {
  Sgd sgd;
  bool dense_sweeps = false;
  std::optional<std::int64_t> threads;
  Checkpoint checkpoint;
};

void declare_inputs(Section section, Arguments& arguments) {
  section.word("--source", "FILE", arguments.source.points,
               "The data: a table, an NPY array or a picture; - is standard input");
  section.word("--support", "FILE", arguments.support.points, "The points that the result weights");
  section.word("--source-weights", "W", arguments.source.weights,
               "A column of the source, FILE or FILE:COLUMN; counts are fine (default: uniform)");
  section.word("--prior", "W", arguments.support.weights, "The same for the support");
  CLI::Option* cost = section.choice<Metric>(
      "--cost", arguments.metric,
      {{"sqeuclidean", Metric::sqeuclidean},
       {"euclidean", Metric::euclidean},
       {"manhattan", Metric::manhattan},
       {"cosine", Metric::cosine},
       {"haversine", Metric::haversine}},
      "Between points (default: the first); haversine is km between degrees");
  section
      .word("--cost-matrix", "FILE", arguments.cost_matrix,
            "A row for each source point; inf forbids a pair")
      ->excludes(cost);
}

void declare_reading(Section section, Arguments& arguments) {
  section.word("--columns", "LIST", arguments.source.columns,
               "The coordinates, by name or by number from 1, such as x,y or 2-5");
  section.word("--support-columns", "LIST", arguments.support.columns,
               "The support's, if they differ");
  section.choice<ImageAs>(
      "--image-as", arguments.image_as,
      {{"colors", ImageAs::colors}, {"density", ImageAs::density}, {"darkness", ImageAs::darkness}},
      "A cloud of colours (default), or a grid weighted by light or by ink");
  section.flag("--drop-missing", arguments.drop_missing, "Leave out rows with a missing value");
  section.choice<bool>("--header", arguments.hints.header, {{"yes", true}, {"no", false}},
                       "Whether tables start with names (default: found from each file)");
  section.choice<char>(
      "--delimiter", arguments.hints.delimiter,
      {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"bar", '|'}, {"spaces", io::kBlanks}},
      "Likewise");
  section.choice<char>("--decimal", arguments.hints.decimal_mark, {{"point", '.'}, {"comma", ','}},
                       "Likewise");
}

void declare_solver(Section section, Arguments& arguments, Parts& parts, Command command) {
  Options& options = arguments.options;
  section.number("--epsilon", arguments.epsilon,
                 "The plan's blur, in the cost's units (default: from the cost's spread)");
  if (command != Command::transport) {
    section.value("--eta", "LIST",
                  "The prior's pull (default: 2 epsilon); a list is a warm-started path",
                  [&arguments](const std::string& list) {
                    for (const std::string& eta : split_at_commas(list))
                      arguments.etas.emplace_back(number_of("--eta", eta));
                  });
  }
  section.choice<Method>(
      "--method", options.method,
      {{"auto", Auto{}}, {"sgd", Sgd{}}, {"sinkhorn", Sinkhorn{}}, {"multiscale", Multiscale{}}},
      "The solver");
  section.value("--device", "auto|cpu|cuda|cuda:N", "An explicit device never falls back",
                [&options](const std::string& word) { options.device = device_of(word); });
  section.choice<Precision>("--precision", options.precision,
                            {{"auto", Precision::automatic},
                             {"f32", Precision::f32},
                             {"f64", Precision::f64},
                             {"tf32", Precision::tf32}},
                            "The arithmetic of each pair");
  section.number("--tolerance", options.stop.tolerance,
                 "On the error (default: 1e-10 up to 2^26 pairs, then 1e-4; 1e-3 for sgd)");
  section.flag("--certify", options.certify, "End with an exact check over all pairs");
  section.number("--max-seconds", options.stop.max_seconds, "Stop short after this long");
  section.count("--max-iterations", options.stop.max_iterations,
                "Or after this many sweeps or batches");
  section.value("--seed", "N", "For sgd and multiscale (default: 0)",
                [&parts](const std::string& word) {
                  const auto seed = digits_of<std::uint64_t>(word);
                  if (!seed)
                    refuse("--seed is '", word, "'; it must be a whole number from 0 to 2^64 - 1");
                  parts.sgd.seed = *seed;
                });
  section.count("--threads", parts.threads, "On the CPU (default: every core)");
  section.flag("--dense-sweeps", parts.dense_sweeps, "For sinkhorn: never skip negligible pairs");
}

void declare_sgd(Section section, Arguments& arguments, Sgd& sgd) {
  section.choice<Step>("--step", sgd.step,
                       {{"log", Step::log}, {"inverse", Step::inverse}, {"sqrt", Step::sqrt}},
                       "The log step (default), or the paper's additive C/t or C/sqrt(t)");
  section.number("--step-scale", sgd.step_scale, "C");
  section.count("--batch-size", sgd.batch_size, "Samples a launch");
  section.count("--report-every", sgd.report_every, "Batches between reductions");
  section.count("--max-samples", arguments.options.stop.max_samples,
                "Stop short after this many samples");
}

void declare_outputs(Section section, Arguments& arguments, Checkpoint& checkpoint) {
  section.word("--out", "FILE", arguments.out, "The weights: .npy, .csv, or .png for a density");
  section.word("--map", "FILE", arguments.map,
               "Where each source point is sent: .npy, .csv, or .png for colours");
  section.word("--report", "FILE", arguments.report, "The summary as JSON");
  section.word("--trace", "FILE", arguments.trace, "A CSV row for each progress report");
  section.word("--plot", "FILE", arguments.plot, "A .png of the measures and the convergence");
  section.word("--checkpoint", "FILE", checkpoint.path, "Save the solver's state here as it runs");
  section.number("--checkpoint-every", checkpoint.every_seconds,
                 "Seconds between saves (default: 1, or longer if saving is slow)");
  section.flag("--resume", checkpoint.resume, "Continue from the checkpoint, if there is one");
  section.flag("--quiet", arguments.quiet, "Print only warnings and errors");
}

void join_parts(const CLI::App& given, const Parts& parts, Arguments& arguments) {
  Options& options = arguments.options;
  const auto first_given = [&given](std::initializer_list<const char*> names) {
    const auto* found =
        std::ranges::find_if(names, [&](const char* name) { return given.count(name) > 0; });
    return found != names.end() ? *found : nullptr;
  };
  const char* of_sgd = first_given({"--step", "--step-scale", "--batch-size", "--report-every"});
  if (std::holds_alternative<Sgd>(options.method) ||
      (of_sgd != nullptr && given.count("--method") == 0)) {
    options.method = parts.sgd;
  } else if (const char* idle = of_sgd != nullptr ? of_sgd : first_given({"--max-samples"})) {
    arguments.remarks.push_back(text(idle, " has no effect without --method sgd"));
  }
  if (auto* automatic = std::get_if<Auto>(&options.method)) automatic->seed = parts.sgd.seed;
  if (auto* multiscale = std::get_if<Multiscale>(&options.method))
    multiscale->seed = parts.sgd.seed;
  if (auto* sinkhorn = std::get_if<Sinkhorn>(&options.method)) {
    sinkhorn->skip_tiles = !parts.dense_sweeps;
  } else if (parts.dense_sweeps) {
    arguments.remarks.emplace_back("--dense-sweeps has no effect without --method sinkhorn");
  }
  options.threads =
      static_cast<int>(std::clamp<std::int64_t>(parts.threads.value_or(0), INT_MIN, INT_MAX));

  if (!parts.checkpoint.path.empty()) {
    options.checkpoint = parts.checkpoint;
  } else if (const char* needy = first_given({"--resume", "--checkpoint-every"})) {
    refuse(needy, " needs --checkpoint FILE");
  }
  if (arguments.etas.empty()) arguments.etas.emplace_back();
  if (arguments.cost_matrix.empty() &&
      (arguments.source.points.empty() || arguments.support.points.empty())) {
    refuse(arguments.source.points.empty() ? "--source" : "--support",
           " is missing; give --source and --support, or --cost-matrix");
  }
}

}  // namespace

std::vector<std::string> split_at_commas(std::string_view list) {
  std::vector<std::string> items;
  for (std::size_t start = 0; start <= list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    items.emplace_back(io::trimmed(list.substr(start, end - start)));
    start = end + 1;
  }
  return items;
}

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  CLI::App app("Regularized Wasserstein estimators", "sower");
  app.set_version_flag("--version", text("sower ", version()));
  app.footer(
      "Exit status: 0 converged; 1 the run failed; 2 bad input; 3 stopped short, with the result "
      "so far.");
  app.require_subcommand(0, 1);
  Arguments arguments;
  Parts parts;
  const auto declare = [&](Command command, const std::string& name, const std::string& help) {
    CLI::App& sub = *app.add_subcommand(name, help);
    sub.callback([&, command] {
      arguments.command = command;
      join_parts(sub, parts, arguments);
    });
    declare_inputs({sub, "Problem"}, arguments);
    declare_reading({sub, "Reading"}, arguments);
    declare_solver({sub, "Solver"}, arguments, parts, command);
    declare_sgd({sub, "For sgd"}, arguments, parts.sgd);
    declare_outputs({sub, "Output"}, arguments, parts.checkpoint);
  };
  declare(Command::estimate, "estimate",
          "Minimise OT_epsilon(source, nu) + eta KL(nu | prior) over weights nu on the support");
  declare(Command::transport, "transport", "OT_epsilon between two given measures");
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
