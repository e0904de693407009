#pragma once

#include <sower/errors.hpp>

#include <algorithm>
#include <cstddef>
#include <string>

namespace sower::kernels {

/// What one back end holds, so that running out can say how much was needed.
class MemoryLedger {
 public:
  void add(std::size_t bytes) { peak_ = std::max(peak_, held_ += bytes); }
  void remove(std::size_t bytes) { held_ -= bytes; }

  [[nodiscard]] std::size_t peak() const { return peak_; }

  [[nodiscard]] OutOfMemory shortage(const std::string& device, std::size_t request) const {
    return {device + " is out of memory: the solve needs at least " + size_of(held_ + request) +
                " (it held " + size_of(held_) + " and asked for " + size_of(request) + " more)",
            held_ + request};
  }

 private:
  static std::string size_of(std::size_t bytes) {
    constexpr std::size_t kMiB = std::size_t{1} << 20U;
    return bytes < 10 * kMiB ? std::to_string(bytes) + " bytes"
                             : std::to_string((bytes + kMiB - 1) / kMiB) + " MiB";
  }

  std::size_t held_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace sower::kernels
