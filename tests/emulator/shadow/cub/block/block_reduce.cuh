#pragma once

// Stands in for CUB, which g++ cannot compile. It promises no more than CUB does: only thread 0
// has the result, and the storage needs a barrier before it is used again.

#include <array>
#include <bit>
#include <cstddef>

namespace cub {

template <class Value, int Threads>
class BlockReduce {
 public:
  using Slot = std::array<std::byte, sizeof(Value)>;
  using TempStorage = std::array<Slot, Threads>;

  explicit BlockReduce(TempStorage& storage) : storage_(storage) {}

  template <class Join>
  Value Reduce(Value value, Join join) {
    storage_.at(threadIdx.x) = std::bit_cast<Slot>(value);
    __syncthreads();
    if (threadIdx.x != 0 || blockDim.x != Threads) {
      Slot garbage{};
      garbage.fill(std::byte{0xFF});
      return std::bit_cast<Value>(garbage);
    }
    for (int t = 1; t < Threads; ++t) value = join(value, std::bit_cast<Value>(storage_.at(t)));
    return value;
  }

 private:
  TempStorage& storage_;
};

}  // namespace cub
