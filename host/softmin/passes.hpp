#pragma once

#include "host/softmin/operator.hpp"

#include <vector>

namespace sower {

/// The passes that solvers ask for. Each goes to the operator that the cost model expects to be
/// quickest, and then takes in the parts of the source that other ranks or chunks hold.
class Passes {
 public:
  Passes(const Problem& problem, const PassSettings& settings, Monitor& monitor);

  [[nodiscard]] const PassSettings& settings() const { return context_.settings; }

  /// a, at points of the source.
  [[nodiscard]] Softmin onto_source(const Cloud& rows, const Cloud& columns,
                                    const Potential& potential) const;
  /// psi, at points of the support. Several ranks join theirs, so all must ask for the same rows.
  [[nodiscard]] Softmin onto_support(const Cloud& rows, const Cloud& columns,
                                     const Potential& potential) const;
  /// The means of the columns' values under each row's part of the plan.
  [[nodiscard]] RowMeans means(const Pairs& pairs, const Potential& potential,
                               const Averaged& what) const;
  /// Between the whole source and the whole support.
  [[nodiscard]] RoundTrip round_trip(const Potential& potential) const;
  /// Between these points, as the source, and the whole support.
  [[nodiscard]] RoundTrip round_trip(const Cloud& source, const Potential& potential) const;

  /// Of a round trip, by the cost model, on this rank.
  [[nodiscard]] double expected_seconds() const;
  /// The error of a round trip, before it is made, for potentials of that size.
  [[nodiscard]] double expected_error(double potential_size) const;

 private:
  /// The operator for which `seconds` is least.
  template <class CostModel>
  [[nodiscard]] const SoftminOperator& choose(const CostModel& seconds, const Pairs& pairs) const;

  OperatorContext context_;
  std::vector<OperatorPtr> operators_;
};

}  // namespace sower
