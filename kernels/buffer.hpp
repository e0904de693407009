#pragma once

#include "kernels/backend.hpp"

#include <utility>
#include <vector>

namespace sower::kernels {

/// Uninitialised memory on a back end's device. The back end must outlive it.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Backend& backend, Index size) : backend_(&backend), size_(size) {
    if (size > 0) data_ = static_cast<T*>(backend.take_memory(bytes()));
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) backend_->return_memory(data_, bytes());
  }

  static Buffer from_host(Backend& backend, std::span<const T> values) {
    Buffer buffer(backend, std::ssize(values));
    if (!values.empty()) {
      backend.copy(buffer.data_, values.data(), buffer.bytes(), Direction::to_device);
    }
    return buffer;
  }

  [[nodiscard]] Buffer clone() const {
    if (empty()) return {};
    Buffer copy(*backend_, size_);
    backend_->copy(copy.data_, data_, bytes(), Direction::within_device);
    return copy;
  }

  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(static_cast<std::size_t>(size_));
    if (!empty()) backend_->copy(values.data(), data_, bytes(), Direction::to_host);
    return values;
  }

  /// Waits for the device.
  [[nodiscard]] T read(Index i) const {
    T value{};
    backend_->copy(&value, data_ + i, sizeof(T), Direction::to_host);
    return value;
  }

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 private:
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(T); }

  void swap(Buffer& other) noexcept {
    std::swap(backend_, other.backend_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  Backend* backend_ = nullptr;
  T* data_ = nullptr;
  Index size_ = 0;
};

}  // namespace sower::kernels
