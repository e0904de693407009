#pragma once

#include "host/solvers/sgd/far_points.hpp"
#include "host/solvers/sgd/sampling_law.hpp"
#include "host/solvers/sgd/schedule.hpp"

#include <memory>

namespace sower {

/// The iterate of sgd on the device, and the batches that move it. Once it is made, nothing here
/// waits for the device.
class Stepper {
 public:
  /// `potentials` are from in_step_units(), or from an earlier Stepper.
  Stepper(const Problem& problem, const SgdSchedule& schedule, DualPoint potentials,
          const PassSettings& pass, const FarPoints& far = {});

  /// Over epsilon; and with b in the place of psi under an additive step.
  static DualPoint in_step_units(const Problem& problem, const Sgd& options,
                                 const DualPoint& point);
  [[nodiscard]] DualPoint potentials() const { return potentials_.clone(); }

  /// The samples in batches, then the reduction of S. Returns the number of pairs.
  Index run(const kernels::Batch& samples, Index batch_size);

  /// The reduction of S again, with a gradient's terms.
  void reduce(const kernels::MeasuredGradient& measured) { sampler_->reduce(measured); }

  /// In the cost's units, as (a, psi) whatever the step.
  [[nodiscard]] DualPoint point() const;

 private:
  void refresh();
  [[nodiscard]] Vec psi() const;

  const Problem& problem_;
  bool additive_;
  bool crossed_;
  /// As in kernels::SamplingProblem.
  double tilt_;
  SamplingLaw source_law_;
  SamplingLaw support_law_;
  Buffer<kernels::AliasEntry> group_table_;
  DualPoint potentials_;
  Vec log_sum_;
  Vec effective_potential_;
  std::unique_ptr<kernels::Sampler> sampler_;
};

}  // namespace sower
