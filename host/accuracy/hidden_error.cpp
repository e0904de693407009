#include "host/accuracy/hidden_error.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Cells catch only a part of each slow direction.
constexpr double kWholeOverCells = 3;
/// Of the residual. If it falls like 1 / sweeps^2, the slowest way that it does, the objective has
/// half as much still to rise as it has over such a fall.
constexpr double kTellingFall = 10;
constexpr double kShareStillToRise = 0.5;
/// The directions within cells hold epsilon times the residual, over their rate of contraction.
constexpr double kFastestRate = 1.0 / 20;
constexpr double kSlowestRate = 1.0 / 3000;

}  // namespace

void HiddenError::record(const Certificate& proof) {
  rounding_ = proof.objective_rounding;
  marks_.push_back({proof.residual, proof.objective});
  while (marks_.size() > 2 && marks_[1].residual >= kTellingFall * proof.residual)
    marks_.erase(marks_.begin());
}

double HiddenError::of_objective() const {
  const Mark& first = marks_.front();
  const Mark& last = marks_.back();
  const double rise = first.residual >= kTellingFall * last.residual
                          ? kShareStillToRise * (last.objective - first.objective)
                          : kInfinity;
  const double seen = epsilon_ * last.residual;
  return std::clamp(rise, seen / kFastestRate, seen / kSlowestRate) + rounding_ +
         (found_ ? kWholeOverCells * found_->gain : 0);
}

double HiddenError::of_answer() const {
  return found_ ? kWholeOverCells * found_->answer_change : 0;
}

}  // namespace sower
