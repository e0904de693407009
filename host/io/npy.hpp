#pragma once

// NumPy's .npy format.

#include <sower/arrays.hpp>

#include <span>
#include <string>

namespace sower::io {

/// Versions 1 to 3, in either order and byte order, of booleans, integers or floats. A vector
/// becomes one column. Floats of four bytes or fewer stay floats. Throws InvalidInput.
Matrix read_npy(std::string_view bytes, const std::string& name);

/// An NPY file that is read a few rows at a time.
class NpyRows {
 public:
  /// Whether the path is a plain, uncompressed NPY file in C order.
  static bool can_read(const std::string& path);
  explicit NpyRows(std::string path);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] Matrix read(std::size_t first, std::size_t count) const;

 private:
  std::string path_;
  std::string header_;
  std::size_t rows_ = 0;
  std::size_t row_bytes_ = 0;
};

/// Doubles in C order, with a shape of one or two lengths.
std::string write_npy(std::span<const double> values, std::span<const std::size_t> shape);

}  // namespace sower::io
