#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace sower::kernels::cpu {

/// A Screen in 16-bit integers, within coarse_rounding(). The cost is squared.
void screen_coarsely(Backend& backend, ThreadPool& pool, PairPass pass, const Screen& screen);

/// Each in the place of calling the operation for `count` elements, or segments.
void run_tuned(Backend& backend, ThreadPool& pool, Index count, const SoftminOfLists& lists);
void run_tuned(Backend& backend, ThreadPool& pool, Index count, const CostsOfPairs& pairs);
void run_tuned(Backend& backend, ThreadPool& pool, Index count, const TabulateCosts& table);

}  // namespace sower::kernels::cpu
