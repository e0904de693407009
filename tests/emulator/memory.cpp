#include "tests/emulator/memory.hpp"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <new>

#pragma weak __asan_poison_memory_region
#pragma weak __asan_unpoison_memory_region

namespace sower::emulator {
namespace {

constexpr std::size_t kArenaBytes = std::size_t{256} << 20U;
/// cudaMalloc's alignment, and the least gap between two allocations.
constexpr std::size_t kGap = 256;

std::size_t footprint(std::size_t bytes) { return (bytes + 2 * kGap - 1) / kGap * kGap; }

void poison(const void* memory, std::size_t bytes) {
  if (__asan_poison_memory_region != nullptr) __asan_poison_memory_region(memory, bytes);
}

}  // namespace

DeviceMemory::DeviceMemory()
    : arena_(static_cast<std::byte*>(mmap(nullptr, kArenaBytes, PROT_NONE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (arena_ == MAP_FAILED) throw std::bad_alloc();
  poison(arena_, kArenaBytes);
}

void* DeviceMemory::allocate(std::size_t bytes, int device) {
  if (bytes > kArenaBytes) return nullptr;
  std::size_t offset = kGap;
  for (const auto& [start, block] : blocks_) {
    if (arena_ + offset + footprint(bytes) <= start) break;
    offset = static_cast<std::size_t>(start - arena_) + footprint(block.bytes);
  }
  if (offset + footprint(bytes) > kArenaBytes) return nullptr;
  std::byte* memory = arena_ + offset;
  if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(memory, bytes);
  const Access access(*this);
  std::memset(memory, 0xFF, bytes);
  blocks_.emplace(memory, Block{bytes, device});
  held_ += bytes;
  return memory;
}

bool DeviceMemory::release(void* memory) {
  const auto found = blocks_.find(static_cast<const std::byte*>(memory));
  if (found == blocks_.end()) return false;
  poison(memory, footprint(found->second.bytes));
  held_ -= found->second.bytes;
  blocks_.erase(found);
  return true;
}

std::optional<int> DeviceMemory::device_of(const void* memory, std::size_t bytes) const {
  const auto* first = static_cast<const std::byte*>(memory);
  auto found = blocks_.upper_bound(first);
  if (!in_arena(memory) || found == blocks_.begin()) return std::nullopt;
  --found;
  if (first + bytes > found->first + found->second.bytes) return std::nullopt;
  return found->second.device;
}

bool DeviceMemory::in_arena(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(arena_) <
         kArenaBytes;
}

DeviceMemory::Access::Access(const DeviceMemory& memory) : memory_(memory) {
  mprotect(memory_.arena_, kArenaBytes, PROT_READ | PROT_WRITE);
}

DeviceMemory::Access::~Access() { mprotect(memory_.arena_, kArenaBytes, PROT_NONE); }

bool is_mapped(const void* address) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto* start =
      static_cast<const std::byte*>(address) - reinterpret_cast<std::uintptr_t>(address) % page;
  unsigned char resident = 0;
  return mincore(const_cast<std::byte*>(start), 1, &resident) == 0;
}

}  // namespace sower::emulator
