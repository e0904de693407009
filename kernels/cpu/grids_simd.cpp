#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/flush_to_zero.hpp"
#include "kernels/cpu/grid_kernels.hpp"
#include "kernels/cpu/simd_kernels.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/grids_simd.cpp"
#include <hwy/foreach_target.h>  // must precede the per-target headers

#include "kernels/cpu/axis_products-inl.hpp"
#include "kernels/cpu/windows-inl.hpp"

#if HWY_ONCE
namespace sower::kernels::cpu {

HWY_EXPORT(spread_points);
HWY_EXPORT(add_nodes);
HWY_EXPORT(take_logs);
HWY_EXPORT(gather_points);
HWY_EXPORT(tabulate_factors);
HWY_EXPORT(multiply_lines);

void spread_points(const SpreadOntoNodes& spread, Index begin, Index end,
                   const ScaledNodes& nodes) {
  const FlushToZero flush;
  HWY_DYNAMIC_DISPATCH(spread_points)(spread, begin, end, nodes);
}

void add_nodes(const ScaledNodes& from, const ScaledNodes& to, Index begin, Index end) {
  const FlushToZero flush;
  HWY_DYNAMIC_DISPATCH(add_nodes)(from, to, begin, end);
}

void take_logs(const ScaledNodes& nodes, Index begin, Index end) {
  HWY_DYNAMIC_DISPATCH(take_logs)(nodes, begin, end);
}

void gather_points(const GatherFromNodes& gather, Index begin, Index end) {
  const FlushToZero flush;
  HWY_DYNAMIC_DISPATCH(gather_points)(gather, begin, end);
}

void tabulate_factors(const AxisProduct& product, const AxisBlock& block, Index first_output) {
  HWY_DYNAMIC_DISPATCH(tabulate_factors)(product, block, first_output);
}

void multiply_lines(const AxisProduct& product, Index first_line) {
  const FlushToZero flush;
  HWY_DYNAMIC_DISPATCH(multiply_lines)(product, first_line);
}

}  // namespace sower::kernels::cpu
#endif
