#pragma once

#include "host/intake/intake.hpp"
#include "host/plans/coupling.hpp"

#include <sower/solution.hpp>

#include <mutex>

namespace sower::detail {

struct SolutionState {
  /// First, so that it outlives every buffer.
  std::shared_ptr<Backend> backend;
  /// A Backend serves one thread at a time.
  std::mutex mutex;
  std::shared_ptr<const Intake> intake;
  Fit fit;
  Summary summary;
  Matrix support;
  /// Whether the problem's source is only the first piece of a stream.
  bool streamed = false;
  /// Whether it is only a stand-in for this rank's empty shard.
  bool is_placeholder = false;
  /// The answer in the caller's order, on the device and, once asked for, on the host.
  Vec weights;
  std::vector<double> host_weights;
  /// Only for a relaxed source: the logs of the normalised plan's first marginal.
  Vec log_rows;
  /// For a measure's own term of a divergence.
  struct Term {
    std::uint64_t fingerprint;
    bool has_default_goal;
  };
  std::optional<Term> term;
  std::vector<HeldOutScore> cv_curve;
  /// For a barycenter of far inputs, the solve with them moved together.
  std::shared_ptr<const SolutionState> centred;

  [[nodiscard]] Solved solved() const {
    return {
        intake->problem,          fit,
        intake->source_placement, intake->support_placement,
        summary.tolerance,        log_rows.empty() ? intake->problem.source.log_weights : log_rows};
  }

  /// The caller's coordinates of one side, from the solve's own copy. For a barycenter, those of
  /// every input, or of one layer.
  [[nodiscard]] std::vector<double> given_points(Onto side) const;
  /// One value a point, in the caller's order. A point that no plan reaches may have none, and gets
  /// 0.
  [[nodiscard]] std::vector<double> exported(Onto side, Vec values) const;
  /// Refuses, for a stream, a call that needs the source.
  void check_source_is_held(std::string_view call) const;

  /// Refuses, with several ranks, a call that needs the other ranks' points.
  void check_source_is_whole(std::string_view call) const;
  /// The rows of a result that are the caller's: none, for a stand-in.
  [[nodiscard]] Matrix own_rows(const Matrix& rows) const {
    return is_placeholder ? Matrix(std::vector<double>(), rows.columns()) : rows;
  }

  /// with_backend(), for work that every rank takes part in.
  template <class Work>
  auto with_ranks(const Work& work) {
    return intake->problem.ranks.together([&] { return with_backend(work); });
  }

  /// Has the back end to itself, and leaves it with no work queued, no threads and no spare
  /// memory.
  template <class Work>
  auto with_backend(const Work& work) {
    const std::scoped_lock lock(mutex);
    try {
      auto result = work(intake->problem);
      backend->release_resources();
      return result;
    } catch (const InvalidInput&) {
      backend->release_resources();
      throw;
    }
  }
};

}  // namespace sower::detail
