#include "host/cli/options/combinations.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <climits>
#include <span>

namespace sower::cli {
namespace {

/// The one kind of noise that the options give or imply.
NoiseArguments chosen_noise(const RawOptions& raw) {
  if (raw.noises.size() > 1) {
    refuse(raw.noises[0].option, " and ", raw.noises[1].option,
           " are both given; the noise is of one kind");
  }
  const Noise named = raw.noise_kind.value_or(Gaussian{});
  if (raw.noises.empty()) {
    if (std::holds_alternative<Poisson>(named)) return {named, "--exposure", "1"};
    if (std::holds_alternative<Binomial>(named)) refuse("--noise binomial needs --trials");
    refuse(
        "the noise is missing; give --sigma, --covariance, --noise poisson, --trials, "
        "--likelihoods or --log-likelihoods");
  }
  const Noise& given = raw.noises[0].kind;
  const std::size_t family = std::holds_alternative<Covariance>(given) ? 0 : given.index();
  if (raw.noise_kind && family != named.index())
    refuse("that --noise takes no ", raw.noises[0].option, "; leave one out");
  return raw.noises[0];
}

void combine_noise(const RawOptions& raw, Arguments& arguments) {
  const NoiseArguments& noise = arguments.noise = chosen_noise(raw);
  const PlanArguments& plan = arguments.plan;
  if (std::holds_alternative<Likelihoods>(noise.kind) ||
      std::holds_alternative<LogLikelihoods>(noise.kind)) {
    arguments.cost_matrix = noise.given;
    if (!plan.predict_noise.empty())
      refuse("--predict-noise cannot be used with ", noise.option, "; --predict is such a matrix");
  }
  if (raw.folds && !raw.eta_by_cv) refuse("--folds needs --eta cv");
  if (raw.eta_by_cv) arguments.cross_validation.emplace();
  if (raw.folds)
    arguments.cross_validation = {
        static_cast<int>(std::clamp<std::int64_t>(*raw.folds, INT_MIN, INT_MAX))};
  if (plan.posterior.empty() &&
      !(plan.predict.empty() && plan.quantiles.empty() && plan.tails.empty()))
    refuse("--predict, --quantiles and --tails need --posterior FILE");
  if (plan.predict.empty() && !plan.predict_noise.empty())
    refuse("--predict-noise needs --predict FILE");
  for (const double level : plan.quantiles) {
    if (!(level > 0 && level < 1))
      refuse("--quantiles has ", level, "; a level must be above 0 and below 1");
  }
}

void combine_sources(const RawOptions& raw, Arguments& arguments) {
  const Command command = arguments.command;
  arguments.image_as =
      raw.image_as.value_or(command == Command::barycenter ? ImageAs::density : ImageAs::colors);
  if (command != Command::barycenter) arguments.sources = {raw.source};
  if (!raw.source_weights.empty() && raw.source_weights.size() != raw.sources.size()) {
    refuse("--source-weights is given ", raw.source_weights.size(),
           " times; it needs one for each of the ", raw.sources.size(), " --source files");
  }
  for (std::size_t k = 0; k < raw.sources.size(); ++k) {
    if (raw.sources[k].empty()) refuse("--source is empty");
    arguments.sources.push_back({raw.sources[k],
                                 raw.source_weights.empty() ? "" : raw.source_weights[k],
                                 raw.source.columns});
  }
  const bool can_choose_support = command == Command::barycenter ||
                                  (command == Command::deconvolve && arguments.cost_matrix.empty());
  const bool lacks_source = arguments.sources.empty() || arguments.sources[0].points.empty();
  if (can_choose_support && lacks_source) refuse("--source is missing");
  if (!can_choose_support && arguments.cost_matrix.empty() &&
      (lacks_source || arguments.support.points.empty())) {
    refuse(lacks_source ? "--source" : "--support",
           " is missing; give --source and --support, or --cost-matrix");
  }
  if (can_choose_support && arguments.support.points.empty() && !arguments.support.weights.empty())
    refuse("--prior needs --support");
  if (command == Command::mixture && arguments.labels.empty() == arguments.components.empty()) {
    refuse("a mixture needs either --labels or --components");
  }
  if (arguments.free_support && raw.etas.size() > 1) refuse("--free-support takes one --eta");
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

/// Gives each method its own options, and warns of those that none of them takes.
void combine_methods(const CLI::App& given, const RawOptions& raw, std::span<Method> methods,
                     const char* option, Arguments& arguments) {
  const char* for_sgd = first_of_sgd(given);
  if (for_sgd == nullptr) for_sgd = first_given(given, {"--max-samples"});
  const char* for_sinkhorn = first_given(given, {"--dense-sweeps"});
  for (Method& method : methods) {
    if (auto* automatic = std::get_if<Auto>(&method)) automatic->seed = raw.sgd.seed;
    if (auto* multiscale = std::get_if<Multiscale>(&method)) multiscale->seed = raw.sgd.seed;
    if (std::holds_alternative<Sgd>(method)) {
      method = raw.sgd;
      for_sgd = nullptr;
    }
    if (auto* sinkhorn = std::get_if<Sinkhorn>(&method)) {
      sinkhorn->skip_tiles = !raw.dense_sweeps;
      for_sinkhorn = nullptr;
    }
  }
  for (const auto& [unused, method] : {std::pair{for_sgd, "sgd"}, {for_sinkhorn, "sinkhorn"}}) {
    if (unused != nullptr)
      arguments.warnings.push_back(text(unused, " has no effect without ", option, " ", method));
  }
}

/// Options that only some of a command's forms have are not declared for the others.
void refuse_beside(const CLI::App& given, const char* form,
                   std::initializer_list<const char*> names, const char* reason) {
  const auto has = [&](const char* name) {
    const CLI::Option* option = given.get_option_no_throw(name);
    return option != nullptr && option->count() > 0;
  };
  const auto* found = std::ranges::find_if(names, has);
  if (has(form) && found != names.end()) refuse(form, " cannot be used with ", *found, reason);
}

void check_forms(const CLI::App& given, const RawOptions& raw, const Arguments& arguments) {
  refuse_beside(given, "--stream", {"--relax-source", "--relax-support", "--divergence"},
                ", which needs the whole source");
  refuse_beside(given, "--by",
                {"--stream",
                 "--cost-matrix",
                 "--free-support",
                 "--divergence",
                 "--checkpoint",
                 "--trace",
                 "--plot",
                 "--out-support",
                 "--map",
                 "--map-points",
                 "--partners",
                 "--plan",
                 "--top",
                 "--threshold",
                 "--samples",
                 "--product",
                 "--times",
                 "--transposed-times",
                 "--source-gradient",
                 "--support-gradient"},
                "; a batch is of fixed points, and writes --out and --report");
  if (!arguments.by.empty() && raw.etas.size() > 1) refuse("--by takes one --eta");
}

void copy_numbers(const RawOptions& raw, Arguments& arguments) {
  arguments.hints.threads = arguments.options.threads =
      static_cast<int>(std::clamp<std::int64_t>(raw.threads.value_or(0), INT_MIN, INT_MAX));
  arguments.seed = raw.sgd.seed;
  arguments.etas.assign(raw.etas.begin(), raw.etas.end());
  if (arguments.etas.empty()) arguments.etas.emplace_back();
}

}  // namespace

void combine_solve_options(const CLI::App& given, const RawOptions& raw, Arguments& arguments) {
  Options& options = arguments.options;
  if (first_of_sgd(given) != nullptr && given.count("--method") == 0) options.method = Sgd{};
  combine_methods(given, raw, {&options.method, 1}, "--method", arguments);
  if (!raw.checkpoint.path.empty()) {
    options.checkpoint = raw.checkpoint;
  } else if (const char* dependent = first_given(given, {"--resume", "--checkpoint-every"})) {
    refuse(dependent, " needs --checkpoint FILE");
  }
  if (arguments.plan.exact && arguments.plan.approximate)
    refuse("give only one of --exact-plan and --approximate-plan");
  check_forms(given, raw, arguments);
  copy_numbers(raw, arguments);
  if (arguments.command == Command::deconvolve) combine_noise(raw, arguments);
  combine_sources(raw, arguments);
}

void combine_compare_options(const CLI::App& given, const RawOptions& raw, Arguments& arguments) {
  if (arguments.methods.empty()) arguments.methods = CompareOptions().methods;
  combine_methods(given, raw, arguments.methods, "--methods", arguments);
  if (raw.etas.size() > 1) refuse("compare takes one --eta");
  copy_numbers(raw, arguments);
  const char* file_option =
      first_given(given, {"--source", "--support", "--cost-matrix", "--source-weights", "--prior",
                          "--cost", "--columns", "--support-columns", "--image-as"});
  if (raw.points.empty()) {
    if (!raw.dimensions.empty()) refuse("--dimension needs --points");
    if (file_option == nullptr)
      refuse("there is no problem; give --points, or --source and --support");
    combine_sources(raw, arguments);
    return;
  }
  if (file_option != nullptr)
    refuse(file_option, " cannot be given with --points, which makes its own problems");
  arguments.made = {.points = raw.points, .epsilon = arguments.epsilon, .eta = arguments.etas[0]};
  if (!raw.dimensions.empty()) arguments.made->dimensions = raw.dimensions;
}

}  // namespace sower::cli
