#pragma once

// The error that a sweep's residual hides. Mass that has yet to cross a gap costs the objective in
// proportion to itself, and the residual only its square. So an estimate may end a solve only once
// a coarse correction has looked for such mass.

#include "host/accuracy/sweep.hpp"
#include "host/problem/fit.hpp"

#include <optional>
#include <vector>

namespace sower {

class HiddenError {
 public:
  /// What a correction did to a sweep's result.
  struct Found {
    double gain = 0;
    double answer_change = 0;
  };

  explicit HiddenError(double epsilon) : epsilon_(epsilon) {}

  /// Each sweep that is the best so far.
  void record(const Certificate& proof);
  /// Of the last of those. It also holds for the better sweeps that follow.
  void note(const Found& found) { found_ = found; }
  void forget() { found_.reset(); }
  [[nodiscard]] bool is_known() const { return found_.has_value(); }

  /// For the best sweep. Until something is noted, these suppose that nothing is hidden.
  [[nodiscard]] double of_objective() const;
  [[nodiscard]] double of_answer() const;

 private:
  struct Mark {
    double residual;
    double objective;
  };

  double epsilon_;
  std::vector<Mark> marks_;
  double rounding_ = 0;
  std::optional<Found> found_;
};

}  // namespace sower
