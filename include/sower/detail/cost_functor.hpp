#pragma once

// How the library calls code compiled in the caller's translation unit. Not for direct use.

#include <sower/export.hpp>

#include <cstdint>

namespace sower::detail {

/// Asks for costs[r * row_stride + c * column_stride] = cost(rows[r], columns[c]), or, when
/// `paired`, for costs[r] = cost(rows[r], columns[r]). Rows are the source.
struct CostRequest {
  const std::int32_t* rows = nullptr;
  const std::int32_t* columns = nullptr;
  std::int64_t row_count = 0;
  std::int64_t column_count = 1;
  std::int64_t row_stride = 1;
  std::int64_t column_stride = 0;
  bool paired = false;
  const double* source_points = nullptr;
  const double* support_points = nullptr;
  int dimension = 0;
  double* costs = nullptr;
  /// Set to 1 + (row << 32 | column) by a pair whose cost is NaN or -infinity.
  unsigned long long* fault = nullptr;
};

class SOWER_API CostFunctor {
 public:
  CostFunctor() = default;
  CostFunctor(const CostFunctor&) = delete;
  CostFunctor& operator=(const CostFunctor&) = delete;
  virtual ~CostFunctor() = default;

  [[nodiscard]] virtual bool takes_points() const = 0;
  [[nodiscard]] virtual bool runs_on_host() const = 0;
  [[nodiscard]] virtual bool runs_on_device() const = 0;
  virtual void evaluate_on_host(const CostRequest& request) const = 0;
  /// Queues the work on `stream`, and returns the launch's cudaError_t.
  virtual int evaluate_on_device(const CostRequest& request, void* stream) const = 0;
};

}  // namespace sower::detail
