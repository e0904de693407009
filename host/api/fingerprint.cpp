#include "host/api/fingerprint.hpp"

#include <array>
#include <bit>

namespace sower {
namespace {

using kernels::HashedValues;
using kernels::Index;

void absorb(std::uint64_t& hash, double value) {
  hash = kernels::scramble(hash + std::bit_cast<std::uint64_t>(value) + 1);
}

void absorb(std::uint64_t& hash, const Matrix& matrix, kernels::Backend& backend) {
  const Index count = matrix.rows() * matrix.columns();
  const HashedValues term{{}, {matrix.data(), matrix.holds_floats()}};
  std::array<double, HashedValues::kTotals> totals{};
  if (matrix.memory() == Memory::device) {
    backend.reduce(count, term, totals);
  } else {
    for (Index i = 0; i < count; ++i) {
      for (int k = 0; k < HashedValues::kTotals; ++k) totals.at(k) += term(i, k);
    }
  }
  absorb(hash, static_cast<double>(matrix.rows()));
  for (const double total : totals) absorb(hash, total);
}

}  // namespace

std::uint64_t fingerprint_of(const Request& request, kernels::Backend& backend) {
  std::uint64_t hash = 0;
  const auto* metric = std::get_if<Metric>(&request.cost);
  const auto* matrix = std::get_if<CostMatrix>(&request.cost);
  absorb(hash, metric != nullptr ? static_cast<int>(*metric) : -1);
  absorb(hash, request.epsilon.value_or(-1));
  absorb(hash, request.is_transport ? HUGE_VAL : request.eta.value_or(-1));
  if (matrix != nullptr) absorb(hash, matrix->values, backend);
  for (const Measure* measure : {&request.source, &request.support}) {
    if (matrix == nullptr &&
        (metric != nullptr || std::get<CustomCost>(request.cost).functor->takes_points())) {
      absorb(hash, measure->points, backend);
    }
    absorb(hash, measure->weights.values(), backend);
  }
  return hash;
}

}  // namespace sower
