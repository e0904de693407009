#include "host/accuracy/drift_estimate.hpp"

#include "host/problem/extent.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Of the residual: from one milestone to the next, and from the one that the drift is taken from.
constexpr double kMilestoneFall = 3;
constexpr double kConfirmingFall = 100;
/// Milestones that are each a kMilestoneFall apart: five span a kConfirmingFall.
constexpr int kMostMilestones = kernels::DivergencesFrom::kMost;
/// Without a milestone in this many sweeps, or in a third of all, the residual has stopped falling.
constexpr Index kFewestIdleSweeps = 10;
/// What the pursuit of a proof may cost, unless the caller asked for one.
constexpr Index kMostSparePairs = Index{1} << 27;
constexpr Index kFewestSpareSweeps = 40;

/// No lower than rounding can resolve.
double resolved_residual(const Certificate& proof) {
  return std::max(proof.residual, proof.floor());
}

}  // namespace

void DriftEstimate::measure(const Softmax& answer) {
  log_answer_ = answer.log_weights();
  if (milestones_.empty()) return;
  const auto count = static_cast<int>(milestones_.size());
  kernels::DivergencesFrom terms{{}, log_answer_.data(), {}};
  for (int k = 0; k < count; ++k) terms.log_q[k] = milestones_[k].log_answer.data();
  drifts_ = Deferred<double>(problem_.backend(), count);
  problem_.backend().reduce_into(log_answer_.size(), terms, count, drifts_.on_device());
}

bool DriftEstimate::record(const Certificate& proof, bool in_doubles) {
  ++sweeps_;
  const Deferred<double> drifts = std::exchange(drifts_, {});
  if (!proof.is_finite() ||
      resolved_residual(proof) + proof.residual >= resolved_residual(best_) + best_.residual) {
    return false;
  }
  best_ = proof;
  at_rounding_ = in_doubles && proof.residual <= proof.floor();
  const std::size_t earlier = milestones_.size();
  if (earlier == 0 || kMilestoneFall * proof.residual < milestones_.back().residual) {
    milestones_.push_back({proof.residual, std::move(log_answer_)});
    last_milestone_ = sweeps_;
  }
  std::size_t dropped = 0;
  for (; milestones_.size() > 1 && (milestones_[1].residual >= kConfirmingFall * proof.residual ||
                                    milestones_.size() > kMostMilestones);
       ++dropped) {
    milestones_.pop_front();
  }
  drift_ = dropped < earlier ? drifts.values()[dropped] : 0;
  return true;
}

double DriftEstimate::estimate() const {
  if (at_rounding_) return kConfirmingFall * resolved_residual(best_);
  // A residual that has stopped falling may be mass that is still to cross a gap.
  const bool contracting = sweeps_ - last_milestone_ <= std::max(kFewestIdleSweeps, sweeps_ / 3);
  if (!contracting || milestones_.front().residual < kConfirmingFall * best_.residual)
    return kInfinity;
  return std::pow(std::sqrt(drift_ + best_.residual) + best_.allowance, 2);
}

void DriftEstimate::judge(Fit& best) {
  if (milestones_.empty()) return;
  const double bound = best_.error;
  const bool proven = std::isfinite(largest_cost(problem_));
  best.error = proven && bound <= settings_.tolerance ? bound : std::min(bound, estimate());
  best.certified = proven && best.error == bound;
  sweeps_within_tolerance_ = best.error <= settings_.tolerance ? sweeps_within_tolerance_ + 1 : 0;
}

bool DriftEstimate::wants_more_sweeps() const {
  if (best_.error <= settings_.tolerance || at_rounding_) return false;
  if (settings_.certify) return true;
  return settings_.exact_checks &&
         sweeps_within_tolerance_ <= std::max(kFewestSpareSweeps, sweeps_ / 2) &&
         sweeps_within_tolerance_ <= kMostSparePairs / pairs_per_pass(problem_);
}

}  // namespace sower
