#include "kernels/cpu/sparse_kernels.hpp"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sparse_simd.cpp"
#include <hwy/foreach_target.h>  // must precede the per-target headers

#include "kernels/cpu/exp2-inl.hpp"
#include "kernels/cpu/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {
namespace {

using Words = Tag<std::int32_t>;
constexpr Index kWordLanes = HWY_LANES(std::int32_t);

/// total + the products of the low halves and of the high halves.
template <bool Vnni>
HWY_INLINE hn::Vec<Words> add_products(hn::Vec<Words> total, hn::Vec<Words> x, hn::Vec<Words> y) {
#if HWY_TARGET <= HWY_AVX3 && HWY_ARCH_X86
  // One instruction in the place of two. Highway 1.0 has no target that emits it.
  if constexpr (Vnni) {
    asm("vpdpwssd %2, %1, %0" : "+v"(total.raw) : "v"(x.raw), "v"(y.raw));
    return total;
  }
#endif
#if HWY_TARGET == HWY_SCALAR
  const auto low = [](auto word) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(word)); };
  const auto high = [](auto word) { return hn::ShiftRight<16>(word); };
  return hn::Add(total, hn::Add(hn::Mul(low(x), low(y)), hn::Mul(high(x), high(y))));
#else
  const Words d;
  const hn::Repartition<std::int16_t, Words> halves;
  auto rest = hn::Zero(d);
  const auto most = hn::ReorderWidenMulAccumulate(d, hn::BitCast(halves, x), hn::BitCast(halves, y),
                                                  hn::Zero(d), rest);
  return hn::Add(total, hn::RearrangeToOddPlusEven(most, rest));
#endif
}

const std::int32_t* words_of(const CoarsePoints& points, Index words, Index point) {
  return points.words + point / kCoarseBlock * kCoarseBlock * words + point % kCoarseBlock;
}

/// For kProductRows rows, a bit for each of two vectors of columns: whether the pair passes.
template <bool Vnni>
void mark_pairs(const CoarseTask& task, Index row, Index column, std::uint32_t* marks) {
  static_assert(2 * kWordLanes <= kCoarseBlock && std::endian::native == std::endian::little);
  const Words d;
  const Tag<float> reals;
  const std::int32_t* x = words_of(task.rows, task.words, row);
  const std::int32_t* y = words_of(task.columns, task.words, column);
  hn::Vec<Words> totals[kProductRows][2];
  for (auto& pair : totals) pair[0] = pair[1] = hn::Zero(d);
  for (Index k = 0; k < task.words; ++k, x += kCoarseBlock, y += kCoarseBlock) {
    const auto low = hn::LoadU(d, y);
    const auto high = hn::LoadU(d, y + kWordLanes);
    for (Index r = 0; r < kProductRows; ++r) {
      const auto word = hn::Set(d, x[r]);
      totals[r][0] = add_products<Vnni>(totals[r][0], word, low);
      totals[r][1] = add_products<Vnni>(totals[r][1], word, high);
    }
  }
  for (Index r = 0; r < kProductRows; ++r) {
    std::uint64_t bits[2] = {};
    for (Index v = 0; v < 2; ++v) {
      const Index at = column + v * kWordLanes;
      const auto scaled =
          hn::Mul(hn::ConvertTo(reals, totals[r][v]), hn::Set(reals, task.rows.lengths[row + r]));
      const auto exponent = hn::MulAdd(scaled, hn::LoadU(reals, task.columns.lengths + at),
                                       hn::LoadU(reals, task.columns.levels + at));
      hn::StoreMaskBits(reals, hn::Gt(exponent, hn::Set(reals, task.rows.levels[row + r])),
                        reinterpret_cast<std::uint8_t*>(&bits[v]));
    }
    marks[r] = static_cast<std::uint32_t>(bits[0] | bits[1] << static_cast<unsigned>(kWordLanes));
  }
}

void screen_block(const CoarseTask& task, std::vector<Id>& rows, std::vector<Id>& columns) {
  auto* mark_block = mark_pairs<false>;
#if HWY_TARGET <= HWY_AVX3 && HWY_ARCH_X86
  if (__builtin_cpu_supports("avx512vnni")) mark_block = mark_pairs<true>;
#endif
  std::vector<std::uint32_t> marks(task.row_count);
  std::vector<Id> marked(task.row_count + 1);
  for (Index column = 0; column < task.columns.count; column += 2 * kWordLanes) {
    for (Index row = 0; row < task.row_count; row += kProductRows)
      mark_block(task, task.first_row + row, column, &marks[row]);
    // No branch here, since nothing predicts which rows have a pair.
    Index count = 0;
    for (Index row = 0; row < task.row_count; ++row) {
      marked[count] = static_cast<Id>(row);
      count += marks[row] != 0 ? 1 : 0;
    }
    for (Index k = 0; k < count; ++k) {
      for (std::uint32_t mark = marks[marked[k]]; mark != 0; mark &= mark - 1) {
        rows.push_back(static_cast<Id>(task.first_row + marked[k]));
        columns.push_back(static_cast<Id>(column + std::countr_zero(mark)));
      }
    }
  }
}

void sum_lists(const SoftminOfLists& lists, Index begin, Index end) {
  const Tag<double> d;
  constexpr Index kWidth = HWY_LANES(double);
  const auto bits = hn::Set(d, kLog2E / lists.epsilon);
  std::vector<double> scores;
  for (Index point = begin; point < end; ++point) {
    const Index first = lists.begin(point);
    const Index count = lists.end(point) - first;
    if (std::ssize(scores) < count + kWidth) scores.resize(2 * count + kWidth);
    for (Index e = 0; e < count; ++e)
      scores[e] = lists.potential[lists.partners[first + e]] - lists.costs[first + e];
    hn::StoreU(hn::Set(d, -kInfinity), d, &scores[count]);
    auto largest = hn::Set(d, kNoExponent<double>);
    for (Index e = 0; e < count; e += kWidth) largest = hn::Max(largest, hn::LoadU(d, &scores[e]));
    largest = hn::MaxOfLanes(d, largest);
    auto sum = hn::Zero(d);
    for (Index e = 0; e < count; e += kWidth)
      sum =
          add_power_of_two<double>(sum, hn::Mul(hn::Sub(hn::LoadU(d, &scores[e]), largest), bits));
    lists.softmin[point] =
        -hn::GetLane(largest) - lists.epsilon * std::log(hn::GetLane(hn::SumOfLanes(d, sum)));
  }
}

void squared_distances(const double* const* x, const double* const* y, Index count, int dimension,
                       double* out) {
  const Tag<double> d;
  constexpr Index kWidth = HWY_LANES(double);
  for (Index e = 0; e < count; ++e) {
    Vec<double> sums[2] = {hn::Zero(d), hn::Zero(d)};
    Index k = 0;
    for (; k + 2 * kWidth <= dimension; k += 2 * kWidth) {
      for (Index v = 0; v < 2; ++v) {
        const auto gap =
            hn::Sub(hn::LoadU(d, x[e] + k + v * kWidth), hn::LoadU(d, y[e] + k + v * kWidth));
        sums[v] = hn::MulAdd(gap, gap, sums[v]);
      }
    }
    out[e] = hn::GetLane(hn::SumOfLanes(d, hn::Add(sums[0], sums[1]))) +
             distance<CostKind::squared>(x[e] + k, y[e] + k, static_cast<int>(dimension - k));
  }
}

}  // namespace
}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sower::kernels::cpu {

HWY_EXPORT(screen_block);
HWY_EXPORT(sum_lists);
HWY_EXPORT(squared_distances);

void screen_block(const CoarseTask& task, std::vector<Id>& rows, std::vector<Id>& columns) {
  HWY_DYNAMIC_DISPATCH(screen_block)(task, rows, columns);
}

void sum_lists(const SoftminOfLists& lists, Index begin, Index end) {
  HWY_DYNAMIC_DISPATCH(sum_lists)(lists, begin, end);
}

void squared_distances(const double* const* x, const double* const* y, Index count, int dimension,
                       double* out) {
  HWY_DYNAMIC_DISPATCH(squared_distances)(x, y, count, dimension, out);
}

}  // namespace sower::kernels::cpu
#endif
