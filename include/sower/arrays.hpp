#pragma once

#include <sower/export.hpp>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <vector>

namespace sower {

enum class Memory : std::uint8_t { host, device };

namespace detail {
struct MatrixOwner;
}

/// An immutable row-major matrix of floats or doubles. Copies share the values.
class SOWER_API Matrix {
 public:
  Matrix() = default;
  Matrix(std::initializer_list<std::initializer_list<double>> rows);
  Matrix(const std::vector<std::vector<double>>& rows);
  Matrix(std::vector<double> values, std::int64_t columns);
  Matrix(std::vector<float> values, std::int64_t columns);

  /// Borrows the caller's memory, which is never written. A result copies what it needs of it.
  static Matrix view(const double* values, std::int64_t rows, std::int64_t columns,
                     Memory memory = Memory::host);
  static Matrix view(const float* values, std::int64_t rows, std::int64_t columns,
                     Memory memory = Memory::host);

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  [[nodiscard]] Memory memory() const { return memory_; }
  /// Whether data() points at floats rather than doubles.
  [[nodiscard]] bool holds_floats() const { return holds_floats_; }
  [[nodiscard]] const void* data() const { return values_.get(); }

  /// One entry of a matrix in host memory. Throws InvalidInput outside its bounds.
  double operator()(std::int64_t row, std::int64_t column) const;

 private:
  friend struct detail::MatrixOwner;

  template <class Real>
  void assign(std::shared_ptr<const Real> values, std::int64_t rows, std::int64_t columns);
  template <class Real>
  void adopt(std::vector<Real> values, std::int64_t columns);

  std::shared_ptr<const void> values_;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  Memory memory_ = Memory::host;
  bool holds_floats_ = false;
};

/// One non-negative number a point, on any scale: counts are fine. Left out, they are uniform.
class SOWER_API Weights {
 public:
  Weights() = default;
  Weights(std::initializer_list<double> values);
  Weights(std::vector<double> values);

  /// Equal weights with a count, for a measure that has no points to count.
  static Weights uniform(std::int64_t count);
  /// Borrows the caller's memory, which is never written.
  static Weights view(const double* values, std::int64_t count, Memory memory = Memory::host);
  static Weights view(const float* values, std::int64_t count, Memory memory = Memory::host);

  /// The weights as one column; without a column when they were left out.
  [[nodiscard]] const Matrix& values() const { return values_; }

 private:
  Matrix values_;
};

/// Weighted points, one a row. A cost matrix or a functor of indices needs no points.
struct Measure {
  Matrix points{};
  Weights weights{};
};

}  // namespace sower
