// A small pass on a GPU in one launch, where the tiled pass takes three: a block of threads sums
// each row, in doubles, straight from the points.

#include "host/softmin/dense.hpp"
#include "host/softmin/rounding.hpp"

namespace sower {
namespace {

class ByRowsOperator final : public DenseOperator {
 public:
  using DenseOperator::DenseOperator;

  /// Estimated from the kernel's loads and instructions; it has not been timed on a GPU.
  [[nodiscard]] double seconds(const Pairs& pairs) const override {
    // A longer row would keep its block busy for longer than the two launches that it saves.
    constexpr Index kMostRowNumbers = 8192;
    // Joining a block's sums takes as long as this many more columns.
    constexpr Index kColumnsPerJoin = 256;
    // No load is shared between rows, so this many coordinates take as long as the exponential.
    constexpr double kCoordinatesPerExponential = 4;
    const kernels::Capabilities device = problem_.backend().capabilities();
    const int dimension = problem_.cost.dimension;
    if (!device.gpu || dimension == 0 || !settings_.may_widen ||
        pairs.columns.count * (dimension + 1) > kMostRowNumbers * pairs.rows.group_count()) {
      return kInfinity;
    }
    const auto work = static_cast<double>(pairs.count() + kColumnsPerJoin * pairs.rows.count);
    return work * device.double_penalty * device.pair_seconds(0) *
               (1 + dimension / kCoordinatesPerExponential) +
           static_cast<double>(pairs.rows.group_count()) * device.launch_seconds;
  }

  [[nodiscard]] double means_seconds(const Pairs& /*pairs*/,
                                     const Averaged& /*what*/) const override {
    return kInfinity;
  }

  /// Of the arithmetic that was asked for, so that precision climbs as it does for other passes.
  [[nodiscard]] ErrorBound error_bound(const Pairs& /*pairs*/) const override {
    return rounding_bound(problem_.cost, settings_, false);
  }

 protected:
  void run_in_pieces(const kernels::PairPass& pass) const override {
    monitor_.poll();
    problem_.backend().accumulate_segments(pass.rows.count, kernels::SoftminOfRows{pass});
    monitor_.count_pairs(pass.rows.count * pass.columns.count);
  }
};

}  // namespace

OperatorPtr by_rows_operator(const OperatorContext& context) {
  return std::make_unique<ByRowsOperator>(context);
}

}  // namespace sower
