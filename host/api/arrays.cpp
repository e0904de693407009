#include "host/core/text.hpp"

#include <sower/arrays.hpp>

#include <limits>
#include <type_traits>

namespace sower {
namespace {

template <class Rows>
std::vector<double> flatten(const Rows& rows) {
  std::vector<double> values;
  std::size_t number = 0;
  for (const auto& row : rows) {
    if (row.size() != rows.begin()->size()) {
      refuse("matrix row ", number, " has ", row.size(), " values, but row 0 has ",
             rows.begin()->size());
    }
    values.insert(values.end(), row.begin(), row.end());
    ++number;
  }
  return values;
}

template <class Rows>
std::int64_t width_of(const Rows& rows) {
  return rows.size() > 0 ? std::ssize(*rows.begin()) : 0;
}

/// A shared_ptr that owns nothing.
template <class Real>
std::shared_ptr<const Real> borrow(const Real* values) {
  return {std::shared_ptr<const Real>(), values};
}

}  // namespace

template <class Real>
void Matrix::assign(std::shared_ptr<const Real> values, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kMostEntries = std::numeric_limits<std::int64_t>::max() / 8;
  if (rows < 0 || columns < 0 || (columns > 0 && rows > kMostEntries / columns)) {
    refuse("a matrix cannot have ", rows, " rows and ", columns, " columns");
  }
  if (values == nullptr && rows * columns > 0) refuse("a matrix's values are a null pointer");
  values_ = std::move(values);
  rows_ = rows;
  columns_ = columns;
  holds_floats_ = std::is_same_v<Real, float>;
}

template <class Real>
void Matrix::adopt(std::vector<Real> values, std::int64_t columns) {
  const std::int64_t size = std::ssize(values);
  if (columns > 0 ? size % columns != 0 : size > 0) {
    refuse(size, " values do not make whole rows of ", columns, " columns");
  }
  const auto owner = std::make_shared<const std::vector<Real>>(std::move(values));
  assign(std::shared_ptr<const Real>(owner, owner->data()), columns > 0 ? size / columns : 0,
         columns);
}

Matrix::Matrix(std::initializer_list<std::initializer_list<double>> rows) {
  adopt(flatten(rows), width_of(rows));
}

Matrix::Matrix(const std::vector<std::vector<double>>& rows) {
  adopt(flatten(rows), width_of(rows));
}

Matrix::Matrix(std::vector<double> values, std::int64_t columns) {
  adopt(std::move(values), columns);
}

Matrix::Matrix(std::vector<float> values, std::int64_t columns) {
  adopt(std::move(values), columns);
}

Matrix Matrix::view(const double* values, std::int64_t rows, std::int64_t columns, Memory memory) {
  Matrix matrix;
  matrix.assign(borrow(values), rows, columns);
  matrix.memory_ = memory;
  return matrix;
}

Matrix Matrix::view(const float* values, std::int64_t rows, std::int64_t columns, Memory memory) {
  Matrix matrix;
  matrix.assign(borrow(values), rows, columns);
  matrix.memory_ = memory;
  return matrix;
}

double Matrix::operator()(std::int64_t row, std::int64_t column) const {
  if (memory_ != Memory::host) refuse("a matrix in device memory cannot be read from the host");
  if (row < 0 || row >= rows_ || column < 0 || column >= columns_) {
    refuse("(", row, ", ", column, ") is outside a matrix of ", rows_, " x ", columns_);
  }
  const std::int64_t entry = row * columns_ + column;
  return holds_floats_ ? static_cast<const float*>(data())[entry]
                       : static_cast<const double*>(data())[entry];
}

Weights::Weights(std::initializer_list<double> values) : values_(std::vector<double>(values), 1) {}

Weights::Weights(std::vector<double> values) : values_(std::move(values), 1) {}

Weights Weights::uniform(std::int64_t count) {
  Weights weights;
  weights.values_ = Matrix::view(static_cast<const double*>(nullptr), count, 0);
  return weights;
}

Weights Weights::view(const double* values, std::int64_t count, Memory memory) {
  Weights weights;
  weights.values_ = Matrix::view(values, count, 1, memory);
  return weights;
}

Weights Weights::view(const float* values, std::int64_t count, Memory memory) {
  Weights weights;
  weights.values_ = Matrix::view(values, count, 1, memory);
  return weights;
}

}  // namespace sower
