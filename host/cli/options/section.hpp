#pragma once

#include "host/cli/options/values.hpp"

#include <CLI/App.hpp>

namespace sower::cli {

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
