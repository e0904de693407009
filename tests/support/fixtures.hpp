#pragma once

#include "host/compare/known_problem.hpp"

#include <gmock/gmock.h>

#include <filesystem>

namespace sower::tests {

using problems::kl_divergence;
using problems::Random;

/// A file of tests/data.
std::filesystem::path data_file(const std::string& name);

/// Points in the unit cube, with weights between 0.1 and 1.1.
Measure random_measure(std::size_t count, int dimension, Random& random);
EstimateProblem random_problem(std::size_t rows, std::size_t columns, int dimension, double epsilon,
                               double eta, std::uint64_t seed = 1);
/// Equal weights in the unit square, but with the first `far` points 30 further along.
Measure two_clusters(std::size_t count, std::size_t far, Random& random);
/// Two points a side, whose answer is (0.65178846, 0.34821154).
EstimateProblem base_case();
TransportProblem as_transport(const EstimateProblem& problem);

/// Nested loops over evenly spaced axes in [0, 1], the last innermost.
Matrix grid_points(const std::vector<int>& shape);

/// Matches a callable that throws InvalidInput with every one of these in its message.
template <class... Parts>
auto is_refused_with(const Parts&... parts) {
  return testing::ThrowsMessage<InvalidInput>(testing::AllOf(testing::HasSubstr(parts)...));
}

inline auto is_blamed_on(const Field& field) {
  return testing::Throws<InvalidInput>(testing::Property(
      &InvalidInput::field, testing::Optional(testing::FieldsAre(field.name, field.item, field.row,
                                                                 field.column, field.rank))));
}

}  // namespace sower::tests
