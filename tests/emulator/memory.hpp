#pragma once

#include <cstddef>
#include <map>
#include <optional>

namespace sower::emulator {

/// The emulated device's memory. Host code that touches it crashes, as it would with a GPU; fresh
/// memory holds NaNs; and AddressSanitizer guards each allocation's edges.
class DeviceMemory {
 public:
  DeviceMemory();

  /// Null if it does not fit.
  void* allocate(std::size_t bytes, int device);
  bool release(void* memory);

  /// The device on which all these bytes are allocated.
  [[nodiscard]] std::optional<int> device_of(const void* memory, std::size_t bytes) const;
  [[nodiscard]] bool in_arena(const void* address) const;
  [[nodiscard]] std::size_t held() const { return held_; }
  [[nodiscard]] std::size_t allocations() const { return blocks_.size(); }

  /// Makes the memory accessible for its lifetime.
  class Access {
   public:
    explicit Access(const DeviceMemory& memory);
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access();

   private:
    const DeviceMemory& memory_;
  };

 private:
  struct Block {
    std::size_t bytes;
    int device;
  };

  std::byte* arena_;
  std::map<const std::byte*, Block> blocks_;
  std::size_t held_ = 0;
};

/// Whether `address` is in a page that this process has mapped.
bool is_mapped(const void* address);

}  // namespace sower::emulator
