// A deconvolution's noise, summed as ratios with nothing stored. Those sums are plain and not in
// logarithms, so what falls outside their range goes to a dense pass.

#include "host/softmin/dense.hpp"
#include "host/softmin/ratios.hpp"
#include "host/softmin/rounding.hpp"

#include <algorithm>

namespace sower {
namespace {

/// In logs, beside a largest term of 1. What underflows is then far below a sum's rounding.
constexpr double kSmallestPlainSum = -600;

class NoiseOperator final : public SoftminOperator {
 public:
  using SoftminOperator::SoftminOperator;

  /// It is always quicker than calling the functor.
  [[nodiscard]] double seconds(const Pairs& pairs) const override {
    const bool applies = problem_.noise && problem_.cost.kind == CostKind::functor &&
                         settings_.epsilon == 1 && pairs.count() > 0;
    return applies ? DenseOperator(context()).seconds(pairs) / 2 : kInfinity;
  }

  [[nodiscard]] ErrorBound error_bound(const Pairs& pairs) const override {
    ErrorBound bound = rounding_bound(problem_.cost, in_doubles(context()).settings, false);
    bound.per_size *= 1 + problem_.noise->view.dimension;
    bound.constant += problem_.noise->rounding + rounding_of_sums(pairs.columns.count);
    return bound;
  }

 protected:
  [[nodiscard]] Vec evaluate(const Pairs& pairs, const Potential& potential) const override {
    Backend& backend = problem_.backend();
    const Cloud& source = pairs.source();
    const Vec ones = filled(backend, pairs.onto == Onto::support ? source.count : 0, 1);
    Ratios ratios(backend, problem_.noise->view, source.count, source.ids.data(), ones.data(),
                  monitor_);
    const ComponentList components{problem_.noise->records, pairs.support().ids.to_host()};
    const Vec given = stored(backend, potential, pairs.columns.count);
    const double top = largest(given);
    if (!std::isfinite(top)) return exactly(pairs, potential);
    const Vec shifted = combine({{1, given}}, -top);
    if (pairs.onto == Onto::source) {
      const Vec softmin =
          ratios.softmin(WeightedComponents::of_logs(components, shifted.to_host()));
      const bool underflows = problem_.noise->view.kind == kernels::NoiseKind::likelihoods &&
                              largest(softmin) > -kSmallestPlainSum;
      return underflows ? exactly(pairs, potential) : combine({{1, softmin}}, -top);
    }
    ratios.keep_small_ratios();
    std::vector<double> values = ratios.moments(components, shifted, Moments::value);
    std::vector<Id> far;
    for (Id j = 0; j < std::ssize(values); ++j) {
      if (!(std::log(values[j]) > kSmallestPlainSum)) far.push_back(j);
      values[j] = -std::log(values[j]) - top;
    }
    Vec softmin = Vec::from_host(backend, values);
    if (far.empty()) return softmin;
    const auto picks = Buffer<Id>::from_host(backend, far);
    const Cloud rows = select_points(pairs.rows, picks, filled(backend, picks.size(), 1));
    scatter(exactly({pairs.onto, rows, pairs.columns}, potential), picks, softmin);
    return softmin;
  }

 private:
  [[nodiscard]] Vec exactly(const Pairs& pairs, const Potential& potential) const {
    return DenseOperator(in_doubles(context())).softmin(pairs, potential).values;
  }
};

}  // namespace

OperatorPtr noise_operator(const OperatorContext& context) {
  return std::make_unique<NoiseOperator>(context);
}

}  // namespace sower
