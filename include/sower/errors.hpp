#pragma once

#include <sower/export.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace sower {

/// The base of everything that sower throws. Stopping short is a Status, not an Error.
class SOWER_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A member of a problem or of the options, or a place within one. Indices count from 0.
struct Field {
  /// Its path, without indices: "epsilon", "stop.tolerance", "source.points", "sources.weights".
  std::string name;
  /// Which of a barycenter's sources, of a stream's chunks, or of a batch's problems.
  std::optional<std::int64_t> item{};
  /// The row of a matrix, or the position in a vector.
  std::optional<std::int64_t> row{};
  /// The column of a matrix, if the fault is in one.
  std::optional<std::int64_t> column{};
  /// Set if another MPI rank found the fault. The indices then count within that rank's shard.
  std::optional<int> rank{};
};

/// A problem or an option breaks a rule. The message names the field, the value and the rule.
class SOWER_API InvalidInput : public Error {
 public:
  using Error::Error;

  /// The field at fault; the first, if the message names several. Empty if it names none.
  [[nodiscard]] std::optional<Field> field() const;
};

/// The requested device is missing, or a call to it failed.
class SOWER_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// The device cannot hold the solve.
class SOWER_API OutOfMemory : public DeviceError {
 public:
  /// Takes the text of `what()`, and the value of bytes_needed().
  OutOfMemory(const std::string& message, std::size_t bytes_needed)
      : DeviceError(message), bytes_needed_(bytes_needed) {}

  /// What the solve held, plus the request that failed.
  [[nodiscard]] std::size_t bytes_needed() const { return bytes_needed_; }

 private:
  std::size_t bytes_needed_;
};

}  // namespace sower
