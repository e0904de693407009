#pragma once

// Deconvolution's Gaussian noise, as a cost.

#include "host/core/ranks.hpp"

#include <sower/cost.hpp>

namespace sower {

class Noise {
 public:
  /// Refuses a sigma of the wrong shape, or one that is not positive.
  Noise(Backend& backend, const Matrix& sigma, Index observations, int dimension,
        const Ranks& ranks = {});

  [[nodiscard]] double epsilon() const {
    return !by_row_ && columns_ == 1 ? 2 * sigmas_[0] * sigmas_[0] : 1;
  }
  [[nodiscard]] bool varies_by_row() const { return by_row_; }
  [[nodiscard]] double sigma(Index row, int k) const {
    return sigmas_[(rows_ > 1 ? row * columns_ : 0) + (columns_ > 1 ? k : 0)];
  }

  /// Where it does not vary by row: what makes the cost squared Euclidean. Empty for one sigma.
  [[nodiscard]] std::vector<double> scales() const;
  /// Where it does. The back end must outlive the functor.
  [[nodiscard]] CustomCost functor(Backend& backend) const;

 private:
  std::vector<double> sigmas_;
  Index rows_;
  Index columns_;
  bool by_row_ = false;
};

}  // namespace sower
