#pragma once

#include "host/solvers/sgd/far_points.hpp"
#include "host/solvers/sgd/sampling_law.hpp"
#include "host/solvers/sgd/sgd_schedule.hpp"

#include <memory>

namespace sower {

/// The iterate of sgd on the device, and the batches that move it.
class Stepper {
 public:
  /// `potentials` are from in_step_units(), or from an earlier Stepper.
  Stepper(const Problem& problem, const SgdSchedule& schedule, DualPoint potentials,
          const PassSettings& pass, const FarPoints& far = {});

  /// Over epsilon; and with b in the place of psi under an additive step.
  static DualPoint in_step_units(const Problem& problem, const Sgd& options,
                                 const DualPoint& point);
  [[nodiscard]] DualPoint potentials() const { return potentials_.clone(); }

  /// The samples in batches, then the reduction of S. It does not wait for the device. Returns the
  /// number of pairs.
  Index run(const kernels::Batch& samples, Index batch_size);

  /// The reduction of S again, with a gradient's terms.
  kernels::GradientSums reduce(const kernels::MeasuredGradient& measured) {
    return sampler_->reduce(measured);
  }

  /// In the cost's units, as (a, psi) whatever the step.
  [[nodiscard]] DualPoint point() const;

 private:
  void refresh();

  const Problem& problem_;
  bool additive_;
  bool crossed_;
  SamplingLaw source_law_;
  SamplingLaw support_law_;
  Buffer<kernels::AliasEntry> group_table_;
  DualPoint potentials_;
  Vec log_sum_;
  Vec pull_;
  std::unique_ptr<kernels::Sampler> sampler_;
};

}  // namespace sower
