#include "kernels/cuda/crossing.cuh"
#include "kernels/cuda/crossing_kernel.cuh"

namespace sower::kernels::cuda {
namespace {

template <class Real>
struct CrossingKernel {
  void (*entry)(CrossingLaunch<Real>);
  int threads;
  int block_rows;
};

template <class Real, class Tiles>
CrossingKernel<Real> crossing_with() {
  return {cross_draws<Real, Tiles>, Tiles::kThreads, Tiles::kBlockRows};
}

template <class Real, Form F>
CrossingKernel<Real> crossing_for_form(const PairPass& pass) {
  if constexpr (F != Form::arc) {
    if (!is_narrow(pass)) return crossing_with<Real, WideTiles<Real, F>>();
  }
  return crossing_with<Real, NarrowTiles<Real, F, kNarrowCrossingThreads>>();
}

template <class Real>
CrossingKernel<Real> choose_crossing(const PairPass& pass) {
  if constexpr (sizeof(Real) == 4) {
    if (pass.uses_product()) return crossing_for_form<Real, Form::product>(pass);
  }
  switch (pass.cost.kind) {
    case CostKind::squared: return crossing_for_form<Real, Form::squared>(pass);
    case CostKind::euclidean: return crossing_for_form<Real, Form::euclidean>(pass);
    case CostKind::manhattan: return crossing_for_form<Real, Form::manhattan>(pass);
    case CostKind::arc: return crossing_for_form<Real, Form::arc>(pass);
    default: return crossing_with<Real, TableTiles<Real>>();
  }
}

template <class Real>
void launch_crossing_in(const Context& context, const StepLaunch& steps, Index most_in_flight,
                        Buffer<std::byte>& scratch) {
  CrossingLaunch<Real> launch{steps};
  // Doubles are rare enough that their kernels are built for the difference form alone.
  if (sizeof(Real) == 8) launch.steps.problem.as_product = false;
  const SamplingProblem& problem = launch.steps.problem;
  const PairPass pass = crossing_pass(problem);
  const CrossingKernel<Real> kernel = choose_crossing<Real>(pass);
  const bool geometry = pass.cost.has_geometry();
  launch.padded = static_cast<int>(round_up(steps.batch.block, kernel.block_rows));
  launch.stride = geometry ? record_stride<Real>(pass) : 0;
  launch.scaling = pass.scaling();

  const Index gathered_bytes =
      geometry ? launch.stride * sizeof(Real) : sizeof(double) + sizeof(Id);
  const Index block_bytes = 2 * launch.padded * (Index{sizeof(Drawn<Real>)} + gathered_bytes);
  const Index points = problem.source.side.count + problem.support.side.count;
  const Index affordable =
      greater(greater(kLeastCrossingBytes, kCrossingBytesPerPoint * points) / block_bytes,
              Index{context.multiprocessors});
  const Index resident =
      context.multiprocessors * context.tuning.crossing_threads_per_multiprocessor / kernel.threads;
  const Index most =
      greater(Index{1}, lesser(lesser(affordable, resident), most_in_flight / steps.batch.block));
  // As few blocks of threads as need no more turns, so that the last turn is not a lonely one.
  const Index blocks = divide_up(steps.batch.blocks(), divide_up(steps.batch.blocks(), most));
  if (scratch.size() < blocks * block_bytes) {
    scratch = {};
    scratch = Buffer<std::byte>(*context.backend, blocks * block_bytes);
  }

  // The slots are a multiple of 128, which keeps each array aligned.
  const Index slots = 2 * blocks * launch.padded;
  launch.drawn = reinterpret_cast<Drawn<Real>*>(scratch.data());
  if (geometry) {
    launch.records = reinterpret_cast<Real*>(launch.drawn + slots);
  } else {
    launch.potentials = reinterpret_cast<double*>(launch.drawn + slots);
    launch.ids = reinterpret_cast<Id*>(launch.potentials + slots);
  }
  context.launch(kernel.entry, grid_of(blocks), kernel.threads, launch);
}

}  // namespace

void launch_crossing(const Context& context, const StepLaunch& steps, Index most_in_flight,
                     Buffer<std::byte>& scratch) {
  (steps.problem.single_precision
       ? launch_crossing_in<float>
       : launch_crossing_in<double>)(context, steps, most_in_flight, scratch);
}

}  // namespace sower::kernels::cuda
