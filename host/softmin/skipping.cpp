// The dense pass, less the pairs that kernels/common/skipping.hpp proves too small to matter.

#include "host/softmin/skipping.hpp"

#include "host/problem/extent.hpp"
#include "host/softmin/dense.hpp"
#include "kernels/common/skipping.hpp"

#include <algorithm>

namespace sower {
namespace {

/// With fewer on a side, a block of rows is as wide as the cloud.
constexpr Index kFewestPointsToSkip = 1024;
/// Of the pairs: what is expected to be kept, and the least that a piece is sized for.
constexpr double kUsualShareKept = 0.25;
constexpr double kLeastShareKept = 0.05;

/// A piece is whole blocks of the most rows that a back end culls together.
constexpr Index kSkippingRowUnit = 2048;

class SkippingOperator final : public DenseOperator {
 public:
  using DenseOperator::DenseOperator;

  [[nodiscard]] double seconds(const Pairs& pairs) const override {
    if (!can_skip(problem_, settings_, pairs)) return kInfinity;
    // For each group, the dense pass's three. Its proofs are reckoned as two more.
    constexpr Index kLaunches = 5;
    return seconds_for(kUsualShareKept * static_cast<double>(pairs.count()),
                       problem_.cost.dimension, kLaunches * pairs.rows.group_count());
  }

  [[nodiscard]] ErrorBound error_bound(const Pairs& pairs) const override {
    return DenseOperator::error_bound(pairs).followed_by({.constant = settings_.slack});
  }

 protected:
  /// Skipping is cheaper in large pieces, so each is sized by the share that those before it kept.
  void run_in_pieces(const kernels::PairPass& whole) const override {
    const Index rows = whole.rows.count;
    const Index columns = whole.columns.count;
    if (std::min(rows, columns) < kFewestPointsToSkip) {
      DenseOperator::run_in_pieces(whole);
      return;
    }
    Backend& backend = problem_.backend();
    kernels::PairPass pass = whole;
    pass.skip_below = skip_threshold(columns, settings_);
    double share = kUsualShareKept;
    double kept_so_far = 0;
    for (Index first = 0;;) {
      const Index count =
          std::min(kernels::round_up(piece_rows(pass, share), kSkippingRowUnit), rows - first);
      const Deferred<unsigned long long> kept(backend);
      pass.pairs_kept = kept.on_device();
      monitor_.poll();
      backend.run_pass(pass.for_rows(first, count));
      monitor_.count_pairs(kept);
      first += count;
      if (first == rows) return;
      kept_so_far += static_cast<double>(kept.value());
      share = std::max(kLeastShareKept, kept_so_far / static_cast<double>(first * columns));
    }
  }
};

}  // namespace

bool is_sharp(const Problem& problem, const PassSettings& settings) {
  // Measured: below this many thresholds across the cloud, the proofs cost more than they save.
  constexpr double kThresholdsAcross = 3;
  const int dimension = problem.cost.dimension;
  return settings.may_skip && dimension > 0 && dimension <= kernels::kMostSkippingDimensions &&
         cost_across(problem.cost, squared_radius_of(problem)) >
             kThresholdsAcross * settings.epsilon * skip_threshold(problem.points(), settings);
}

bool can_skip(const Problem& problem, const PassSettings& settings, const Pairs& pairs) {
  return pairs.rows.ordered && pairs.columns.ordered &&
         std::min(pairs.rows.count, pairs.columns.count) >= kFewestPointsToSkip &&
         is_sharp(problem, settings);
}

double skip_threshold(Index columns, const PassSettings& settings) {
  return std::log(static_cast<double>(columns) / settings.slack);
}

OperatorPtr skipping_operator(const OperatorContext& context) {
  return std::make_unique<SkippingOperator>(context);
}

}  // namespace sower
