// Folding tiles of exponents into each row's running sums.
#if defined(SOWER_CPU_PANEL_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_PANEL_SUMS_INL
#undef SOWER_CPU_PANEL_SUMS_INL
#else
#define SOWER_CPU_PANEL_SUMS_INL
#endif

#include "kernels/cpu/products-inl.hpp"
#include "kernels/cpu/tiles-inl.hpp"

#include <algorithm>

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

/// One panel's fields of Partials. A tile is summed in Real and added in double, so rounding does
/// not grow with the number of columns.
template <class Real>
class PanelSums {
 public:
  static constexpr Index kRows = kPanelRows<Real>;

  /// `storage` holds kRows doubles a field.
  PanelSums(double* storage, int fields) : storage_(storage), fields_(fields) {
    std::fill_n(reference_, kRows, kNoExponent<Real>);
    std::fill_n(storage, fields * kRows, 0.0);
  }

  [[nodiscard]] double get(int field, Index row) const {
    return field == Partials::kReference ? reference_[row] : storage_[field * kRows + row];
  }

  void add(const Tile<Real>& tile) {
    if (!raise_reference(tile)) return;
    const Tag<Real> d;
    const auto first_reference = hn::LoadU(d, reference_);
    const auto second_reference = hn::LoadU(d, reference_ + kLanes<Real>);
    Vec<Real> sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    const Real* end = tile.exponents + tile.columns * kRows;
    for (const Real* t = tile.exponents; t < end; t += 2 * kRows) {
#pragma GCC unroll 4
      for (Index v = 0; v < 4; ++v) {
        const auto reference = v % 2 == 0 ? first_reference : second_reference;
        sums[v] =
            add_power_of_two<Real>(sums[v], hn::Sub(hn::Load(d, t + v * kLanes<Real>), reference));
      }
    }
    accumulate(Partials::kMass, hn::Add(sums[0], sums[2]), hn::Add(sums[1], sums[3]));
  }

  /// The product form in one pass that stores no exponent, betting that the references will do.
  /// Returns false, having added nothing, if they would not.
  template <int Dimension>
  bool try_add_fused(const TileInput<Real>& input, Tile<Real>& tile) {
    if (!worth_fusing_) return false;
    const Tag<Real> d;
    Vec<Real> sums[2];
    for (Index v = 0; v < 2; ++v) {
      const Index lane = v * kLanes<Real>;
      const auto reference = hn::LoadU(d, reference_ + lane);
      if (!hn::AllTrue(d, hn::Lt(hn::Abs(reference), hn::Set(d, kLargestFusedReference))))
        return false;
      sums[v] = sum_products<Dimension>(input, lane, reference, tile);
      const auto lead = hn::Sub(hn::Load(d, tile.largest + lane), reference);
      if (!hn::AllTrue(d, hn::Lt(lead, hn::Set(d, kLargestFusedLead)))) return false;
    }
    accumulate(Partials::kMass, sums[0], sums[1]);
    raise_reference(tile);
    return true;
  }

  /// With each column's values as well. Overwrites the tile.
  void add(Tile<Real>& tile, const Real* values) {
    if (!raise_reference(tile)) return;
    const Tag<Real> d;
    Vec<Real> mass[2] = {hn::Zero(d), hn::Zero(d)};
    Vec<Real> exponents[2] = {hn::Zero(d), hn::Zero(d)};
    for (Index c = 0; c < tile.columns; ++c) {
#pragma GCC unroll 2
      for (Index v = 0; v < 2; ++v) {
        Real* slot = tile.exponents + c * kRows + v * kLanes<Real>;
        const auto reference = hn::LoadU(d, reference_ + v * kLanes<Real>);
        const auto t = floor_exponent<Real>(hn::Sub(hn::Load(d, slot), reference));
        const auto p = power_of_two<Real>(t);
        hn::Store(p, d, slot);
        mass[v] = hn::Add(mass[v], p);
        exponents[v] = hn::MulAdd(p, t, exponents[v]);
      }
    }
    accumulate(Partials::kMass, mass[0], mass[1]);
    accumulate(Partials::kExponents, exponents[0], exponents[1]);
    const int width = fields_ - Partials::kValues;
    int k = 0;
    for (; k + kValuesAtOnce <= width; k += kValuesAtOnce) {
      ProductBlock<Real, kValuesAtOnce> block;
      block.add({values + k, 1, width}, tile.exponents, kRows, tile.columns);
      for (int r = 0; r < kValuesAtOnce; ++r)
        accumulate(Partials::kValues + k + r, block.sums[r][0], block.sums[r][1]);
    }
    for (; k < width; ++k) {
      Vec<Real> sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
      for (Index c = 0; c < tile.columns; c += 2) {
#pragma GCC unroll 4
        for (Index v = 0; v < 4; ++v) {
          sums[v] = hn::MulAdd(hn::Load(d, tile.exponents + c * kRows + v * kLanes<Real>),
                               hn::Set(d, values[(c + v / 2) * width + k]), sums[v]);
        }
      }
      accumulate(Partials::kValues + k, hn::Add(sums[0], sums[2]), hn::Add(sums[1], sums[3]));
    }
  }

 private:
  /// Their sums hide the latency of a multiply-add, and fit sixteen registers.
  static constexpr int kValuesAtOnce = 5;
  /// Up to this a reference can be folded into the rounder exactly.
  static constexpr Real kLargestFusedReference = 1 << 21;
  static constexpr Real kLargestFusedLead = 100;

  template <int Dimension>
  HWY_INLINE static Vec<Real> sum_products(const TileInput<Real>& input, Index lane,
                                           Vec<Real> reference, Tile<Real>& tile) {
    const Tag<Real> d;
    Vec<Real> x[Dimension];
    for (Index k = 0; k < Dimension; ++k) x[k] = hn::Load(d, input.panel + k * kRows + lane);
    const auto rounder = hn::Sub(hn::Set(d, kRounder<Real>), reference);
    const auto lowest = hn::Add(hn::Set(d, kLowestExponent<Real>), reference);
    auto largest = lowest;
    Vec<Real> sums[2] = {hn::Zero(d), hn::Zero(d)};
    const Real* end = input.records + tile.columns * (Dimension + 1);
    for (const Real* block = input.records; block < end; block += kColumnBlock * (Dimension + 1)) {
#pragma GCC unroll 4
      for (Index c = 0; c < kColumnBlock; ++c) {
        const Real* record = block + c * (Dimension + 1);
        auto t = hn::Set(d, record[Dimension]);
#pragma GCC unroll 4
        for (Index k = 0; k < Dimension; ++k) t = hn::MulAdd(x[k], hn::Set(d, record[k]), t);
        largest = hn::Max(largest, t);
        const PowerOfTwo<Real> power = split_power_of_two<Real>(hn::Max(t, lowest), rounder);
        sums[c % 2] = hn::MulAdd(power.fraction, power.whole, sums[c % 2]);
      }
    }
    hn::Store(largest, d, tile.largest + lane);
    return hn::Add(sums[0], sums[1]);
  }

  /// Returns whether the tile can change any row's sum.
  HWY_INLINE bool raise_reference(const Tile<Real>& tile) {
    const Tag<Real> d;
    bool matters = false;
    bool rises = false;
    for (Index lane = 0; lane < kRows; lane += kLanes<Real>) {
      const auto lead = hn::Sub(hn::Load(d, tile.largest + lane), hn::LoadU(d, reference_ + lane));
      matters |= !hn::AllFalse(d, hn::Gt(lead, hn::Set(d, kNegligibleExponent<Real>)));
      rises |= !hn::AllFalse(d, hn::Gt(lead, hn::Zero(d)));
    }
    if (rises) rescale(tile);
    worth_fusing_ = matters;
    return matters;
  }

  /// References are integers, so rescaling is exact.
  HWY_NOINLINE void rescale(const Tile<Real>& tile) {
    const Tag<Real> d;
    HWY_ALIGN Real drops[kRows];
    HWY_ALIGN Real factors[kRows];
    for (Index lane = 0; lane < kRows; lane += kLanes<Real>) {
      const auto before = hn::LoadU(d, reference_ + lane);
      const auto after = hn::Max(before, hn::Ceil(hn::Load(d, tile.largest + lane)));
      const auto drop = floor_exponent<Real>(hn::Sub(before, after));
      hn::StoreU(after, d, reference_ + lane);
      hn::Store(drop, d, drops + lane);
      hn::Store(power_of_two<Real>(drop), d, factors + lane);
    }
    if (fields_ > Partials::kExponents) {
      for (Index row = 0; row < kRows; ++row) {
        storage_[Partials::kExponents * kRows + row] += drops[row] * get(Partials::kMass, row);
      }
    }
    for (int field = Partials::kMass; field < fields_; ++field) {
      for (Index row = 0; row < kRows; ++row) storage_[field * kRows + row] *= factors[row];
    }
  }

  HWY_INLINE void accumulate(int field, Vec<Real> first, Vec<Real> second) {
    HWY_ALIGN Real parts[kRows];
    hn::Store(first, Tag<Real>(), parts);
    hn::Store(second, Tag<Real>(), parts + kLanes<Real>);
    double* sums = storage_ + field * kRows;
    for (Index row = 0; row < kRows; ++row) sums[row] += parts[row];
  }

  Real reference_[kRows];
  double* storage_;
  int fields_;
  /// Neighbouring tiles tend to be negligible alike, and then the exponentials can be saved.
  bool worth_fusing_ = false;
};

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
