#include "kernels/buffer.hpp"
#include "kernels/cuda/calls.cuh"
#include "kernels/cuda/tuning.cuh"
#include "kernels/devices.hpp"
#include "kernels/memory_ledger.hpp"

#include <algorithm>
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
  // A solve waits often, and each wait would otherwise unmap what it is about to use again.
  std::uint64_t retained = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &retained),
        "to set up the memory pool");
  return pool;
}

/// As 10 * major + minor. nvcc lists the architectures that it compiles for, times 100.
int oldest_capability() {
  constexpr int kBuiltFor[] = {__CUDA_ARCH_LIST__};
  return *std::ranges::min_element(kBuiltFor) / 10;
}

int capability_of(int ordinal) {
  return 10 * attribute(cudaDevAttrComputeCapabilityMajor, ordinal) +
         attribute(cudaDevAttrComputeCapabilityMinor, ordinal);
}

UnsupportedDevice no_code_for(int ordinal, const std::string& cause) {
  const int capability = capability_of(ordinal);
  return UnsupportedDevice{"device cuda:" + std::to_string(ordinal) + " has compute capability " +
                           std::to_string(capability / 10) + "." + std::to_string(capability % 10) +
                           ", and " + cause +
                           "; to use it, build with a toolkit that supports it " +
                           "and -DCMAKE_CUDA_ARCHITECTURES=" + std::to_string(capability)};
}

/// Before a context is paid for.
void check_not_too_old(int ordinal) {
  const int oldest = oldest_capability();
  if (capability_of(ordinal) >= oldest) return;
  throw no_code_for(ordinal, "this build of sower needs " + std::to_string(oldest / 10) + "." +
                                 std::to_string(oldest % 10) + " or later");
}

__global__ void do_nothing() {}

/// A newer GPU needs code that the driver can compile, which a build may lack too.
void check_code_loads(int ordinal) {
  cudaFuncAttributes attributes{};
  const cudaError_t status =
      cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(do_nothing));
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
      status == cudaErrorUnsupportedPtxVersion) {
    cudaGetLastError();
    throw no_code_for(ordinal,
                      std::string("this build of sower has no code that its driver loads (") +
                          cudaGetErrorString(status) + ")");
  }
  check(status, "to load the kernels");
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(int ordinal, cudaStream_t stream, const LaunchTuning& tuning)
      : owns_stream_(stream == nullptr) {
    check_not_too_old(ordinal);
    const int multiprocessors = attribute(cudaDevAttrMultiProcessorCount, ordinal);
    context_ = {this, ordinal, primary_context(ordinal), stream, multiprocessors, tuning};
    const DeviceScope scope(context_.primary);
    check_code_loads(ordinal);
    capabilities_ =
        gpu_capabilities(multiprocessors, capability_of(ordinal),
                         attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal));
    if (attribute(cudaDevAttrMemoryPoolsSupported, ordinal) != 0) pool_ = shared_pool(ordinal);
    // A blocking stream waits for what the caller queued on the default stream.
    if (owns_stream_) check(cudaStreamCreate(&context_.stream), "to create a stream");
  }

  /// The pool counts memory as free only once the host has seen its release complete.
  ~CudaBackend() override {
    release_scratch();
    const DeviceScope scope(context_.primary);
    bool failed = cudaStreamSynchronize(context_.stream) != cudaSuccess;
    if (pool_ != nullptr) failed |= cudaMemPoolTrimTo(pool_, 0) != cudaSuccess;
    if (owns_stream_) cudaStreamDestroy(context_.stream);
    if (failed) cudaGetLastError();  // no one can be told, least of all the caller's next call
  }

  [[nodiscard]] std::string name() const override {
    return SOWER_GPU_NAME ":" + std::to_string(context_.ordinal);
  }

  [[nodiscard]] Capabilities capabilities() const override { return capabilities_; }

  void* allocate(std::size_t bytes) override {
    const DeviceScope scope(context_.primary);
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

  /// A failure here has no one to be told: it means that the context is already lost, with its
  /// memory. Without the scope, the runtime would create a context on the current device.
  void release(void* memory, std::size_t bytes) noexcept override {
    const DeviceScope scope(context_.primary);
    if (pool_ != nullptr) {
      cudaFreeAsync(memory, context_.stream);
    } else {
      cudaFree(memory);
    }
    ledger_.remove(bytes);
  }

  [[nodiscard]] std::size_t peak_bytes() const override { return ledger_.peak(); }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    const DeviceScope scope(context_.primary);
    const cudaMemcpyKind kind = direction == Direction::to_device ? cudaMemcpyHostToDevice
                                : direction == Direction::to_host ? cudaMemcpyDeviceToHost
                                                                  : cudaMemcpyDeviceToDevice;
    // From pageable memory the copy is staged before the call returns; a caller's pinned memory
    // stays valid until wait().
    check(cudaMemcpyAsync(to, from, bytes, kind, context_.stream), "to copy memory");
    if (direction == Direction::to_host) wait();
  }

  [[nodiscard]] bool owns_device_pointer(const void* pointer) const override {
    const DeviceScope scope(context_.primary);
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, pointer), "to locate a pointer");
    return attributes.type == cudaMemoryTypeManaged ||
           (attributes.type == cudaMemoryTypeDevice && attributes.device == context_.ordinal);
  }

  void wait() override {
    const DeviceScope scope(context_.primary);
    check(cudaStreamSynchronize(context_.stream), "while running queued work");
  }

  void release_resources() override {
    release_scratch();
    wait();
    const DeviceScope scope(context_.primary);
    if (pool_ != nullptr) check(cudaMemPoolTrimTo(pool_, 0), "to trim the memory pool");
  }

  void for_each(Index count, const ElementOp& op) override { on_device(cuda::for_each, count, op); }

  void reduce_into(Index count, const ReduceOp& op, int width, double* totals) override {
    on_device(cuda::reduce, arrivals(), count, op, width, totals);
  }

  void accumulate(Index count, const Accumulation& op) override {
    on_device(cuda::accumulate, arrivals(), count, op);
  }

  void accumulate_segments(Index segments, const SegmentAccumulation& op) override {
    on_device(cuda::accumulate_segments, segments, op);
  }

  void running_sum(std::uint64_t* values, Index count) override {
    on_device(cuda::running_sum, values, count);
  }

  void sort_by_key(std::uint64_t* keys, Id* ids, Index count) override {
    on_device(cuda::sort_by_key, keys, ids, count);
  }

  int split_nodes(const TreeLevel& level) override {
    const DeviceScope scope(context_.primary);
    return cuda::split_nodes(context_, level);
  }

  void score_splits(const ScoreSplits& scores) override {
    on_device(cuda::score_splits, arrivals(), scores);
  }

  void run_pass(const PairPass& pass) override { on_device(cuda::run_pass, pass); }
  void search_rows(const PairPass& pass, const RowSearch& search) override {
    on_device(cuda::search_rows, pass, search);
  }
  void run_axis_pass(const AxisPass& pass) override { on_device(cuda::run_axis_pass, pass); }
  void solve_small(const SmallBatch& batch) override { on_device(cuda::solve_small, batch); }

  void evaluate_functor(const detail::CostFunctor& functor,
                        const detail::CostRequest& request) override {
    const DeviceScope scope(context_.primary);
    check(static_cast<cudaError_t>(functor.evaluate_on_device(request, context_.stream)),
          "to launch the custom cost");
  }

  std::unique_ptr<Sampler> make_sampler(const SamplingProblem& problem) override {
    const DeviceScope scope(context_.primary);
    return cuda::make_sampler(context_, problem);
  }

 private:
  template <class Call, class... Arguments>
  void on_device(Call call, const Arguments&... arguments) {
    const DeviceScope scope(context_.primary);
    call(context_, arguments...);
  }

  unsigned* arrivals() {
    constexpr unsigned kNone = 0;
    if (arrivals_.empty()) arrivals_ = Buffer<unsigned>::from_host(*this, {&kNone, 1});
    return arrivals_.data();
  }

  void release_scratch() noexcept {
    arrivals_ = {};
    free_scratch();
  }

  Context context_;
  Capabilities capabilities_;
  cudaMemPool_t pool_ = nullptr;
  bool owns_stream_;
  MemoryLedger ledger_;
  Buffer<unsigned> arrivals_;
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

bool has_cuda_context(int ordinal) { return cuda::has_primary_context(ordinal); }

std::unique_ptr<Backend> make_cuda_backend(int ordinal, void* stream, const LaunchTuning& tuning) {
  return std::make_unique<cuda::CudaBackend>(ordinal, static_cast<cudaStream_t>(stream), tuning);
}

}  // namespace sower::kernels
