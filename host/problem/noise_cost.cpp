#include "host/problem/noise_cost.hpp"

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

using kernels::CountColumn;

long double log_or_least(long double value) {
  return value > 0 ? std::log(value) : static_cast<long double>(kernels::kLogOfZero);
}

}  // namespace

void CountLogs::store(double* parts) const {
  for (const long double whole : {a, b}) {
    const double high = *parts++ = static_cast<double>(whole);
    *parts++ = static_cast<double>(whole - high);
  }
}

CountLogs count_logs(CountFamily family, double part, double whole) {
  const long double value = static_cast<long double>(part) / whole;
  return {log_or_least(value),
          family == CountFamily::poisson
              ? value
              : log_or_least((static_cast<long double>(whole) - part) / whole)};
}

double position_of(CountFamily family, double value) {
  if (family == CountFamily::none) return value;
  return family == CountFamily::poisson ? std::sqrt(value) : std::asin(std::sqrt(value));
}

double value_at(CountFamily family, double position) {
  if (family == CountFamily::none) return position;
  return std::pow(family == CountFamily::poisson ? position : std::sin(position), 2);
}

double last_position(CountFamily family) {
  return family == CountFamily::binomial ? kernels::kPi / 2 : kernels::kInfinity;
}

std::vector<double> records_of_values(CountFamily family, std::span<const double> values) {
  std::vector<double> records(values.size() * CountColumn::kWidth);
  for (std::size_t j = 0; j < values.size(); ++j) {
    double* record = &records[j * CountColumn::kWidth];
    record[CountColumn::kPosition] = position_of(family, values[j]);
    count_logs(family, values[j]).store(record + CountColumn::kHighA);
  }
  return records;
}

std::vector<double> records_at(CountFamily family, std::span<const double> positions) {
  // Just off 0, a count of 1 has a tiny ratio and a vast score, whose products are their limits.
  constexpr double kBesideZero = 1e-60;
  std::vector<double> records(positions.size() * CountColumn::kWidth);
  for (std::size_t j = 0; j < positions.size(); ++j) {
    double* record = &records[j * CountColumn::kWidth];
    const long double u = std::abs(positions[j]) < kBesideZero ? kBesideZero : positions[j];
    const bool poisson = family == CountFamily::poisson;
    const long double sine = poisson ? u : std::sin(u);
    const long double cosine = poisson ? 1 : std::cos(u);
    const auto tangent = static_cast<double>(sine / cosine);
    record[CountColumn::kPosition] = poisson ? std::abs(tangent) : std::atan(std::abs(tangent));
    CountLogs{std::log(sine * sine), poisson ? u * u : std::log(cosine * cosine)}.store(
        record + CountColumn::kHighA);
    record[CountColumn::kSlopeA] = 2 / tangent;
    record[CountColumn::kSlopeB] = poisson ? 2 * tangent : -2 * tangent;
    record[CountColumn::kBendA] = static_cast<double>(-2 / (sine * sine));
    record[CountColumn::kBendB] = poisson ? 2 : static_cast<double>(-2 / (cosine * cosine));
  }
  return records;
}

}  // namespace sower
