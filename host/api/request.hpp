#pragma once

#include "host/intake/given.hpp"

namespace sower {

/// Any of the public problems.
struct Request {
  Given given;
  std::optional<double> epsilon{};
  std::optional<double> eta{};
  bool debiased = false;
  bool free_support = false;
  /// For a stream. `given` gets its first piece.
  const std::variant<Draws, Chunks>* stream = nullptr;
  /// Turned off to test the estimates on which large problems must rely.
  bool exact_checks = true;
  /// Turned off where the callback scores the solve.
  bool times_callback = true;
  /// For a term of a divergence: the error that its objective may have.
  std::optional<double> objective_tolerance{};
  /// Whether it continues sweeps that began as multiscale, and may end on an estimate as they may.
  bool continues_levels = false;
  /// Whether the warm start is of another problem, which may be far from this one.
  bool doubts_start = false;
  /// Whether a barycenter's inputs have already been moved together.
  bool is_centred = false;
  /// Whether the support is one that the library chose.
  bool has_own_support = false;
  std::optional<CrossValidation> cross_validation{};
};

Request request_of(const EstimateProblem& problem);
Request request_of(const TransportProblem& problem);
Request request_of(const BarycenterProblem& problem);
Request request_of(const DeconvolveProblem& problem);
Request request_of(const MixtureProblem& problem);
/// Reads the first piece.
Request request_of(const StreamProblem& problem, Task task = Task::estimate);

/// Whether it is maximum likelihood with no support, whose atoms may then lie anywhere.
bool finds_own_atoms(const Request& request);

std::uint64_t seed_of(const Method& method);

/// Refuses numbers out of their range, before any work is done.
void check_ranges(const Request& request, const Options& options);

}  // namespace sower
