#pragma once

// With L_i = sum_j x_j p_ij, minimises sum_j x_j - sum_i mu_i log L_i over x >= 0. The minimum has
// sum 1 by itself, so any block of x can be stepped alone. The gradient is 1 - K, with
// K_j = sum_i mu_i p_ij / L_i, and only a few x_j, the atoms, are positive.

#include "host/solvers/likelihood/densities.hpp"

namespace sower {

/// Below it, an atom's products would underflow.
inline constexpr double kLeastAtomMass = 1e-250;
/// The most that one step may take from any log L_i. Beyond it, log L is nothing like its parabola.
inline constexpr double kLargestLoss = 3;

struct Masses {
  std::vector<double> x;
  /// -log L
  Vec a;

  void normalise();
};

class MassSteps {
 public:
  struct Standing {
    /// The largest log K.
    double gap;
    /// The objective's.
    double rounding;
    Index iteration;
  };

  MassSteps(const Densities& densities, const Vec& weights, Ranks ranks = {});

  /// One step on the atoms and on the `entering` components, which have no mass yet. Components
  /// that are near in order should be alike.
  void improve(Masses& masses, const Picks& entering, const Standing& standing) const;

 private:
  void rescale(Masses& masses, const Picks& working, const Picks& entering) const;
  void step_block(Masses& masses, const Picks& block, double rounding) const;

  const Densities& densities_;
  const Vec& weights_;
  Ranks ranks_;
  /// 0 for an observation with weight, and -infinity for one without.
  Vec log_present_;
  /// Nothing keeps a row without weight from falling far in a step.
  bool all_present_;
};

/// A component's part in the squared norm of the gradient.
double squared_slope(double mass, double log_k);

}  // namespace sower
