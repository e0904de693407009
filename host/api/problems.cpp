#include "host/api/batch.hpp"
#include "host/api/solve.hpp"

#include <sower/problems.hpp>

namespace sower {
namespace {

template <class AnyProblem>
std::vector<Request> requests_of(const std::vector<AnyProblem>& problems) {
  std::vector<Request> requests;
  requests.reserve(problems.size());
  for (const AnyProblem& problem : problems) requests.push_back(request_of(problem));
  return requests;
}

}  // namespace

std::vector<Solution> estimate_batch(const std::vector<EstimateProblem>& problems,
                                     const Options& options) {
  return solve_batch(requests_of(problems), options);
}

std::vector<Solution> transport_batch(const std::vector<TransportProblem>& problems,
                                      const Options& options) {
  return solve_batch(requests_of(problems), options);
}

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
