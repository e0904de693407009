#pragma once

#include "host/api/request.hpp"
#include "host/core/vectors.hpp"

namespace sower {

/// A deconvolution's distinct observations, dealt into folds.
struct Folds {
  /// Without weights. Its arrays are its own, so that no solve copies them.
  Given given;
  double epsilon = 1;
  /// For each fold, the weight that it holds out of each observation.
  std::vector<std::vector<double>> held_out{};
  /// Whether each unit of weight is an observation of its own. Otherwise each row is one.
  bool weights_are_counts = true;

  [[nodiscard]] std::vector<double> training_weights(std::size_t fold) const;
};

Folds deal_folds(const Request& request, std::uint64_t seed,
                 const std::shared_ptr<Backend>& backend);

}  // namespace sower
