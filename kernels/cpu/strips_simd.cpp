// Both halves of a sweep from one exponential a pair. Lanes are columns: a strip of rows is
// exponentiated and kept, and once the rows' sums are known it is added into the columns' sums.

#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/cpu/tuning.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/strips_simd.cpp"
#include <hwy/foreach_target.h>  // must precede the per-target headers

#include "kernels/cpu/exp2-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {
namespace {

/// In the place of a dimension: the costs are read from a matrix.
constexpr int kFromMatrix = -1;

/// Dimension 0 reads the dimension at run time.
template <class Real, int Dimension>
class Strips {
 public:
  explicit Strips(const StripTask& task)
      : task_(task),
        pass_(*task.pass),
        columns_(round_up(pass_.columns.count, kStripBlock)),
        runs_(divide_up(columns_, kStripRun)),
        strip_(allocate_aligned<Real>(kStripRows * columns_)),
        masses_(allocate_aligned<Real>(columns_)),
        points_(kStripRows * dimension()),
        references_(kStripRows * runs_) {}

  void run() {
    std::fill_n(task_.column_masses, columns_, 0.0);
    const Index end = task_.first_row + task_.row_count;
    // A block's masses are summed in Real and added in double, so rounding does not grow.
    for (Index block = task_.first_row; block < end; block += kBlockRows) {
      std::fill_n(masses_.get(), columns_, kTiny);
      for (Index row = block; row < lesser(end, block + kBlockRows); row += kStripRows) {
        sum_strip(row, lesser(kStripRows, end - row));
      }
      for (Index run = 0; run < runs_; ++run) add_run(run);
      waiting_ = false;
      for (Index j = 0; j < columns_; ++j) task_.column_masses[j] += masses_[j] * (1 / kLift);
    }
  }

 private:
  static constexpr Index kLanes = HWY_LANES(Real);
  static_assert(kStripBlock % (2 * kLanes) == 0);
  // Subnormal numbers are slow, so nothing falls below kTiny. Masses are lifted meanwhile, which
  // leaves the floor on the exponents as the only loss that counts.
  static constexpr Real kFloor = sizeof(Real) == 4 ? -120 : -900;
  static constexpr Real kTiny = kColumnMassFloor<Real>;
  static constexpr double kLift = 0x1p60;
  static constexpr Real kLargestFoldedReference = 1 << 21;

  [[nodiscard]] Index dimension() const { return Dimension > 0 ? Dimension : pass_.cost.dimension; }

  void sum_strip(Index first_row, Index rows) {
    const double scale = pass_.scaling().before;
    for (Index r = 0; r < kStripRows; ++r) {
      // Spare rows repeat the last, without weight.
      const double* point = pass_.rows.points + (first_row + lesser(r, rows - 1)) * dimension();
      for (Index k = 0; k < dimension(); ++k) {
        points_[k * kStripRows + r] = static_cast<Real>(scale * point[k]);
      }
      largest_[r] = kNoExponent<Real>;
      sums_[r] = 0;
    }
    for (Index run = 0; run < runs_; ++run) {
      // The last strip's run is added only now, so that it enters the first-level cache once.
      if (waiting_) add_run(run);
      if constexpr (Dimension == kFromMatrix) {
        read_run(run, first_row, rows);
      } else {
        fill_run(run);
      }
      for (Index r = 0; r < kStripRows; ++r) exponentiate_run(run, r);
    }
    std::fill_n(shares_, kStripRows, 0.0);
    for (Index r = 0; r < rows; ++r) {
      const Index row = first_row + r;
      pass_.softmin[row] = squared_norm(pass_.rows.points + row * dimension(), dimension()) -
                           (largest_[r] + std::log2(sums_[r])) / pass_.bits();
      shares_[r] = kLift * pass_.row_weight(row) / sums_[r];
      if (Dimension == kFromMatrix && largest_[r] == kNoExponent<Real>) {
        pass_.softmin[row] = kInfinity;
        shares_[r] = 0;
      }
    }
    std::copy_n(largest_, kStripRows, share_references_);
    waiting_ = true;
  }

  [[nodiscard]] Index length_of(Index run) const {
    return lesser(kStripRun, columns_ - run * kStripRun);
  }

  /// A run's rows lie one after another.
  [[nodiscard]] Real* start_of(Index run) const {
    return strip_.get() + run * kStripRun * kStripRows;
  }

  [[nodiscard]] const Real* blocks_of(Index run) const {
    return static_cast<const Real*>(task_.column_blocks) + run * kStripRun * (dimension() + 1);
  }

  /// The exponents, and for each row an integer reference that is at least as large.
  void fill_run(Index run) {
    const Tag<Real> d;
    const Index length = length_of(run);
    const Index count = dimension();
    const Real* HWY_RESTRICT points = points_.data();
    const Real* HWY_RESTRICT blocks = blocks_of(run);
    Real* HWY_RESTRICT out = start_of(run);
    Vec<Real> largest[kStripRows];
    for (Index r = 0; r < kStripRows; ++r) largest[r] = hn::Set(d, largest_[r]);
    for (Index j = 0; j < length; j += 2 * kLanes) {
      const Real* block = blocks + (j - (j & (kStripBlock - 1))) * count + j;
      Vec<Real> totals[kStripRows][2];
#pragma GCC unroll 4
      for (auto& row : totals) {
        row[0] = hn::Load(d, block + count * kStripBlock);
        row[1] = hn::Load(d, block + count * kStripBlock + kLanes);
      }
#pragma GCC unroll 4
      for (Index k = 0; k < count; ++k) {
        const auto y0 = hn::Load(d, block + k * kStripBlock);
        const auto y1 = hn::Load(d, block + k * kStripBlock + kLanes);
#pragma GCC unroll 4
        for (Index r = 0; r < kStripRows; ++r) {
          const auto x = hn::Set(d, points[k * kStripRows + r]);
          totals[r][0] = hn::MulAdd(x, y0, totals[r][0]);
          totals[r][1] = hn::MulAdd(x, y1, totals[r][1]);
        }
      }
#pragma GCC unroll 4
      for (Index r = 0; r < kStripRows; ++r) {
        hn::Store(totals[r][0], d, out + r * length + j);
        hn::Store(totals[r][1], d, out + r * length + j + kLanes);
        largest[r] = hn::Max(largest[r], hn::Max(totals[r][0], totals[r][1]));
      }
    }
#pragma GCC unroll 4
    for (Index r = 0; r < kStripRows; ++r) {
      references_[run * kStripRows + r] = hn::GetLane(hn::Ceil(hn::MaxOfLanes(d, largest[r])));
    }
  }

  /// The same from a matrix, whose columns are the pass's in order.
  void read_run(Index run, Index first_row, Index rows) {
    const Tag<Real> d;
    const CostView& cost = pass_.cost;
    const Index length = length_of(run);
    const Index count = lesser(length, pass_.columns.count - run * kStripRun);
    const Real* biases = blocks_of(run);
    const auto bits = hn::Set(d, pass_.bits());
    for (Index r = 0; r < kStripRows; ++r) {
      const Index first = pass_.rows.ids[first_row + lesser(r, rows - 1)] * cost.matrix_columns +
                          pass_.columns.ids[0] + run * kStripRun;
      Real* out = start_of(run) + r * length;
      if (cost.matrix.holds_floats) {
        std::copy_n(static_cast<const float*>(cost.matrix.values) + first, count, out);
      } else {
        std::copy_n(static_cast<const double*>(cost.matrix.values) + first, count, out);
      }
      std::fill(out + count, out + length, 0);
      auto largest = hn::Set(d, largest_[r]);
      for (Index j = 0; j < length; j += kLanes) {
        const auto exponent = hn::NegMulAdd(hn::Load(d, out + j), bits, hn::Load(d, biases + j));
        hn::Store(exponent, d, out + j);
        largest = hn::Max(largest, exponent);
      }
      references_[run * kStripRows + r] = hn::GetLane(hn::Ceil(hn::MaxOfLanes(d, largest)));
    }
  }

  void exponentiate_run(Index run, Index r) {
    const Tag<Real> d;
    const Real reference = references_[run * kStripRows + r];
    sums_[r] *= drop(largest_[r], reference);
    largest_[r] = reference;
    const Index length = length_of(run);
    Real* HWY_RESTRICT values = start_of(run) + r * length;
    // Folding the reference into the rounder saves a subtraction, while that is exact.
    Real folded = reference;
    if (!(std::abs(reference) < kLargestFoldedReference)) {
      for (Index j = 0; j < length; ++j) values[j] -= reference;
      folded = 0;
    }
    const auto rounder = hn::Set(d, kRounder<Real> - folded);
    const auto lowest = hn::Set(d, kFloor + folded);
    // This loop leaves the memory idle, so it fetches the start of the next run.
    const Index next = run + 1 < runs_ && length_of(run + 1) == length ? run + 1 : 0;
    const Real* next_values = start_of(next) + r * length;
    const Real* next_blocks = blocks_of(next) + lesser(r, dimension()) * length;
    Vec<Real> sums[2] = {hn::Zero(d), hn::Zero(d)};
#pragma GCC unroll 2
    for (Index j = 0; j < length; j += 2 * kLanes) {
#pragma GCC unroll 2
      for (Index v = 0; v < 2; ++v) {
        Real* slot = values + j + v * kLanes;
        hwy::Prefetch(next_values + j + v * kLanes);
        hwy::Prefetch(next_blocks + j + v * kLanes);
        const PowerOfTwo<Real> power =
            split_power_of_two<Real>(hn::Max(hn::Load(d, slot), lowest), rounder);
        const auto p = hn::Mul(power.fraction, power.whole);
        hn::Store(p, d, slot);
        sums[v] = hn::Add(sums[v], p);
      }
    }
    sums_[r] += hn::GetLane(hn::SumOfLanes(d, hn::Add(sums[0], sums[1])));
  }

  void add_run(Index run) {
    const Tag<Real> d;
    Vec<Real> factors[kStripRows];
    for (Index r = 0; r < kStripRows; ++r) {
      const double factor =
          shares_[r] * drop(references_[run * kStripRows + r], share_references_[r]);
      factors[r] = hn::Set(d, static_cast<Real>(factor < kTiny ? 0 : factor));
    }
    const Index length = length_of(run);
    const Real* HWY_RESTRICT values = start_of(run);
    Real* HWY_RESTRICT masses = masses_.get() + run * kStripRun;
    for (Index j = 0; j < length; j += kLanes) {
      auto mass = hn::Load(d, masses + j);
#pragma GCC unroll 4
      for (Index r = 0; r < kStripRows; ++r) {
        mass = hn::MulAdd(factors[r], hn::Load(d, values + r * length + j), mass);
      }
      hn::Store(mass, d, masses + j);
    }
  }

  /// 2^(from - to), for integers.
  static double drop(double from, double to) {
    if (from == to) return 1;
    return from - to > -1000 ? std::ldexp(1.0, static_cast<int>(lesser(from - to, 0.0))) : 0;
  }

  const StripTask& task_;
  const PairPass& pass_;
  Index columns_;
  Index runs_;
  hwy::AlignedFreeUniquePtr<Real[]> strip_;
  hwy::AlignedFreeUniquePtr<Real[]> masses_;
  std::vector<Real> points_;
  std::vector<Real> references_;
  /// Each row's last reference, and its sum relative to that.
  Real largest_[kStripRows] = {};
  double sums_[kStripRows] = {};
  /// Of the strip that waits to be added: each row's lifted weight over its sum.
  bool waiting_ = false;
  double shares_[kStripRows] = {};
  Real share_references_[kStripRows] = {};
};

template <class Real>
void sum_strips_in(const StripTask& task) {
  switch (task.pass->cost.dimension) {
    case 1: Strips<Real, 1>(task).run(); break;
    case 2: Strips<Real, 2>(task).run(); break;
    case 3: Strips<Real, 3>(task).run(); break;
    default: Strips<Real, 0>(task).run();
  }
}

}  // namespace

void sum_strips(const StripTask& task) {
  if (task.pass->cost.kind == CostKind::matrix) {
    Strips<double, kFromMatrix>(task).run();
    return;
  }
  (task.pass->arithmetic == Arithmetic::f64 ? sum_strips_in<double> : sum_strips_in<float>)(task);
}

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sower::kernels::cpu {

HWY_EXPORT(sum_strips);

void sum_strips(const StripTask& task) { HWY_DYNAMIC_DISPATCH(sum_strips)(task); }

}  // namespace sower::kernels::cpu
#endif
