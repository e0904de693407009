#pragma once

#include "kernels/common/portable.hpp"

#include <hwy/aligned_allocator.h>

#include <new>

namespace sower::kernels::cpu {

template <class Real>
hwy::AlignedFreeUniquePtr<Real[]> allocate_aligned(Index count) {
  auto memory = hwy::AllocateAligned<Real>(static_cast<std::size_t>(greater(count, Index{1})));
  if (!memory) throw std::bad_alloc();
  return memory;
}

}  // namespace sower::kernels::cpu
