#include "host/solvers/sinkhorn/kept_solve.hpp"

#include "host/accuracy/sweep.hpp"
#include "host/marginals/dual.hpp"
#include "host/solvers/correction/cell_newton.hpp"
#include "host/solvers/sinkhorn/epsilon_scaling.hpp"
#include "host/solvers/sinkhorn/safeguard.hpp"

#include <numeric>

namespace sower {
namespace {

constexpr Index kMostKeptSweeps = 400;
/// The rate of contraction is taken over this many.
constexpr Index kKeptSweepsForRate = 6;
/// Measured: Newton's method takes about as long as this many sweeps over the same pairs.
constexpr double kPriceOfNewton = 150;
/// Before it, for the errors that are local. Each would cost it a step.
constexpr Index kSweepsBeforeNewton = 3;
constexpr int kMostNewtonSolves = 3;
/// Of the root of the residual: the mass that Newton's method may leave unmatched.
constexpr double kMismatchShare = 0.1;
constexpr double kRoughMismatchShare = 0.003;

bool is_slow(const std::vector<double>& lowest, double wanted) {
  if (std::ssize(lowest) <= kKeptSweepsForRate) return false;
  const double rate = std::log(lowest.end()[-1 - kKeptSweepsForRate] / lowest.back());
  return kKeptSweepsForRate * std::log(lowest.back() / wanted) > kPriceOfNewton * rate;
}

}  // namespace

KeptSolver::Solved KeptSolver::by_newton(const Vec& a, const Goal& goal, double mismatch) const {
  const double epsilon = goal.epsilon;
  const KeptPairs::Lists& lists = memory_.kept.value().lists(Onto::support);
  const SourceMarginal rows(problem_, a);
  const Vec potential = with_weights(rows.log_weights(), a, epsilon);
  CellProblem cells{.blocks = {},
                    .mixing = {},
                    .log_prior = problem_.support.log_weights.to_host(),
                    .tilt = epsilon / problem_.eta,
                    .source_tilt = epsilon / (problem_.source_eta - epsilon)};
  cells.blocks.push_back(
      {rows.weights().to_host(),
       combine({{1 / epsilon, gather(potential, lists.partners)}, {-1 / epsilon, lists.costs}})
           .to_host(),
       lists.starts.to_host(), lists.partners.to_host()});
  const std::vector<double>& masses = cells.blocks[0].masses;
  const double total = std::reduce(masses.begin(), masses.end());
  for (Id j = 0; j < problem_.support.count; ++j) cells.mixing.push_back({j, j, total});
  const CellSolution solved =
      solve_cells(std::move(cells), mismatch, monitor_, goal.travel / epsilon);
  return {.psi = combine({{epsilon, Vec::from_host(problem_.backend(), solved.psi)}}),
          .went_far = solved.went_far};
}

KeptSolver::Solved KeptSolver::solve(Vec start, const Goal& goal) {
  const Passes passes(problem_,
                      {.epsilon = goal.epsilon, .memory = &memory_, .forbids_dropped_pairs = true},
                      monitor_);
  const bool stiff = is_stiff(problem_, goal.epsilon);
  Anderson anderson(std::move(start), {});
  Safeguard safeguard;
  std::vector<double> lowest;
  double mismatch = kMismatchShare * std::sqrt(goal.residual);
  double first_residual = kInfinity;
  for (Index sweeps = 0, solves = 0; sweeps < kMostKeptSweeps; ++sweeps) {
    Sweep sweep(problem_, passes, anderson.iterate());
    anderson.measure(sweep.residuals, sweep.relevance);
    const Certificate proof = sweep.certificate();
    if (sweeps == 0) first_residual = proof.residual;
    if (proof.residual <= std::max(goal.residual, proof.floor())) break;
    if (!proof.is_finite() && !anderson.has_extrapolated()) break;
    if (!safeguard.choose_start(anderson, sweep, proof, goal.epsilon, Gaps::none)) continue;
    lowest.push_back(safeguard.lowest_residual());
    needs_newton_ |= stiff && is_slow(lowest, goal.residual);
    if (!needs_newton_ || std::ssize(lowest) < kSweepsBeforeNewton) continue;
    if (solves++ == kMostNewtonSolves) break;
    const double rough = goal.may_be_rough ? kRoughMismatchShare * std::sqrt(proof.residual) : 0;
    Solved stepped = by_newton(sweep.point.a, goal, std::max(rough, mismatch));
    if (stepped.went_far || rough > mismatch)
      return {std::move(stepped.psi), first_residual, stepped.went_far, true};
    anderson.restart_from(std::move(stepped.psi));
    safeguard.forget();
    lowest.clear();
    mismatch *= kMismatchShare;
  }
  return {anderson.stored_iterate(), first_residual};
}

}  // namespace sower
