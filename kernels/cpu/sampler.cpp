// The log step without atomics. A batch reads the potentials from before it, so a point's steps
// reduce to factor <- (1 - g) factor + g D, and to one logarithm at the batch's end. Any thread
// evaluates a sample, but one thread owns each side and applies its samples in order.

#include "kernels/cpu/sampler.hpp"

#include "kernels/buffer.hpp"
#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/cpu/tuning.hpp"
#include "kernels/host_backend.hpp"

#include <algorithm>
#include <vector>

namespace sower::kernels::cpu {
namespace {

template <class Real>
class SideState {
 public:
  SideState(Backend& backend, ThreadPool& pool, const SamplingProblem& problem,
            const SampledSide& side)
      : problem_(problem),
        side_(side),
        stride_(problem.cost.dimension + 1),
        records_(backend, side.side.count * stride_),
        factors_(backend, side.side.count),
        points_(backend, kSampleRound),
        ratios_(backend, kSampleRound) {
    const double scale = split_factor(problem.cost.kind, 1 / problem.epsilon).before;
    pool.for_each(side.side.count, kElementGrain,
                  PackPoints<Real>{side.side, stride_ - 1, scale, stride_, records_.data()});
    std::fill_n(factors_.data(), factors_.size(), 1.0);
    publish(0, side.side.count);
  }

  [[nodiscard]] const Real* records() const { return records_.data(); }
  [[nodiscard]] Id* points(Index sample) { return points_.data() + sample; }
  [[nodiscard]] Real* ratios(Index sample) { return ratios_.data() + sample; }

  void apply(Index batch_start, Index count) {
    const Id* points = points_.data();
    const Real* ratios = ratios_.data();
    double* factors = factors_.data();
    // The smallest double keeps a long run of forbidden pairs from driving a factor to zero.
    const auto step = [&](Index s, double g) {
      if (s + kSamplesAhead < count) __builtin_prefetch(factors + points[s + kSamplesAhead], 1);
      factors[points[s]] = (1 - g) * factors[points[s]] + (g * ratios[s] + DBL_MIN);
    };
    if (side_.odds == nullptr) {
      const double g = problem_.log_step_size(batch_start, side_.odds_of(0).probability);
      for (Index s = 0; s < count; ++s) step(s, g);
      return;
    }
    const SamplingProblem problem = problem_;
    const DrawOdds* odds = side_.odds;
    for (Index s = 0; s < count; ++s) {
      step(s, problem.log_step_size(batch_start, odds[points[s]].probability));
    }
  }

  /// A small batch visits only its own points, so that a step stays O(1).
  void commit(ThreadPool& pool, Index batch_size) {
    if (batch_size <= kSampleRound && batch_size < side_.side.count / 4) {
      for (Index s = 0; s < batch_size; ++s) commit_range(*points(s), *points(s) + 1);
    } else {
      pool.run_ranges(side_.side.count, kElementGrain,
                      [this](Index begin, Index end) { commit_range(begin, end); });
    }
  }

 private:
  void commit_range(Index begin, Index end) {
    subtract_logs({factors_.data() + begin, factors_.data() + end}, side_.potential + begin);
    publish(begin, end);
  }

  void publish(Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      records_.data()[(i + 1) * stride_ - 1] = static_cast<Real>(side_.potential[i]);
    }
  }

  const SamplingProblem& problem_;
  const SampledSide& side_;
  int stride_;
  Buffer<Real> records_;
  Buffer<double> factors_;
  Buffer<Id> points_;
  Buffer<Real> ratios_;
};

/// Additive steps, and the parts that log steps share with them.
class PlainSampler : public Sampler {
 public:
  PlainSampler(ThreadPool& pool, const SamplingProblem& problem) : pool_(pool), problem_(problem) {}

  void run_batch(Index first, Index count) override {
    run_additive_batch_on_host(problem_, first, count);
  }

  void run_sequence(Index first, Index count) override {
    run_sequence_on_host(problem_, first, count);
  }

  void refresh_sum() override {
    const Index count = problem_.support.side.count;
    std::vector<LogSum> parts(divide_up(count, kElementGrain));
    pool_.run_ranges(count, kElementGrain, [&](Index begin, Index end) {
      LogSum part;
      for (Index j = begin; j < end; ++j) part = LogSum::join(part, term_of_sum(problem_, j));
      parts[begin / kElementGrain] = part;
    });
    LogSum total;
    for (const LogSum& part : parts) total = LogSum::join(total, part);
    *problem_.log_sum = total.value();
  }

 protected:
  [[nodiscard]] ThreadPool& pool() const { return pool_; }
  [[nodiscard]] const SamplingProblem& problem() const { return problem_; }

 private:
  ThreadPool& pool_;
  SamplingProblem problem_;
};

template <class Real>
class LogSampler final : public PlainSampler {
 public:
  LogSampler(Backend& backend, ThreadPool& threads, const SamplingProblem& given)
      : PlainSampler(threads, given),
        source_(backend, threads, problem(), problem().source),
        support_(backend, threads, problem(), problem().support) {}

  void run_batch(Index first, Index count) override {
    for (Index done = 0; done < count; done += kSampleRound) {
      const Index size = lesser(kSampleRound, count - done);
      pool().run_ranges(size, 4 * kSampleRun, [&](Index begin, Index end) {
        for (Index s = begin; s < end; s += kSampleRun) {
          evaluate_samples({&problem(), source_.records(), support_.records(), first + done + s,
                            lesser(kSampleRun, end - s), source_.points(s), support_.points(s),
                            source_.ratios(s), support_.ratios(s)});
        }
      });
      pool().for_each(2, size > 4 * kSampleRun ? 1 : 2,
                      [&](Index side) { (side == 0 ? source_ : support_).apply(first, size); });
    }
    source_.commit(pool(), count);
    support_.commit(pool(), count);
  }

 private:
  SideState<Real> source_;
  SideState<Real> support_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(Backend& backend, ThreadPool& pool,
                                      const SamplingProblem& problem) {
  if (problem.additive()) return std::make_unique<PlainSampler>(pool, problem);
  if (problem.single_precision) return std::make_unique<LogSampler<float>>(backend, pool, problem);
  return std::make_unique<LogSampler<double>>(backend, pool, problem);
}

}  // namespace sower::kernels::cpu
