#pragma once

#include <sower/export.hpp>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <vector>

namespace sower {

/// Where an array's values lie.
enum class Memory : std::uint8_t {
  host,    ///< ordinary memory, which the CPU reads
  device,  ///< the memory of a CUDA GPU
};

namespace detail {
struct MatrixOwner;
}

/// An immutable row-major matrix of floats or doubles. Copies share the values.
class SOWER_API Matrix {
 public:
  /// No rows and no columns, which stands for an array that is left out.
  Matrix() = default;
  /// Copies rows of equal length, as in `Matrix{{0, 1}, {2, 3}}`.
  Matrix(std::initializer_list<std::initializer_list<double>> rows);
  /// Copies rows of equal length.
  Matrix(const std::vector<std::vector<double>>& rows);
  /// Takes over the values, which hold one row after another.
  Matrix(std::vector<double> values, std::int64_t columns);
  /// Takes over the values, which hold one row after another, and keeps them as floats.
  Matrix(std::vector<float> values, std::int64_t columns);

  /// Borrows the caller's memory, which is never written. A result copies what it needs of it.
  static Matrix view(const double* values, std::int64_t rows, std::int64_t columns,
                     Memory memory = Memory::host);
  /// Borrows the caller's floats, as the other overload does doubles.
  static Matrix view(const float* values, std::int64_t rows, std::int64_t columns,
                     Memory memory = Memory::host);

  /// How many rows it has: for a measure, the points.
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  /// The length of a row: for a measure, the dimension.
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  /// Whether data() points into the host's memory or a GPU's.
  [[nodiscard]] Memory memory() const { return memory_; }
  /// Whether data() points at floats rather than doubles.
  [[nodiscard]] bool holds_floats() const { return holds_floats_; }
  /// The first entry. The rows follow one another with no padding.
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
  /// Left out: every point weighs the same.
  Weights() = default;
  /// Copies a list, as in `Weights{8, 2}`.
  Weights(std::initializer_list<double> values);
  /// Takes over the values, which are in the order of the points.
  Weights(std::vector<double> values);

  /// Equal weights with a count, for a measure that has no points to count.
  static Weights uniform(std::int64_t count);
  /// Borrows the caller's memory, which is never written.
  static Weights view(const double* values, std::int64_t count, Memory memory = Memory::host);
  /// Borrows the caller's floats, as the other overload does doubles.
  static Weights view(const float* values, std::int64_t count, Memory memory = Memory::host);

  /// The weights as one column; without a column when they were left out.
  [[nodiscard]] const Matrix& values() const { return values_; }

 private:
  Matrix values_;
};

/// Weighted points, one a row. A cost matrix or a functor of indices needs no points.
struct Measure {
  /// A row for each point, and a column for each coordinate.
  Matrix points{};
  /// One for each point. Left out, they are equal.
  Weights weights{};
};

}  // namespace sower
