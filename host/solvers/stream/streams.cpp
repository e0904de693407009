#include "host/solvers/stream/streams.hpp"

#include "host/solvers/sinkhorn/sinkhorn.hpp"

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

constexpr Index kDefaultMostDraws = Index{1} << 30;
constexpr Index kFewestBatchesInStage = 8;

void count_draws(Monitor& monitor, Index draws) {
  monitor.count_samples(draws);
  monitor.count_pairs(draws);
}

/// The exact answer for the first piece, more or less.
Vec first_iterate(const Problem& problem, const SolverSettings& settings, Vec start,
                  Monitor& monitor) {
  if (!start.empty()) return start;
  SinkhornIteration iteration(problem, {.tolerance = 1e-3, .precision = settings.precision}, {},
                              monitor);
  for (int sweep = 0; sweep < 100 && !iteration.advance(); ++sweep) {
  }
  return iteration.best().exists() ? iteration.take_best().point.psi : iteration.iterate().clone();
}

/// The iterate, and the log step of sgd with a piece's exact column sums in place of one pair's.
class StochasticSteps {
 public:
  StochasticSteps(const Problem& problem, const SolverSettings& settings, Monitor& monitor)
      : problem_(problem),
        passes_(problem,
                {problem.epsilon, first_arithmetic(problem, settings.precision),
                 slack_for(problem, settings.tolerance), false},
                monitor) {}

  struct Response {
    SourcePasses passes;
    /// Of the plan's second marginal.
    Vec log_marginal;
  };

  [[nodiscard]] Response respond(const Cloud& piece, const Vec& psi, const Vec& log_nu) const {
    const double epsilon = problem_.epsilon;
    SourcePasses done = passes_.there_and_back(piece, with_weights(log_nu, psi, epsilon));
    Vec log_marginal = combine({{1, log_nu}, {1 / epsilon, psi}, {-1 / epsilon, done.psi}});
    return {std::move(done), std::move(log_marginal)};
  }

  /// `share` is the piece's part of all the mass seen so far.
  [[nodiscard]] Vec step(const Cloud& piece, const Vec& start, double share) const {
    const double epsilon = problem_.epsilon;
    const double stiffness = problem_.eta / epsilon;
    const double g = std::min(
        {std::min(1.0, stiffness) / 2, 2 * std::max(1.0, stiffness) * share, std::sqrt(share)});
    const Target target = target_of(problem_, start);
    const Vec psi = combine({{1, start}}, -target.mean);
    const Vec exact = respond(piece, psi, target.log_weights).passes.psi;
    return combine({{-epsilon, log_add(combine({{-1 / epsilon, psi}}, std::log1p(-g)),
                                       combine({{-1 / epsilon, exact}}, std::log(g)))}});
  }

  /// A result whose error is what one piece says of it.
  [[nodiscard]] Fit rough_fit(Vec psi) const {
    const Target target = target_of(problem_, psi);
    Response seen = respond(problem_.source, psi, target.log_weights);
    Fit fit;
    fit.objective = seen.passes.mean + target.value;
    fit.error = 1 + divergence(seen.log_marginal, target.log_weights);
    fit.point = {std::move(seen.passes.a), std::move(psi)};
    return fit;
  }

 private:
  const Problem& problem_;
  Passes passes_;
};

/// Tests a candidate on batches that it has not seen.
class Trial {
 public:
  Trial(const Problem& problem, Vec psi)
      : problem_(problem),
        psi_(std::move(psi)),
        target_(target_of(problem, psi_)),
        marginals_(filled(problem.backend(), psi_.size(), 0)) {}

  void add(const StochasticSteps& steps, const Cloud& batch) {
    const auto seen = steps.respond(batch, psi_, target_.log_weights);
    const auto size = static_cast<double>(batch.count);
    marginals_ = combine({{1, marginals_}, {size, exponential(seen.log_marginal)}});
    scatter_ += size * size * divergence(seen.log_marginal, target_.log_weights);
    row_sum_ += size * seen.passes.mean;
    points_ += size;
  }

  /// The certificate of the batches' mean marginal, with room for its own sampling error.
  void conclude(Fit& fit) {
    const Vec marginal = combine({{1 / points_, marginals_}});
    const double gain = std::max(1.0, problem_.epsilon / problem_.eta);
    fit.error =
        gain * gain *
        (divergence(logarithm(marginal), target_.log_weights) + scatter_ / (points_ * points_));
    fit.objective = row_sum_ / points_ + target_.value;
    fit.gradient_norm = norm(combine({{1, marginal}, {-1, target_.weights}}));
    fit.point.psi = std::move(psi_);
  }

 private:
  const Problem& problem_;
  Vec psi_;
  Target target_;
  Vec marginals_;
  double scatter_ = 0;
  double row_sum_ = 0;
  double points_ = 0;
};

Fit cut_short(const StochasticSteps& steps, Vec psi, Status status, Monitor& monitor) {
  monitor.wind_down();
  Fit fit = steps.rough_fit(std::move(psi));
  fit.status = status;
  return fit;
}

/// Both passes of a sweep, one chunk at a time. Its `a` is that of the last chunk.
SourcePasses sweep_chunks(const Passes& passes, const Vec& potential, Index chunks,
                          const ReadPiece& read, double log_total) {
  const double epsilon = passes.epsilon();
  SourcePasses whole;
  Vec log_sums;
  for (Index index = 0; index < chunks; ++index) {
    const TakenCloud chunk = read(index);
    SourcePasses part = passes.there_and_back(chunk.cloud, potential);
    const double log_share = chunk.log_total - log_total;
    Vec term = combine({{-1 / epsilon, part.psi}}, log_share);
    log_sums = index == 0 ? std::move(term) : log_add(log_sums, term);
    whole.mean += std::exp(log_share) * part.mean;
    whole.size = std::max(whole.size, part.size);
    whole.a = std::move(part.a);
  }
  whole.psi = combine({{-epsilon, log_sums}});
  return whole;
}

}  // namespace

Fit solve_from_draws(const Problem& problem, const SolverSettings& settings, const ReadPiece& draw,
                     Vec start, Monitor& monitor) {
  const StochasticSteps steps(problem, settings, monitor);
  const Index most = monitor.stop().max_samples.value_or(kDefaultMostDraws);
  const Index largest_batch = problem.backend().capabilities().gpu ? 1 << 20 : 1 << 16;
  Vec psi = filled(problem.backend(), problem.support.count, 0);
  Fit fit;
  std::optional<Status> status;
  try {
    psi = first_iterate(problem, settings, std::move(start), monitor);
    Index drawn = problem.source.count;
    count_draws(monitor, drawn);
    // Each stage tests the mean iterate of the stage before.
    for (Vec mean = psi.clone(); !status;) {
      Trial trial(problem, mean.clone());
      const Index stage_start = drawn;
      Index batches = 0;
      do {
        const Cloud batch =
            draw(std::clamp<Index>(std::min(drawn / 32, most - drawn), 256, largest_batch)).cloud;
        drawn += batch.count;
        count_draws(monitor, batch.count);
        monitor.count_iterations(1);
        trial.add(steps, batch);
        const auto size = static_cast<double>(batch.count);
        psi = steps.step(batch, psi, size / static_cast<double>(drawn));
        const double share = size / static_cast<double>(drawn - stage_start);
        mean = combine({{1 - share, mean}, {share, psi}});
        if (drawn >= most) status = Status::max_samples;
        if (monitor.iterations_left() <= 0) status = Status::max_iterations;
      } while (!status && (++batches < kFewestBatchesInStage || drawn < 2 * stage_start));
      if (status && fit.exists()) break;
      trial.conclude(fit);
      monitor.report(fit);
      if (!status && fit.error <= settings.tolerance) status = Status::converged;
      monitor.checkpoints().save([&](Archive& archive) { archive.on_support("psi", mean); });
    }
  } catch (const Interrupted& interruption) {
    if (!fit.exists()) return cut_short(steps, std::move(psi), interruption.status, monitor);
    status = interruption.status;
  }
  fit.status = *status;
  fit.precision = precision_of(first_arithmetic(problem, settings.precision));
  return fit;
}

Fit solve_from_chunks(Problem& problem, const SolverSettings& settings, Index chunks,
                      const ReadPiece& read, Vec start, Monitor& monitor) {
  const StochasticSteps steps(problem, settings, monitor);
  const bool warm = !start.empty();
  Vec psi = filled(problem.backend(), problem.support.count, 0);
  kernels::LogSum total;
  // A stride that visits every chunk, and keeps a sorted source from coming in order.
  auto stride = static_cast<Index>(0.618 * static_cast<double>(chunks)) + 1;
  while (std::gcd(stride, chunks) > 1) ++stride;
  try {
    psi = first_iterate(problem, settings, std::move(start), monitor);
    for (Index seen = 0, index = 0; seen < chunks; ++seen) {
      index = (index + stride) % chunks;
      monitor.poll();
      const TakenCloud chunk = read(index);
      total = kernels::LogSum::join(total, {chunk.log_total, 1});
      // The bounds on rounding must hold for every chunk.
      Cloud& source = problem.source;
      source.squared_radius = std::max(source.squared_radius, chunk.cloud.squared_radius);
      source.squared_reach = std::max(source.squared_reach, chunk.cloud.squared_reach);
      count_draws(monitor, chunk.cloud.count);
      if (!warm && fits_floats(problem))
        psi = steps.step(chunk.cloud, psi, std::exp(chunk.log_total - total.value()));
    }
  } catch (const Interrupted& interruption) {
    return cut_short(steps, std::move(psi), interruption.status, monitor);
  }
  problem.pass_over_chunks = [&](const Passes& passes, const Vec& potential) {
    return sweep_chunks(passes, potential, chunks, read, total.value());
  };
  Fit fit = solve_by_sinkhorn(problem, settings, psi.clone(), monitor);
  problem.pass_over_chunks = nullptr;
  return fit.swept ? std::move(fit) : cut_short(steps, std::move(psi), fit.status, monitor);
}

}  // namespace sower
