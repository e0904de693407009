// The log step without atomics. A batch reads the potentials from before it, so a point's steps
// reduce to factor <- (1 - g) factor + g D, and to one logarithm at the batch's end. Any thread
// evaluates a sample, but one thread owns each side and applies its samples in order.

#include "kernels/cpu/sampler.hpp"

#include "kernels/buffer.hpp"
#include "kernels/common/crossing.hpp"
#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/cpu/tuning.hpp"
#include "kernels/host_backend.hpp"

#include <algorithm>
#include <vector>

namespace sower::kernels::cpu {
namespace {

/// One side's draws of a round, and the log steps that wait for the batch's end.
template <class Real>
class PendingSteps {
 public:
  PendingSteps(Backend& backend, const SampledSide& side)
      : side_(side),
        factors_(backend, side.side.count),
        points_(backend, kSampleRound),
        ratios_(backend, kSampleRound) {
    std::fill_n(factors_.data(), factors_.size(), 1.0);
  }

  [[nodiscard]] Id* points(Index sample) { return points_.data() + sample; }
  [[nodiscard]] Real* ratios(Index sample) { return ratios_.data() + sample; }

  template <class StepSize>
  void apply(Index count, const StepSize& step_size_of) {
    const Id* points = points_.data();
    const Real* ratios = ratios_.data();
    double* factors = factors_.data();
    for (Index s = 0; s < count; ++s) {
      if (s + kSamplesAhead < count) __builtin_prefetch(factors + points[s + kSamplesAhead], 1);
      const double g = step_size_of(s);
      // The smallest double keeps a long run of forbidden pairs from driving a factor to zero.
      factors[points[s]] = (1 - g) * factors[points[s]] + (g * ratios[s] + DBL_MIN);
    }
  }

  /// Calls moved(begin, end) for the points that may have moved. A small batch visits only its own
  /// points, so that a step stays O(1).
  template <class Moved>
  void commit(ThreadPool& pool, Index batch_size, const Moved& moved) {
    const auto commit_range = [&](Index begin, Index end) {
      subtract_logs({factors_.data() + begin, factors_.data() + end}, side_.potential + begin);
      moved(begin, end);
    };
    const bool one_round = batch_size <= kSampleRound - kMostBlockDraws;
    if (one_round && batch_size < side_.side.count / 4) {
      for (Index s = 0; s < batch_size; ++s) commit_range(*points(s), *points(s) + 1);
    } else {
      pool.run_ranges(side_.side.count, kElementGrain, commit_range);
    }
  }

 private:
  const SampledSide& side_;
  Buffer<double> factors_;
  Buffer<Id> points_;
  Buffer<Real> ratios_;
};

/// For samples of one pair, whose time is in their cache misses: each point's coordinates and
/// potential lie together.
template <class Real>
class PackedSide : public PendingSteps<Real> {
 public:
  PackedSide(Backend& backend, ThreadPool& pool, const SamplingProblem& problem,
             const SampledSide& side)
      : PendingSteps<Real>(backend, side),
        problem_(problem),
        side_(side),
        stride_(problem.cost.dimension + 1),
        records_(backend, side.side.count * stride_) {
    const double scale = split_factor(problem.cost.kind, 1 / problem.epsilon).before;
    pool.for_each(side.side.count, kElementGrain,
                  PackPoints<Real>{side.side, stride_ - 1, scale, stride_, records_.data()});
    publish(0, side.side.count);
  }

  [[nodiscard]] const Real* records() const { return records_.data(); }

  void take_steps(Index pairs_before, Index count) {
    if (side_.odds == nullptr) {
      const float g = problem_.log_step_size(pairs_before, 1, side_.odds_of(0).probability);
      this->apply(count, [g](Index /*sample*/) { return g; });
      return;
    }
    this->apply(count, [pairs_before, problem = problem_, odds = side_.odds,
                        points = this->points(0)](Index s) {
      return problem.log_step_size(pairs_before, 1, odds[points[s]].probability);
    });
  }

  void end_batch(ThreadPool& pool, Index batch_size) {
    this->commit(pool, batch_size, [this](Index begin, Index end) { publish(begin, end); });
  }

 private:
  void publish(Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      records_.data()[(i + 1) * stride_ - 1] = static_cast<Real>(side_.potential[i]);
    }
  }

  const SamplingProblem& problem_;
  const SampledSide& side_;
  int stride_;
  Buffer<Real> records_;
};

/// Additive steps of one pair, and the parts that the other samplers share with them.
class PlainSampler : public Sampler {
 public:
  PlainSampler(ThreadPool& pool, const SamplingProblem& problem) : pool_(pool), problem_(problem) {}

  void run_batch(const Batch& batch) override {
    run_additive_batch_on_host(problem_, batch.first, batch.count);
  }

  void run_sequence(Index first, Index count) override {
    run_sequence_on_host(problem_, first, count);
  }

  void reduce(const MeasuredGradient& measured) override {
    const PeriodicTerms terms{problem_, measured};
    std::vector<PeriodicSums> parts(divide_up(terms.count(), kElementGrain));
    pool_.run_ranges(terms.count(), kElementGrain, [&](Index begin, Index end) {
      PeriodicSums part;
      for (Index k = begin; k < end; ++k) part = PeriodicSums::join(part, terms(k));
      parts[begin / kElementGrain] = part;
    });
    PeriodicSums total;
    for (const PeriodicSums& part : parts) total = PeriodicSums::join(total, part);
    terms.finish(total);
  }

 protected:
  [[nodiscard]] ThreadPool& pool() const { return pool_; }
  [[nodiscard]] const SamplingProblem& problem() const { return problem_; }

  /// work(true) for the source and work(false) for the support, at once if there is enough of it.
  template <class Work>
  void for_both_sides(const Batch& round, const Work& work) const {
    pool_.for_each(2, round.count > 4 * kSampleRun ? 1 : 2, [&](Index side) { work(side == 0); });
  }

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

  void run_batch(const Batch& batch) override {
    for (Index done = 0; done < batch.count; done += kSampleRound) {
      const Batch round = batch.part(done, kSampleRound);
      pool().run_ranges(round.count, 4 * kSampleRun, [&](Index begin, Index end) {
        for (Index s = begin; s < end; s += kSampleRun) {
          evaluate_samples({&problem(), source_.records(), support_.records(), round.first + s,
                            lesser(kSampleRun, end - s), source_.points(s), support_.points(s),
                            source_.ratios(s), support_.ratios(s)});
        }
      });
      for_both_sides(round, [&](bool rows) {
        (rows ? source_ : support_).take_steps(batch.pairs_before, round.count);
      });
    }
    source_.end_batch(pool(), batch.count);
    support_.end_batch(pool(), batch.count);
  }

 private:
  PackedSide<Real> source_;
  PackedSide<Real> support_;
};

/// It reads the points where they are: B costs a draw hide the gather, and no copy is kept.
template <class Real>
class CrossedSampler final : public PlainSampler {
 public:
  CrossedSampler(Backend& backend, ThreadPool& threads, const SamplingProblem& given)
      : PlainSampler(threads, given),
        source_(backend, problem().source),
        support_(backend, problem().support),
        step_sizes_(backend, 2 * kSampleRound) {}

  void run_batch(const Batch& batch) override {
    const Index round_size = kSampleRound / batch.block * batch.block;
    for (Index done = 0; done < batch.count; done += round_size) {
      const Batch round = batch.part(done, round_size);
      evaluate(round);
      if (problem().additive()) {
        take_additive_steps(round);
        continue;
      }
      for_both_sides(round, [&](bool rows) {
        const float* sizes = step_sizes(rows);
        (rows ? source_ : support_).apply(round.count, [sizes](Index s) { return sizes[s]; });
      });
    }
    if (problem().additive()) return;
    for (PendingSteps<Real>* side : {&source_, &support_}) {
      side->commit(pool(), batch.count, [](Index /*begin*/, Index /*end*/) {});
    }
  }

 private:
  float* step_sizes(bool rows) { return step_sizes_.data() + (rows ? 0 : kSampleRound); }

  void evaluate(const Batch& round) {
    const Index grain =
        round.pairs() < kFewestThreadedPairs ? round.count : round_up(kSampleRun, round.block);
    pool().run_ranges(round.count, grain, [&](Index s, Index end) {
      cross_draws({&problem(),
                   round.part(s, end - s),
                   {source_.points(s), source_.ratios(s), step_sizes(true) + s},
                   {support_.points(s), support_.ratios(s), step_sizes(false) + s}});
    });
  }

  void take_additive_steps(const Batch& round) {
    double* a = problem().source.potential;
    double* b = problem().support.potential;
    std::vector<AdditiveStep> steps(round.count);
    for (Index s = 0; s < round.count; ++s) {
      steps[s] = additive_step<double>(problem(), round.first + s, b[*support_.points(s)],
                                       *source_.ratios(s), *support_.ratios(s), *problem().log_sum);
    }
    for (Index s = 0; s < round.count; ++s) {
      a[*source_.points(s)] += steps[s].a;
      b[*support_.points(s)] += steps[s].b;
    }
  }

  PendingSteps<Real> source_;
  PendingSteps<Real> support_;
  Buffer<float> step_sizes_;
};

template <class Real>
std::unique_ptr<Sampler> make_sampler_in(Backend& backend, ThreadPool& pool,
                                         const SamplingProblem& problem) {
  if (problem.crossed) return std::make_unique<CrossedSampler<Real>>(backend, pool, problem);
  if (problem.additive()) return std::make_unique<PlainSampler>(pool, problem);
  return std::make_unique<LogSampler<Real>>(backend, pool, problem);
}

}  // namespace

std::unique_ptr<Sampler> make_sampler(Backend& backend, ThreadPool& pool,
                                      const SamplingProblem& problem) {
  return problem.single_precision ? make_sampler_in<float>(backend, pool, problem)
                                  : make_sampler_in<double>(backend, pool, problem);
}

}  // namespace sower::kernels::cpu
