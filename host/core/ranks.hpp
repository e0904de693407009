#pragma once

#include "host/core/vectors.hpp"

#include <sower/options.hpp>

#include <exception>

namespace sower {

/// Unwinds a pass that is cut short. A solver catches it, and returns what it has.
struct Interrupted : std::exception {
  explicit Interrupted(Status why) : status(why) {}
  Status status;
};

/// The processes that share a solve. Each holds a shard, normalised to a total of 1, and its share
/// of the whole. Alone, every call returns what it is given.
///
/// All ranks make the same calls in the same order. One that fails or is interrupted says so in the
/// place of its next call, whichever that would have been, and the others throw from theirs.
class Ranks {
 public:
  Ranks() = default;
  explicit Ranks(const Communicator& communicator);

  [[nodiscard]] bool several() const { return static_cast<bool>(state_); }
  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  [[nodiscard]] double share() const;
  /// From each shard's total as given. Returns the log of their sum.
  double set_shares(double log_total, double least = 0) const;  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] std::vector<std::vector<double>> gather(std::span<const double> values) const;
  [[nodiscard]] std::vector<double> concatenate(std::span<const double> values) const;
  [[nodiscard]] double sum(double value) const;
  /// Of the ranks before this one.
  [[nodiscard]] double sum_before(double value) const;
  [[nodiscard]] double max(double value) const;
  [[nodiscard]] bool any(bool value) const { return max(value ? 1 : 0) > 0; }

  /// These weight each rank by its share.
  [[nodiscard]] double mean(double value) const;
  [[nodiscard]] double root_mean_square(double value) const;
  [[nodiscard]] std::vector<double> mean(std::vector<double> values) const;
  [[nodiscard]] Vec mean(Vec values) const;
  /// From the softmins over each shard to the one over the whole source.
  [[nodiscard]] Vec join_softmins(Vec softmin, double epsilon) const;

  [[noreturn]] void interrupt(Status status) const;

  /// Runs work that makes calls here. If it throws on any rank, it throws on all.
  template <class Work>
  auto together(const Work& work) const {  // NOLINT(modernize-use-nodiscard)
    try {
      auto result = work();
      meet(0);
      return result;
    } catch (...) {
      announce_failure();
      throw;
    }
  }

 private:
  struct State;

  /// Checks that every rank is well, and is about to exchange `count` values.
  void meet(Index count) const;
  void announce_failure() const;

  std::shared_ptr<State> state_;
};

}  // namespace sower
