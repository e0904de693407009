#include "host/api/shards.hpp"

#include "host/api/fingerprint.hpp"
#include "host/core/text.hpp"
#include "host/defaults/supports.hpp"

#include <algorithm>

namespace sower {
namespace {

bool is_empty_shard(const Given& given) {
  if (given.task == Task::barycenter) return given.sources.empty();
  const std::optional<Matrix> matrix = given.matrix();
  const Measure& source = given.sources[0];
  return source.points.rows() == 0 && source.weights.values().rows() == 0 &&
         (!matrix || matrix->rows() == 0);
}

Matrix row_of(double value, Index width) { return {std::vector(width, value), width}; }

Matrix identity_of(Index dimension) {
  std::vector<double> entries(dimension * dimension);
  for (Index k = 0; k < dimension; ++k) entries[k * dimension + k] = 1;
  return {std::move(entries), dimension};
}

}  // namespace

void prepare_shard(Request& request, const Options& options, const Ranks& ranks) {
  Given& given = request.given;
  const Message lone = std::holds_alternative<Sgd>(options.method) ? Message("sgd")
                       : request.stream != nullptr                 ? Message("a stream")
                       : request.cross_validation                  ? Message("cross-validation")
                       : request.free_support ? Message(FieldName("free_support"))
                                              : Message();
  if (!lone.parts.empty())
    refuse(lone, " runs on one device, and there are ", ranks.size(),
           " ranks; use sinkhorn or multiscale, or one rank");
  if (lacks_support(given)) {
    refuse("with several ranks the support must be given, since none of them sees all the data");
  }
  given.is_placeholder = is_empty_shard(given);
  const bool has_rows = !given.is_placeholder;
  // Weights that are left out count as ones, which other ranks' own would not be on the scale of.
  const bool by_theta = given.task == Task::barycenter;
  const bool weighted =
      by_theta ? !given.theta.empty() : given.sources[0].weights.values().columns() > 0;
  const bool some_weighted = ranks.any(has_rows && weighted);
  if (ranks.any(has_rows && !weighted) && some_weighted) {
    refuse(by_theta ? FieldName("theta") : FieldName("source.weights", "the source's weights"),
           " must be given on every rank or on none");
  }
  const auto* matrix = std::get_if<CostMatrix>(&given.cost);
  const auto columns = static_cast<Index>(
      ranks.max(matrix != nullptr ? static_cast<double>(matrix->values.columns()) : 0));
  const Matrix noise = given.noise ? values_of(*given.noise) : Matrix();
  const auto noise_width = static_cast<Index>(ranks.max(static_cast<double>(noise.columns())));
  if (has_rows) return;

  const auto* custom = std::get_if<CustomCost>(&given.cost);
  if (custom != nullptr && custom->functor && !custom->functor->takes_points()) {
    refuse("the shard of rank ", ranks.rank(),
           " is empty, which a functor of indices does not allow");
  }
  const bool of_counts = given.noise && (std::holds_alternative<Poisson>(*given.noise) ||
                                         std::holds_alternative<Binomial>(*given.noise));
  given.sources = {{given.matrix() ? Matrix() : row_of(of_counts ? 0 : 1, given.dimension())}};
  given.theta.clear();
  if (matrix != nullptr) given.cost = CostMatrix{row_of(0, columns)};
  if (!given.noise || noise.rows() > 0) return;
  given.noise = with_values(*given.noise, std::holds_alternative<Covariance>(*given.noise)
                                              ? identity_of(given.dimension())
                                              : row_of(1, noise_width));
}

void check_ranks_agree(const Request& request, const Options& options, Backend& backend,
                       const Ranks& ranks) {
  Request common = request;
  common.given.sources = {Measure()};
  common.given.theta.clear();
  if (common.given.noise) common.given.noise = with_values(*common.given.noise, {});
  common.given.is_placeholder = false;
  if (std::holds_alternative<CostMatrix>(common.given.cost)) common.given.cost = CostMatrix{};
  const std::uint64_t hash = fingerprint_of(common, backend);
  // Shortens a seed to what a double holds.
  constexpr std::uint64_t kPrime = 1000003;
  const std::vector<double> own{static_cast<double>(hash >> 12U),
                                static_cast<double>(options.method.index()),
                                static_cast<double>(seed_of(options.method) % kPrime),
                                static_cast<double>(options.precision),
                                options.stop.tolerance.value_or(0),
                                static_cast<double>(options.stop.max_iterations.value_or(0)),
                                options.certify ? 1.0 : 0.0,
                                options.checkpoint ? 1.0 : 0.0,
                                options.warm_start ? 1.0 : 0.0};
  const auto all = ranks.gather(own);
  const auto other =
      std::ranges::find_if(all, [&](const auto& theirs) { return theirs != all[0]; });
  if (other == all.end()) return;
  refuse(
      "the support, the cost, epsilon, eta and the options must be the same on every rank, and "
      "rank ",
      other - all.begin(), "'s differ from the first's");
}

}  // namespace sower
