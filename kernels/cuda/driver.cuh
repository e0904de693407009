#pragma once

// Contexts, through the driver's own interface. The runtime cannot put a thread back as it was:
// since CUDA 12, cudaSetDevice creates a context, so "restoring" device 0 would create one there.

#include <cuda.h>

namespace sower::kernels::cuda {

/// Creates it if need be. It is never released, since the runtime keeps it until the process ends.
/// Throws DeviceError.
CUcontext primary_context(int ordinal);

/// Loads no driver and creates nothing.
bool has_primary_context(int ordinal);

/// Makes a context current, which the runtime then uses, and leaves the caller's as it was. If
/// that fails the driver is lost, and the next call says so.
class DeviceScope {
 public:
  explicit DeviceScope(CUcontext context) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  bool pushed_;
};

}  // namespace sower::kernels::cuda
