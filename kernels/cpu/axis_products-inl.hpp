// An axis pass as matrix products. Lanes are lines.
#if defined(SOWER_CPU_AXIS_PRODUCTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_AXIS_PRODUCTS_INL
#undef SOWER_CPU_AXIS_PRODUCTS_INL
#else
#define SOWER_CPU_AXIS_PRODUCTS_INL
#endif

#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/grid_kernels.hpp"
#include "kernels/cpu/log-inl.hpp"
#include "kernels/cpu/products-inl.hpp"
#include "kernels/cpu/simd_kernels.hpp"

#include <algorithm>

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

inline void tabulate_factors(const AxisProduct& product, const AxisBlock& block,
                             Index first_output) {
  const Tag<double> d;
  const AxisPass& pass = *product.pass;
  HWY_ALIGN double slopes[kAxisBlockUnit];
  for (Index r = 0; r < kAxisBlockUnit; ++r) {
    const double offset = pass.to[lesser(first_output + r, pass.to_count - 1)] - block.centre;
    slopes[r] = 2 * kLog2E * offset / pass.epsilon;
  }
  double* factors = product.factors + first_output * pass.from_count;
  for (Index j = 0; j < pass.from_count; ++j) {
    const auto from = hn::Set(d, pass.from[j] - product.middle);
    for (Index r = 0; r < kAxisBlockUnit; r += HWY_LANES(double)) {
      hn::StoreU(power_of_two<double>(hn::Mul(hn::Load(d, slopes + r), from)), d,
                 factors + j * kAxisBlockUnit + r);
    }
  }
}

/// Two vectors of lines.
class LinePanel {
 public:
  static constexpr Index kWidth = HWY_LANES(double);
  static constexpr Index kLines = 2 * kWidth;

  explicit LinePanel(const AxisProduct& product)
      : product_(product),
        pass_(*product.pass),
        inputs_(allocate_aligned<double>(pass_.from_count * kLines)),
        powers_(allocate_aligned<double>(pass_.from_count * kLines)) {}

  void run(Index first_line) {
    pack(first_line);
    for (const AxisBlock& block : product_.blocks) {
      scale_for(block);
      for (Index i = block.first; i < block.first + block.count; i += kProductRows)
        multiply(block, i);
    }
  }

 private:
  /// Spare lanes repeat the last line.
  void pack(Index first_line) {
    Index sources[kLines];
    for (Index lane = 0; lane < kLines; ++lane) {
      const Index line = lesser(first_line + lane, pass_.lines() - 1);
      sources[lane] = pass_.offset(line, 0, pass_.from_count);
      targets_[lane] = pass_.offset(line, 0, pass_.to_count);
    }
    adjoin_ = pass_.inner > 1 && first_line % pass_.inner + kLines <= pass_.inner;
    for (Index j = 0; j < pass_.from_count; ++j) {
      const double* in = pass_.in + j * pass_.inner;
      double* packed = &inputs_[j * kLines];
      if (adjoin_) {
        std::copy_n(in + sources[0], kLines, packed);
      } else {
        for (Index lane = 0; lane < kLines; ++lane) packed[lane] = in[sources[lane]];
      }
    }
  }

  /// The terms as the block's centre sees them, over each line's largest.
  void scale_for(const AxisBlock& block) {
    const Tag<double> d;
    const Index count = pass_.from_count;
    const double bits = kLog2E / pass_.epsilon;
    double* HWY_RESTRICT powers = powers_.get();
    Vec<double> largest[2] = {hn::Set(d, kNoExponent<double>), hn::Set(d, kNoExponent<double>)};
    for (Index j = 0; j < count; ++j) {
      const double gap = block.centre - pass_.from[j];
      for (Index v = 0; v < 2; ++v) {
        const Index at = j * kLines + v * kWidth;
        const auto t = hn::MulAdd(hn::Load(d, &inputs_[at]), hn::Set(d, kLog2E),
                                  hn::Set(d, -bits * gap * gap));
        hn::Store(t, d, powers + at);
        largest[v] = hn::Max(largest[v], t);
      }
    }
    const auto exponent = [&](Index j, Index v) HWY_ATTR {
      return hn::Sub(hn::Load(d, powers + j * kLines + v * kWidth), largest[v]);
    };
    const auto vanishes = [&](Index j) HWY_ATTR {
      return hn::AllTrue(
          d, hn::Lt(hn::Max(exponent(j, 0), exponent(j, 1)), hn::Set(d, kLowestExponent<double>)));
    };
    for (begin_ = 0; begin_ < count && vanishes(begin_);) ++begin_;
    for (end_ = count; end_ > begin_ && vanishes(end_ - 1);) --end_;
    for (Index j = begin_, end = end_; j < end; ++j) {
      for (Index v = 0; v < 2; ++v)
        hn::Store(power_of_two<double>(exponent(j, v)), d, powers + j * kLines + v * kWidth);
    }
    for (Index v = 0; v < 2; ++v) hn::StoreU(largest[v], d, references_ + v * kWidth);
  }

  void multiply(const AxisBlock& block, Index first) {
    const Tag<double> d;
    const Index within = first % kAxisBlockUnit;
    const double* factors =
        product_.factors + (first - within) * pass_.from_count + begin_ * kAxisBlockUnit + within;
    ProductBlock<double, kProductRows> totals;
    totals.add({factors, 1, kAxisBlockUnit}, powers_.get() + begin_ * kLines, kLines,
               end_ - begin_);
    HWY_ALIGN double sums[kProductRows * kLines] = {};
    totals.add_to(sums, kLines);
    for (Index r = 0; r < lesser(kProductRows, pass_.to_count - first); ++r) {
      const double offset = pass_.to[first + r] - block.centre;
      const double own = offset * (2 * (product_.middle - block.centre) - offset) / pass_.epsilon;
      double* out = pass_.out + (first + r) * pass_.inner;
      double* row = sums + r * kLines;
      for (Index lane = 0; lane < kLines; lane += kWidth) {
        const auto log = log_of_scaled(hn::Load(d, row + lane), hn::LoadU(d, references_ + lane));
        hn::StoreU(hn::Mul(hn::Add(log, hn::Set(d, own)), hn::Set(d, pass_.out_scale)), d,
                   (adjoin_ ? out + targets_[0] : row) + lane);
      }
      for (Index lane = 0; lane < kLines && !adjoin_; ++lane) out[targets_[lane]] = row[lane];
    }
  }

  const AxisProduct& product_;
  const AxisPass& pass_;
  hwy::AlignedFreeUniquePtr<double[]> inputs_;
  hwy::AlignedFreeUniquePtr<double[]> powers_;
  Index targets_[kLines] = {};
  /// Whether the lines lie side by side in memory.
  bool adjoin_ = false;
  /// Of the present block: each line's scale, and the inputs that have not vanished.
  double references_[kLines] = {};
  Index begin_ = 0;
  Index end_ = 0;
};

inline void multiply_lines(const AxisProduct& product, Index first_line) {
  LinePanel panel(product);
  const Index end = lesser(first_line + kAxisLines, product.pass->lines());
  for (Index line = first_line; line < end; line += LinePanel::kLines) panel.run(line);
}

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
