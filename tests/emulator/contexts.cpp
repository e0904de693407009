#include "tests/emulator/contexts.hpp"

#include "tests/emulator/emulator.hpp"

#include <cuda.h>

#include <array>
#include <atomic>
#include <map>
#include <string_view>

struct CUctx_st {
  std::atomic<bool> active{false};
};

namespace sower::emulator {
namespace {

std::array<CUctx_st, kDevices> contexts;

/// Trivial, so that it is there for the destructors of static objects too.
struct ContextStack {
  std::array<int, 16> devices;
  int size;
};
thread_local constinit ContextStack stack{};

CUresult init(unsigned /*flags*/) { return CUDA_SUCCESS; }

CUresult describe(CUresult /*error*/, const char** words) {
  *words = "an invalid device";
  return CUDA_SUCCESS;
}

CUresult get_device(CUdevice* device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < kDevices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult retain(CUcontext* context, CUdevice device) {
  *context = &contexts.at(device);
  (*context)->active = true;
  return CUDA_SUCCESS;
}

CUresult get_state(CUdevice device, unsigned* flags, int* active) {
  *flags = 0;
  *active = has_context(device) ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult push(CUcontext context) {
  stack.devices.at(stack.size++) = static_cast<int>(context - contexts.data());
  return CUDA_SUCCESS;
}

CUresult pop(CUcontext* context) {
  *context = &contexts.at(stack.devices.at(--stack.size));
  return CUDA_SUCCESS;
}

/// With the real function's type.
template <class Function>
void* as(Function function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

int current_device() { return stack.size > 0 ? stack.devices.at(stack.size - 1) : 0; }

void select_device(int device) {
  contexts.at(device).active = true;
  if (stack.size == 0) stack.size = 1;
  stack.devices.at(stack.size - 1) = device;
}

void ensure_context() { select_device(current_device()); }

bool has_context(int device) { return contexts.at(device).active; }

void forget_contexts() {
  for (CUctx_st& context : contexts) context.active = false;
  stack.size = 0;
}

void* open_driver(const char* /*library*/, int /*flags*/) { return contexts.data(); }

void* find_in_driver(void* /*library*/, const char* name) {
  const std::map<std::string_view, void*> functions{
      {"cuInit", as<decltype(&cuInit)>(init)},
      {"cuGetErrorString", as<decltype(&cuGetErrorString)>(describe)},
      {"cuDeviceGet", as<decltype(&cuDeviceGet)>(get_device)},
      {"cuDevicePrimaryCtxRetain", as<decltype(&cuDevicePrimaryCtxRetain)>(retain)},
      {"cuDevicePrimaryCtxGetState", as<decltype(&cuDevicePrimaryCtxGetState)>(get_state)},
      {"cuCtxPushCurrent_v2", as<decltype(&cuCtxPushCurrent)>(push)},
      {"cuCtxPopCurrent_v2", as<decltype(&cuCtxPopCurrent)>(pop)}};
  return functions.contains(name) ? functions.at(name) : nullptr;
}

}  // namespace sower::emulator
