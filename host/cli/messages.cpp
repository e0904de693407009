#include "host/cli/messages.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace sower::cli {
namespace {

/// Takes `pattern`, in which each # stands for an index, off the front of `rest`.
bool take(std::string_view& rest, std::string_view pattern, std::array<std::size_t, 2>& indices) {
  std::string_view left = rest;
  std::size_t found = 0;
  for (const char wanted : pattern) {
    const char* end = left.data() + (left.starts_with(wanted) ? 1 : 0);
    if (wanted == '#')
      end = std::from_chars(left.data(), left.data() + left.size(), indices.at(found++)).ptr;
    if (end == left.data()) return false;
    left.remove_prefix(end - left.data());
  }
  rest = left;
  return true;
}

bool take(std::string_view& rest, std::string_view words) {
  std::array<std::size_t, 2> unused{};
  return take(rest, words, unused);
}

std::optional<std::string> take_measure(std::string_view& rest, const std::string& field,
                                        const LoadedMeasure& loaded, const std::string& option) {
  std::array<std::size_t, 2> at{};
  if (!loaded.file && rest.starts_with(field + ".points")) return std::nullopt;
  if (take(rest, field + ".points(#, #)", at))
    return loaded.file->place(loaded.row_of(at[0]), loaded.columns[at[1]]);
  if (take(rest, field + ".points row #", at)) return loaded.file->place(loaded.row_of(at[0]));
  if (take(rest, field + ".points", at)) return loaded.file->name();
  if (take(rest, field + ".weights[#]", at))
    return option + ": " + loaded.weight_place(loaded.row_of(at[0]));
  if (!take(rest, field + ".weights", at)) return std::nullopt;
  return loaded.weights_file ? option + " (" + loaded.weights_file->name() + ")"
                             : "the pixels of " + loaded.file->name();
}

std::optional<std::string> take_input(std::string_view& rest, const Inputs& inputs) {
  if (inputs.sources.empty()) return std::nullopt;
  const LoadedMeasure& first = inputs.sources[0];
  if (auto place = take_measure(rest, "source", first, "--source-weights")) return place;
  for (std::size_t k = 0; rest.starts_with("sources[") && k < inputs.own_sources().size(); ++k) {
    if (auto place = take_measure(rest, text("sources[", k, "]"), inputs.own_sources()[k],
                                  "--source-weights"))
      return place;
  }
  if (auto place = take_measure(rest, "new", inputs.new_points, "--map-points")) return place;
  if (take(rest, "support.weights cannot")) return "--prior cannot";
  for (const char* field : {"prior", "target", "support"}) {
    if (auto place = take_measure(rest, field, inputs.support, "--prior")) return place;
  }
  std::array<std::size_t, 2> at{};
  if (const InputFile* costs = inputs.cost_file.get()) {
    if (take(rest, "cost.values(#, #)", at))
      return costs->place(first.row_of(at[0]), inputs.cost_columns[at[1]]);
    if (take(rest, "cost row #", at)) return costs->place(first.row_of(at[0]));
    if (take(rest, "cost column #", at))
      return costs->name() + " column " + costs->column_label(inputs.cost_columns[at[0]]);
  }
  if (take(rest, "sigma(#, #)", at)) {
    const SideData& sigmas = first.beside;
    return sigmas.file
               ? "--sigma: " + sigmas.file->place(first.row_of(at[0]), sigmas.columns[at[1]])
               : text("--sigma value ", at[1] + 1);
  }
  if (take(rest, "theta[#]", at))
    return text("--theta value ", inputs.own_inputs.begin + at[0] + 1);
  if (take(rest, "class_prior[#]", at)) return text("--class-prior value ", at[0] + 1);
  if (take(rest, "class_prior")) return "--class-prior";
  if (take(rest, "free_support")) return "--free-support";
  if (take(rest, "debiased sets")) return "--debiased sets";
  if (take(rest, "class '#'", at)) return "class '" + inputs.classes.at(at[0]) + "'";
  if (take(rest, "components(#, #)", at))
    return inputs.components_file->place(at[0], inputs.components_columns[at[1]]);
  return std::nullopt;
}

std::optional<std::string> take_field(std::string_view& rest, const Inputs& inputs) {
  if (auto place = take_input(rest, inputs)) return place;
  for (const std::string_view group : {"stop.", "sgd."}) {
    if (!rest.starts_with(group) || rest.starts_with("sgd. ")) continue;
    const std::size_t end = std::min(rest.find(' '), rest.size());
    std::string option = "--" + std::string(rest.substr(group.size(), end - group.size()));
    std::ranges::replace(option, '_', '-');
    rest.remove_prefix(end);
    return option;
  }
  if (take(rest, "checkpoint.every_seconds")) return "--checkpoint-every";
  return std::nullopt;
}

}  // namespace

std::string in_users_terms(std::string_view message, const Inputs& inputs) {
  std::string result;
  for (const std::string_view option :
       {"epsilon is", "eta is", "threads is", "sigma is", "theta has", "theta sums",
        "components is", "points has", "dimension has"}) {
    if (message.starts_with(option)) result.append(2, '-');
  }
  // A path may hold anything, and is already in the user's terms.
  if (message.starts_with("the checkpoint ") || message.starts_with("cannot write "))
    return std::string(message);
  while (!message.empty()) {
    const bool starts_word = result.empty() || result.back() == ' ';
    if (const auto replacement = starts_word ? take_field(message, inputs) : std::nullopt) {
      result += *replacement;
    } else {
      result += message.front();
      message.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace sower::cli
