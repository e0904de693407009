#pragma once

#include "host/solvers/driver.hpp"

namespace sower {

/// A sampler's batches, counted, and watched for repeats.
class FreshDraws {
 public:
  FreshDraws(const Problem& problem, const std::function<Cloud(Index)>& draw,
             const SolveContext& solve)
      : problem_(problem), draw_(draw), solve_(solve) {}

  [[nodiscard]] static Limits limits(const Stop& stop);
  /// The nearest size that suits the device.
  [[nodiscard]] Index batch_near(Index wanted) const;

  /// About that many points.
  Cloud next(Index count);
  /// At least that many, unless the sampler repeats itself.
  Cloud at_least(Index count);
  /// As a sampler does that sets its seed in each call. The caller has then been warned.
  [[nodiscard]] bool has_repeated() const { return has_repeated_; }

  /// Its error falls like the root of the draws, and under heavy tails not at all.
  [[nodiscard]] bool is_objective_too_noisy(const Fit& fit) const;

 private:
  bool is_repeat(const Cloud& batch);

  const Problem& problem_;
  const std::function<Cloud(Index)>& draw_;
  const SolveContext& solve_;
  /// The first coordinates of the last batch.
  std::vector<double> head_;
  bool has_repeated_ = false;
};

/// The mean of `a` over batches, which with the support's terms is the objective.
class RowMean {
 public:
  void add(const Cloud& batch, const Vec& a);

  [[nodiscard]] double points() const { return points_; }
  [[nodiscard]] double value() const { return mean_; }
  /// What chance may have added to it.
  [[nodiscard]] double error() const;

 private:
  double points_ = 0;
  double mean_ = 0;
  /// The sum of the squared deviations.
  double scatter_ = 0;
};

}  // namespace sower
