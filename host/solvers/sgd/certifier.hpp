#pragma once

#include "host/solvers/sinkhorn/sinkhorn.hpp"

namespace sower {

/// Proves bounds on the error of a psi that another solver found, without changing it.
class Certifier {
 public:
  Certifier(const Problem& problem, const SolverSettings& settings, Monitor& monitor)
      : problem_(problem), settings_(settings), monitor_(monitor) {}

  /// Sweeps until the bound settles whether the tolerance is met, or until `most_sweeps` have been
  /// spent over all calls. Sets the fit's error and objective, unless no bound was found.
  void certify(Fit& fit, Index most_sweeps);

  /// The reference is stored as its start and its number of sweeps, and is rebuilt when needed.
  void persist(Archive& archive);

 private:
  void rebuild_reference();
  [[nodiscard]] double bound_through_reference(const Vec& log_nu) const;

  const Problem& problem_;
  SolverSettings settings_;
  Monitor& monitor_;
  /// Sweeps from the first psi, which close in on nu* and serve every later one.
  std::optional<SinkhornIteration> reference_;
  std::optional<Driver> driver_;
  Vec reference_start_;
  bool reference_done_ = false;
  Index sweeps_ = 0;
};

}  // namespace sower
