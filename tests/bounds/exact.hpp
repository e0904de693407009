#pragma once

// Problems as the solvers see them, and sums in long double to hold their bounds against.

#include "host/api/request.hpp"
#include "host/core/monitor.hpp"
#include "host/intake/intake.hpp"
#include "kernels/devices.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {

using Wide = long double;
using Wides = std::vector<Wide>;
using WideTable = std::vector<Wides>;

/// A request on one CPU thread, with its points in the caller's order.
struct Posed {
  explicit Posed(const Request& request);

  [[nodiscard]] Vec vec(const Wides& values) const;

  std::unique_ptr<Backend> backend = kernels::make_cpu_backend(1);
  Intake intake;
  Problem& problem = intake.problem;
  Monitor monitor;
};

inline Options on_one_thread(Options options) {
  options.device = Device::cpu();
  options.threads = 1;
  return options;
}

inline Wides widened(const std::vector<double>& values) { return {values.begin(), values.end()}; }
inline Wides widened(const Vec& values) { return widened(values.to_host()); }

/// Every coordinate times `scale`, plus `shift`.
Matrix stretched(const Matrix& points, double scale, double shift = 0);
/// Every other point moved by `distance` in each coordinate.
Matrix in_two_heaps(const Matrix& points, double distance);

/// Infinite between different groups. Not for arcs or functors.
WideTable wide_costs(const kernels::CostView& cost, const Cloud& rows, const Cloud& columns);
WideTable transposed(const WideTable& table);

/// -epsilon log sum_j weights_j exp((potential_j - C_ij) / epsilon)
Wides wide_softmin(const WideTable& costs, const Wides& weights, const Wides& potential,
                   Wide epsilon);
/// prior * exp(-potential / eta), normalised.
Wides tilted(const Wides& prior, const Wides& potential, Wide eta);
/// Accurate however close the two are.
double wide_kl(const Wides& p, const Wides& q);
double wide_distance(const Wides& x, const Wides& y);
double root_mean_square(const Wides& weights, const Wides& values);

/// One sweep of the estimator or of transport.
struct WideSweep {
  WideSweep(const Problem& problem, const Wides& start);

  Wides start_nu;
  Wides a;
  Wides psi;
  Wides nu;
  /// Of the plan.
  Wides marginal;
};

/// The answer w of a barycenter or a mixture with eta >= epsilon, by plain sweeps. `components` has
/// the weights of each on the problem's support.
Wides wide_mixed_answer(const Problem& problem, const WideTable& components);

}  // namespace sower::tests
