#pragma once

// NumPy's .npy format.

#include <sower/arrays.hpp>

#include <span>
#include <string>

namespace sower::io {

/// Versions 1 to 3, in either order and byte order, of booleans, integers or floats. A vector
/// becomes one column. Floats of four bytes or fewer stay floats. Throws InvalidInput.
Matrix read_npy(std::string_view bytes, const std::string& name);

/// Doubles in C order, with a shape of one or two lengths.
std::string write_npy(std::span<const double> values, std::span<const std::size_t> shape);

}  // namespace sower::io
