#include "host/accuracy/drift_estimate.hpp"

#include <algorithm>

namespace sower {
namespace {

constexpr double kMilestoneFall = 3;
constexpr double kConfirmingFall = 100;
/// What the pursuit of a proof may cost, unless the caller asked for one.
constexpr Index kMostSparePairs = Index{1} << 27;
constexpr Index kFewestSpareSweeps = 40;

}  // namespace

bool MixedError::record(const Sweep& sweep, bool in_doubles) {
  ++sweeps_;
  const double floor = sweep.allowance * sweep.allowance;
  const double residual = std::max(sweep.residual, floor);
  if (!sweep.is_finite() || residual + sweep.residual >= residual_ + raw_residual_) return false;
  log_answer_ = log_answer(problem_, sweep.point.psi);
  residual_ = residual;
  raw_residual_ = sweep.residual;
  allowance_ = sweep.allowance;
  bound_ = sweep.error;
  at_rounding_ = in_doubles && sweep.residual <= floor;
  if (milestones_.empty() || kMilestoneFall * sweep.residual < milestones_.back().residual) {
    milestones_.push_back({sweep.residual, log_answer_.clone()});
    last_milestone_ = sweeps_;
  }
  while (milestones_.size() > 1 && milestones_[1].residual >= kConfirmingFall * sweep.residual) {
    milestones_.pop_front();
  }
  return true;
}

double MixedError::estimate() const {
  if (at_rounding_) return kConfirmingFall * residual_;
  // A residual that has stopped falling may be mass that is still to cross a gap.
  const bool contracting = sweeps_ - last_milestone_ <= std::max<Index>(10, sweeps_ / 3);
  if (!contracting || milestones_.front().residual < kConfirmingFall * raw_residual_)
    return kInfinity;
  const double drift = divergence(log_answer_, milestones_.front().log_answer);
  return std::pow(std::sqrt(drift + raw_residual_) + allowance_, 2);
}

void MixedError::judge(Fit& best) {
  if (milestones_.empty()) return;
  const bool proven = problem_.cost.has_geometry();
  best.error = proven && bound_ <= settings_.tolerance ? bound_ : std::min(bound_, estimate());
  best.certified = proven && best.error == bound_;
  sweeps_within_tolerance_ = best.error <= settings_.tolerance ? sweeps_within_tolerance_ + 1 : 0;
}

bool MixedError::wants_more_sweeps() const {
  if (bound_ <= settings_.tolerance || at_rounding_) return false;
  if (settings_.certify) return true;
  return settings_.exact_checks &&
         sweeps_within_tolerance_ <= std::max(kFewestSpareSweeps, sweeps_ / 2) &&
         sweeps_within_tolerance_ <= kMostSparePairs / pairs_per_pass(problem_);
}

}  // namespace sower
