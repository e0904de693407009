#pragma once

#include "host/api/request.hpp"
#include "host/intake/intake.hpp"
#include "host/problem/fit.hpp"
#include "host/solvers/batch/head_starts.hpp"
#include "kernels/backend.hpp"

namespace sower {

using SolvedState = std::shared_ptr<detail::SolutionState>;

/// On the given back end, or else on the device that the options choose.
SolvedState solve_to_state(Request request, const Options& options,
                           std::shared_ptr<kernels::Backend> backend = nullptr);

/// The two halves of a solve on a fixed support, so that a batch can check all its members before
/// it works on any. The request and the options must outlive it.
class PreparedSolve {
 public:
  /// Takes in the request. `state` has the back end, and any warnings so far.
  PreparedSolve(SolvedState state, const Request& request, const Options& options,
                Monitor::Clock::time_point start_time, const Ranks& ranks = {});

  [[nodiscard]] const Problem& problem() const { return intake_->problem; }
  [[nodiscard]] const SolverSettings& settings() const { return settings_; }

  SolvedState finish(const HeadStart& head_start = {});
  /// For a support that was found together with its masses, and with what is known of its error.
  SolvedState adopt(const std::vector<double>& masses, Fit found, const SolverSettings& settings,
                    Monitor& monitor);

 private:
  SolvedState state_;
  const Request* request_;
  const Options* options_;
  Monitor::Clock::time_point start_time_;
  std::shared_ptr<Intake> intake_;
  SolverSettings settings_;
};

template <class Result = Solution>
Result solve(const Request& request, const Options& options,
             std::shared_ptr<kernels::Backend> backend = nullptr) {
  return Result(solve_to_state(request, options, std::move(backend)));
}

}  // namespace sower
