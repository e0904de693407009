#include "kernels/cuda/calls.cuh"
#include "kernels/cuda/tuning.cuh"
#include "kernels/devices.hpp"
#include "kernels/memory_ledger.hpp"

#include <map>
#include <mutex>

// The tests' emulator gives itself another name.
#ifndef SOWER_GPU_NAME
#define SOWER_GPU_NAME "cuda"
#endif

namespace sower::kernels {
namespace cuda {
namespace {

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "to describe the device");
  return value;
}

/// A pool of our own for each device, so that the caller's default pool keeps its settings.
cudaMemPool_t shared_pool(int ordinal) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::scoped_lock lock(mutex);
  cudaMemPool_t& pool = pools[ordinal];
  if (pool == nullptr) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = ordinal;
    check(cudaMemPoolCreate(&pool, &properties), "to create a memory pool");
  }
  std::uint64_t retained = kRetainedBytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &retained),
        "to set up the memory pool");
  return pool;
}

Capabilities describe(int ordinal, int multiprocessors) {
  constexpr double kPairsPerMultiprocessor = 1.9e10;   // 11 of its 16 exponentials a clock
  constexpr double kSamplesPerMultiprocessor = 3.8e7;  // an estimate from its cache traffic
  return {.gpu = true,
          .tensor_cores = attribute(cudaDevAttrComputeCapabilityMajor, ordinal) >= 8,
          .pairs_per_second = kPairsPerMultiprocessor * multiprocessors,
          .samples_per_second = kSamplesPerMultiprocessor * multiprocessors,
          .double_penalty = 3.0 * attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal)};
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(int ordinal, cudaStream_t stream) : owns_stream_(stream == nullptr) {
    const DeviceScope scope(ordinal);
    context_ = {this, ordinal, stream, attribute(cudaDevAttrMultiProcessorCount, ordinal)};
    capabilities_ = describe(ordinal, context_.multiprocessors);
    if (attribute(cudaDevAttrMemoryPoolsSupported, ordinal) != 0) pool_ = shared_pool(ordinal);
    // A blocking stream waits for what the caller queued on the default stream.
    if (owns_stream_) check(cudaStreamCreate(&context_.stream), "to create a stream");
  }

  ~CudaBackend() override {
    if (owns_stream_) cudaStreamDestroy(context_.stream);
  }

  [[nodiscard]] std::string name() const override {
    return SOWER_GPU_NAME ":" + std::to_string(context_.ordinal);
  }

  [[nodiscard]] Capabilities capabilities() const override { return capabilities_; }

  void* allocate(std::size_t bytes) override {
    const DeviceScope scope(context_.ordinal);
    void* memory = nullptr;
    const cudaError_t status = pool_ != nullptr
                                   ? cudaMallocFromPoolAsync(&memory, bytes, pool_, context_.stream)
                                   : cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw ledger_.shortage(name(), bytes);
    }
    check(status, "to allocate memory");
    ledger_.add(bytes);
    return memory;
  }

  /// Both calls find the device from their arguments. A failure here has no one to be told: it
  /// means that the context is already lost, with its memory.
  void release(void* memory, std::size_t bytes) noexcept override {
    if (pool_ != nullptr) {
      cudaFreeAsync(memory, context_.stream);
    } else {
      cudaFree(memory);
    }
    ledger_.remove(bytes);
  }

  [[nodiscard]] std::size_t peak_bytes() const override { return ledger_.peak(); }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    const DeviceScope scope(context_.ordinal);
    const cudaMemcpyKind kind = direction == Direction::to_device ? cudaMemcpyHostToDevice
                                : direction == Direction::to_host ? cudaMemcpyDeviceToHost
                                                                  : cudaMemcpyDeviceToDevice;
    // From pageable memory the copy is staged before the call returns; a caller's pinned memory
    // stays valid until rest().
    check(cudaMemcpyAsync(to, from, bytes, kind, context_.stream), "to copy memory");
    if (direction == Direction::to_host) rest();
  }

  [[nodiscard]] bool owns_device_pointer(const void* pointer) const override {
    const DeviceScope scope(context_.ordinal);
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, pointer), "to locate a pointer");
    return attributes.type == cudaMemoryTypeManaged ||
           (attributes.type == cudaMemoryTypeDevice && attributes.device == context_.ordinal);
  }

  void rest() override {
    const DeviceScope scope(context_.ordinal);
    check(cudaStreamSynchronize(context_.stream), "while running queued work");
  }

  void for_each(Index count, const ElementOp& op) override { on_device(cuda::for_each, count, op); }

  void reduce(Index count, const ReduceOp& op, std::span<double> totals) override {
    on_device(cuda::reduce, count, op, totals);
  }

  void running_sum(std::uint64_t* values, Index count) override {
    on_device(cuda::running_sum, values, count);
  }

  void sort_by_key(std::uint64_t* keys, Id* ids, Index count) override {
    on_device(cuda::sort_by_key, keys, ids, count);
  }

  void split_nodes(std::uint64_t* keys, Id* ids, Index count, Index /*node_size*/) override {
    sort_by_key(keys, ids, count);
  }

  void run_pass(const PairPass& pass) override { on_device(cuda::run_pass, pass); }
  void run_axis_pass(const AxisPass& pass) override { on_device(cuda::run_axis_pass, pass); }

  void evaluate_functor(const detail::CostFunctor& functor,
                        const detail::CostRequest& request) override {
    const DeviceScope scope(context_.ordinal);
    check(static_cast<cudaError_t>(functor.evaluate_on_device(request, context_.stream)),
          "to launch the custom cost");
  }

  std::unique_ptr<Sampler> make_sampler(const SamplingProblem& problem) override {
    const DeviceScope scope(context_.ordinal);
    return cuda::make_sampler(context_, problem);
  }

 private:
  template <class Call, class... Arguments>
  void on_device(Call call, const Arguments&... arguments) {
    const DeviceScope scope(context_.ordinal);
    call(context_, arguments...);
  }

  Context context_;
  Capabilities capabilities_;
  cudaMemPool_t pool_ = nullptr;
  bool owns_stream_;
  MemoryLedger ledger_;
};

}  // namespace
}  // namespace cuda

CudaDevices find_cuda_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return {count, {}};
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver) {
    return {0, "no NVIDIA driver for CUDA " + std::to_string(CUDART_VERSION / 1000) + " was found"};
  }
  return {0, status == cudaSuccess ? "no GPU was found" : cudaGetErrorString(status)};
}

std::unique_ptr<Backend> make_cuda_backend(int ordinal, void* stream) {
  return std::make_unique<cuda::CudaBackend>(ordinal, static_cast<cudaStream_t>(stream));
}

}  // namespace sower::kernels
