#pragma once

// Descent cannot take a free support's point from one cluster to another, or part two that
// coincide. This proposes such jumps, by the local search of k-means++ on a sample of the data.

#include "host/core/vectors.hpp"
#include "host/intake/given.hpp"

#include <memory>
#include <optional>

namespace sower {

class Reseeding {
 public:
  /// `given` has a support and a Metric, and has passed intake.
  Reseeding(Backend& backend, const Given& given, double epsilon);
  Reseeding(const Reseeding&) = delete;
  Reseeding& operator=(const Reseeding&) = delete;
  ~Reseeding();

  /// A start among the data, if these points are farther from it than its own are from each other.
  [[nodiscard]] std::optional<Matrix> nearer_start(const std::vector<double>& points) const;
  /// The points, with some moved to where they would serve much better, if there are such.
  [[nodiscard]] std::optional<Matrix> after_jumps(const std::vector<double>& points) const;

 private:
  class Search;
  std::unique_ptr<const Search> search_;
};

}  // namespace sower
