#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace sower::kernels::cpu {

/// How the work is divided depends on the sizes alone, so any thread count gives the same bits.
void run_pass(Backend& backend, ThreadPool& pool, PairPass pass, const RowSearch* search = nullptr);

/// Whether a few rows of the plan, and the columns that they come from, stay in cache.
bool fits_strips(const PairPass& pass);

}  // namespace sower::kernels::cpu
