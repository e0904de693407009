#include "kernels/buffer.hpp"
#include "kernels/cuda/calls.cuh"
#include "kernels/cuda/sample_kernels.cuh"
#include "kernels/functor_requests.hpp"

namespace sower::kernels::cuda {
namespace {

template <class Real>
class CudaSampler final : public Sampler {
 public:
  CudaSampler(const Context& context, const SamplingProblem& problem)
      : context_(context),
        cost_(problem.cost),
        sum_parts_(*context.backend, reduce_blocks_for(problem.support.side.count)) {
    const CostScaling scaling = split_factor(cost_.kind, 1 / problem.epsilon);
    launch_.problem = problem;
    launch_.problem.cost.functor = nullptr;  // a host object, of no use to a kernel
    launch_.cost_factor = scaling.after;
    if (!cost_.has_geometry()) return;
    launch_.packets_per_point = static_cast<int>(divide_up(cost_.dimension, Packet<Real>::kSize));
    source_ = pack(problem.source.side, scaling.before);
    support_ = pack(problem.support.side, scaling.before);
    launch_.source_records = source_.data();
    launch_.support_records = support_.data();
  }

  void run_batch(Index first, Index count) override {
    const SamplingProblem& problem = launch_.problem;
    const double hottest = greater(problem.source.top_probability, problem.support.top_probability);
    const Index threads = lesser(Index{context_.multiprocessors} * kSampleThreadsPerMultiprocessor,
                                 static_cast<Index>(kSampleThreadsPerPoint / hottest));
    const int block = threads < kSampleThreads ? kWarp : kSampleThreads;
    run(first, count, [&](const SampleLaunch<Real>& part) {
      context_.launch(take_steps<Real>, grid_of(divide_up(lesser(threads, part.count), block)),
                      block, part);
    });
  }

  void run_sequence(Index first, Index count) override {
    run(first, count, [&](const SampleLaunch<Real>& part) {
      context_.launch(take_steps_in_sequence<Real>, grid_of(1), 1, part);
    });
  }

  void refresh_sum() override {
    const DeviceScope scope(context_.ordinal);
    const SamplingProblem& problem = launch_.problem;
    context_.launch(reduce_sum<false>, grid_of(sum_parts_.size()), kReduceThreads, problem,
                    problem.support.side.count, sum_parts_.data());
    context_.launch(reduce_sum<true>, grid_of(1), kReduceThreads, problem, sum_parts_.size(),
                    sum_parts_.data());
  }

 private:
  [[nodiscard]] Buffer<Packet<Real>> pack(const Side& side, double scale) const {
    Buffer<Packet<Real>> records(*context_.backend, side.count * launch_.packets_per_point);
    launch_each(context_, side.count,
                PackPoints<Real>{side, cost_.dimension, scale,
                                 launch_.packets_per_point * Packet<Real>::kSize,
                                 reinterpret_cast<Real*>(records.data())});
    return records;
  }

  template <class Steps>
  void run(Index first, Index count, const Steps& steps) {
    const DeviceScope scope(context_.ordinal);
    SampleLaunch<Real> part = launch_;
    part.batch_start = part.first = first;
    part.count = count;
    if (cost_.kind != CostKind::functor) {
      steps(part);
      return;
    }
    Backend& backend = *context_.backend;
    const Index round = lesser(count, kFunctorTileEntries);
    Buffer<Id> sources(backend, round);
    Buffer<Id> supports(backend, round);
    Buffer<double> costs(backend, round);
    part.costs = costs.data();
    for (; part.first < first + count; part.first += round) {
      part.count = lesser(round, first + count - part.first);
      launch_each(context_, part.count,
                  ListPairs{part.problem, part.first, sources.data(), supports.data()});
      backend.evaluate_functor(*cost_.functor, request_pairs(cost_, sources.data(), supports.data(),
                                                             part.count, costs.data()));
      steps(part);
    }
  }

  const Context& context_;
  CostView cost_;
  SampleLaunch<Real> launch_{};
  Buffer<Packet<Real>> source_;
  Buffer<Packet<Real>> support_;
  Buffer<LogSum> sum_parts_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Context& context, const SamplingProblem& problem) {
  if (problem.single_precision) return std::make_unique<CudaSampler<float>>(context, problem);
  return std::make_unique<CudaSampler<double>>(context, problem);
}

}  // namespace sower::kernels::cuda
