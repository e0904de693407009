#include "bench/bare_loop.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/bare_loop_simd.cpp"
#include <hwy/foreach_target.h>  // must precede the per-target headers

#include "kernels/cpu/exp2-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {
namespace {

float add_powers_of_two(std::int64_t count) {
  constexpr int kExponents = 4096;
  constexpr int kLanes = HWY_LANES(float);
  const Tag<float> d;
  HWY_ALIGN float exponents[kExponents];
  for (int k = 0; k < kExponents; ++k)
    exponents[k] = -0.01F * static_cast<float>((k + count) % 999);
  Vec<float> sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  for (; count > 0; count -= kExponents) {
    for (int k = 0; k < kExponents; k += 4 * kLanes) {
#pragma GCC unroll 4
      for (int v = 0; v < 4; ++v) {
        sums[v] = add_power_of_two<float>(sums[v], hn::Load(d, exponents + k + v * kLanes));
      }
    }
  }
  return hn::GetLane(
      hn::SumOfLanes(d, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]))));
}

float multiply_and_add(std::int64_t count) {
  constexpr int kChains = 12;
  const Tag<float> d;
  const auto half = hn::Set(d, 0.5F);
  Vec<float> chains[kChains];
  for (int k = 0; k < kChains; ++k) chains[k] = hn::Set(d, static_cast<float>(count + k));
  for (; count > 0; count -= kChains * std::int64_t{HWY_LANES(float)}) {
#pragma GCC unroll 12
    for (auto& chain : chains) chain = hn::MulAdd(chain, half, half);
  }
  auto sum = hn::Zero(d);
#pragma GCC unroll 12
  for (const auto& chain : chains) sum = hn::Add(sum, chain);
  return hn::GetLane(sum);
}

}  // namespace
}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sower::kernels::cpu {
HWY_EXPORT(add_powers_of_two);
HWY_EXPORT(multiply_and_add);
}  // namespace sower::kernels::cpu

float sower::bench::multiply_and_add(std::int64_t count) {
  using namespace kernels::cpu;
  return HWY_DYNAMIC_DISPATCH(multiply_and_add)(count);
}

float sower::bench::add_powers_of_two(std::int64_t count) {
  using namespace kernels::cpu;
  return HWY_DYNAMIC_DISPATCH(add_powers_of_two)(count);
}
#endif
