#pragma once

// What one cell of a table says.

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include <fast_float/fast_float.h>

namespace sower::io {

/// As a program writes it. NaN for anything else.
inline double plain_number(std::string_view cell) {
  double value = NAN;
  const char* begin = cell.data();
  const char* end = begin + cell.size();
  return fast_float::from_chars(begin, end, value).ptr == end ? value : NAN;
}

/// As a person or a spreadsheet writes it with this decimal mark, thousands separators and all.
/// NaN if it is not a number.
double number_with(char decimal_mark, std::string_view cell);

/// With either decimal mark.
bool is_number(std::string_view cell);
/// Empty, NA, NaN, null and the like.
bool is_missing(std::string_view cell);
/// Digits alone, after any minus.
bool is_integer(std::string_view cell);

/// Without surrounding spaces, no-break and zero-width ones too.
std::string_view trimmed(std::string_view cell);
std::string lower_case(std::string_view name);

/// The shortest text that reads back as the same double.
std::string number_text(double value);

}  // namespace sower::io
