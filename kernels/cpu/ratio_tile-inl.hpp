// A run of observations, laid out so that each vector holds one number of several of them.
#if defined(SOWER_CPU_RATIO_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_RATIO_TILE_INL
#undef SOWER_CPU_RATIO_TILE_INL
#else
#define SOWER_CPU_RATIO_TILE_INL
#endif

#include "kernels/common/noise_ops.hpp"
#include "kernels/cpu/exp2-inl.hpp"
#include "kernels/cpu/tuning.hpp"

#include <algorithm>
#include <vector>

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

/// One number for each of a tile's rows.
struct alignas(64) Lane {
  double at[kRatioRows];

  [[nodiscard]] HWY_INLINE Vec<double> load(Index r) const {
    return hn::Load(Tag<double>(), at + r);
  }
  HWY_INLINE void store(Vec<double> values, Index r) { hn::Store(values, Tag<double>(), at + r); }
};

inline constexpr Index kDoubleLanes = HWY_LANES(double);

HWY_INLINE Vec<double> spread(double value) { return hn::Set(Tag<double>(), value); }
HWY_INLINE double total_of(Vec<double> values) {
  return hn::GetLane(hn::SumOfLanes(Tag<double>(), values));
}

class RatioTile {
 public:
  explicit RatioTile(const RatioTable& table)
      : table_(table),
        noise_(table.noise),
        dimension_(noise_.dimension),
        centres_(dimension_),
        terms_(noise_.term_count()),
        whites_(noise_.kind == NoiseKind::correlated ? dimension_ : 0),
        box_(dimension_) {}

  /// Rows that fill up the last vector repeat the last one, with ratios of 0.
  void load(Index first, Index count) {
    // The widest sum takes four vectors at a time.
    size_ = round_up(count, 4 * kDoubleLanes);
    const bool has_terms = noise_.stride == 0 && loaded_;
    for (Index r = 0; r < kRatioRows; ++r) {
      const Index i = rows_[r] = table_.row(first + lesser(r, count - 1));
      offsets_.at[r] = r < count ? table_.offset(first + r) : -kInfinity;
      for (int k = 0; k < dimension_; ++k) centres_[k].at[r] = noise_.centres[i * dimension_ + k];
      for (std::size_t t = 0; !has_terms && t < terms_.size(); ++t)
        terms_[t].at[r] = noise_.terms[i * noise_.stride + t];
    }
    loaded_ = true;
    for (int k = 0; k < dimension_; ++k)
      box_[k] = {-largest(centres_[k], -1), largest(centres_[k]), -largest(terms_[k], -1)};
    take_offsets();
  }

  /// The rows, with the padding.
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] const Lane& offsets() const { return offsets_; }
  [[nodiscard]] const Lane& term(int t) const { return terms_[t]; }

  /// Sets each row's offset so that its largest ratio is 1.
  void offset_by_largest() {
    Lane top;
    Lane column;
    std::fill_n(top.at, kRatioRows, -kInfinity);
    const bool is_linear = noise_.kind == NoiseKind::likelihoods;
    for (Index c = 0; c < table_.columns; ++c) {
      is_linear ? likelihoods(c, column) : exponents(c, column);
      for (Index r = 0; r < size_; r += kDoubleLanes)
        top.store(hn::Max(top.load(r), column.load(r)), r);
    }
    for (Index r = 0; r < size_; ++r) {
      const double exponent = is_linear ? std::log(top.at[r]) : top.at[r];
      offsets_.at[r] = exponent > -kImpossibleCost ? -exponent : -kInfinity;
    }
    take_offsets();
  }

  /// By the rows' box. Rows that are in spatial order leave out most of a wide support.
  [[nodiscard]] bool is_negligible(Index c) const {
    double least = 0;
    for (int k = 0; k < dimension_; ++k) {
      const double y = table_.record(c)[k];
      const double gap = std::max({box_[k].low - y, y - box_[k].high, 0.0});
      least += box_[k].sharpness * gap * gap;
    }
    return largest_offset_ + table_.bias(c) - least < table_.negligible;
  }

  HWY_NOINLINE void ratios(Index c, Lane& out) {
    if (noise_.kind == NoiseKind::likelihoods) {
      likelihoods(c, out);
      const auto most = spread(std::exp(kLogRatioCap));
      for (Index r = 0; r < size_; r += kDoubleLanes)
        out.store(hn::Min(hn::Mul(out.load(r), factors_.load(r)), most), r);
      return;
    }
    exponents(c, out);
    for (Index r = 0; r < size_; r += kDoubleLanes) {
      const auto log = hn::Min(hn::Add(out.load(r), offsets_.load(r)), spread(kLogRatioCap));
      out.store(power_of_two<double>(hn::Mul(log, spread(kLog2E))), r);
    }
  }

  /// After ratios(), for the same column.
  HWY_NOINLINE void scores(Index c, int k, Lane& out) const {
    const double* y = table_.record(c);
    if (noise_.kind == NoiseKind::counts) {
      mix_factors(y[CountColumn::kSlopeA], y[CountColumn::kSlopeB], out);
      return;
    }
    for (Index r = 0; r < size_; r += kDoubleLanes) {
      auto half = spread(0);
      if (noise_.kind == NoiseKind::gaussian) {
        half = hn::Mul(terms_[k].load(r), hn::Sub(centres_[k].load(r), spread(y[k])));
      } else {
        for (int l = k; l < dimension_; ++l)
          half = hn::MulAdd(root(l, k).load(r), whites_[l].load(r), half);
      }
      out.store(hn::Add(half, half), r);
    }
  }

  /// For counts: each row's a and b, times these.
  void mix_factors(double of_a, double of_b, Lane& out) const {
    for (Index r = 0; r < size_; r += kDoubleLanes) {
      out.store(hn::MulAdd(terms_[CountRow::kFactorA].load(r), spread(of_a),
                           hn::Mul(terms_[CountRow::kFactorB].load(r), spread(of_b))),
                r);
    }
  }

 private:
  struct Extent {
    double low;
    double high;
    double sharpness;
  };

  [[nodiscard]] double largest(const Lane& values, double sign = 1) const {
    auto top = spread(-kInfinity);
    for (Index r = 0; r < size_; r += kDoubleLanes)
      top = hn::Max(top, hn::Mul(values.load(r), spread(sign)));
    return hn::GetLane(hn::MaxOfLanes(Tag<double>(), top));
  }

  [[nodiscard]] const Lane& root(int k, int l) const {
    return terms_[dimension_ + triangle_entry(k, l)];
  }

  void take_offsets() {
    largest_offset_ = largest(offsets_);
    for (Index r = 0; noise_.kind == NoiseKind::likelihoods && r < size_; ++r)
      factors_.at[r] = lesser(std::exp(offsets_.at[r]), DBL_MAX);
  }

  void read_column(Index c, Lane& out) const {
    const auto read = [&](const auto* column) {
      for (Index r = 0; r < size_; ++r) out.at[r] = column[rows_[r] * noise_.matrix_columns];
    };
    const void* values = noise_.matrix.values;
    noise_.matrix.holds_floats ? read(static_cast<const float*>(values) + table_.column(c))
                               : read(static_cast<const double*>(values) + table_.column(c));
  }

  /// exp(bias - cost), for a matrix that holds just that.
  void likelihoods(Index c, Lane& out) const {
    read_column(c, out);
    const auto mass = spread(std::exp(table_.bias(c)));
    for (Index r = 0; r < size_; r += kDoubleLanes)
      out.store(hn::Mul(hn::Mul(out.load(r), terms_[0].load(r)), mass), r);
  }

  /// bias - cost
  HWY_NOINLINE void exponents(Index c, Lane& out) {
    const auto bias = spread(table_.bias(c));
    if (noise_.kind == NoiseKind::log_likelihoods) {
      read_column(c, out);
      for (Index r = 0; r < size_; r += kDoubleLanes) {
        const auto below = hn::Sub(terms_[0].load(r), out.load(r));
        out.store(hn::NegMulAdd(below, spread(noise_.factor), bias), r);
      }
      return;
    }
    const double* y = table_.record(c);
    for (Index r = 0; r < size_; r += kDoubleLanes) out.store(bias, r);
    if (noise_.kind == NoiseKind::counts) {
      subtract_count_part(CountRow::kFactorA, CountRow::kHighA, y + CountColumn::kHighA, out);
      subtract_count_part(CountRow::kFactorB, CountRow::kHighB, y + CountColumn::kHighB, out);
      return;
    }
    for (int k = 0; k < dimension_; ++k) {
      const auto place = spread(y[k]);
      for (Index r = 0; noise_.kind == NoiseKind::gaussian && r < size_; r += kDoubleLanes) {
        const auto gap = hn::Sub(centres_[k].load(r), place);
        out.store(hn::NegMulAdd(hn::Mul(terms_[k].load(r), gap), gap, out.load(r)), r);
      }
      for (Index r = 0; noise_.kind == NoiseKind::correlated && r < size_; r += kDoubleLanes) {
        auto white = spread(0);
        for (int l = 0; l <= k; ++l)
          white = hn::MulAdd(root(k, l).load(r), hn::Sub(centres_[l].load(r), spread(y[l])), white);
        whites_[k].store(white, r);
        out.store(hn::NegMulAdd(white, white, out.load(r)), r);
      }
    }
  }

  /// Each low part follows its high one.
  void subtract_count_part(int factor, int high, const double* own, Lane& out) const {
    const auto own_high = spread(own[0]);
    const auto own_low = spread(own[1]);
    for (Index r = 0; r < size_; r += kDoubleLanes) {
      const auto gap = hn::Add(hn::Sub(terms_[high].load(r), own_high),
                               hn::Sub(terms_[high + 1].load(r), own_low));
      out.store(hn::NegMulAdd(terms_[factor].load(r), gap, out.load(r)), r);
    }
  }

  Lane offsets_;
  /// The offsets' exponentials, for a matrix of likelihoods.
  Lane factors_;
  Index rows_[kRatioRows];
  const RatioTable& table_;
  const NoiseView& noise_;
  int dimension_;
  std::vector<Lane> centres_;
  std::vector<Lane> terms_;
  /// W (x - y), at the last column.
  std::vector<Lane> whites_;
  std::vector<Extent> box_;
  double largest_offset_ = 0;
  Index size_ = 0;
  bool loaded_ = false;
};

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
