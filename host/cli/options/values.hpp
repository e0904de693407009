#pragma once

// From an option's text to its value. Each call throws InvalidInput, naming the option.

#include "host/cli/common/lists.hpp"
#include "host/core/text.hpp"

#include <sower/options.hpp>

#include <algorithm>

namespace sower::cli {

double number_of(const std::string& option, const std::string& word);
/// 1e9 is a count too.
std::int64_t count_of(const std::string& option, const std::string& word);
std::uint64_t seed_of(const std::string& word);
Device device_of(const std::string& word);

template <class Value>
using Choices = std::vector<std::pair<std::string, Value>>;

template <class Value>
std::string listed(const Choices<Value>& choices) {
  std::string names;
  for (const auto& known : choices) names += (names.empty() ? "" : "|") + known.first;
  return names;
}

template <class Value>
Value chosen(const std::string& option, const std::string& word, const Choices<Value>& choices) {
  const auto found = std::ranges::find(choices, word, &std::pair<std::string, Value>::first);
  if (found == choices.end())
    refuse(option, " is '", word, "'; it must be one of ", listed(choices));
  return found->second;
}

}  // namespace sower::cli
