#pragma once

// The known answers of tests/data/cases.json.

#include <sower/sower.hpp>

#include <nlohmann/json.hpp>

namespace sower::tests {

std::vector<nlohmann::json> cases_of(const std::string& command);

/// Empty where the options leave the key out. "inf" is a forbidden pair.
Matrix matrix_at(const nlohmann::json& options, const std::string& key);
Weights weights_at(const nlohmann::json& options, const std::string& key);

/// Within 1e-6, relative above 1.
double objective_tolerance(const nlohmann::json& known);

}  // namespace sower::tests
