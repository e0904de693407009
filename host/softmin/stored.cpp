// Where a cost takes longer to compute than to read, sweeps go over a stored matrix.

#include "host/softmin/dense.hpp"
#include "host/softmin/pair_memory.hpp"
#include "host/softmin/rounding.hpp"

namespace sower {
namespace {

/// The matrix must pay for itself within this many sweeps.
constexpr double kSweepsToRepay = 5;
/// In pairs of a dense pass in floats. Measured on a CPU.
constexpr double kWorkToStore = 8;
constexpr double kLaunchesOfStoredSweep = 4;
constexpr double kLaunchesToStore = 15;

class StoredOperator final : public SoftminOperator {
 public:
  using SoftminOperator::SoftminOperator;

  [[nodiscard]] double seconds(const Pairs& /*pairs*/) const override { return kInfinity; }

  [[nodiscard]] double round_trip_seconds(const Pairs& pairs) const override {
    const PairMemory* memory = settings_.memory;
    if (memory == nullptr || !is_whole_problem(pairs) || problem_.cost.kind == CostKind::matrix ||
        problem_.noise || !pairs.rows.groups.empty() || pairs.count() == 0 ||
        StoredCosts::bytes_for(problem_) > memory->budget) {
      return kInfinity;
    }
    // The cost model cannot know a caller's function, but a read is quicker than a call.
    if (problem_.cost.kind == CostKind::functor) return 0;
    const kernels::Capabilities device = problem_.backend().capabilities();
    const auto count = static_cast<double>(pairs.count());
    const double to_read = count * StoredCosts::seconds_to_read(device) +
                           kLaunchesOfStoredSweep * device.launch_seconds;
    if (memory->costs) return to_read;
    const double per_pair = device.double_penalty * device.pair_seconds(problem_.cost.dimension) +
                            kWorkToStore / device.pairs_per_second;
    return to_read + (count * per_pair + kLaunchesToStore * device.launch_seconds) / kSweepsToRepay;
  }

  /// The costs round as a pass in doubles would, and then the pass over them does.
  [[nodiscard]] ErrorBound error_bound(const Pairs& /*pairs*/) const override {
    const std::optional<StoredCosts>& costs = settings_.memory->costs;
    const PassSettings doubles{settings_.epsilon, Arithmetic::f64};
    return rounding_bound(problem_.cost, doubles,
                          costs ? costs->as_product() : stores_products(problem_, settings_))
        .followed_by(rounding_bound({.kind = CostKind::matrix}, doubles, false));
  }

  [[nodiscard]] RoundTrip round_trip(const Pairs& pairs,
                                     const Potential& potential) const override {
    const StoredCosts* costs = settings_.memory->store_costs(context());
    if (costs == nullptr) return DenseOperator(context()).round_trip(pairs, potential);
    const Problem& tabulated = costs->problem();
    const Pairs entries{Onto::source, tabulated.source, tabulated.support};
    const OperatorContext over_matrix{tabulated, {settings_.epsilon, Arithmetic::f64}, monitor_};
    OperatorPtr way = two_sided_operator(over_matrix);
    if (std::isinf(way->round_trip_seconds(entries))) way = dense_operator(over_matrix);
    RoundTrip done = way->round_trip(entries, potential);
    done.error = error_bound(pairs).followed_by(error_bound(pairs));
    return done;
  }

 protected:
  [[nodiscard]] Vec evaluate(const Pairs& pairs, const Potential& potential) const override {
    return DenseOperator(in_doubles(context())).softmin(pairs, potential).values;
  }
};

}  // namespace

OperatorPtr stored_operator(const OperatorContext& context) {
  return std::make_unique<StoredOperator>(context);
}

}  // namespace sower
