// Sweeps over the pairs that a screen has kept. The solver decides when there are any.

#include "host/softmin/dense.hpp"
#include "host/softmin/pair_memory.hpp"
#include "host/softmin/rounding.hpp"

namespace sower {
namespace {

class SparseOperator final : public SoftminOperator {
 public:
  using SoftminOperator::SoftminOperator;

  [[nodiscard]] double seconds(const Pairs& /*pairs*/) const override { return kInfinity; }

  /// They are kept only while they are the quickest way.
  [[nodiscard]] double round_trip_seconds(const Pairs& pairs) const override {
    const bool applies =
        settings_.memory != nullptr && settings_.memory->kept && is_whole_problem(pairs);
    return applies ? 0 : kInfinity;
  }

  /// Of the kept pairs' sums. What the others add is known only after the pass.
  [[nodiscard]] ErrorBound error_bound(const Pairs& /*pairs*/) const override {
    const std::optional<StoredCosts>& costs = settings_.memory->costs;
    return rounding_bound(problem_.cost, {settings_.epsilon, Arithmetic::f64},
                          costs && costs->as_product());
  }

  [[nodiscard]] RoundTrip round_trip(const Pairs& pairs,
                                     const Potential& potential) const override {
    const KeptPairs& kept = settings_.memory->kept.value();
    const double epsilon = settings_.epsilon;
    monitor_.poll();
    const Vec of_support = stored(problem_.backend(), potential, pairs.columns.count);
    RoundTrip done;
    done.a = kept.softmin(Onto::source, of_support, epsilon);
    const Vec of_source = row_potential(problem_, pairs.rows, done.a, epsilon);
    done.psi = kept.softmin(Onto::support, of_source, epsilon);
    monitor_.count_pairs(2 * kept.count());
    done.error = error_bound(pairs).followed_by(error_bound(pairs));
    if (!settings_.forbids_dropped_pairs) {
      done.error.constant += kept.dropped(Onto::source, of_support, done.a, epsilon) +
                             kept.dropped(Onto::support, of_source, done.psi, epsilon);
    }
    return done;
  }

 protected:
  [[nodiscard]] Vec evaluate(const Pairs& pairs, const Potential& potential) const override {
    return DenseOperator(in_doubles(context())).softmin(pairs, potential).values;
  }
};

}  // namespace

OperatorPtr sparse_operator(const OperatorContext& context) {
  return std::make_unique<SparseOperator>(context);
}

}  // namespace sower
