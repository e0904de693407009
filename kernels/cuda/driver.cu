#include "kernels/cuda/driver.cuh"

#include <sower/errors.hpp>

#include <dlfcn.h>

#include <string>

namespace sower::kernels::cuda {
namespace {

/// Found at run time, so that the library loads where there is no driver.
constexpr const char* kDriverLibrary = "libcuda.so.1";

template <class Function>
Function find_in(void* library, const char* name) {
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw DeviceError(std::string("the NVIDIA driver lacks ") + name);
  return reinterpret_cast<Function>(function);
}

struct Driver {
  void* library = dlopen(kDriverLibrary, RTLD_NOW);
  decltype(&cuInit) init = find_in<decltype(init)>(library, "cuInit");
  decltype(&cuGetErrorString) describe = find_in<decltype(describe)>(library, "cuGetErrorString");
  decltype(&cuDeviceGet) get_device = find_in<decltype(get_device)>(library, "cuDeviceGet");
  decltype(&cuDevicePrimaryCtxRetain) retain =
      find_in<decltype(retain)>(library, "cuDevicePrimaryCtxRetain");
  decltype(&cuDevicePrimaryCtxGetState) get_state =
      find_in<decltype(get_state)>(library, "cuDevicePrimaryCtxGetState");
  decltype(&cuCtxPushCurrent) push = find_in<decltype(push)>(library, "cuCtxPushCurrent_v2");
  decltype(&cuCtxPopCurrent) pop = find_in<decltype(pop)>(library, "cuCtxPopCurrent_v2");
};

const Driver& driver() {
  static const Driver loaded{};
  return loaded;
}

}  // namespace

CUcontext primary_context(int ordinal) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUresult status = driver().init(0);
  if (status == CUDA_SUCCESS) status = driver().get_device(&device, ordinal);
  if (status == CUDA_SUCCESS) status = driver().retain(&context, device);
  if (status == CUDA_SUCCESS) return context;
  const char* cause = nullptr;
  driver().describe(status, &cause);
  throw DeviceError("CUDA failed to open cuda:" + std::to_string(ordinal) + ": " +
                    (cause != nullptr ? cause : "an unknown error"));
}

bool has_primary_context(int ordinal) {
  if (dlopen(kDriverLibrary, RTLD_NOW | RTLD_NOLOAD) == nullptr) return false;
  // Before anyone has called cuInit these fail, which is the right answer too.
  CUdevice device = 0;
  unsigned flags = 0;
  int active = 0;
  return driver().get_device(&device, ordinal) == CUDA_SUCCESS &&
         driver().get_state(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

// Whoever has a context has loaded the driver, so driver() cannot throw here.
// NOLINTBEGIN(bugprone-exception-escape)
DeviceScope::DeviceScope(CUcontext context) noexcept
    : pushed_(driver().push(context) == CUDA_SUCCESS) {}

DeviceScope::~DeviceScope() {
  CUcontext popped = nullptr;
  if (pushed_) driver().pop(&popped);
}
// NOLINTEND(bugprone-exception-escape)

}  // namespace sower::kernels::cuda
