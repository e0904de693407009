#include "host/defaults/supports.hpp"

#include "host/defaults/barycenter_grid.hpp"
#include "host/defaults/deconvolution_support.hpp"
#include "host/defaults/first_supports.hpp"
#include "host/intake/intake.hpp"

namespace sower {
namespace {

Noise noise_of(Backend& backend, const Given& given, const PointSet& data) {
  return {backend, given.sigma, data.count(), static_cast<int>(data.width())};
}

}  // namespace

bool lacks_support(const Given& given) {
  return (given.task == Task::barycenter || given.task == Task::deconvolve) &&
         !is_given(given.support.points);
}

Matrix choose_support(Backend& backend, const Given& given, bool debiased, const Warn& warn) {
  if (is_given(given.support.weights.values()))
    refuse(FieldName("prior.weights"), " were given without the support's points");
  const std::vector<double> theta = take_theta(given);
  std::vector<PointSet> sets = read_sources(backend, given);
  if (given.task == Task::deconvolve)
    return as_matrix(deconvolution_support(sets[0], noise_of(backend, given, sets[0]), warn));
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
  if (given.task == Task::deconvolve)
    return as_matrix(first_deconvolution_support(sets[0], noise_of(backend, given, sets[0])));
  return as_matrix(share_their_points(sets) ? sets[0].points
                                            : first_barycenter_support(given, sets));
}

}  // namespace sower
