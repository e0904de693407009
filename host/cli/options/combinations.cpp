#include "host/cli/options/combinations.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <climits>
#include <span>

namespace sower::cli {
namespace {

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

}  // namespace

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

}  // namespace sower::cli
