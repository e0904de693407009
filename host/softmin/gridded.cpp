// The squared cost in up to three dimensions, in linear time and with a relative bound on every
// pair. See docs/operators.md.

#include "host/softmin/grid_sums.hpp"
#include "host/softmin/tilted_means.hpp"

#include <algorithm>

namespace sower {
namespace {

/// With fewer, an exact pass takes only a moment.
constexpr Index kFewestGriddedPairs = Index{1} << 22;
/// To weigh, to spread, two for each axis, and to gather.
constexpr Index kGriddedLaunches = 9;
/// For clouds that are not the problem's own: sorting a point, in pairs of a dense pass.
constexpr double kWorkToBin = 300;
constexpr Index kLaunchesToBin = 60;

class GriddedOperator final : public SoftminOperator {
 public:
  using SoftminOperator::SoftminOperator;

  [[nodiscard]] double seconds(const Pairs& pairs) const override { return seconds_of(pairs, 1); }

  [[nodiscard]] double means_seconds(const Pairs& pairs, const Averaged& what) const override {
    return seconds_of(pairs, passes_for_tilted_means(pairs, what));
  }

  /// The slack covers the gridding and its own rounding.
  [[nodiscard]] ErrorBound error_bound(const Pairs& pairs) const override {
    return DenseOperator(in_doubles(context()))
        .error_bound(pairs)
        .followed_by({.constant = settings_.slack});
  }

  [[nodiscard]] RowMeans means(const Pairs& pairs, const Potential& potential,
                               const Averaged& what) const override {
    std::optional<GridSums> passing;
    const GridSums& sums = sums_for(pairs, passing);
    return tilted_means(pairs, potential, settings_.epsilon, what,
                        [&](const Vec& tilted) { return sums.softmin(pairs.onto, tilted); });
  }

 protected:
  [[nodiscard]] Vec evaluate(const Pairs& pairs, const Potential& potential) const override {
    std::optional<GridSums> passing;
    return sums_for(pairs, passing).softmin(pairs.onto, potential);
  }

 private:
  [[nodiscard]] GridRequest request_for(const Pairs& pairs) const {
    return {pairs.source(), pairs.support(), settings_.epsilon, settings_.slack,
            problem_.backend().capabilities()};
  }

  [[nodiscard]] std::optional<GridDesign> design_for(const Pairs& pairs) const {
    if (!is_whole_problem(pairs)) return design_grid(request_for(pairs));
    if (!own_design_) own_design_.emplace(design_grid(request_for(pairs)));
    return *own_design_;
  }

  /// Only the problem's own clouds are known to last, so only theirs are kept.
  const GridSums& sums_for(const Pairs& pairs, std::optional<GridSums>& passing) const {
    std::optional<GridSums>& sums = is_whole_problem(pairs) ? own_sums_ : passing;
    if (sums) return *sums;
    const std::optional<GridDesign> design = design_for(pairs);
    if (!design) throw std::logic_error("a gridded pass was chosen where it does not apply");
    return sums.emplace(context(), *design, pairs.source(), pairs.support());
  }

  [[nodiscard]] double seconds_of(const Pairs& pairs, int passes) const {
    const kernels::CostView& cost = problem_.cost;
    if (!settings_.may_skip || !(settings_.slack > 0) || cost.kind != CostKind::squared ||
        cost.dimension > kernels::kGriddedAxes || pairs.count() < kFewestGriddedPairs ||
        !(pairs.rows.grid.empty() || pairs.columns.grid.empty())) {
      return kInfinity;
    }
    const kernels::Capabilities device = problem_.backend().capabilities();
    const double to_bin =
        is_whole_problem(pairs)
            ? 0
            : kWorkToBin * static_cast<double>(pairs.rows.count + pairs.columns.count) /
                      device.pairs_per_second +
                  kLaunchesToBin * device.launch_seconds;
    const auto total = [&](double work) {
      return to_bin +
             passes * (work / device.pairs_per_second + kGriddedLaunches * device.launch_seconds);
    };
    // A design needs a look at the points, which a hopeless pass is spared.
    const double dense = seconds_for(static_cast<double>(pairs.count()), cost.dimension, 0);
    if (total(least_grid_work(request_for(pairs))) > dense * std::min(passes, 2)) return kInfinity;
    const std::optional<GridDesign> design = design_for(pairs);
    return design ? total(design->work) : kInfinity;
  }

  mutable std::optional<std::optional<GridDesign>> own_design_;
  mutable std::optional<GridSums> own_sums_;
};

}  // namespace

OperatorPtr gridded_operator(const OperatorContext& context) {
  return std::make_unique<GriddedOperator>(context);
}

}  // namespace sower
