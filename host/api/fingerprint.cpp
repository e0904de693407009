#include "host/api/fingerprint.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace sower {
namespace {

using kernels::HashedValues;

/// The numbers that the fingerprint is a hash of.
class Digest {
 public:
  explicit Digest(Backend& backend) : backend_(backend) {}

  void add(double value) { numbers_.push_back(value); }

  /// `ranks` each hold some of its rows, in order.
  void add(const Matrix& matrix, const Ranks& ranks = {}) {
    const Index count = matrix.rows() * matrix.columns();
    const HashedValues term{{},
                            {matrix.data(), matrix.holds_floats()},
                            static_cast<Index>(ranks.sum_before(static_cast<double>(count)))};
    std::array<double, HashedValues::kTotals> totals{};
    if (matrix.memory() == Memory::device) {
      backend_.reduce(count, term, totals);
    } else {
      for (Index i = 0; i < count; ++i) {
        for (int k = 0; k < HashedValues::kTotals; ++k) totals.at(k) += term(i, k);
      }
    }
    add(ranks.sum(static_cast<double>(matrix.rows())));
    for (const double total : totals) add(ranks.sum(total));
  }

  template <class Label>
  void add(const std::vector<Label>& labels) {
    for (const Label& label : labels) {
      for (const char letter : text(label, '\n')) add(static_cast<unsigned char>(letter));
    }
  }

  /// Calls work(), and takes what it adds on each rank, one after another.
  template <class Work>
  void add_in_turn(const Ranks& ranks, const Work& work) {
    std::vector<double> before = std::exchange(numbers_, {});
    work();
    std::ranges::copy(ranks.concatenate(numbers_), std::back_inserter(before));
    numbers_ = std::move(before);
  }

  [[nodiscard]] std::uint64_t hash() const {
    std::uint64_t hash = 0;
    for (const double number : numbers_)
      hash = kernels::scramble(hash + std::bit_cast<std::uint64_t>(number) + 1);
    return hash;
  }

 private:
  Backend& backend_;
  std::vector<double> numbers_;
};

}  // namespace

std::uint64_t fingerprint_of(const Request& request, Backend& backend, const Ranks& ranks) {
  const Given& given = request.given;
  Digest digest(backend);
  const auto* metric = std::get_if<Metric>(&given.cost);
  const auto* matrix = std::get_if<CostMatrix>(&given.cost);
  const auto own = [&given](const Matrix& rows) { return given.is_placeholder ? Matrix() : rows; };
  digest.add(metric != nullptr ? static_cast<int>(*metric) : -1);
  digest.add(request.epsilon.value_or(-1));
  digest.add(given.task == Task::transport ? HUGE_VAL
                                           : request.eta.value_or(request.debiased ? -2 : -1));
  if (matrix != nullptr) digest.add(own(matrix->values), ranks);
  const bool uses_points =
      matrix == nullptr &&
      (metric != nullptr || std::get<CustomCost>(given.cost).functor->takes_points());
  const auto add_measure = [&](const Matrix& points, const Matrix& weights, const Ranks& over) {
    if (uses_points) digest.add(points, over);
    digest.add(weights, over);
  };
  // A stream's draws differ every time, and its chunks are known by the first and by their number.
  const auto* chunks = std::get_if<Chunks>(request.stream);
  if (given.task == Task::barycenter) {
    digest.add_in_turn(ranks, [&] {
      if (given.is_placeholder) return;
      for (const Measure& source : given.sources)
        add_measure(source.points, source.weights.values(), {});
    });
  } else if (request.stream == nullptr || chunks != nullptr) {
    add_measure(own(given.sources[0].points), own(given.sources[0].weights.values()), ranks);
  }
  add_measure(given.support.points, given.support.weights.values(), {});
  if (chunks != nullptr) digest.add(static_cast<double>(chunks->count));
  if (given.relaxation.any()) {
    digest.add(given.relaxation.source);
    digest.add(given.relaxation.support);
  }
  if (given.task == Task::estimate || given.task == Task::transport) return digest.hash();

  digest.add(static_cast<int>(given.task));
  for (const double share : ranks.concatenate(given.theta)) digest.add(share);
  const Matrix noise = given.noise ? values_of(*given.noise) : Matrix();
  const bool by_row = ranks.any(given.noise && has_row_for_each(*given.noise, given.dimension()));
  digest.add(by_row ? own(noise) : noise, by_row ? ranks : Ranks());
  if (given.noise && !std::holds_alternative<Gaussian>(*given.noise))
    digest.add(static_cast<double>(given.noise->index()));
  digest.add(given.class_prior.values());
  std::visit([&](const auto& components) { digest.add(components); }, given.components);
  return digest.hash();
}

std::uint64_t fingerprint_of(const Matrix& matrix, Backend& backend) {
  Digest digest(backend);
  digest.add(matrix);
  return digest.hash();
}

}  // namespace sower
