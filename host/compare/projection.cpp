#include "host/compare/projection.hpp"

#include "host/api/request.hpp"
#include "host/compare/product_problems.hpp"
#include "host/intake/intake.hpp"
#include "host/marginals/marginal.hpp"
#include "host/problem/placement.hpp"
#include "host/softmin/passes.hpp"
#include "host/softmin/skipping.hpp"

#include <algorithm>
#include <deque>

namespace sower {

SweepCount count_sweeps(const std::string& name, const EstimateProblem& problem,
                        const problems::Proof& proof, double goal) {
  // The true error meets the goal a few sweeps before the proven bound does, but is known only once
  // the solve ends. So the last sweeps are kept; if the goal was met before them, the count is
  // high.
  constexpr std::size_t kKeptSweeps = 12;
  std::deque<std::pair<std::int64_t, std::vector<double>>> kept;
  bool proven = false;
  problems::Proof observed = proof;
  observed.options.on_progress = [&](const Progress& progress) {
    if (!progress.heartbeat && !proven) {
      kept.emplace_back(progress.iterations, progress.weights());
      if (kept.size() > kKeptSweeps) kept.pop_front();
      proven = progress.error <= goal;
    }
    return proof.options.on_progress ? proof.options.on_progress(progress) : Verdict::proceed;
  };
  SweepCount counted{problems::with_answer(name, problem, observed)};
  for (const auto& [sweeps, weights] : kept) {
    counted.sweeps = sweeps;
    if (problems::kl_divergence(counted.known.answer, weights) <= goal) break;
  }
  return counted;
}

std::int64_t sweeps_for_made_problem(std::size_t points, int dimension, double epsilon, double eta,
                                     const problems::Proof& proof, double goal) {
  constexpr std::size_t kMostSolvedPoints = std::size_t{1} << 13U;
  const auto small =
      problems::made_problem(std::min(points, kMostSolvedPoints), dimension, epsilon, eta, proof);
  return count_sweeps(small.name, small.problem, proof, goal).sweeps;
}

double projected_sweep_seconds(kernels::Backend& backend, const EstimateProblem& problem,
                               const Summary& summary, bool skip_tiles, double seconds) {
  Intake intake = take_in(backend, request_of(problem).given);
  Problem& whole = intake.problem;
  whole.epsilon = summary.epsilon;
  whole.eta = summary.eta;
  const PassSettings pass{whole.epsilon,
                          summary.precision == Precision::f64 ? Arithmetic::f64 : Arithmetic::f32,
                          whole.marginal->slack_for(whole, summary.tolerance), skip_tiles};
  for (Cloud* cloud : {&whole.source, &whole.support}) {
    Placement placement;
    placement.merge_equal_points(*cloud);
    if (is_sharp(whole, pass)) placement.order_in_space(*cloud);
  }
  const Vec zeros = filled(backend, whole.support.count, 0);
  // A gridded sweep does not divide into blocks, and is quick enough to time whole.
  constexpr double kLinearSecondsPerPoint = 5e-6;
  Monitor whole_clock;
  const Passes passes(whole, pass, whole_clock);
  if (passes.expected_seconds() <= kLinearSecondsPerPoint * static_cast<double>(whole.points())) {
    // The first one bins the points.
    static_cast<void>(passes.round_trip(zeros).psi.read(0));
    const double start = whole_clock.seconds();
    static_cast<void>(passes.round_trip(zeros).psi.read(0));
    return whole_clock.seconds() - start;
  }
  // How many tiles are skipped depends on where rows lie, so this times blocks of adjacent rows
  // from all over the cloud. Each block packs the columns again, so small ones would overstate.
  constexpr Index kCpuRows = 4096;
  constexpr Index kGpuRows = Index{1} << 16;
  // A prime, so that successive blocks lie far apart and seldom repeat.
  constexpr Index kStride = 37;
  const Index block =
      std::min(whole.source.count, backend.capabilities().gpu ? kGpuRows : kCpuRows);
  const Index blocks = whole.source.count / block;
  double spent = 0;
  Index done = 0;
  for (; done < blocks && (done == 0 || spent < seconds); ++done) {
    const Cloud rows = slice_of(whole.source, done * kStride % blocks * block, block);
    Monitor clock;
    const Vec softmin = Passes(whole, pass, clock).onto_source(rows, whole.support, zeros).values;
    static_cast<void>(softmin.read(0));  // waits for the device
    spent += clock.seconds();
  }
  // A sweep is a pass each way.
  return 2 * spent * static_cast<double>(whole.source.count) / static_cast<double>(done * block);
}

}  // namespace sower
