#pragma once

#include "bench/harness.hpp"
#include "host/intake/intake.hpp"
#include "host/solvers/sgd/stepper.hpp"

namespace sower::bench {

/// A problem on a back end of its own, for timing single calls.
class Loaded {
 public:
  Loaded(std::unique_ptr<Backend> backend, const Measure& source, const Measure& support,
         double epsilon);

  Problem& problem() { return intake_.problem; }

  /// Each returns work that waits for the device.
  std::function<void()> pass(Arithmetic arithmetic = Arithmetic::f32);
  std::function<void()> steps(Index samples, Index batch, Index block);

 private:
  [[nodiscard]] PassSettings settings(Arithmetic arithmetic) const;

  std::unique_ptr<Backend> backend_;
  Intake intake_;
  Vec zeros_;
  std::optional<Stepper> stepper_;
};

struct Clouds {
  Measure source;
  Measure support;
};

/// Blobs against a uniform cube. The first point of each has that weight, and the others 1.
Clouds make_clouds(Index points, int dimension, double first_weight = 1);

/// Of make_clouds().
Loaded load_clouds(std::unique_ptr<Backend> backend, Index points, int dimension, double epsilon,
                   double first_weight = 1);

}  // namespace sower::bench
