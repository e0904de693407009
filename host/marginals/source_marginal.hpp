#pragma once

#include "host/problem/problem.hpp"

namespace sower {

/// The plan's first marginal for an `a`: softmax(log mu - a / source_eta), which is mu itself
/// unless the source is relaxed. Each rank's part is on the scale of its own mu, so that
/// Ranks::mean() joins them. Making it waits only with several ranks, which must all do so.
class SourceMarginal {
 public:
  SourceMarginal(const Problem& problem, const Vec& a);

  [[nodiscard]] const Vec& weights() const;
  [[nodiscard]] const Vec& log_weights() const;
  /// KL(it | mu), over all ranks. It waits.
  [[nodiscard]] double kl() const;
  /// source_eta times that.
  [[nodiscard]] double penalty() const;
  /// log <mu, exp(-a / source_eta)>, over all ranks. It waits.
  [[nodiscard]] double log_normaliser() const;
  /// values += factor * log_normaliser(), with no wait.
  void add_log_normaliser(double factor, Vec& values) const;

 private:
  void join_ranks();

  const Problem* problem_;
  /// All empty for a fixed source.
  Vec log_weights_;
  Vec weights_;
  Deferred<kernels::Normaliser> normaliser_;
  Deferred<double> kl_;

  struct Joined {
    double log_normaliser;
    double kl;
  };
  std::optional<Joined> joined_;
};

/// The source's potential as a sweep's second pass takes it: a, with epsilon times the log-weights.
/// A relaxed source's are tilted and not yet normalised, which needs no other rank.
Vec row_potential(const Problem& problem, const Cloud& rows, const Vec& a, double epsilon);

}  // namespace sower
