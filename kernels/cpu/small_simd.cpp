#include "kernels/common/small_solver.hpp"
#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/flush_to_zero.hpp"
#include "kernels/cpu/small_solves.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/small_simd.cpp"
#include <hwy/foreach_target.h>  // must precede the per-target headers

#include "kernels/cpu/exp2-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kDoubleLanes = HWY_LANES(double);
/// Independent sums, which hide the latency of each.
constexpr Index kChains = 4;
static_assert(kDoubleLanes <= SmallBatch::kPadding);

int small_stride(int columns) { return static_cast<int>(round_up(columns, kDoubleLanes)); }

/// Adds the squared differences in one coordinate of the support, which `y` holds side by side.
void add_squares(const SmallMatrix& costs, const double* x, Index dimension, const SmallMatrix& y) {
  const Tag<double> d;
  for (int i = 0; i < costs.rows; ++i) {
    double* row = costs.row(i);
    for (Index j = 0; j < costs.stride; j += kDoubleLanes) {
      auto total = hn::LoadU(d, row + j);
      for (int k = 0; k < y.rows; ++k) {
        const auto gap = hn::Sub(hn::Set(d, x[i * dimension + k]), hn::LoadU(d, y.row(k) + j));
        total = hn::MulAdd(gap, gap, total);
      }
      hn::StoreU(total, d, row + j);
    }
  }
}

void absorb_small(const SmallMatrix& costs, const double* f, double epsilon, double* g,
                  const SmallMatrix& kernel) {
  const Tag<double> d;
  const auto bits = hn::Set(d, kLog2E / epsilon);
  for (Index j = 0; j < costs.stride; j += kDoubleLanes) {
    auto least = hn::Set(d, kInfinity);
    for (int i = 0; i < costs.rows; ++i)
      least = hn::Min(least, hn::Sub(hn::LoadU(d, costs.row(i) + j), hn::Set(d, f[i])));
    least = hn::IfThenElseZero(hn::Lt(least, hn::Set(d, kInfinity)), least);
    hn::StoreU(least, d, g + j);
    for (int i = 0; i < costs.rows; ++i) {
      const auto above = hn::Sub(hn::LoadU(d, costs.row(i) + j), hn::Set(d, f[i]));
      hn::StoreU(power_of_two<double>(hn::Mul(hn::Sub(least, above), bits)), d, kernel.row(i) + j);
    }
  }
}

template <bool Squared, Index Rows>
HWY_INLINE void multiply_rows(const SmallMatrix& matrix, int first, const double* values,
                              double* out) {
  const Tag<double> d;
  Vec<double> totals[Rows];
  for (auto& total : totals) total = hn::Zero(d);
  const double* rows = matrix.row(first);
  const Index stride = matrix.stride;
  for (Index j = 0; j < stride; j += kDoubleLanes) {
    const auto factor = hn::LoadU(d, values + j);
    for (Index r = 0; r < Rows; ++r) {
      const auto entry = hn::LoadU(d, rows + r * stride + j);
      totals[r] = hn::MulAdd(Squared ? hn::Mul(entry, entry) : entry, factor, totals[r]);
    }
  }
  for (Index r = 0; r < Rows; ++r) out[first + r] = hn::GetLane(hn::SumOfLanes(d, totals[r]));
}

template <bool Squared>
HWY_INLINE void multiply_all_rows(const SmallMatrix& matrix, const double* values, double* out) {
  int i = 0;
  for (; i + kChains <= matrix.rows; i += kChains)
    multiply_rows<Squared, kChains>(matrix, i, values, out);
  for (; i < matrix.rows; ++i) multiply_rows<Squared, 1>(matrix, i, values, out);
}

void small_times(const SmallMatrix& matrix, const double* values, double* out, bool squared) {
  if (squared) {
    multiply_all_rows<true>(matrix, values, out);
  } else {
    multiply_all_rows<false>(matrix, values, out);
  }
}

template <Index Vectors>
HWY_INLINE void multiply_columns(const SmallMatrix& matrix, Index first, const double* values,
                                 double* out) {
  const Tag<double> d;
  Vec<double> totals[Vectors];
  for (auto& total : totals) total = hn::Zero(d);
  for (int i = 0; i < matrix.rows; ++i) {
    const auto factor = hn::Set(d, values[i]);
    for (Index v = 0; v < Vectors; ++v)
      totals[v] =
          hn::MulAdd(hn::LoadU(d, matrix.row(i) + first + v * kDoubleLanes), factor, totals[v]);
  }
  for (Index v = 0; v < Vectors; ++v) hn::StoreU(totals[v], d, out + first + v * kDoubleLanes);
}

void small_transposed_times(const SmallMatrix& matrix, const double* values, double* out) {
  constexpr Index kWide = 2 * kChains;
  Index j = 0;
  for (; j + kWide * kDoubleLanes <= matrix.stride; j += kWide * kDoubleLanes)
    multiply_columns<kWide>(matrix, j, values, out);
  for (; j + 2 * kDoubleLanes <= matrix.stride; j += 2 * kDoubleLanes)
    multiply_columns<2>(matrix, j, values, out);
  if (j < matrix.stride) multiply_columns<1>(matrix, j, values, out);
}

}  // namespace
}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sower::kernels::cpu {

HWY_EXPORT(small_stride);
HWY_EXPORT(add_squares);
HWY_EXPORT(absorb_small);
HWY_EXPORT(small_times);
HWY_EXPORT(small_transposed_times);

namespace {

/// A row's padding has infinite costs, and so adds nothing to any product.
struct SimdTeam : LoneThread {
  static int stride_for(int columns) { return HWY_DYNAMIC_DISPATCH(small_stride)(columns); }

  static void tabulate(const SmallProblem& problem, const double* data, const SmallMatrix& costs,
                       double* scratch) {
    const bool is_squared = problem.kind == CostKind::squared;
    for (int i = 0; i < costs.rows; ++i) {
      std::fill_n(costs.row(i), costs.columns, 0);
      std::fill(costs.row(i) + costs.columns, costs.row(i + 1), kInfinity);
    }
    if (!is_squared) SmallTeam<LoneThread>().tabulate(problem, data, costs, scratch);
    const Index width = problem.dimension;
    const double* support = data + costs.rows * width;
    // The scratch has room for as many coordinates at a time as there are rows.
    for (int first = 0; is_squared && first < width; first += costs.rows) {
      const SmallMatrix turned{scratch, std::min(costs.rows, problem.dimension - first),
                               costs.columns, costs.stride};
      for (int k = 0; k < turned.rows; ++k) {
        for (int j = 0; j < turned.stride; ++j)
          turned.row(k)[j] = j < turned.columns ? support[j * width + first + k] : 0;
      }
      HWY_DYNAMIC_DISPATCH(add_squares)(costs, data + first, width, turned);
    }
  }

  static void absorb(const SmallMatrix& costs, const double* f, double epsilon, double* g,
                     const SmallMatrix& kernel) {
    HWY_DYNAMIC_DISPATCH(absorb_small)(costs, f, epsilon, g, kernel);
  }
  static void times(const SmallMatrix& matrix, const double* values, double* out, bool squared) {
    HWY_DYNAMIC_DISPATCH(small_times)(matrix, values, out, squared);
  }
  static void transposed_times(const SmallMatrix& matrix, const double* values, double* out) {
    HWY_DYNAMIC_DISPATCH(small_transposed_times)(matrix, values, out);
  }
};

}  // namespace

void solve_small(ThreadPool& pool, const SmallBatch& batch) {
  std::atomic<Index> next{0};
  pool.run(std::min<Index>(batch.count, pool.threads()), [&](Index /*thread*/) {
    const FlushToZero flush;
    const auto workspace = allocate_aligned<double>(batch.workspace_size());
    for (Index member = next++; member < batch.count; member = next++)
      SmallSolver(SimdTeam(), batch, member, workspace.get()).solve();
  });
}

}  // namespace sower::kernels::cpu
#endif
