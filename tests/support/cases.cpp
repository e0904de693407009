#include "tests/support/cases.hpp"

#include "tests/support/fixtures.hpp"

#include <fstream>

namespace sower::tests {

std::vector<nlohmann::json> cases_of(const std::string& command) {
  std::vector<nlohmann::json> found;
  for (const nlohmann::json& known :
       nlohmann::json::parse(std::ifstream(data_file("cases.json")))) {
    if (known.at("command") == command) found.push_back(known);
  }
  EXPECT_FALSE(found.empty()) << command;
  return found;
}

Matrix matrix_at(const nlohmann::json& options, const std::string& key) {
  if (!options.contains(key)) return {};
  std::vector<double> values;
  for (const nlohmann::json& row : options.at(key)) {
    for (const nlohmann::json& value : row)
      values.push_back(value == "inf" ? HUGE_VAL : value.get<double>());
  }
  return {std::move(values), std::ssize(options.at(key).front())};
}

Weights weights_at(const nlohmann::json& options, const std::string& key) {
  return options.contains(key) ? Weights(options.at(key).get<std::vector<double>>()) : Weights();
}

double objective_tolerance(const nlohmann::json& known) {
  return 1e-6 * std::max(1.0, std::abs(known.at("objective").get<double>()));
}

}  // namespace sower::tests
