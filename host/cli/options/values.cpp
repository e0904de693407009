#include "host/cli/options/values.hpp"

#include "host/io/numbers.hpp"

#include <charconv>

namespace sower::cli {
namespace {

template <class Integer>
std::optional<Integer> digits_of(std::string_view word) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(value)
                                                                  : std::nullopt;
}

}  // namespace

double number_of(const std::string& option, const std::string& word) {
  const double value = io::plain_number(word.starts_with('+') ? word.substr(1) : word);
  if (std::isnan(value)) refuse(option, " is '", word, "', which is not a number");
  return value;
}

std::int64_t count_of(const std::string& option, const std::string& word) {
  const double value = number_of(option, word);
  // Just below 2^63.
  constexpr double kLargestCount = 9e18;
  if (value != std::floor(value) || std::abs(value) > kLargestCount) {
    refuse(option, " is ", word, "; it must be a whole number, below 9e18");
  }
  return static_cast<std::int64_t>(value);
}

std::uint64_t seed_of(const std::string& word) {
  const auto seed = digits_of<std::uint64_t>(word);
  if (!seed) refuse("--seed is '", word, "'; it must be a whole number from 0 to 2^64 - 1");
  return *seed;
}

Device device_of(const std::string& word) {
  if (word == "auto") return {};
  if (word == "cpu") return Device::cpu();
  if (word == "cuda") return Device::cuda();
  const auto ordinal =
      word.starts_with("cuda:") ? digits_of<std::uint16_t>(word.substr(5)) : std::nullopt;
  if (!ordinal) refuse("--device is '", word, "'; it must be auto, cpu, cuda or cuda:N");
  return Device::cuda(*ordinal);
}

}  // namespace sower::cli
