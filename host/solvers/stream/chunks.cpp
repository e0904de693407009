#include "host/solvers/stream/chunks.hpp"

#include "host/softmin/rounding.hpp"
#include "host/solvers/sinkhorn/sinkhorn.hpp"
#include "host/solvers/stream/piece_steps.hpp"

#include <numbers>
#include <numeric>

namespace sower {
namespace {

/// A stride that visits every chunk, and keeps a sorted source from coming in order.
Index golden_stride(Index chunks) {
  auto stride = static_cast<Index>(static_cast<double>(chunks) / std::numbers::phi) + 1;
  while (std::gcd(stride, chunks) > 1) ++stride;
  return stride;
}

/// The first pass, a chunk a step. It finds the source's mass, and a start for the sweeps.
class FirstPassIteration final : public Iteration {
 public:
  FirstPassIteration(const Problem& problem, Index chunks,
                     const std::function<TakenCloud(Index)>& read, Vec start,
                     const SolveContext& solve)
      : Iteration({problem, solve.settings.precision}),
        problem_(problem),
        chunks_(chunks),
        stride_(golden_stride(chunks)),
        read_(read),
        monitor_(solve.monitor),
        steps_(problem, solve.settings, precision_.arithmetic(), solve.monitor),
        warm_(!start.empty()),
        psi_(std::move(start)) {}

  /// The caller's limit counts sweeps.
  [[nodiscard]] Limits limits(const Stop& /*stop*/) const override { return {}; }

  Outcome begin() override {
    psi_ = steps_.first_iterate(psi_);
    return {};
  }

  Outcome step(const Budget& /*budget*/) override {
    monitor_.poll();
    index_ = (index_ + stride_) % chunks_;
    const TakenCloud chunk = read_(index_);
    total_ = kernels::LogSum::join(total_, {chunk.log_total, 1});
    steps_.count_points(chunk.cloud);
    fits_floats_ = fits_floats_ && fits_floats(problem_, chunk.cloud.squared_reach);
    if (!warm_ && fits_floats_)
      psi_ = steps_.step(chunk.cloud, psi_, std::exp(chunk.log_total - total_.value()));
    return {.dead_end = ++seen_ == chunks_ ? std::optional(Status::stalled) : std::nullopt};
  }

  Fit conclude(Status status) override {
    if (psi_.empty()) psi_ = filled(problem_.backend(), problem_.support.count, 0);
    Fit fit = is_complete() ? Fit{.point = {{}, std::move(psi_)}}
                            : steps_.unmeasured_fit(std::move(psi_));
    fit.status = status;
    return fit;
  }

  [[nodiscard]] bool is_complete() const { return seen_ == chunks_; }
  [[nodiscard]] double log_total() const { return total_.value(); }
  [[nodiscard]] bool every_chunk_fits_floats() const { return fits_floats_; }
  [[nodiscard]] const PieceSteps& steps() const { return steps_; }

 private:
  const Problem& problem_;
  Index chunks_;
  Index stride_;
  const std::function<TakenCloud(Index)>& read_;
  Monitor& monitor_;
  PieceSteps steps_;
  bool warm_;
  Vec psi_;
  Index index_ = 0;
  Index seen_ = 0;
  kernels::LogSum total_;
  bool fits_floats_ = true;
};

}  // namespace

Fit solve_from_chunks(const Problem& problem, Index chunks,
                      const std::function<TakenCloud(Index)>& read, Vec start,
                      const SolveContext& solve) {
  // Without a prior, one pass leaves the potentials far to go, which is quicker at a larger
  // epsilon.
  const double start_error = start.empty() && problem.marginal->is_fixed() ? kInfinity : 0;
  FirstPassIteration first_pass(problem, chunks, read, std::move(start), solve);
  Fit rough = drive(first_pass, solve);
  if (!first_pass.is_complete()) return rough;

  const ChunkedSource source{chunks, [&](Index index) -> ChunkedSource::Chunk {
                               TakenCloud chunk = read(index);
                               return {std::move(chunk.cloud),
                                       chunk.log_total - first_pass.log_total()};
                             }};
  SolveContext sweeping = solve;
  if (!first_pass.every_chunk_fits_floats()) sweeping.settings.precision = Precision::f64;
  Fit fit = solve_by_sinkhorn(problem, rough.point.psi.clone(), sweeping,
                              {.chunks = &source, .start_error = start_error});
  if (fit.swept) return fit;
  Fit unswept = first_pass.steps().unmeasured_fit(std::move(rough.point.psi));
  unswept.status = fit.status;
  unswept.precision = rough.precision;
  return unswept;
}

}  // namespace sower
