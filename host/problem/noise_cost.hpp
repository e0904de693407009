#pragma once

#include "kernels/common/noise.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace sower {

enum class CountFamily : std::uint8_t { none, poisson, binomial };

/// A deconvolution's noise, where that is no metric. The clouds' ids are its rows and its records.
struct NoiseCost {
  kernels::NoiseView view;
  const double* records = nullptr;
  CountFamily family = CountFamily::none;
  /// In a cost that matters, beyond a few roundings at its own size.
  double rounding = 0;
};

/// A and B of kernels::CountRow, in the widest arithmetic that there is.
struct CountLogs {
  long double a;
  long double b;

  /// Writes the high and the low part of each.
  void store(double* parts) const;
};

/// Of the rate or the probability `part / whole`.
CountLogs count_logs(CountFamily family, double part, double whole = 1);

/// Between a rate or a probability, and its position: see kernels::CountColumn.
double position_of(CountFamily family, double value);
double value_at(CountFamily family, double position);
/// The positions' upper end. They start at 0.
double last_position(CountFamily family);

/// Of fixed components, without derivatives.
std::vector<double> records_of_values(CountFamily family, std::span<const double> values);
/// Any real number is a position, since the value is even about each end.
std::vector<double> records_at(CountFamily family, std::span<const double> positions);

}  // namespace sower
