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

/// The iterate of sgd on the device, and the batches that move it.
class Stepper {
 public:
  Stepper(const Problem& problem, const Sgd& options, const DualPoint& start, bool single_precision);

  /// Batches that hold `samples` samples between them, then the reduction of S. It does
  /// not wait for the device.
  void run(Index first_sample, Index samples, Index batch_size);

  /// In the cost's units, as (a, psi) whatever the step.
  [[nodiscard]] DualPoint point() const;

 private:
  const Problem& problem_;
  bool additive_;
  SamplingLaw source_law_;
  SamplingLaw support_law_;
  /// In units of epsilon.
  Vec row_potential_;
  Vec column_potential_;
  Vec log_sum_;
  std::unique_ptr<kernels::Sampler> sampler_;
};

}  // namespace sower
