#include "host/intake/given.hpp"

#include <array>

namespace sower {

Matrix values_of(const Noise& noise) {
  return std::visit(
      [](const auto& kind) {
        const auto& [values] = kind;
        return as_matrix(values);
      },
      noise);
}

FieldName name_of(const Noise& noise) {
  constexpr std::array<const char*, std::variant_size_v<Noise>> kNames{
      "sigma", "covariance", "exposure", "trials", "likelihoods", "log_likelihoods"};
  return FieldName(kNames.at(noise.index()));
}

Noise with_values(Noise noise, const Matrix& values) {
  std::visit([&values](auto& kind) { kind = {values}; }, noise);
  return noise;
}

bool has_row_for_each(const Noise& noise, std::int64_t dimension) {
  const Matrix values = values_of(noise);
  const bool is_one_covariance = std::holds_alternative<Covariance>(noise) &&
                                 values.rows() == dimension && values.columns() == dimension;
  return is_matrix(noise) || (values.rows() > 1 && !is_one_covariance);
}

std::optional<Matrix> Given::matrix() const {
  if (noise && is_matrix(*noise)) return values_of(*noise);
  const auto* costs = std::get_if<CostMatrix>(&cost);
  return costs != nullptr ? std::optional(costs->values) : std::nullopt;
}

}  // namespace sower
