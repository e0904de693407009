#pragma once

#include "host/core/vectors.hpp"

namespace sower {

struct SparseEntry {
  Id row;
  Id column;
  double value;
};

/// On a back end's device.
class SparseMatrix {
 public:
  /// Entries that share a place add up.
  SparseMatrix(Backend& backend, Index rows, std::span<const SparseEntry> entries);

  /// `in` has rows of `width` values.
  [[nodiscard]] Vec times(const double* in, int width = 1) const;
  /// log(matrix exp(in))
  [[nodiscard]] Vec log_times(const Vec& in) const;

 private:
  [[nodiscard]] kernels::SparseRows view() const {
    return {starts_.data(), columns_.data(), values_.data()};
  }

  Buffer<Index> starts_;
  Buffer<Id> columns_;
  Vec values_;
};

}  // namespace sower
