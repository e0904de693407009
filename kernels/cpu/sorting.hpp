#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace sower::kernels::cpu {

/// The Backend calls of the same names.
void sort_by_key(Backend& backend, ThreadPool& pool, std::uint64_t* keys, Id* ids, Index count);
/// One level only.
void split_nodes(Backend& backend, ThreadPool& pool, const TreeLevel& level);
void score_splits(ThreadPool& pool, const ScoreSplits& scores);

}  // namespace sower::kernels::cpu
