#pragma once

// nu = M w, where each column of M is a probability on the support.
//
// A mixture's columns are its components. A barycenter is the same thing on a support that is
// repeated once for each input: column j puts theta_k on point j of layer k, and input k may use
// only its own layer.

#include "host/core/ranks.hpp"
#include "host/core/sparse_matrix.hpp"

#include <memory>

namespace sower {

class Mixing {
 public:
  /// An entry's row is a support point and its column a component. All are positive.
  Mixing(std::vector<SparseEntry> entries, Index points, Vec prior, bool layered = false,
         Ranks ranks = {});

  /// With several ranks, `theta` is that of this rank's inputs, normalised among themselves.
  static std::shared_ptr<const Mixing> of_layers(const std::vector<double>& theta, Vec prior,
                                                 const Ranks& ranks);
  /// With each support point at a new place, which several may share.
  [[nodiscard]] std::shared_ptr<const Mixing> moved(std::span<const Id> places, Index points) const;

  /// M^T values
  [[nodiscard]] Vec collect(const double* values) const {
    return ranks_.mean(collect_.times(values));
  }
  /// log(M exp(log_proportions))
  [[nodiscard]] Vec log_spread(const Vec& log_proportions) const {
    return spread_.log_times(log_proportions);
  }
  /// At each support point, the mean over its components of one value a component.
  [[nodiscard]] Vec lift(const Vec& values) const { return lift_.times(values.data()); }

  [[nodiscard]] const std::vector<SparseEntry>& entries() const { return entries_; }
  [[nodiscard]] const Vec& prior() const { return prior_; }
  [[nodiscard]] const Vec& log_prior() const { return log_prior_; }
  /// Whether no support point is in two components.
  [[nodiscard]] bool is_disjoint() const { return disjoint_; }
  /// Whether it is a barycenter's.
  [[nodiscard]] bool is_layered() const { return layered_; }

 private:
  std::vector<SparseEntry> entries_;
  bool layered_;
  Ranks ranks_;
  Vec prior_;
  Vec log_prior_;
  SparseMatrix spread_;
  SparseMatrix collect_;
  SparseMatrix lift_;
  bool disjoint_;
};

}  // namespace sower
