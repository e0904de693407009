#include "host/api/solve.hpp"

#include <sower/problems.hpp>

namespace sower {

Solution estimate(const EstimateProblem& problem, const Options& options) {
  return solve(request_of(problem), options);
}

Solution transport(const TransportProblem& problem, const Options& options) {
  return solve(request_of(problem), options);
}

Solution barycenter(const BarycenterProblem& problem, const Options& options) {
  return solve(request_of(problem), options);
}

Deconvolution deconvolve(const DeconvolveProblem& problem, const Options& options) {
  return solve<Deconvolution>(request_of(problem), options);
}

Mixture mixture(const MixtureProblem& problem, const Options& options) {
  return solve<Mixture>(request_of(problem), options);
}

Solution estimate_stream(const StreamProblem& problem, const Options& options) {
  return solve(request_of(problem), options);
}

Solution transport_stream(const StreamProblem& problem, const Options& options) {
  return solve(request_of(problem, Task::transport), options);
}

}  // namespace sower
