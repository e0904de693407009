#pragma once

#include <sower/export.hpp>

#include <cstddef>
#include <stdexcept>
#include <string>

namespace sower {

/// The base of everything that sower throws. Stopping short is a Status, not an Error.
class SOWER_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A problem or an option breaks a rule. The message names the field, the value and the rule.
class SOWER_API InvalidInput : public Error {
 public:
  using Error::Error;
};

/// The requested device is missing, or a call to it failed.
class SOWER_API DeviceError : public Error {
 public:
  using Error::Error;
};

class SOWER_API OutOfMemory : public DeviceError {
 public:
  OutOfMemory(const std::string& message, std::size_t bytes_needed)
      : DeviceError(message), bytes_needed_(bytes_needed) {}

  /// What the solve held, plus the request that failed.
  [[nodiscard]] std::size_t bytes_needed() const { return bytes_needed_; }

 private:
  std::size_t bytes_needed_;
};

}  // namespace sower
