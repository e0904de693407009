#include "host/softmin/operator.hpp"

#include <algorithm>
#include <stdexcept>

namespace sower {

Index Pairs::count() const {
  Index pairs = 0;
  for (Index k = 0; k < rows.group_count(); ++k)
    pairs += rows.group_size(k) * columns.group_size(k);
  return pairs;
}

Vec stored(Backend& backend, const Potential& potential, Index count) {
  Vec values(backend, count);
  backend.for_each(count, kernels::StorePotential{potential, 1, values.data()});
  return values;
}

OperatorContext in_doubles(OperatorContext context) {
  context.settings.arithmetic = Arithmetic::f64;
  return context;
}

Index rows_between_polls(const Problem& problem, Arithmetic arithmetic, Index columns) {
  // Each piece packs the columns again, so it is longer than a dense pass's.
  constexpr double kSeconds = 1;
  constexpr Index kRowUnit = 2048;
  const kernels::Capabilities device = problem.backend().capabilities();
  const double row_seconds = static_cast<double>(columns) *
                             device.pair_seconds(problem.cost.dimension) *
                             (arithmetic == Arithmetic::f64 ? device.double_penalty : 1);
  return kernels::round_up(static_cast<Index>(kSeconds / row_seconds) + 1, kRowUnit);
}

double ErrorBound::at(double potential_size, double extent) const {
  const double size = potential_size + least_size;
  return per_size * size + per_extent * extent + per_geometric_mean * std::sqrt(size * extent) +
         constant;
}

ErrorBound ErrorBound::followed_by(const ErrorBound& next) const {
  return {std::max(least_size, next.least_size), per_size + next.per_size,
          per_extent + next.per_extent, per_geometric_mean + next.per_geometric_mean,
          constant + next.constant};
}

ErrorBound ErrorBound::or_else(const ErrorBound& other) const {
  return {std::max(least_size, other.least_size), std::max(per_size, other.per_size),
          std::max(per_extent, other.per_extent),
          std::max(per_geometric_mean, other.per_geometric_mean),
          std::max(constant, other.constant)};
}

double SoftminOperator::round_trip_seconds(const Pairs& pairs) const {
  return seconds(pairs) + seconds(pairs.reversed());
}

RoundTrip SoftminOperator::round_trip(const Pairs& pairs, const Potential& potential) const {
  Softmin a = softmin(pairs, potential);
  const RowPotential rows(problem_, pairs.rows, a.values, settings_.epsilon);
  Softmin psi = softmin(pairs.reversed(), rows.view());
  return {std::move(a.values), std::move(psi.values), a.error.followed_by(psi.error)};
}

RowMeans SoftminOperator::means(const Pairs& /*pairs*/, const Potential& /*potential*/,
                                const Averaged& /*what*/) const {
  throw std::logic_error("an operator that has no means was chosen for them");
}

double SoftminOperator::seconds_for(double pairs, int dimension, Index launches) const {
  const kernels::Capabilities device = problem_.backend().capabilities();
  const double penalty = settings_.arithmetic == Arithmetic::f64 ? device.double_penalty : 1;
  return pairs * penalty * device.pair_seconds(dimension) +
         static_cast<double>(launches) * device.launch_seconds;
}

}  // namespace sower
