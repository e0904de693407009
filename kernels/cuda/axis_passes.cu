#include "kernels/buffer.hpp"
#include "kernels/cuda/calls.cuh"
#include "kernels/cuda/row_sums.cuh"

namespace sower::kernels::cuda {
namespace {

constexpr int kOutputsPerThread = 4;
constexpr int kRun = 8;

/// Scaled values in Real, with the lines innermost, so that a warp's reads adjoin along any axis.
template <class Real>
struct PackLines {
  AxisPass pass;
  Real* packed;
  Real* from;

  SOWER_HD void operator()(Index entry) const {
    const Index line = entry % pass.lines();
    const Index j = entry / pass.lines();
    const bool inside = j < pass.from_count;
    packed[entry] = static_cast<Real>(
        inside ? kLog2E * pass.in[pass.offset(line, j, pass.from_count)] : -kInfinity);
    if (line == 0) {
      from[j] = static_cast<Real>(inside ? std::sqrt(kLog2E / pass.epsilon) * pass.from[j] : 0);
    }
  }
};

template <class Real>
__global__ void __launch_bounds__(kAxisThreads)
    sum_along_axis(const __grid_constant__ AxisPass pass, const Real* packed, const Real* from) {
  const Index lines = pass.lines();
  const Index line = thread_in_grid() % lines;
  const Index first = thread_in_grid() / lines * kOutputsPerThread;
  if (first >= pass.to_count) return;
  Real to[kOutputsPerThread];
  RowSums<Real, 0> sums[kOutputsPerThread];
#pragma unroll
  for (int r = 0; r < kOutputsPerThread; ++r) {
    to[r] = static_cast<Real>(std::sqrt(kLog2E / pass.epsilon) *
                              pass.to[lesser(first + r, pass.to_count - 1)]);
  }
  for (Index j = 0; j < pass.from_count; j += kRun) {
#pragma unroll
    for (int r = 0; r < kOutputsPerThread; ++r) {
      Real exponents[kRun];
#pragma unroll
      for (int c = 0; c < kRun; ++c) {
        exponents[c] =
            packed[(j + c) * lines + line] - coordinate_term<CostKind::squared>(to[r], from[j + c]);
      }
      sums[r].add(exponents);
      if (j / kRun % kFoldsPerFlush == 0) sums[r].flush();
    }
  }
#pragma unroll
  for (int r = 0; r < kOutputsPerThread; ++r) {
    sums[r].flush();
    if (first + r < pass.to_count) {
      pass.out[pass.offset(line, first + r, pass.to_count)] =
          pass.out_scale *
          (kLn2 * sums[r].get(Partials::kReference) + std::log(sums[r].get(Partials::kMass)));
    }
  }
}

template <class Real>
void run_axis_pass_in(const Context& context, const AxisPass& pass) {
  const Index length = round_up(pass.from_count, kRun);
  Buffer<Real> packed(*context.backend, length * pass.lines());
  Buffer<Real> from(*context.backend, length);
  launch_each(context, packed.size(), PackLines<Real>{pass, packed.data(), from.data()});
  const Index threads = pass.lines() * divide_up(pass.to_count, kOutputsPerThread);
  context.launch(sum_along_axis<Real>, grid_of(divide_up(threads, kAxisThreads)), kAxisThreads,
                 pass, packed.data(), from.data());
}

}  // namespace

void run_axis_pass(const Context& context, const AxisPass& pass) {
  if (pass.arithmetic == Arithmetic::f64) {
    run_axis_pass_in<double>(context, pass);
  } else {
    run_axis_pass_in<float>(context, pass);
  }
}

}  // namespace sower::kernels::cuda
