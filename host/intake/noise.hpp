#pragma once

// A deconvolution's noise, as a cost.

#include "host/core/ranks.hpp"
#include "host/intake/noise_terms.hpp"
#include "host/problem/placement.hpp"

#include <sower/cost.hpp>

namespace sower {

class NoiseModel {
 public:
  /// Refuses noise that does not fit the observations. A matrix of likelihoods needs none of their
  /// values. The points must outlive any view.
  NoiseModel(Backend& backend, const Noise& noise, const ObservedPoints& points,
             const Ranks& ranks = {});

  [[nodiscard]] kernels::NoiseKind kind() const { return terms_.kind; }
  [[nodiscard]] CountFamily family() const { return terms_.family; }
  [[nodiscard]] bool is_matrix() const { return view_.dimension == 0; }
  [[nodiscard]] const FieldName& name() const { return name_; }
  [[nodiscard]] double epsilon() const { return is_round_ ? 2 * sigma(0, 0) * sigma(0, 0) : 1; }

  /// Whether the cost is squared Euclidean, after whitening().
  [[nodiscard]] bool is_metric() const { return is_metric_; }
  /// A factor for each coordinate, or a lower triangle. Empty for one sigma.
  [[nodiscard]] std::vector<double> whitening() const;
  /// The noise of any new observation, if all rows have the same.
  [[nodiscard]] const std::optional<Noise>& shared() const { return shared_; }

  /// These are of the positions; see kernels::CountColumn.
  [[nodiscard]] const NoiseTerms& terms() const { return terms_; }
  [[nodiscard]] double sigma(Index row, int k) const {
    return terms_.sigmas[(view_.stride > 0 ? row * view_.dimension : 0) + k];
  }
  /// Of Gaussian noise in that coordinate alone.
  [[nodiscard]] double marginal_sigma(Index row, int k) const {
    return terms_.marginal_sigmas.empty()
               ? sigma(row, k)
               : terms_.marginal_sigmas[(view_.stride > 0 ? row * view_.dimension : 0) + k];
  }
  [[nodiscard]] double log_peak(Index row) const {
    return terms_.log_peaks[view_.stride > 0 ? row : 0];
  }

  /// The cost under these components, whose records go into `records` if they are not the points
  /// themselves. Refuses a value that the noise does not allow.
  [[nodiscard]] NoiseCost cost_under(const Vec& support, const FieldName& name, Vec& records) const;
  /// Makes one point of equal observations. The cloud is still as the caller gave it.
  void merge_equal_rows(Cloud& cloud, Placement& placement) const;
  /// For a row that no component can explain.
  [[noreturn]] void refuse_unexplained(Index row, const FieldName& points) const;

 private:
  void take_likelihoods(Backend& backend, const Matrix& matrix, bool in_logs);
  void agree_on_rows(Backend& backend, const Noise& noise, Index count, const Ranks& ranks);

  FieldName name_;
  NoiseTerms terms_;
  bool is_metric_ = false;
  bool is_round_ = false;
  std::optional<Noise> shared_;
  kernels::NoiseView view_;
  Vec device_terms_;
  Vec device_centres_;
  /// A matrix of likelihoods is shared or copied, and has a key for each row.
  Matrix matrix_;
  Buffer<std::byte> matrix_copy_;
  Vec row_keys_;
};

/// The back end, and all that the cost points into, must outlive the functor.
CustomCost functor_of(Backend& backend, const NoiseCost& cost);

}  // namespace sower
