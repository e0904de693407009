#pragma once

#include <sower/arrays.hpp>

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <vector>

namespace sower::tests {

/// A caller's own stream, with the device arrays that it fills.
class CallerStream {
 public:
  CallerStream() {
    EXPECT_EQ(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), cudaSuccess);
  }
  CallerStream(const CallerStream&) = delete;
  CallerStream& operator=(const CallerStream&) = delete;
  ~CallerStream() {
    for (void* array : arrays_) cudaFree(array);
    cudaStreamDestroy(stream_);
  }

  [[nodiscard]] cudaStream_t get() const { return stream_; }

  /// Queues the copy, and does not wait for it.
  Matrix upload(const Matrix& matrix) {
    const std::size_t bytes = matrix.rows() * matrix.columns() * sizeof(double);
    void*& array = arrays_.emplace_back();
    EXPECT_EQ(cudaMalloc(&array, bytes), cudaSuccess);
    EXPECT_EQ(cudaMemcpyAsync(array, matrix.data(), bytes, cudaMemcpyHostToDevice, stream_),
              cudaSuccess);
    return Matrix::view(static_cast<const double*>(array), matrix.rows(), matrix.columns(),
                        Memory::device);
  }

  Measure upload(const Measure& measure) {
    const Matrix weights = upload(measure.weights.values());
    return {upload(measure.points), Weights::view(static_cast<const double*>(weights.data()),
                                                  weights.rows(), Memory::device)};
  }

  std::vector<double> download(const double* array, std::size_t count) {
    std::vector<double> values(count);
    EXPECT_EQ(cudaMemcpyAsync(values.data(), array, count * sizeof(double), cudaMemcpyDeviceToHost,
                              stream_),
              cudaSuccess);
    EXPECT_EQ(cudaStreamSynchronize(stream_), cudaSuccess);
    return values;
  }

 private:
  cudaStream_t stream_ = nullptr;
  std::vector<void*> arrays_;
};

}  // namespace sower::tests
