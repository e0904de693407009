#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace sower::kernels::cpu {

/// Each in the place of calling the operation for `count` elements.
void run_tuned(Backend& backend, ThreadPool& pool, Index count, const SummariseRows& op);
void run_tuned(Backend& backend, ThreadPool& pool, Index count, const SumColumns& op);
void run_tuned(Backend& backend, ThreadPool& pool, Index count, const SumProducts& op);

}  // namespace sower::kernels::cpu
