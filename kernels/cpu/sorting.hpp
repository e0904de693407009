#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace sower::kernels::cpu {

/// The Backend calls of the same names.
void sort_by_key(Backend& backend, ThreadPool& pool, std::uint64_t* keys, Id* ids, Index count);
void split_nodes(ThreadPool& pool, std::uint64_t* keys, Id* ids, Index count, Index node_size);

}  // namespace sower::kernels::cpu
