#pragma once

#include "host/cli/arguments.hpp"
#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <CLI/App.hpp>

namespace sower::cli {

inline double number_of(const std::string& option, const std::string& word) {
  const double value = io::plain_number(word.starts_with('+') ? word.substr(1) : word);
  if (std::isnan(value)) refuse(option, " is '", word, "', which is not a number");
  return value;
}

/// 1e9 is a count too.
inline std::int64_t count_of(const std::string& option, const std::string& word) {
  const double value = number_of(option, word);
  if (value != std::floor(value) || std::abs(value) > 9e18) {
    refuse(option, " is ", word, "; it must be a whole number, below 9e18");
  }
  return static_cast<std::int64_t>(value);
}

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

  /// `aliases` is a list that starts with a comma.
  void count(const std::string& name, std::optional<std::int64_t>& target, const std::string& help,
             const std::string& aliases = "") {
    value(name + aliases, "N", help,
          [name, &target](const std::string& given) { target = count_of(name, given); });
  }

  void numbers(const std::string& name, std::vector<double>& target, const std::string& help) {
    value(name, "LIST", help, [name, &target](const std::string& list) {
      for (const std::string& word : split_at_commas(list)) target.push_back(number_of(name, word));
    });
  }

  void counts(const std::string& name, std::vector<std::int64_t>& target, const std::string& help) {
    value(name, "LIST", help, [name, &target](const std::string& list) {
      for (const std::string& word : split_at_commas(list)) target.push_back(count_of(name, word));
    });
  }

  /// It may be repeated, and may take several words at once.
  void words(const std::string& name, const std::string& type, std::vector<std::string>& target,
             const std::string& help) {
    app_.add_option(name, target, help)->type_name(type)->group(heading_);
  }

  template <class Value, class Target>
  CLI::Option* choice(const std::string& name, Target& target, const Choices<Value>& choices,
                      const std::string& help) {
    return value(name, listed(choices), help,
                 [=, &target](const std::string& given) { target = chosen(name, given, choices); });
  }

  template <class Value>
  void choices(const std::string& name, std::vector<Value>& target, const Choices<Value>& known,
               const std::string& help) {
    value(name, "LIST", help, [=, &target](const std::string& list) {
      for (const std::string& word : split_at_commas(list))
        target.push_back(chosen(name, word, known));
    });
  }

  void flag(const std::string& name, bool& target, const std::string& help) {
    app_.add_flag(name, target, help)->group(heading_);
  }

 private:
  CLI::App& app_;
  std::string heading_;
};

}  // namespace sower::cli
