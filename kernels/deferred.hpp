#pragma once

// Small results that stay on the device until the host asks. Asking for one brings all that have
// been queued, so any number of them cost one wait.

#include "kernels/buffer.hpp"

#include <memory>
#include <span>
#include <type_traits>

namespace sower::kernels {

/// Results side by side on the device, and their copy on the host.
class ResultPage {
 public:
  ResultPage(Backend& backend, std::size_t bytes)
      : device_(backend, static_cast<Index>(bytes)),
        host_(std::make_unique_for_overwrite<std::byte[]>(bytes)) {}

  /// A page that is half read is closed, so that results that are read together lie on one.
  [[nodiscard]] bool can_take(std::size_t bytes) const {
    const auto size = static_cast<std::size_t>(device_.size());
    return used_ + bytes <= size && (fetched_ < used_ || used_ <= size / 2);
  }

  /// Returns the offset.
  std::size_t reserve(std::size_t bytes) { return std::exchange(used_, used_ + bytes); }
  void clear() { used_ = fetched_ = 0; }

  [[nodiscard]] bool has_fetched(std::size_t offset) const { return offset < fetched_; }
  std::byte* on_device(std::size_t offset) { return device_.data() + offset; }

  const std::byte* on_host(std::size_t offset) {
    if (!has_fetched(offset) && fetched_ < used_) {
      device_.backend().copy(&host_[fetched_], on_device(fetched_), used_ - fetched_,
                             Direction::to_host);
      fetched_ = used_;
    }
    return host_.get() + offset;
  }

 private:
  Buffer<std::byte> device_;
  std::unique_ptr<std::byte[]> host_;
  std::size_t used_ = 0;
  std::size_t fetched_ = 0;
};

/// Room for values that kernels write and may read. Queue every write before anything else reads a
/// result or calls Backend::reduce(), since that fetches this one too. Copies share the values.
template <class T>
class Deferred {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) % sizeof(double) == 0);

 public:
  Deferred() = default;
  explicit Deferred(Backend& backend, Index count = 1)
      : count_(static_cast<std::size_t>(count)),
        page_(backend.result_page(count_ * sizeof(T))),
        offset_(page_->reserve(count_ * sizeof(T))) {}

  [[nodiscard]] bool empty() const { return !page_; }
  /// Null if it is empty.
  [[nodiscard]] T* on_device() const {
    return page_ ? reinterpret_cast<T*>(page_->on_device(offset_)) : nullptr;
  }

  /// Whether reading it costs no wait.
  [[nodiscard]] bool has_arrived() const { return page_->has_fetched(offset_); }
  [[nodiscard]] std::span<const T> values() const {
    return {reinterpret_cast<const T*>(page_->on_host(offset_)), count_};
  }
  [[nodiscard]] T value() const { return values().front(); }

 private:
  std::size_t count_ = 0;
  std::shared_ptr<ResultPage> page_;
  std::size_t offset_ = 0;
};

}  // namespace sower::kernels
