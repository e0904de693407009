#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace sower::kernels::cpu {

void run_axis_pass(Backend& backend, ThreadPool& pool, const AxisPass& pass);

/// Each in the place of calling the operation for `count` elements.
void run_tuned(Backend& backend, ThreadPool& pool, Index count, const SpreadOntoNodes& spread);
void run_tuned(Backend& backend, ThreadPool& pool, Index count, const GatherFromNodes& gather);

}  // namespace sower::kernels::cpu
