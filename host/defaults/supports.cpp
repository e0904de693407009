#include "host/defaults/supports.hpp"

#include "host/defaults/barycenter_grid.hpp"
#include "host/defaults/first_supports.hpp"
#include "host/defaults/noisy_positions.hpp"
#include "host/intake/intake.hpp"

namespace sower {

bool lacks_support(const Given& given) {
  return (given.task == Task::barycenter || given.task == Task::deconvolve) &&
         !is_given(given.support.points) && !given.matrix();
}

Matrix choose_support(Backend& backend, const Given& given, bool debiased, const Warn& warn) {
  const std::vector<double> theta = take_theta(given);
  std::vector<PointSet> sets = read_sources(backend, given);
  if (given.noise) return as_matrix(NoisyPositions(backend, given, sets[0]).grid(warn));
  if (share_their_points(sets)) return as_matrix(sets[0].points);
  const bool flat = has_metric(given, Metric::sqeuclidean) ||
                    has_metric(given, Metric::euclidean) || has_metric(given, Metric::manhattan);
  if (!flat || sets[0].width() > kMostOwnGridDimensions)
    return as_matrix(likely_points(given, std::move(sets), kMostSampledPoints).points);
  return as_matrix(
      barycenter_grid({sets, theta}, std::get<Metric>(given.cost), debiased ? warn : Warn()));
}

Matrix first_release_support(Backend& backend, const Given& given) {
  const std::vector<PointSet> sets = read_sources(backend, given);
  if (given.noise) return as_matrix(NoisyPositions(backend, given, sets[0]).first_release_grid());
  return as_matrix(share_their_points(sets) ? sets[0].points
                                            : first_barycenter_support(given, sets));
}

}  // namespace sower
