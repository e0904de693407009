#pragma once

#include "host/intake/intake.hpp"
#include "kernels/devices.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/functors.hpp"

#include <algorithm>

namespace sower::tests {

/// Two measures and a cost, with a name for failure messages.
struct Scene {
  std::string name;
  Measure source;
  Measure support;
  Cost cost;
  double epsilon = 0.05;
};

/// Every kind of cost on these sizes.
std::vector<Scene> scenes(std::size_t rows, std::size_t columns);
Scene metric_scene(Metric metric, int dimension, std::size_t rows, std::size_t columns);

inline Intake take_in(Backend& backend, const Scene& scene) {
  Intake intake =
      take_in(backend, Given{Task::estimate, {scene.source}, scene.support, scene.cost});
  intake.problem.epsilon = scene.epsilon;
  return intake;
}

/// Equal infinities agree, and a NaN agrees with nothing.
testing::AssertionResult agree(const std::vector<double>& found,
                               const std::vector<double>& expected, double tolerance);

/// Compares a back end's calls with the reference's.
class Conformance : public OnBackend {
 protected:
  /// `compute(backend)` returns a vector on the host.
  template <class Compute>
  static testing::AssertionResult conforms(double tolerance, const Compute& compute) {
    return agree(compute(*make_backend()), compute(*kernels::make_reference_backend()), tolerance);
  }
};

}  // namespace sower::tests
