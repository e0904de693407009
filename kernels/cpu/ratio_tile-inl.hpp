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
/// Vectors that are worked on side by side, since a single chain waits on each step.
inline constexpr Index kBlock = 4;

HWY_INLINE Vec<double> spread(double value) { return hn::Set(Tag<double>(), value); }
HWY_INLINE double total_of(Vec<double> values) {
  return hn::GetLane(hn::SumOfLanes(Tag<double>(), values));
}

HWY_INLINE double total_of(const Vec<double> (&sums)[kBlock]) {
  return total_of(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

inline HWY_NOINLINE double dot(const Lane& x, const Lane& y, Index size) {
  Vec<double> sums[kBlock] = {spread(0), spread(0), spread(0), spread(0)};
  for (Index r = 0; r < size; r += kBlock * kDoubleLanes) {
    for (Index v = 0, at = r; v < kBlock; ++v, at += kDoubleLanes)
      sums[v] = hn::MulAdd(x.load(at), y.load(at), sums[v]);
  }
  return total_of(sums);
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
    size_ = round_up(count, kBlock * kDoubleLanes);
    const bool has_terms = noise_.stride == 0 && loaded_;
    const RatioTable table = table_;  // so that stores cannot alias it
    for (Index r = 0; r < kRatioRows; ++r) {
      rows_[r] = table.row(first + lesser(r, count - 1));
      offsets_.at[r] = r < count ? table.offset(first + r) : -kInfinity;
    }
    for (int k = 0; k < dimension_; ++k) read(noise_.centres + k, dimension_, centres_[k]);
    for (std::size_t t = 0; !has_terms && t < terms_.size(); ++t)
      read(noise_.terms + t, noise_.stride, terms_[t]);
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

  /// Returns false, and need not write them, if they are all negligible.
  HWY_NOINLINE bool ratios(Index c, Lane& out) {
    if (is_far(c)) return false;
    if (noise_.kind == NoiseKind::likelihoods) {
      likelihoods(c, out);
      const auto most = spread(std::exp(kLogRatioCap));
      for (Index r = 0; r < size_; r += kDoubleLanes)
        out.store(hn::Min(hn::Mul(out.load(r), factors_.load(r)), most), r);
      return true;
    }
    exponents(c, out);
    // On a line, the box has already said so.
    if (dimension_ > 1 && largest(out) + largest_offset_ < table_.negligible) return false;
    for_blocks([&](Index r) HWY_ATTR {
      Vec<double> bits[kBlock];
      for (Index v = 0; v < kBlock; ++v) {
        const Index at = r + v * kDoubleLanes;
        bits[v] = hn::Mul(hn::Min(hn::Add(out.load(at), offsets_.load(at)), spread(kLogRatioCap)),
                          spread(kLog2E));
      }
      for (Index v = 0; v < kBlock; ++v)
        out.store(power_of_two<double>(bits[v]), r + v * kDoubleLanes);
    });
    return true;
  }

  /// The sum of the terms times their scores, after ratios() for the same column.
  [[nodiscard]] HWY_NOINLINE double slope(Index c, int k, const Lane& terms, Lane& scratch) const {
    if (noise_.kind != NoiseKind::gaussian) {
      scores(c, k, scratch);
      return dot(terms, scratch, size_);
    }
    const auto place = spread(table_.record(c)[k]);
    const Lane& centres = centres_[k];
    const Lane& sharpness = terms_[k];
    Vec<double> sums[kBlock] = {spread(0), spread(0), spread(0), spread(0)};
    for_blocks([&](Index r) HWY_ATTR {
      for (Index v = 0, at = r; v < kBlock; ++v, at += kDoubleLanes) {
        sums[v] = hn::MulAdd(hn::Mul(sharpness.load(at), hn::Sub(centres.load(at), place)),
                             terms.load(at), sums[v]);
      }
    });
    return 2 * total_of(sums);
  }

  /// After ratios(), for the same column.
  HWY_NOINLINE void scores(Index c, int k, Lane& out) const {
    const double* y = table_.record(c);
    if (noise_.kind == NoiseKind::counts) {
      mix_factors(y[CountColumn::kSlopeA], y[CountColumn::kSlopeB], out);
      return;
    }
    const auto place = spread(y[k]);
    const bool correlated = noise_.kind == NoiseKind::correlated;
    const Lane* terms = terms_.data();
    const Lane* others = correlated ? whites_.data() : centres_.data();
    for_blocks([&, dimension = dimension_](Index r) HWY_ATTR {
      Vec<double> half[kBlock] = {spread(0), spread(0), spread(0), spread(0)};
      for (Index v = 0, at = r; !correlated && v < kBlock; ++v, at += kDoubleLanes)
        half[v] = hn::Mul(terms[k].load(at), hn::Sub(others[k].load(at), place));
      for (int l = k; correlated && l < dimension; ++l) {
        const Lane& root = terms[dimension + triangle_entry(l, k)];
        for (Index v = 0, at = r; v < kBlock; ++v, at += kDoubleLanes)
          half[v] = hn::MulAdd(root.load(at), others[l].load(at), half[v]);
      }
      for (Index v = 0; v < kBlock; ++v) out.store(hn::Add(half[v], half[v]), r + v * kDoubleLanes);
    });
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

  /// By the rows' box. Rows that are in spatial order leave out most of a wide support.
  [[nodiscard]] bool is_far(Index c) const {
    double least = 0;
    for (int k = 0; k < dimension_; ++k) {
      const double y = table_.record(c)[k];
      const double gap = std::max({box_[k].low - y, y - box_[k].high, 0.0});
      least += box_[k].sharpness * gap * gap;
    }
    return largest_offset_ + table_.bias(c) - least < table_.negligible;
  }

  template <class Block>
  HWY_INLINE void for_blocks(const Block& block) const {
    for (Index r = 0, end = size_; r < end; r += kBlock * kDoubleLanes) block(r);
  }

  [[nodiscard]] double largest(const Lane& values, double sign = 1) const {
    auto top = spread(-kInfinity);
    for_blocks([&](Index r) HWY_ATTR {
      const auto at = [&](Index v) HWY_ATTR {
        return hn::Mul(values.load(r + v * kDoubleLanes), spread(sign));
      };
      top = hn::Max(top, hn::Max(hn::Max(at(0), at(1)), hn::Max(at(2), at(3))));
    });
    return hn::GetLane(hn::MaxOfLanes(Tag<double>(), top));
  }

  void take_offsets() {
    largest_offset_ = largest(offsets_);
    for (Index r = 0; noise_.kind == NoiseKind::likelihoods && r < size_; ++r)
      factors_.at[r] = lesser(std::exp(offsets_.at[r]), DBL_MAX);
  }

  template <class Real>
  void read(const Real* values, Index stride, Lane& out) const {
    for (Index r = 0; r < kRatioRows; ++r) out.at[r] = values[rows_[r] * stride];
  }

  void read_column(Index c, Lane& out) const {
    const void* values = noise_.matrix.values;
    const Index stride = noise_.matrix_columns;
    noise_.matrix.holds_floats
        ? read(static_cast<const float*>(values) + table_.column(c), stride, out)
        : read(static_cast<const double*>(values) + table_.column(c), stride, out);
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
    const Lane* terms = terms_.data();
    const Lane* centres = centres_.data();
    Lane* whites = whites_.data();
    for_blocks([&, kind = noise_.kind, dimension = dimension_](Index r) HWY_ATTR {
      Vec<double> sums[kBlock] = {bias, bias, bias, bias};
      if (kind == NoiseKind::counts) {
        subtract_count_part(terms[CountRow::kFactorA], terms + CountRow::kHighA,
                            y + CountColumn::kHighA, r, sums);
        subtract_count_part(terms[CountRow::kFactorB], terms + CountRow::kHighB,
                            y + CountColumn::kHighB, r, sums);
      } else if (kind == NoiseKind::gaussian) {
        subtract_squares(centres, terms, y, dimension, r, sums);
      } else {
        subtract_whites(centres, terms + dimension, y, dimension, r, whites, sums);
      }
      for (Index v = 0; v < kBlock; ++v) out.store(sums[v], r + v * kDoubleLanes);
    });
  }

  /// Each low part follows its high one.
  static HWY_INLINE void subtract_count_part(const Lane& factor, const Lane* parts,
                                             const double* own, Index r, Vec<double>* sums) {
    for (Index v = 0, at = r; v < kBlock; ++v, at += kDoubleLanes) {
      const auto gap = hn::Add(hn::Sub(parts[0].load(at), spread(own[0])),
                               hn::Sub(parts[1].load(at), spread(own[1])));
      sums[v] = hn::NegMulAdd(factor.load(at), gap, sums[v]);
    }
  }

  static HWY_INLINE void subtract_squares(const Lane* centres, const Lane* sharpness,
                                          const double* y, int dimension, Index r,
                                          Vec<double>* sums) {
    for (int k = 0; k < dimension; ++k) {
      for (Index v = 0, at = r; v < kBlock; ++v, at += kDoubleLanes) {
        const auto gap = hn::Sub(centres[k].load(at), spread(y[k]));
        sums[v] = hn::NegMulAdd(hn::Mul(sharpness[k].load(at), gap), gap, sums[v]);
      }
    }
  }

  static HWY_INLINE void subtract_whites(const Lane* centres, const Lane* root, const double* y,
                                         int dimension, Index r, Lane* whites, Vec<double>* sums) {
    for (int k = 0; k < dimension; ++k) {
      Vec<double> white[kBlock] = {spread(0), spread(0), spread(0), spread(0)};
      for (int l = 0; l <= k; ++l, ++root) {
        for (Index v = 0, at = r; v < kBlock; ++v, at += kDoubleLanes)
          white[v] =
              hn::MulAdd(root->load(at), hn::Sub(centres[l].load(at), spread(y[l])), white[v]);
      }
      for (Index v = 0; v < kBlock; ++v) {
        whites[k].store(white[v], r + v * kDoubleLanes);
        sums[v] = hn::NegMulAdd(white[v], white[v], sums[v]);
      }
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
