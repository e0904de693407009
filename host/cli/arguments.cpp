#include "host/cli/arguments.hpp"

#include "host/cli/section.hpp"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <charconv>

namespace sower::cli {
namespace {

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

Choices<Method> method_names() {
  return {{"auto", Auto{}}, {"sgd", Sgd{}}, {"sinkhorn", Sinkhorn{}}, {"multiscale", Multiscale{}}};
}

/// Options that make one field between them.
struct Parts {
  MeasureArguments source;
  std::vector<std::string> sources;
  std::vector<std::string> source_weights;
  std::optional<ImageAs> image_as;
  std::vector<double> etas;
  Sgd sgd;
  bool dense_sweeps = false;
  std::optional<std::int64_t> threads;
  Checkpoint checkpoint;
  std::vector<std::int64_t> points;
  std::vector<std::int64_t> dimensions;
};

void declare_measures(Section section, Arguments& arguments, Parts& parts, Command command) {
  const std::string weights =
      "A column of the source, FILE or FILE:COLUMN; counts are fine (default: uniform)";
  if (command == Command::barycenter) {
    section.words("--source", "FILE", parts.sources, "The inputs: tables, NPY arrays or pictures");
    section.words("--source-weights", "W", parts.source_weights, "One for each input. " + weights);
  } else {
    section.word("--source", "FILE", parts.source.points,
                 "The data: a table, an NPY array or a picture; - is standard input");
    section.word("--source-weights", "W", parts.source.weights, weights);
  }
  const bool optional = command == Command::barycenter || command == Command::deconvolve;
  section.word("--support", "FILE", arguments.support.points,
               text("The points that the result weights",
                    optional ? " (default: chosen from the data)" : ""));
  section.word("--prior", "W", arguments.support.weights,
               "The support's weights, given as the source's are");
}

void declare_particulars(Section section, Arguments& arguments, Command command) {
  if (command == Command::estimate || command == Command::barycenter) {
    section.flag("--free-support", arguments.free_support,
                 "Move the support's points too, to a local minimum");
  }
  switch (command) {
    case Command::estimate:
      section.count("--stream", arguments.stream,
                    "Hold only N rows of the source at a time; it must be an NPY file");
      break;
    case Command::transport:
      section.flag("--divergence", arguments.divergence,
                   "Also the Sinkhorn divergence, for two more solves");
      break;
    case Command::barycenter:
      section.numbers("--theta", arguments.theta, "The inputs' weights (default: equal)");
      section.flag("--debiased", arguments.debiased,
                   "Set eta to epsilon / 2, which cancels the blur");
      break;
    case Command::deconvolve:
      section
          .word("--sigma", "S", arguments.sigma,
                "The noise's deviation: a number, one for each coordinate, or for each row a "
                "column, FILE or FILE:COLUMN")
          ->required();
      break;
    case Command::mixture:
      section.word("--labels", "L", arguments.labels,
                   "One for each support point: a column of the support, FILE or FILE:COLUMN");
      section.word("--components", "FILE", arguments.components,
                   "Or a matrix, with a column of weights for each component");
      section.numbers("--class-prior", arguments.class_prior,
                      "In the order of the labels, ascending (default: equal)");
      break;
  }
}

void declare_cost(Section section, Arguments& arguments, Command command) {
  if (command == Command::deconvolve) return;
  CLI::Option* cost = section.choice<Metric>(
      "--cost", arguments.metric,
      {{"sqeuclidean", Metric::sqeuclidean},
       {"euclidean", Metric::euclidean},
       {"manhattan", Metric::manhattan},
       {"cosine", Metric::cosine},
       {"haversine", Metric::haversine}},
      "Between points (default: the first); haversine is km between degrees");
  if (command == Command::barycenter) return;
  section
      .word("--cost-matrix", "FILE", arguments.cost_matrix,
            "A row for each source point; inf forbids a pair")
      ->excludes(cost);
}

void declare_reading(Section section, Arguments& arguments, Parts& parts) {
  section.word("--columns", "LIST", parts.source.columns,
               "The coordinates, by name or by number from 1, such as x,y or 2-5");
  section.word("--support-columns", "LIST", arguments.support.columns,
               "The support's, if they differ");
  section.choice<ImageAs>(
      "--image-as", parts.image_as,
      {{"colors", ImageAs::colors}, {"density", ImageAs::density}, {"darkness", ImageAs::darkness}},
      "A cloud of colours (default), or a grid weighted by light (default for barycenter) or by "
      "ink");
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
  if (command == Command::deconvolve) {
    section.numbers("--eta", parts.etas,
                    "The prior's pull, in units of the squared distance for one sigma (default: 0, "
                    "maximum likelihood)");
  } else {
    section.number("--epsilon", arguments.epsilon,
                   "The plan's blur, in the cost's units (default: from the cost's spread)");
  }
  if (command != Command::transport && command != Command::deconvolve) {
    section.numbers("--eta", parts.etas,
                    "The prior's pull (default: 2 epsilon); a list is a warm-started path");
  }
  section.choice<Method>("--method", arguments.options.method, method_names(), "The solver");
  section.number("--tolerance", arguments.options.stop.tolerance,
                 "On the error (default: 1e-10 up to 2^26 pairs, then 1e-4; 1e-3 for sgd)");
  section.number("--max-seconds", arguments.options.stop.max_seconds, "Stop short after this long");
}

void declare_race(Section section, Arguments& arguments, Parts& parts) {
  section.counts("--points", parts.points, "In place of files: made problems of these sizes");
  section.counts("--dimension", parts.dimensions, "In these dimensions (default: 3)");
  section.number("--epsilon", arguments.epsilon,
                 "The plan's blur (default: from the cost's spread, or from a made dimension)");
  section.numbers("--eta", parts.etas, "The prior's pull (default: 2 epsilon)");
  section.choices<Method>("--methods", arguments.methods, method_names(),
                          "Of sgd, sinkhorn, multiscale and auto (default: the first three)");
  section.number("--tolerance", arguments.options.stop.tolerance,
                 "The true error that they race to (default: 1e-4)");
  section.number("--max-seconds", arguments.options.stop.max_seconds,
                 "For each run (default: 60, if there is no other limit)");
}

void declare_race_outputs(Section section, Arguments& arguments) {
  section.word("--out", "FILE", arguments.out, "The curves: .csv");
  section.word("--report", "FILE", arguments.report, "The runs with their curves, as JSON");
  section.word("--plot", "FILE", arguments.plot, "The curves: .png or .svg");
  section.flag("--quiet", arguments.quiet, "Print only warnings and errors");
}

void declare_running(Section section, Arguments& arguments, Parts& parts) {
  Options& options = arguments.options;
  section.value("--device", "auto|cpu|cuda|cuda:N", "An explicit device never falls back",
                [&options](const std::string& word) { options.device = device_of(word); });
  section.choice<Precision>("--precision", options.precision,
                            {{"auto", Precision::automatic},
                             {"f32", Precision::f32},
                             {"f64", Precision::f64},
                             {"tf32", Precision::tf32}},
                            "The arithmetic of each pair");
  section.flag("--certify", options.certify, "End with an exact check over all pairs");
  section.count("--max-iterations", options.stop.max_iterations,
                "Stop short after this many sweeps or batches");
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
  section.count("--block", sgd.block,
                "Draws that are crossed; 1 is the paper's (default: growing; 1 if additive)");
  section.count("--batch-size", sgd.batch_size, "Samples a launch", ",--batch");
  section.count("--report-every", sgd.report_every, "Batches between reductions");
  section.count("--max-samples", arguments.options.stop.max_samples,
                "Stop short after this many samples");
}

void declare_outputs(Section section, Arguments& arguments, Checkpoint& checkpoint) {
  section.word("--out", "FILE", arguments.out, "The weights: .npy, .csv, or .png for a density");
  section.word("--out-support", "FILE", arguments.out_support,
               "The support's points, if chosen or moved: .npy or .csv");
  section.word("--report", "FILE", arguments.report, "The summary as JSON");
  section.word("--trace", "FILE", arguments.trace, "A CSV row for each progress report");
  section.word("--plot", "FILE", arguments.plot, "A .png of the measures and the convergence");
  section.word("--checkpoint", "FILE", checkpoint.path, "Save the solver's state here as it runs");
  section.number("--checkpoint-every", checkpoint.every_seconds,
                 "Seconds between saves (default: 1, or longer if saving is slow)");
  section.flag("--resume", checkpoint.resume, "Continue from the checkpoint, if there is one");
  section.flag("--quiet", arguments.quiet, "Print only warnings and errors");
}

void declare_plan(Section section, PlanArguments& plan, Command command) {
  section.word("--map", "FILE", plan.map,
               "Where each source point is sent: .npy, .csv, or .png for colours");
  section.word("--map-points", "FILE", plan.map_points, "Map these points in the source's place");
  section.word("--plan", "FILE", plan.entries,
               "The plan: whole as .npy, or its entries as .csv or .mtx");
  section.count("--top", plan.top, "Only each row's N largest entries");
  section.number("--threshold", plan.threshold, "Only the entries above this mass");
  section.count("--samples", plan.samples, "N pairs drawn from it");
  section.word("--product", "FILE", plan.product, "The plan times a matrix: .npy or .csv");
  section.word("--times", "FILE", plan.times, "That matrix, with a row for each support point");
  section.word("--transposed-times", "FILE", plan.transposed_times,
               "Or one with a row for each source point");
  section.word("--source-gradient", "FILE", plan.source_gradient,
               "The objective's gradient in each point and, last, in its weight");
  section.word("--support-gradient", "FILE", plan.support_gradient, "The same for the support");
  section.flag("--exact-plan", plan.exact, "Go over all pairs, even after a multiscale solve");
  if (command == Command::barycenter)
    section.count("--input", plan.input, "Whose plan, counting the sources from 1");
  if (command == Command::deconvolve)
    section.word("--posterior", "FILE", plan.posterior,
                 "Each observation's posterior means, then deviations");
  if (command == Command::mixture)
    section.word("--assignments", "FILE", plan.assignments,
                 "Each source point's label, and its share in each class");
}

void join_sources(const Parts& parts, Arguments& arguments) {
  const Command command = arguments.command;
  arguments.image_as =
      parts.image_as.value_or(command == Command::barycenter ? ImageAs::density : ImageAs::colors);
  if (command != Command::barycenter) arguments.sources = {parts.source};
  if (!parts.source_weights.empty() && parts.source_weights.size() != parts.sources.size()) {
    refuse("--source-weights is given ", parts.source_weights.size(),
           " times; it needs one for each of the ", parts.sources.size(), " --source files");
  }
  for (std::size_t k = 0; k < parts.sources.size(); ++k) {
    if (parts.sources[k].empty()) refuse("--source is empty");
    arguments.sources.push_back({parts.sources[k],
                                 parts.source_weights.empty() ? "" : parts.source_weights[k],
                                 parts.source.columns});
  }
  const bool chooses = command == Command::barycenter || command == Command::deconvolve;
  const bool lacks_source = arguments.sources.empty() || arguments.sources[0].points.empty();
  if (chooses && lacks_source) refuse("--source is missing");
  if (!chooses && arguments.cost_matrix.empty() &&
      (lacks_source || arguments.support.points.empty())) {
    refuse(lacks_source ? "--source" : "--support",
           " is missing; give --source and --support, or --cost-matrix");
  }
  if (chooses && arguments.support.points.empty() && !arguments.support.weights.empty())
    refuse("--prior needs --support");
  if (command == Command::mixture && arguments.labels.empty() == arguments.components.empty()) {
    refuse("a mixture needs either --labels or --components");
  }
  if (arguments.free_support && parts.etas.size() > 1) refuse("--free-support takes one --eta");
}

const char* first_given(const CLI::App& given, std::initializer_list<const char*> names) {
  const auto* found =
      std::ranges::find_if(names, [&](const char* name) { return given.count(name) > 0; });
  return found != names.end() ? *found : nullptr;
}

const char* first_of_sgd(const CLI::App& given) {
  return first_given(given,
                     {"--step", "--step-scale", "--block", "--batch-size", "--report-every"});
}

/// Gives each method its own options, and remarks on those that none of them takes.
void join_methods(const CLI::App& given, const Parts& parts, std::span<Method> methods,
                  const char* option, Arguments& arguments) {
  const char* for_sgd = first_of_sgd(given);
  if (for_sgd == nullptr) for_sgd = first_given(given, {"--max-samples"});
  const char* for_sinkhorn = first_given(given, {"--dense-sweeps"});
  for (Method& method : methods) {
    if (auto* automatic = std::get_if<Auto>(&method)) automatic->seed = parts.sgd.seed;
    if (auto* multiscale = std::get_if<Multiscale>(&method)) multiscale->seed = parts.sgd.seed;
    if (std::holds_alternative<Sgd>(method)) {
      method = parts.sgd;
      for_sgd = nullptr;
    }
    if (auto* sinkhorn = std::get_if<Sinkhorn>(&method)) {
      sinkhorn->skip_tiles = !parts.dense_sweeps;
      for_sinkhorn = nullptr;
    }
  }
  for (const auto& [idle, method] : {std::pair{for_sgd, "sgd"}, {for_sinkhorn, "sinkhorn"}}) {
    if (idle != nullptr)
      arguments.remarks.push_back(text(idle, " has no effect without ", option, " ", method));
  }
}

void join_numbers(const Parts& parts, Arguments& arguments) {
  arguments.hints.threads = arguments.options.threads =
      static_cast<int>(std::clamp<std::int64_t>(parts.threads.value_or(0), INT_MIN, INT_MAX));
  arguments.seed = parts.sgd.seed;
  arguments.etas.assign(parts.etas.begin(), parts.etas.end());
  if (arguments.etas.empty()) arguments.etas.emplace_back();
}

void join_parts(const CLI::App& given, const Parts& parts, Arguments& arguments) {
  Options& options = arguments.options;
  if (first_of_sgd(given) != nullptr && given.count("--method") == 0) options.method = Sgd{};
  join_methods(given, parts, {&options.method, 1}, "--method", arguments);
  if (!parts.checkpoint.path.empty()) {
    options.checkpoint = parts.checkpoint;
  } else if (const char* needy = first_given(given, {"--resume", "--checkpoint-every"})) {
    refuse(needy, " needs --checkpoint FILE");
  }
  join_numbers(parts, arguments);
  join_sources(parts, arguments);
}

void join_race(const CLI::App& given, const Parts& parts, Arguments& arguments) {
  if (arguments.methods.empty()) arguments.methods = CompareOptions().methods;
  join_methods(given, parts, arguments.methods, "--methods", arguments);
  if (parts.etas.size() > 1) refuse("compare takes one --eta");
  join_numbers(parts, arguments);
  const char* of_files =
      first_given(given, {"--source", "--support", "--cost-matrix", "--source-weights", "--prior",
                          "--cost", "--columns", "--support-columns", "--image-as"});
  if (parts.points.empty()) {
    if (!parts.dimensions.empty()) refuse("--dimension needs --points");
    if (of_files == nullptr)
      refuse("there is no problem; give --points, or --source and --support");
    join_sources(parts, arguments);
    return;
  }
  if (of_files != nullptr)
    refuse(of_files, " cannot be given with --points, which makes its own problems");
  arguments.made = {.points = parts.points, .epsilon = arguments.epsilon, .eta = arguments.etas[0]};
  if (!parts.dimensions.empty()) arguments.made->dimensions = parts.dimensions;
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

void check_for_ranks(const Arguments& arguments) {
  if (!arguments.team().several()) return;
  if (!arguments.methods.empty()) refuse("compare runs on one device; run without mpirun");
  const PlanArguments& plan = arguments.plan;
  const bool by_row = !(plan.map + plan.posterior + plan.assignments).empty();
  const bool barycenter = arguments.command == Command::barycenter;
  for (const auto& [what, asked] :
       {std::pair("--stream", arguments.stream.has_value()),
        {"--plot", !arguments.plot.empty()},
        {"--plan", !plan.entries.empty()},
        {"--product", !plan.product.empty()},
        {"--map-points", !plan.map_points.empty()},
        {"a gradient", !(plan.source_gradient + plan.support_gradient).empty()},
        {"a barycenter's --map", barycenter && by_row},
        {"--drop-missing with an output for each source row", arguments.drop_missing && by_row}}) {
    if (asked) refuse(what, " needs the whole source on one rank; run without mpirun");
  }
  if (barycenter && !arguments.theta.empty() &&
      arguments.theta.size() != arguments.sources.size()) {
    refuse("--theta has ", arguments.theta.size(), " values; it needs one for each of the ",
           arguments.sources.size(), " sources");
  }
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
    declare_measures({sub, "Problem"}, arguments, parts, command);
    declare_cost({sub, "Problem"}, arguments, command);
    declare_particulars({sub, "Problem"}, arguments, command);
    declare_reading({sub, "Reading"}, arguments, parts);
    declare_solver({sub, "Solver"}, arguments, parts, command);
    declare_running({sub, "Solver"}, arguments, parts);
    declare_sgd({sub, "For sgd"}, arguments, parts.sgd);
    declare_outputs({sub, "Output"}, arguments, parts.checkpoint);
    declare_plan({sub, "From the plan"}, arguments.plan, command);
  };
  declare(Command::estimate, "estimate",
          "Minimise OT_epsilon(source, nu) + eta KL(nu | prior) over weights nu on the support");
  declare(Command::transport, "transport", "OT_epsilon between two given measures");
  declare(Command::barycenter, "barycenter",
          "The weighted mean of several measures under OT_epsilon");
  declare(Command::deconvolve, "deconvolve", "The law of points observed with Gaussian noise");
  declare(Command::mixture, "mixture", "The proportions of the support's classes in the source");
  CLI::App& race =
      *app.add_subcommand("compare", "Race the methods on an estimate, against its true answer");
  race.footer(
      "Exit status: 0, even if runs reach their limit; 1 failed; 2 bad input; 3 interrupted.");
  race.callback([&] { join_race(race, parts, arguments); });
  declare_measures({race, "Problem"}, arguments, parts, Command::estimate);
  declare_cost({race, "Problem"}, arguments, Command::estimate);
  declare_race({race, "Race"}, arguments, parts);
  declare_reading({race, "Reading"}, arguments, parts);
  declare_running({race, "Solver"}, arguments, parts);
  declare_sgd({race, "For sgd"}, arguments, parts.sgd);
  declare_race_outputs({race, "Output"}, arguments);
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
