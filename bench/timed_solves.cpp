#include "bench/timed_solves.hpp"

#include "host/api/solve.hpp"
#include "host/problem/intake.hpp"
#include "host/problem/placement.hpp"
#include "host/solvers/passes.hpp"

#include <map>

namespace sower::bench {

using problems::KnownProblem;

Timed timed_solve(const Run& run, const KnownProblem& known, Options options) {
  const std::shared_ptr<Backend> backend = run.backend();
  options.device = run.device;
  const Solution fit = solve(request_of(known.problem), options, backend);
  return {fit.summary().seconds, known.error_of(fit), fit.summary(), backend->peak_bytes()};
}

std::vector<std::pair<std::string, Method>> every_method() {
  return {{"sgd", Sgd{}}, {"sinkhorn", Sinkhorn{}}, {"multiscale", Multiscale{}}};
}

double usual_epsilon(int dimension) {
  const std::map<int, double> usual{{2, 0.001}, {3, 0.01}, {8, 0.1}, {64, 0.5}, {512, 1.5}};
  return usual.at(dimension);
}

std::optional<Timed> AccuracySearch::reach(double goal) {
  std::optional<double>& tolerance = options_.stop.tolerance;
  // A proven error can be far above the true one, and the last solve shows by how much.
  const bool proven = last_ && last_->summary.certified;
  double next = last_ ? goal * std::max(4.0, proven ? last_->summary.error / last_->true_error : 0)
                      : goal * (std::holds_alternative<Sinkhorn>(options_.method) ? 100 : 4);
  while (!last_ || (last_->summary.converged() && last_->true_error > goal)) {
    tolerance = last_ ? std::min(next, 0.9 * last_->summary.error) : next;
    next = *tolerance / 2;
    last_ = timed_solve(run_, known_, options_);
  }
  if (!last_->summary.converged()) return std::nullopt;
  // A short solve is at the mercy of noise.
  for (int repeat = 0; repeat < 3 && last_->seconds < 0.3 && !quick(); ++repeat) {
    last_->seconds = std::min(last_->seconds, timed_solve(run_, known_, options_).seconds);
  }
  return last_;
}

std::int64_t sweeps_to_true_error(const Run& run, const KnownProblem& known, double goal) {
  for (std::int64_t sweeps = 1; sweeps < 1000; ++sweeps) {
    const Stop stop{.tolerance = goal / 100, .max_iterations = sweeps};
    if (timed_solve(run, known, {Sinkhorn{}, stop}).true_error <= goal) return sweeps;
  }
  throw Error(known.name + " did not reach its goal");
}

double projected_sweep_seconds(const Run& run, const KnownProblem& known, bool skip_tiles,
                               double seconds) {
  const std::unique_ptr<Backend> backend = run.backend();
  Intake intake = take_in(*backend, request_of(known.problem).given);
  Problem& problem = intake.problem;
  problem.epsilon = *known.problem.epsilon;
  problem.eta = *known.problem.eta;
  if (skip_tiles) {
    Placement().order_in_space(problem.source);
    Placement().order_in_space(problem.support);
  }
  Monitor monitor;
  const Passes passes(
      problem, {problem.epsilon, Arithmetic::f32, slack_for(problem, 1e-4), skip_tiles}, monitor);
  const Vec zeros = filled(*backend, problem.support.count, 0);
  // Whole blocks of adjacent rows, from all over the cloud, since skipping depends on both.
  const Index block = std::min<Index>(problem.source.count, run.on_gpu() ? 1 << 16 : 4096);
  const Index blocks = problem.source.count / block;
  double spent = 0;
  Index done = 0;
  for (; done < blocks && (done == 0 || spent < seconds); ++done) {
    const Cloud rows = slice_of(problem.source, done * 37 % blocks * block, block);
    spent += best_seconds(
        1, {[&] {
          benchmark::DoNotOptimize(passes.onto_source(rows, problem.support, zeros).read(0));
        }})[0];
  }
  return 2 * spent * static_cast<double>(blocks) / static_cast<double>(done);
}

}  // namespace sower::bench
