// All of a barycenter's inputs in one launch, with a thread for each row. That pays on a GPU, where
// the inputs are too small to fill it one by one.

#include "host/softmin/rounding.hpp"

#include <algorithm>

namespace sower {
namespace {

/// An estimate of how many times slower a pair is than in the tiled kernel's floats: it is in
/// doubles, and shares no loads.
constexpr double kSlowdown = 8;
/// A launch cannot be stopped, so it must be over in a moment.
constexpr double kLongestSeconds = 0.05;

Buffer<std::uint64_t> starts_on_device(const Cloud& cloud) {
  return Buffer<std::uint64_t>::from_host(
      cloud.weights.backend(),
      std::vector<std::uint64_t>(cloud.groups.begin(), cloud.groups.end()));
}

class GroupedOperator final : public SoftminOperator {
 public:
  using SoftminOperator::SoftminOperator;

  [[nodiscard]] double seconds(const Pairs& pairs) const override {
    const kernels::Capabilities device = problem_.backend().capabilities();
    if (!device.gpu || pairs.rows.group_count() == 1 || !problem_.cost.has_geometry())
      return kInfinity;
    const double total = device.launch_seconds + kSlowdown * static_cast<double>(pairs.count()) *
                                                     device.pair_seconds(problem_.cost.dimension);
    return total <= kLongestSeconds ? total : kInfinity;
  }

  [[nodiscard]] ErrorBound error_bound(const Pairs& /*pairs*/) const override {
    return rounding_bound(problem_.cost, {settings_.epsilon, Arithmetic::f64}, false);
  }

 protected:
  [[nodiscard]] Vec evaluate(const Pairs& pairs, const Potential& potential) const override {
    monitor_.poll();
    Vec values(problem_.backend(), pairs.rows.count);
    const Buffer<std::uint64_t> row_starts = starts_on_device(pairs.rows);
    const Buffer<std::uint64_t> column_starts = starts_on_device(pairs.columns);
    problem_.backend().for_each(values.size(),
                                kernels::SoftminWithinGroups{{},
                                                             problem_.cost,
                                                             pairs.rows.side(),
                                                             pairs.columns.side(),
                                                             row_starts.data(),
                                                             column_starts.data(),
                                                             pairs.rows.group_count(),
                                                             potential,
                                                             settings_.epsilon,
                                                             values.data()});
    monitor_.count_pairs(pairs.count());
    return values;
  }
};

}  // namespace

OperatorPtr grouped_operator(const OperatorContext& context) {
  return std::make_unique<GroupedOperator>(context);
}

}  // namespace sower
