#include "host/softmin/passes.hpp"

#include "host/problem/extent.hpp"
#include "host/softmin/source_parts.hpp"

#include <algorithm>

namespace sower {

// Every operator. Each is defined in the file of its name.
#define SOWER_OPERATORS                                                                        \
  dense_operator, skipping_operator, two_sided_operator, separable_operator, grouped_operator, \
      by_rows_operator, gridded_operator, stored_operator, sparse_operator, noise_operator

using MakeOperator = OperatorPtr(const OperatorContext&);
MakeOperator SOWER_OPERATORS;

Passes::Passes(const Problem& problem, const PassSettings& settings, Monitor& monitor)
    : context_{problem, settings, monitor} {
  const std::initializer_list<MakeOperator*> makers{SOWER_OPERATORS};
  operators_.reserve(makers.size());
  for (MakeOperator* make : makers) operators_.push_back(make(context_));
}

template <class CostModel>
const SoftminOperator& Passes::choose(const CostModel& seconds, const Pairs& pairs) const {
  const SoftminOperator* quickest = operators_.front().get();
  double least = kInfinity;
  for (const OperatorPtr& candidate : operators_) {
    const double expected = std::invoke(seconds, *candidate, pairs);
    if (expected >= least) continue;
    least = expected;
    quickest = candidate.get();
  }
  return *quickest;
}

Softmin Passes::onto_source(const Cloud& rows, const Cloud& columns,
                            const Potential& potential) const {
  const Pairs pairs{Onto::source, rows, columns};
  return choose(&SoftminOperator::seconds, pairs).softmin(pairs, potential);
}

Softmin Passes::onto_support(const Cloud& rows, const Cloud& columns,
                             const Potential& potential) const {
  const Pairs pairs{Onto::support, rows, columns};
  return join_shards(context_, choose(&SoftminOperator::seconds, pairs).softmin(pairs, potential));
}

RowMeans Passes::means(const Pairs& pairs, const Potential& potential, const Averaged& what) const {
  const auto seconds = [&what](const SoftminOperator& candidate, const Pairs& over) {
    return candidate.means_seconds(over, what);
  };
  return choose(seconds, pairs).means(pairs, potential, what);
}

RoundTrip Passes::round_trip(const Potential& potential) const {
  if (settings().chunks == nullptr) return round_trip(context_.problem.source, potential);
  return join_chunks(context_, [&](const Cloud& chunk) { return round_trip(chunk, potential); });
}

RoundTrip Passes::round_trip(const Cloud& source, const Potential& potential) const {
  const Pairs pairs{Onto::source, source, context_.problem.support};
  RoundTrip done = choose(&SoftminOperator::round_trip_seconds, pairs).round_trip(pairs, potential);
  Softmin psi = join_shards(context_, {std::move(done.psi), done.error});
  RoundTrip whole{std::move(done.a), std::move(psi.values), psi.error};
  if (context_.problem.relaxes_source())
    whole.source.emplace(context_.problem, whole.a)
        .add_log_normaliser(settings().epsilon, whole.psi);
  return whole;
}

double Passes::expected_seconds() const {
  const Pairs pairs{Onto::source, context_.problem.source, context_.problem.support};
  return choose(&SoftminOperator::round_trip_seconds, pairs).round_trip_seconds(pairs);
}

double Passes::expected_error(double potential_size) const {
  const Problem& problem = context_.problem;
  const Pairs pairs{Onto::source, problem.source, problem.support};
  const ErrorBound one_way = choose(&SoftminOperator::round_trip_seconds, pairs).error_bound(pairs);
  return problem.ranks.max(one_way.followed_by(one_way).at(
      potential_size, cost_across(problem.cost, squared_radius_of(problem))));
}

}  // namespace sower
