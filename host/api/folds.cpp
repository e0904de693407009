#include "host/api/folds.hpp"

#include "host/api/arrangement.hpp"
#include "host/plans/coupling.hpp"
#include "host/softmin/ratios.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace sower {
namespace {

/// Beyond it, whole numbers are no longer all doubles.
constexpr double kLargestDealtCount = 0x1p53;

Matrix rows_of(Backend& backend, const Matrix& matrix, const std::vector<Id>& rows) {
  const auto width = static_cast<int>(matrix.columns());
  return {gather(host_values(backend, matrix, FieldName("source")), rows, width), width};
}

Given distinct_rows(const Request& request, const Intake& intake,
                    const std::shared_ptr<Backend>& backend) {
  Given given = request.given;
  Matrix& points = given.sources[0].points;
  Matrix noise = values_of(*given.noise);
  const Buffer<Id>& moves = intake.source_placement.moves();
  if (!moves.empty()) {
    std::vector<Id> picks(intake.problem.source.count);
    const std::vector<Id> places = moves.to_host();
    for (Id i = 0; i < std::ssize(places); ++i) picks[places[i]] = i;
    if (is_given(points)) points = rows_of(*backend, points, picks);
    if (has_row_for_each(*given.noise, given.dimension())) noise = rows_of(*backend, noise, picks);
  }
  given.noise = with_values(*given.noise, owned_matrix(noise, backend));
  given.sources[0].weights = {};
  return given;
}

}  // namespace

std::vector<double> Folds::training_weights(std::size_t fold) const {
  std::vector<double> weights(held_out[0].size());
  for (std::size_t other = 0; other < held_out.size(); ++other) {
    if (other != fold)
      std::ranges::transform(weights, held_out[other], weights.begin(), std::plus());
  }
  return weights;
}

Folds deal_folds(const Request& request, std::uint64_t seed,
                 const std::shared_ptr<Backend>& backend) {
  Intake intake = take_in(*backend, request.given);
  check_every_row_is_explained(intake);
  const Index rows = intake.problem.source.count;
  merge_observations(intake);
  const std::vector<Id> places = intake.source_placement.places(intake.problem.source);
  const Matrix& given = request.given.sources[0].weights.values();
  const std::vector<double> weights =
      given.columns() > 0 ? host_values(*backend, given, FieldName("source.weights"))
                          : std::vector(rows, 1.0);
  const int count = request.cross_validation->folds;
  Folds folds{.given = distinct_rows(request, intake, backend),
              .epsilon = intake.noise->epsilon(),
              .weights_are_counts = std::ranges::all_of(weights, [](double weight) {
                return weight == std::floor(weight) && weight <= kLargestDealtCount;
              })};
  std::vector<Id> order = ComponentList::all(nullptr, rows).ids;
  std::erase_if(order, [&](Id i) { return weights[i] == 0; });
  const double observations = folds.weights_are_counts
                                  ? std::accumulate(weights.begin(), weights.end(), 0.0)
                                  : static_cast<double>(order.size());
  if (observations < count) {
    refuse(FieldName("cross_validation.folds"), " is ", count, ", and there ",
           observations == 1 ? Message("is 1 observation")
                             : Message("are ", observations, " observations"),
           "; each fold needs one");
  }
  folds.held_out.assign(count, std::vector<double>(intake.problem.source.count));
  std::mt19937_64 random(seed);
  std::ranges::shuffle(order, random);
  // In a table of frequencies a row is many observations, and holding it out whole would hide a
  // value from the fit. The first few go round the folds, so that none is empty.
  Index dealt = 0;
  for (const Id i : order) {
    const double unit = folds.weights_are_counts ? 1 : weights[i];
    auto left = static_cast<std::int64_t>(weights[i] / unit);
    for (const bool alone = left == 1; left > 0 && (alone || dealt < count); --left)
      folds.held_out[dealt++ % count][places[i]] += unit;
    for (int fold = 0; left > 0; ++fold) {
      const std::int64_t taken =
          std::binomial_distribution<std::int64_t>(left, 1.0 / (count - fold))(random);
      folds.held_out[fold][places[i]] += static_cast<double>(taken);
      left -= taken;
    }
  }
  return folds;
}

}  // namespace sower
