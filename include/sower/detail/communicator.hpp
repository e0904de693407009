#pragma once

// How the ranks of one solve talk. <sower/mpi.hpp> provides it. Not for direct use.

#include <sower/export.hpp>

#include <span>
#include <vector>

namespace sower::detail {

/// Every rank makes the same calls in the same order, and gets the same results.
class SOWER_API Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// Among the ranks on this machine.
  [[nodiscard]] virtual int local_rank() const = 0;

  /// Each rank's values, of any length.
  virtual std::vector<std::vector<double>> gather(std::span<const double> values) = 0;
  /// Each value becomes its sum over the ranks; or the log of the sum of its exponentials.
  virtual void add(std::span<double> values) = 0;
  virtual void add_logs(std::span<double> values) = 0;
};

}  // namespace sower::detail
