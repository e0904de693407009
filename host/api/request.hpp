#pragma once

#include <sower/problems.hpp>

namespace sower {

/// An EstimateProblem or a TransportProblem.
struct Request {
  const Measure& source;
  const Measure& support;
  const Cost& cost;
  std::optional<double> epsilon;
  std::optional<double> eta;
  bool is_transport;
  /// Turned off to test sgd's estimate, on which it must rely for large problems.
  bool exact_checks = true;
};

inline Request request_of(const EstimateProblem& problem) {
  return {problem.source, problem.prior, problem.cost, problem.epsilon, problem.eta, false};
}

inline Request request_of(const TransportProblem& problem) {
  return {problem.source, problem.target, problem.cost, problem.epsilon, std::nullopt, true};
}

/// Refuses numbers out of their range, before any work is done.
void check_ranges(const Request& request, const Options& options);

}  // namespace sower
