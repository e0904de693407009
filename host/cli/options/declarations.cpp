#include "host/cli/options/declarations.hpp"

#include "host/cli/options/section.hpp"
#include "host/io/numbers.hpp"

namespace sower::cli {
namespace {

Choices<Method> method_names() {
  return {{"auto", Auto{}}, {"sgd", Sgd{}}, {"sinkhorn", Sinkhorn{}}, {"multiscale", Multiscale{}}};
}

void declare_measures(Section section, Arguments& arguments, RawOptions& raw, Command command) {
  const std::string weights =
      "A column of the source, FILE or FILE:COLUMN; counts are fine (default: uniform)";
  if (command == Command::barycenter) {
    section.words("--source", "FILE", raw.sources, "The inputs: tables, NPY arrays or pictures");
    section.words("--source-weights", "W", raw.source_weights, "One for each input. " + weights);
  } else {
    section.word("--source", "FILE", raw.source.points,
                 "The data: a table, an NPY array or a picture; - is standard input");
    section.word("--source-weights", "W", raw.source.weights, weights);
  }
  const bool optional = command == Command::barycenter || command == Command::deconvolve;
  section.word("--support", "FILE", arguments.support.points,
               text("The points that the result weights",
                    optional ? " (default: chosen from the data)" : ""));
  section.word("--prior", "W", arguments.support.weights,
               "The support's weights, given as the source's are");
}

void declare_noise(Section section, RawOptions& raw) {
  const auto values = [&](const Noise& kind, const std::string& option, const std::string& type,
                          const std::string& help) {
    section.value(option, type, help, [&raw, kind, option](const std::string& given) {
      raw.noises.push_back({kind, option, given});
    });
  };
  values(Gaussian{}, "--sigma", "S",
         "Gaussian noise's deviation: a number, one for each coordinate, or for each row a column, "
         "FILE or FILE:COLUMN. 0 is exact");
  values(Covariance{}, "--covariance", "S",
         "Or its covariance: a square FILE, or d * d numbers, or that many columns");
  section.choice<Noise>(
      "--noise", raw.noise_kind,
      {{"gaussian", Gaussian{}}, {"poisson", Poisson{}}, {"binomial", Binomial{}}},
      "The noise's law. For counts, the support is rates or probabilities");
  values(Poisson{}, "--exposure", "E",
         "For poisson, what multiplies each rate: a number, a column, FILE or FILE:COLUMN "
         "(default: 1)");
  values(
      Binomial{}, "--trials", "N",
      "For binomial, the most that each count could be: a number, a column, FILE or FILE:COLUMN");
  values(Likelihoods{}, "--likelihoods", "FILE",
         "In the source's place: a row for each observation, and a column for each component");
  values(LogLikelihoods{}, "--log-likelihoods", "FILE", "As --likelihoods, in logarithms");
}

void declare_own_options(Section section, Arguments& arguments, RawOptions& raw, Command command) {
  if (command == Command::estimate || command == Command::barycenter) {
    section.flag("--free-support", arguments.free_support,
                 "Move the support's points too, to a local minimum");
  }
  if (command == Command::estimate || command == Command::transport) {
    section.count("--stream", arguments.stream,
                  "Hold only N rows of the source at a time; it must be an NPY file");
    section.word(
        "--by", "COLUMN", arguments.by,
        "A batch: one problem for each value in this column. A support without it serves all");
  }
  switch (command) {
    case Command::estimate: break;
    case Command::transport:
      section.number("--relax-source", arguments.relax_source,
                     "A KL penalty on the source's marginal (default: fixed). The weights then "
                     "keep their scale");
      section.number("--relax-support", arguments.relax_support,
                     "A KL penalty on the support's marginal (default: fixed)");
      section.flag("--divergence", arguments.divergence,
                   "Also the Sinkhorn divergence, for two more solves");
      break;
    case Command::barycenter:
      section.numbers("--theta", arguments.theta, "The inputs' weights (default: equal)");
      section.flag("--debiased", arguments.debiased,
                   "Set eta to epsilon / 2, which cancels the blur");
      break;
    case Command::deconvolve: declare_noise(section, raw); break;
    case Command::mixture:
      section.word("--labels", "L", arguments.labels,
                   "One for each support point: a column of the support, FILE or FILE:COLUMN");
      section.word("--components", "FILE", arguments.components,
                   "Or a matrix, with a column of weights for each component");
      section.numbers("--class-prior", arguments.class_prior,
                      "The proportions that eta pulls towards, labels ascending (default: equal)");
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

void declare_reading(Section section, Arguments& arguments, RawOptions& raw) {
  section.word("--columns", "LIST", raw.source.columns,
               "The coordinates, by name or by number from 1, such as x,y or 2-5");
  section.word("--support-columns", "LIST", arguments.support.columns,
               "The support's coordinates, if they differ from --columns");
  section.choice<ImageAs>(
      "--image-as", raw.image_as,
      {{"colors", ImageAs::colors}, {"density", ImageAs::density}, {"darkness", ImageAs::darkness}},
      "A cloud of colours (default), or a grid weighted by light (default for barycenter) or by "
      "ink");
  section.flag("--drop-missing", arguments.drop_missing, "Leave out rows with a missing value");
  section.choice<bool>("--header", arguments.hints.header, {{"yes", true}, {"no", false}},
                       "Whether tables start with names (default: found from each file)");
  section.choice<char>(
      "--delimiter", arguments.hints.delimiter,
      {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"bar", '|'}, {"spaces", io::kBlanks}},
      "What separates a table's fields (default: found from each file)");
  section.choice<char>("--decimal", arguments.hints.decimal_mark, {{"point", '.'}, {"comma", ','}},
                       "The mark before a number's fraction (default: found from each file)");
}

void declare_solver(Section section, Arguments& arguments, RawOptions& raw, Command command) {
  if (command == Command::deconvolve) {
    section.value("--eta", "LIST",
                  "The prior's pull, in units of the squared distance for one sigma (default: 0, "
                  "maximum likelihood); cv chooses it by held-out likelihood",
                  [&raw](const std::string& list) {
                    raw.eta_by_cv = io::lower_case(list) == "cv";
                    if (raw.eta_by_cv) return;
                    for (const std::string& word : split_at_commas(list))
                      raw.etas.push_back(number_of("--eta", word));
                  });
    section.count("--folds", raw.folds,
                  "For --eta cv: how many parts are held out in turn (default: 5)");
  } else {
    section.number("--epsilon", arguments.epsilon,
                   "The plan's blur, in the cost's units (default: from the cost's spread)");
  }
  if (command != Command::transport && command != Command::deconvolve) {
    section.numbers("--eta", raw.etas,
                    "The prior's pull (default: 2 epsilon); a list is a warm-started path");
  }
  section.choice<Method>(
      "--method", arguments.options.method, method_names(),
      "The solver; auto, the default, picks by the sizes, the cost and the tolerance");
  section.number(
      "--tolerance", arguments.options.stop.tolerance,
      text("The error to stop at (default: 1e-10 up to 2^26 pairs, then 1e-4; 1e-3 for sgd",
           command == Command::deconvolve
               ? "; at eta 0, 1e-8 if it is that large or has no support)"
               : ")"));
  section.number("--max-seconds", arguments.options.stop.max_seconds, "Stop short after this long");
}

void declare_comparison(Section section, Arguments& arguments, RawOptions& raw) {
  section.counts("--points", raw.points, "In place of files: made problems of these sizes");
  section.counts("--dimension", raw.dimensions, "The dimensions to make each size in (default: 3)");
  section.number("--epsilon", arguments.epsilon,
                 "The plan's blur (default: from the cost's spread, or from a made dimension)");
  section.numbers("--eta", raw.etas, "The prior's pull (default: 2 epsilon)");
  section.choices<Method>("--methods", arguments.methods, method_names(),
                          "Of sgd, sinkhorn, multiscale and auto (default: the first three)");
  section.number("--tolerance", arguments.options.stop.tolerance,
                 "The true error that they race to (default: 1e-4)");
  section.number("--max-seconds", arguments.options.stop.max_seconds,
                 "The time limit of each run (default: 60, if there is no other limit)");
}

void declare_comparison_outputs(Section section, Arguments& arguments) {
  section.word("--out", "FILE", arguments.out, "The curves: .csv");
  section.word("--report", "FILE", arguments.report, "The runs with their curves, as JSON");
  section.word("--plot", "FILE", arguments.plot, "The curves: .png or .svg");
  section.flag("--quiet", arguments.quiet, "Print only warnings and errors");
}

void declare_running(Section section, Arguments& arguments, RawOptions& raw) {
  Options& options = arguments.options;
  section.value("--device", "auto|cpu|cuda|cuda:N",
                "Where to solve (default: auto). An explicit device never falls back",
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
  section.value("--seed", "N", "For sgd, multiscale, folds and the plan's draws (default: 0)",
                [&raw](const std::string& word) { raw.sgd.seed = seed_of(word); });
  section.count("--threads", raw.threads, "How many to use on the CPU (default: every core)");
  section.value("--memory-budget", "BYTES", "For stored costs, as in 4e9 (default: 2^30)",
                [&options](const std::string& word) {
                  options.memory_budget = count_of("--memory-budget", word);
                });
  section.flag("--dense-sweeps", raw.dense_sweeps, "For sinkhorn: evaluate every pair");
}

void declare_sgd(Section section, Arguments& arguments, Sgd& sgd) {
  section.choice<Step>("--step", sgd.step,
                       {{"log", Step::log}, {"inverse", Step::inverse}, {"sqrt", Step::sqrt}},
                       "The log step (default), or the paper's additive C/t or C/sqrt(t)");
  section.number("--step-scale", sgd.step_scale,
                 "The step's constant C (default: from the problem; epsilon if additive)");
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
  section.word("--partners", "FILE", plan.partners,
               "A support point drawn for each source point: .csv");
  section.word("--map-points", "FILE", plan.map_points,
               "These points in the source's place, for --map and --partners");
  section.word("--plan", "FILE", plan.entries,
               "The plan: whole as .npy, or its entries as .csv or .mtx");
  section.count("--top", plan.top, "Only each row's N largest entries");
  section.number("--threshold", plan.threshold, "Only the entries above this mass");
  section.count("--samples", plan.samples, "Only N pairs, drawn from the plan");
  section.word("--product", "FILE", plan.product, "The plan times a matrix: .npy or .csv");
  section.word("--times", "FILE", plan.times,
               "The matrix for --product, with a row for each support point");
  section.word("--transposed-times", "FILE", plan.transposed_times,
               "Or one with a row for each source point, for the plan's transpose");
  section.word("--source-gradient", "FILE", plan.source_gradient,
               "The objective's gradient in each point and, last, in its weight");
  section.word("--support-gradient", "FILE", plan.support_gradient,
               "As --source-gradient, for the support's points and the prior");
  section.flag("--exact-plan", plan.exact, "Go over all pairs, even after a multiscale solve");
  section.flag("--approximate-plan", plan.approximate,
               "Go through a multiscale solve's cells, with no check");
  if (command == Command::barycenter)
    section.count("--input", plan.input, "Whose plan, counting the sources from 1");
  if (command == Command::deconvolve) {
    section.word("--posterior", "FILE", plan.posterior,
                 "Each observation's posterior means, then deviations");
    section.numbers("--quantiles", plan.quantiles,
                    "Adds the posterior's quantiles at these levels");
    section.numbers("--tails", plan.tails, "Adds its probabilities below and above these values");
    section.word("--predict", "FILE", plan.predict,
                 "New observations for --posterior, which then ends with their log-likelihoods");
    section.word("--predict-noise", "S", plan.predict_noise,
                 "Their sigma, covariance, exposure or trials (default: as for the source)");
  }
  if (command == Command::mixture)
    section.word("--assignments", "FILE", plan.assignments,
                 "Each source point's label, and its share in each class");
}

}  // namespace

void declare_solve_options(CLI::App& app, Command command, Arguments& arguments, RawOptions& raw) {
  declare_measures({app, "Problem"}, arguments, raw, command);
  declare_cost({app, "Problem"}, arguments, command);
  declare_own_options({app, "Problem"}, arguments, raw, command);
  declare_reading({app, "Reading"}, arguments, raw);
  declare_solver({app, "Solver"}, arguments, raw, command);
  declare_running({app, "Solver"}, arguments, raw);
  declare_sgd({app, "For sgd"}, arguments, raw.sgd);
  declare_outputs({app, "Output"}, arguments, raw.checkpoint);
  declare_plan({app, "From the plan"}, arguments.plan, command);
}

void declare_compare_options(CLI::App& app, Arguments& arguments, RawOptions& raw) {
  declare_measures({app, "Problem"}, arguments, raw, Command::estimate);
  declare_cost({app, "Problem"}, arguments, Command::estimate);
  declare_comparison({app, "Race"}, arguments, raw);
  declare_reading({app, "Reading"}, arguments, raw);
  declare_running({app, "Solver"}, arguments, raw);
  declare_sgd({app, "For sgd"}, arguments, raw.sgd);
  declare_comparison_outputs({app, "Output"}, arguments);
}

}  // namespace sower::cli
