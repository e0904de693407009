#pragma once

#include "host/checkpoints/archive.hpp"
#include "host/core/message.hpp"

#include <sower/options.hpp>

#include <chrono>

namespace sower {

/// Decides when a solve is saved, and holds what it resumes from.
class Checkpointer {
 public:
  using Fields = std::function<void(Archive&)>;

  /// Saves nothing, and has nothing to resume from.
  Checkpointer() = default;
  /// Throws InvalidInput if the path cannot be written, or holds anything but a checkpoint; and
  /// when resuming, if that is damaged or is of another problem.
  Checkpointer(const Checkpoint& settings, std::uint64_t fingerprint, const CallersView& view,
               Warn warn);

  /// A failure is a warning, since the solve is worth more than its checkpoint.
  void save(const Fields& fields);
  void save_if_due(const Fields& fields);
  /// Does nothing unless the solve resumes.
  void load(const Fields& fields);

 private:
  using Clock = std::chrono::steady_clock;

  Checkpoint settings_;
  std::uint64_t fingerprint_ = 0;
  std::optional<CallersView> view_;
  Warn warn_;
  std::optional<Snapshot> resumed_;
  Clock::time_point last_save_ = Clock::now();
  double seconds_to_save_ = 0;
};

}  // namespace sower
