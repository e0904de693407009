#pragma once

#include "host/problem/problem.hpp"

#include <sower/options.hpp>

#include <memory>

namespace sower {

/// How one side's points are drawn.
struct SamplingLaw {
  /// Both empty when the law is uniform.
  Buffer<kernels::AliasEntry> table;
  Buffer<kernels::DrawOdds> odds;
  double top_probability = 1;
};

/// `mixed` blends the weights with the uniform law, and corrects by importance weights.
SamplingLaw make_sampling_law(const Vec& weights, bool mixed);

kernels::SampledSide sampled_side(const Cloud& cloud, const SamplingLaw& law, Vec& potential);

/// The iterate of sgd on the device, and the batches that move it.
class Stepper {
 public:
  /// `potentials` are from in_step_units(), or from an earlier Stepper.
  Stepper(const Problem& problem, const Sgd& options, DualPoint potentials, bool single_precision);

  /// Over epsilon; and with b in the place of psi under an additive step.
  static DualPoint in_step_units(const Problem& problem, const Sgd& options,
                                 const DualPoint& point);
  [[nodiscard]] DualPoint potentials() const {
    return {potentials_.a.clone(), potentials_.psi.clone()};
  }

  /// Batches that hold `samples` samples between them, then the reduction of S. It does
  /// not wait for the device.
  void run(Index first_sample, Index samples, Index batch_size);

  /// In the cost's units, as (a, psi) whatever the step.
  [[nodiscard]] DualPoint point() const;

 private:
  void refresh();

  const Problem& problem_;
  bool additive_;
  SamplingLaw source_law_;
  SamplingLaw support_law_;
  DualPoint potentials_;
  Vec log_sum_;
  Buffer<Id> layer_starts_;
  Vec pull_;
  std::unique_ptr<kernels::Sampler> sampler_;
};

}  // namespace sower
