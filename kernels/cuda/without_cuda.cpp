// Stands in for the CUDA back end in a build without the toolkit.

#include "kernels/devices.hpp"

#include <sower/errors.hpp>

namespace sower::kernels {

CudaDevices find_cuda_devices() { return {0, "sower was built without the CUDA toolkit"}; }

bool has_cuda_context(int /*ordinal*/) { return false; }

std::unique_ptr<Backend> make_cuda_backend(int /*ordinal*/, void* /*stream*/,
                                           const LaunchTuning& /*tuning*/) {
  throw DeviceError(find_cuda_devices().obstacle);
}

}  // namespace sower::kernels
