// The draws that a GPU's threads make with cuRAND, a vector at a time.
#if defined(SOWER_CPU_DRAWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_DRAWS_INL
#undef SOWER_CPU_DRAWS_INL
#else
#define SOWER_CPU_DRAWS_INL
#endif

#include "kernels/common/steps.hpp"
#include "kernels/cpu/exp2-inl.hpp"
#include "kernels/cpu/tuning.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

/// Up to kSampleRun consecutive samples from one group.
struct DrawRun {
  const SamplingProblem* problem;
  Index first;
  Index count;
  Id group;
};

#if HWY_TARGET == HWY_SCALAR
inline void draw_positions(const DrawRun& run, std::uint64_t* rows, std::uint64_t* columns) {
  for (Index s = 0; s < run.count; ++s) {
    const RandomBits bits = philox(run.problem->seed, 0, static_cast<std::uint64_t>(run.first + s));
    rows[s] = table_position(bits.row, run.problem->source.size_of(run.group));
    columns[s] = table_position(bits.column, run.problem->support.size_of(run.group));
  }
}
#else
using Words = Vec<std::uint64_t>;

/// Of each lane's low halves. The high halves may hold anything.
HWY_INLINE Words multiply_low(Words x, std::uint32_t y) {
  const Tag<std::uint32_t> halves;
  return hn::MulEven(hn::BitCast(halves, x), hn::Set(halves, y));
}

/// philox() and table_position(), with one sample a lane.
inline void draw_positions(const DrawRun& run, std::uint64_t* rows, std::uint64_t* columns) {
  const Tag<std::uint64_t> d;
  constexpr Index kLanes = HWY_LANES(std::uint64_t);
  constexpr Index kChains = 2;  // independent work to hide the multiplier's latency
  const std::uint64_t seed = run.problem->seed;
  Words keys[kPhiloxRounds][2];
  for (std::uint64_t round = 0; round < kPhiloxRounds; ++round) {
    keys[round][0] = hn::Set(d, seed + round * kPhiloxKeySteps[0]);
    keys[round][1] = hn::Set(d, (seed >> 32U) + round * kPhiloxKeySteps[1]);
  }
  const auto row_count = static_cast<std::uint32_t>(run.problem->source.size_of(run.group));
  const auto column_count = static_cast<std::uint32_t>(run.problem->support.size_of(run.group));
  const Words lanes = hn::Iota(d, 0);
  for (Index s = 0; s < run.count; s += kChains * kLanes) {
    Words x[kChains];
    Words y[kChains];
    Words z[kChains];
    Words w[kChains];
#pragma GCC unroll 4
    for (Index c = 0; c < kChains; ++c) {
      x[c] = hn::Add(lanes, hn::Set(d, static_cast<std::uint64_t>(run.first + s + c * kLanes)));
      y[c] = hn::ShiftRight<32>(x[c]);
      z[c] = w[c] = hn::Zero(d);
    }
#pragma GCC unroll 10
    for (const auto& key : keys) {
#pragma GCC unroll 4
      for (Index c = 0; c < kChains; ++c) {
        const Words first = multiply_low(x[c], kPhiloxMultipliers[0]);
        const Words second = multiply_low(z[c], kPhiloxMultipliers[1]);
        x[c] = hn::Xor(hn::ShiftRight<32>(second), hn::Xor(y[c], key[0]));
        z[c] = hn::Xor(hn::ShiftRight<32>(first), hn::Xor(w[c], key[1]));
        y[c] = second;
        w[c] = first;
      }
    }
#pragma GCC unroll 4
    for (Index c = 0; c < kChains; ++c) {
      hn::Store(
          hn::Add(multiply_low(x[c], row_count), hn::ShiftRight<32>(multiply_low(y[c], row_count))),
          d, rows + s + c * kLanes);
      hn::Store(hn::Add(multiply_low(z[c], column_count),
                        hn::ShiftRight<32>(multiply_low(w[c], column_count))),
                d, columns + s + c * kLanes);
    }
  }
}
#endif

inline void look_up_points(const std::uint64_t* positions, const DrawRun& run,
                           const SampledSide& side, Id* points) {
  const Id start = side.start_of(run.group);
  if (const AliasEntry* table = side.table_of(run.group)) {
    for (Index s = 0; s < run.count; ++s) points[s] = start + point_at(positions[s], table);
  } else {
    for (Index s = 0; s < run.count; ++s) points[s] = start + point_at(positions[s], nullptr);
  }
}

/// Any number of samples, whose blocks start at the first.
inline void draw_samples(const SamplingProblem& problem, const Batch& samples, Id* rows,
                         Id* columns) {
  HWY_ALIGN std::uint64_t row_positions[kSampleRun];
  HWY_ALIGN std::uint64_t column_positions[kSampleRun];
  const Index span = problem.group_table != nullptr ? samples.block : samples.count;
  for (Index start = 0; start < samples.count; start += span) {
    const Id group = problem.group_of_block(samples.first + start);
    const Index end = lesser(start + span, samples.count);
    for (Index s = start; s < end; s += kSampleRun) {
      const DrawRun run{&problem, samples.first + s, lesser(kSampleRun, end - s), group};
      draw_positions(run, row_positions, column_positions);
      look_up_points(row_positions, run, problem.source, rows + s);
      look_up_points(column_positions, run, problem.support, columns + s);
    }
  }
}

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
