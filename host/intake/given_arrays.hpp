#pragma once

// The caller's arrays, checked where they are and brought to the device.

#include "host/core/message.hpp"
#include "host/core/vectors.hpp"

#include <sower/arrays.hpp>

#include <memory>
#include <optional>
#include <string>

namespace sower {

inline constexpr Index kMostPoints = (Index{1} << 31) - 1024;
inline constexpr Index kMostDimensions = 65535;

/// A caller's matrix where kernels can read it. It is copied only from the host to a GPU.
class DeviceMatrix {
 public:
  DeviceMatrix(Backend& backend, const Matrix& matrix, const FieldName& name);

  [[nodiscard]] kernels::RealArray values() const { return values_; }
  /// From here on it does not read the caller's memory.
  void ensure_copy();
  Buffer<std::byte> take_copy() { return std::move(copy_); }

  struct Offender {
    Index position;
    double value;
  };

  /// Among every stride-th entry, the first that is NaN or out of range.
  [[nodiscard]] std::optional<Offender> first_outside(double lowest, double highest,
                                                      Index stride = 1) const;
  /// Refuses an entry out of range, as "name(row, column) is value; rule".
  void check_range(double lowest, double highest, const std::string& rule) const;
  [[nodiscard]] Vec widened() const;

 private:
  [[nodiscard]] std::size_t entry_size() const { return values_.holds_floats ? 4 : 8; }

  Backend& backend_;
  FieldName name_;
  Index columns_;
  Index size_;
  kernels::RealArray values_;
  Buffer<std::byte> copy_;
};

inline std::vector<double> host_values(Backend& backend, const Matrix& matrix,
                                       const FieldName& name) {
  return DeviceMatrix(backend, matrix, name).widened().to_host();
}

/// The matrix itself, or a copy in the same kind of memory if it is borrowed.
Matrix owned_matrix(const Matrix& matrix, const std::shared_ptr<Backend>& backend);

inline bool is_given(const Matrix& matrix) { return matrix.rows() > 0 || matrix.columns() > 0; }

/// From the cost matrix, the points and the weights, which must agree.
Index count_points(const Measure& measure, const FieldName& name,
                   std::optional<Index> from_cost = {}, const Message& matrix = "the cost matrix");

struct TakenWeights {
  /// They sum to 1.
  Vec weights;
  /// Of their sum as given.
  double log_total;
};

/// A shard may have no mass. Its weights are then uniform, and their total 0.
TakenWeights take_weights(Backend& backend, const Weights& given, Index count,
                          const FieldName& name, bool is_shard = false);
Vec take_points(Backend& backend, const Matrix& given, const FieldName& name, bool geographic);

}  // namespace sower
