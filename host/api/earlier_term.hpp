#pragma once

#include "host/api/solve.hpp"

namespace sower {

/// What a divergence's term can take from the same term of an earlier one.
class EarlierTerm {
 public:
  explicit EarlierTerm(const Solution& solution);

  /// Null unless it is of the same problem, and was solved at least as closely as is now asked.
  [[nodiscard]] SolvedState if_unchanged(const Request& request, const Options& options) const;
  /// Its potential, carried to the request's support in one pass. Empty if it is no guide there.
  [[nodiscard]] std::optional<Potentials> warm_start(const Request& request) const;

 private:
  SolvedState state_;
};

/// Lets a later divergence know the term again.
void remember_term(detail::SolutionState& state, const Request& request, const Options& options);

}  // namespace sower
