#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/cpu/tuning.hpp"
#include "kernels/functor_requests.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/samples_simd.cpp"
#include <hwy/foreach_target.h>  // must precede the per-target headers

#include "kernels/cpu/draws-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {
namespace {

/// A run's loops go in whole vectors, up to a multiple of this.
constexpr Index kWidestStep = 64;

/// Along the coordinates, for dimensions that fill a vector.
template <CostKind Kind, class Real>
HWY_INLINE Real wide_distance(const Real* x, const Real* y, int dimension) {
  const Tag<Real> d;
  constexpr int kLanes = HWY_LANES(Real);
  auto totals = hn::Zero(d);
  int k = 0;
  for (; k + kLanes <= dimension; k += kLanes) {
    const auto gap = hn::Sub(hn::LoadU(d, x + k), hn::LoadU(d, y + k));
    totals =
        Kind == CostKind::manhattan ? hn::Add(totals, hn::Abs(gap)) : hn::MulAdd(gap, gap, totals);
  }
  Real total = hn::GetLane(hn::SumOfLanes(d, totals));
  for (; k < dimension; ++k) total += coordinate_term<Kind>(x[k], y[k]);
  return Kind == CostKind::euclidean ? std::sqrt(total) : total;
}

/// Writes a_i + psi_j - C_ij as the column's ratio, and psi_j as the row's.
template <class Real, class Cost>
HWY_INLINE void gather_exponents(const SampleRun& run, int dimension, const Cost& cost) {
  const Index stride = dimension + 1;
  const auto* sources = static_cast<const Real*>(run.source_records);
  const auto* supports = static_cast<const Real*>(run.support_records);
  auto* HWY_RESTRICT row_ratios = static_cast<Real*>(run.row_ratios);
  auto* HWY_RESTRICT column_ratios = static_cast<Real*>(run.column_ratios);
  const Id* rows = run.rows;
  const Id* columns = run.columns;
  const Index count = run.count;
  for (Index s = 0; s < count; ++s) {
    if (s + kSamplesAhead < count) {
      __builtin_prefetch(sources + rows[s + kSamplesAhead] * stride);
      __builtin_prefetch(supports + columns[s + kSamplesAhead] * stride);
    }
    const Real* x = sources + rows[s] * stride;
    const Real* y = supports + columns[s] * stride;
    row_ratios[s] = y[dimension];
    column_ratios[s] = x[dimension] + y[dimension] - cost(s, x, y);
  }
}

template <CostKind Kind, int Dimension, class Real>
struct PointCost {
  int dimension;
  Real factor;

  HWY_INLINE Real operator()(Index /*sample*/, const Real* x, const Real* y) const {
    if constexpr (Kind == CostKind::arc) {
      return factor * angle_between(x, y);
    } else if constexpr (Dimension > 0) {
      return distance<Kind>(x, y, Dimension);
    } else {
      return wide_distance<Kind>(x, y, dimension);
    }
  }
};

template <class Real>
struct ListedCost {
  const double* costs;
  double factor;

  HWY_INLINE Real operator()(Index sample, const Real* /*x*/, const Real* /*y*/) const {
    return static_cast<Real>(factor * costs[sample]);
  }
};

template <CostKind Kind, int Dimension, class Real>
void gather_between_points(const SampleRun& run) {
  const int dimension = Dimension > 0 ? Dimension : run.problem->cost.dimension;
  const auto factor = static_cast<Real>(split_factor(Kind, 1 / run.problem->epsilon).after);
  gather_exponents<Real>(run, dimension, PointCost<Kind, Dimension, Real>{dimension, factor});
}

template <class Real>
void gather_listed(const SampleRun& run) {
  const SamplingProblem& problem = *run.problem;
  Id sources[kSampleRun];
  Id supports[kSampleRun];
  double costs[kSampleRun];
  for (Index s = 0; s < run.count; ++s) {
    sources[s] = problem.source.side.ids[run.rows[s]];
    supports[s] = problem.support.side.ids[run.columns[s]];
  }
  if (problem.cost.kind == CostKind::functor) {
    problem.cost.functor->evaluate_on_host(
        request_pairs(problem.cost, sources, supports, run.count, costs));
  } else {
    for (Index s = 0; s < run.count; ++s) costs[s] = problem.cost.entry(sources[s], supports[s]);
  }
  gather_exponents<Real>(run, 0, ListedCost<Real>{costs, 1 / problem.epsilon});
}

template <class Real>
auto choose_gather(const CostView& cost) -> void (*)(const SampleRun&) {
  switch (cost.kind) {
    case CostKind::squared:
      if (cost.dimension == 2) return gather_between_points<CostKind::squared, 2, Real>;
      if (cost.dimension == 3) return gather_between_points<CostKind::squared, 3, Real>;
      return gather_between_points<CostKind::squared, 0, Real>;
    case CostKind::euclidean: return gather_between_points<CostKind::euclidean, 0, Real>;
    case CostKind::manhattan: return gather_between_points<CostKind::manhattan, 0, Real>;
    case CostKind::arc: return gather_between_points<CostKind::arc, 3, Real>;
    default: return gather_listed<Real>;
  }
}

template <class Real>
void add_importance(const SampledSide& side, const Id* points, Index count, Real* exponents) {
  if (side.odds == nullptr) return;
  for (Index s = 0; s < count; ++s) exponents[s] += side.odds[points[s]].log_importance;
}

template <class Real>
void exponentiate(Real* exponents, Index count) {
  const Tag<Real> d;
  for (Index s = 0; s < count; s += HWY_LANES(Real)) {
    const auto capped =
        hn::Min(hn::LoadU(d, exponents + s), hn::Set(d, static_cast<Real>(kLargestLogRatio)));
    hn::StoreU(power_of_two<Real>(hn::Mul(capped, hn::Set(d, static_cast<Real>(kLog2E)))), d,
               exponents + s);
  }
}

template <class Real>
void evaluate_ratios(const SampleRun& run) {
  const SamplingProblem& problem = *run.problem;
  const Index count = run.count;
  auto* row_ratios = static_cast<Real*>(run.row_ratios);
  auto* column_ratios = static_cast<Real*>(run.column_ratios);
  choose_gather<Real>(problem.cost)(run);
  std::fill(row_ratios + count, row_ratios + round_up(count, kWidestStep), Real{0});
  std::fill(column_ratios + count, column_ratios + round_up(count, kWidestStep), Real{0});
  if (const double* effective = problem.effective_potential) {
    for (Index s = 0; s < count; ++s) row_ratios[s] = static_cast<Real>(effective[run.columns[s]]);
  }
  const auto tilt = static_cast<Real>(problem.tilt);
  const auto log_sum = static_cast<Real>(*problem.log_sum);
  for (Index s = 0; s < count; ++s)
    row_ratios[s] = column_ratios[s] - tilt * row_ratios[s] - log_sum;
  add_importance(problem.support, run.columns, count, row_ratios);
  add_importance(problem.source, run.rows, count, column_ratios);
  exponentiate(row_ratios, count);
  exponentiate(column_ratios, count);
}

}  // namespace

void evaluate_samples(const SampleRun& run) {
  draw_samples(*run.problem, {run.first, run.count}, run.rows, run.columns);
  if (run.problem->single_precision) {
    evaluate_ratios<float>(run);
  } else {
    evaluate_ratios<double>(run);
  }
}

void subtract_logs(std::span<double> factors, double* potentials) {
  const Tag<double> d;
  constexpr std::size_t kLanes = HWY_LANES(double);
  std::size_t i = 0;
  for (; i + kLanes <= factors.size(); i += kLanes) {
    const auto logs = hn::Log(d, hn::LoadU(d, &factors[i]));
    hn::StoreU(hn::Sub(hn::LoadU(d, potentials + i), logs), d, potentials + i);
  }
  for (; i < factors.size(); ++i) potentials[i] -= std::log(factors[i]);
  std::ranges::fill(factors, 1.0);
}

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sower::kernels::cpu {

HWY_EXPORT(evaluate_samples);
HWY_EXPORT(subtract_logs);

void evaluate_samples(const SampleRun& run) { HWY_DYNAMIC_DISPATCH(evaluate_samples)(run); }

void subtract_logs(std::span<double> factors, double* potentials) {
  HWY_DYNAMIC_DISPATCH(subtract_logs)(factors, potentials);
}

}  // namespace sower::kernels::cpu
#endif
