#include "host/api/fingerprint.hpp"

#include "host/text.hpp"

#include <algorithm>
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

template <class Label>
void absorb(std::uint64_t& hash, const std::vector<Label>& labels, kernels::Backend& /*backend*/) {
  for (const Label& label : labels) {
    for (const char letter : text(label, '\n')) absorb(hash, static_cast<unsigned char>(letter));
  }
}

}  // namespace

std::uint64_t fingerprint_of(const Request& request, kernels::Backend& backend) {
  const Given& given = request.given;
  std::uint64_t hash = 0;
  const auto* metric = std::get_if<Metric>(&given.cost);
  const auto* matrix = std::get_if<CostMatrix>(&given.cost);
  absorb(hash, metric != nullptr ? static_cast<int>(*metric) : -1);
  absorb(hash, request.epsilon.value_or(-1));
  absorb(hash, given.task == Task::transport ? HUGE_VAL
                                             : request.eta.value_or(request.debiased ? -2 : -1));
  if (matrix != nullptr) absorb(hash, matrix->values, backend);
  const bool uses_points =
      matrix == nullptr &&
      (metric != nullptr || std::get<CustomCost>(given.cost).functor->takes_points());
  const auto absorb_measure = [&](const Measure& measure) {
    if (uses_points) absorb(hash, measure.points, backend);
    absorb(hash, measure.weights.values(), backend);
  };
  // A stream's draws differ every time, and its chunks are known by the first and by their number.
  const auto* chunks = std::get_if<Chunks>(request.stream);
  if (request.stream == nullptr || chunks != nullptr)
    std::ranges::for_each(given.sources, absorb_measure);
  absorb_measure(given.support);
  if (chunks != nullptr) absorb(hash, static_cast<double>(chunks->count));
  if (given.task == Task::estimate || given.task == Task::transport) return hash;

  absorb(hash, static_cast<int>(given.task));
  for (const double share : given.theta) absorb(hash, share);
  absorb(hash, given.sigma, backend);
  absorb(hash, given.class_prior.values(), backend);
  std::visit([&](const auto& components) { absorb(hash, components, backend); }, given.components);
  return hash;
}

}  // namespace sower
