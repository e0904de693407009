#pragma once

#include "kernels/common/small_batch.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace sower::kernels::cpu {

/// Each thread takes the next member when it has finished its last.
void solve_small(ThreadPool& pool, const SmallBatch& batch);

}  // namespace sower::kernels::cpu
