#pragma once

#include <sower/sower.hpp>

#include <functional>

namespace sower::cli {

/// Consecutive rows, or inputs.
struct IndexRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// The ranks that run one command. Only the root, rank 0, prints and writes.
class RankGroup {
 public:
  explicit RankGroup(Communicator communicator = {}) : communicator_(std::move(communicator)) {}

  [[nodiscard]] bool several() const;
  [[nodiscard]] bool is_root() const;
  /// This rank's share of `count` rows or inputs.
  [[nodiscard]] IndexRange shard_of(std::size_t count) const;

  // Every rank makes each of these calls.

  /// If `work` throws on any rank, every rank throws the message of the first that found the fault.
  void run_on_all(const std::function<void()>& work) const;
  [[nodiscard]] double sum(double value) const;
  /// Each rank's rows of doubles, one after another.
  [[nodiscard]] Matrix gather_rows(const std::function<Matrix()>& own) const;

 private:
  Communicator communicator_;
};

}  // namespace sower::cli
