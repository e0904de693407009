#include "host/cli/writing/plan_shape.hpp"

namespace sower::cli {

std::int64_t plan_rows(const Inputs& inputs, std::size_t source) {
  const auto* matrix = std::get_if<CostMatrix>(&inputs.cost);
  return (matrix != nullptr ? matrix->values : inputs.sources[source].measure.points).rows();
}

std::int64_t plan_columns(const Inputs& inputs, const Matrix& support) {
  const auto* matrix = std::get_if<CostMatrix>(&inputs.cost);
  return matrix != nullptr ? matrix->values.columns() : support.rows();
}

double count_pairs(const Inputs& inputs, const Solution& solution) {
  auto rows = static_cast<double>(inputs.new_points.measure.points.rows());
  for (std::size_t k = 0; k < inputs.sources.size(); ++k)
    rows += static_cast<double>(plan_rows(inputs, k));
  return rows * static_cast<double>(plan_columns(inputs, solution.support()));
}

const LoadedMeasure& mapped_points(const PlanArguments& plan, const Inputs& inputs) {
  return plan.map_points.empty() ? inputs.sources[plan.input_index()] : inputs.new_points;
}

}  // namespace sower::cli
