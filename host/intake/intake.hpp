#pragma once

// From what the caller gave to a Problem, refusing what breaks a rule.

#include "host/intake/cost_survey.hpp"
#include "host/intake/embedding.hpp"
#include "host/intake/given.hpp"
#include "host/intake/given_arrays.hpp"
#include "host/intake/noise.hpp"
#include "host/problem/cost_table.hpp"
#include "host/problem/placement.hpp"
#include "host/problem/problem.hpp"

#include <sower/errors.hpp>

namespace sower {

/// The memory that a Problem's cost points into.
struct CostStorage {
  Cost given;
  Buffer<std::byte> matrix_copy;
  Buffer<unsigned long long> functor_fault;
  Vec noise_records;
};

struct Intake {
  CostStorage storage;
  /// The caller's own coordinates, where the Problem's are not just those less a centre.
  Vec source_points;
  Vec support_points;
  int dimension = 0;
  /// For a Metric.
  std::optional<Embedding> embedding;
  std::optional<NoiseModel> noise;
  std::vector<std::string> class_names;
  /// The logs of the weights' sums as given: each source's, and the prior's.
  std::vector<double> log_source_totals;
  double log_prior_total = 0;
  /// Set with epsilon, if a side is relaxed.
  std::optional<Unbalance> unbalance;
  /// How far the mass of a set of points may be off, from the rounding of the caller's weights.
  double mass_rounding = 0;
  /// For a matrix or a functor.
  CostSurvey survey;
  /// take_in() leaves epsilon and eta to its caller, and the points as they were given.
  Problem problem;
  Placement source_placement;
  Placement support_placement;
};

/// An input whose theta is 0 gets this much, so that every input keeps its place.
inline constexpr double kLeastTheta = 1e-100;

Intake take_in(Backend& backend, const Given& given, const Ranks& ranks = {});

struct TakenCloud {
  Cloud cloud;
  double log_total;
};

/// More points for the source's side of a problem whose cost is a Metric.
TakenCloud take_more(const Intake& intake, const Measure& measure, const FieldName& name);

/// Refuses two sets of points of different dimension.
void check_dimensions(const FieldName& name, Index dimension, const FieldName& other_name,
                      Index other_dimension);
/// Of a barycenter, summing to 1.
std::vector<double> take_theta(const Given& given, bool is_shard = false);

}  // namespace sower
