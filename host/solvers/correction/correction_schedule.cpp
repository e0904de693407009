#include "host/solvers/correction/correction_schedule.hpp"

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

/// The sweeps that the rate of contraction is taken over.
constexpr Index kSweepsForRate = 4;
/// A solve that is expected to end within this many is left alone.
constexpr double kQuickSweeps = 40;
/// It takes about this many corrections to finish, so they must save that many times their price.
constexpr double kUsualCorrections = 4;
/// In sweeps, for corrections before any sweep has proved slow.
constexpr double kCheapPrice = 20;
constexpr int kMostIdleCorrections = 2;
/// A correction may raise the residual for a while. Where no plan exists, each gains without end.
constexpr int kMostStaleCorrections = 8;
constexpr double kLeastFallOfResidual = 0.9;
/// Anderson takes the steps between, for the directions that cells miss.
constexpr Index kSweepsPerCorrection = 3;
constexpr Index kSweepsToRefine = 6;
/// Measured: the forecast is low, since sweeps slow down as they go.
constexpr double kShareOfRefinedPrice = 0.25;

}  // namespace

void CorrectionSchedule::engage_if_cheap(const Corrector& corrector) {
  engaged_ = !corrector.is_between_grids() && corrector.price() <= kCheapPrice;
}

/// 0 until a rate is known.
double CorrectionSchedule::sweeps_to(double wanted) const {
  // The solve has not ended, whatever the residual is.
  constexpr double kLeastFallToGo = 10;
  if (std::ssize(residuals_) <= kSweepsForRate) return 0;
  return kSweepsForRate * std::log(std::max(residuals_.back() / wanted, kLeastFallToGo)) /
         std::log(residuals_.front() / residuals_.back());
}

bool CorrectionSchedule::is_due(const Certificate& proof, double wanted, bool scaling,
                                Corrector& corrector) {
  ++sweeps_;
  residuals_.push_back(
      std::min(proof.residual, residuals_.empty() ? kInfinity : residuals_.back()));
  if (std::ssize(residuals_) > kSweepsForRate + 1) residuals_.pop_front();
  // A few idle sweeps do not show that it will never end, so the forecast is held to the past.
  constexpr double kFurthestForecast = 20;
  const auto spent = static_cast<double>(sweeps_);
  const double ahead = std::min(sweeps_to(wanted), kFurthestForecast * spent);
  const bool slow = spent + ahead > kQuickSweeps && proof.residual > proof.floor();
  if (!engaged_) {
    if (!slow || ahead < kUsualCorrections * corrector.price()) return false;
    if (sweeps_ - last_correction_ < patience_) return false;
    engaged_ = true;
    if (last_correction_ == 0) last_refinement_ = sweeps_;
  }
  if (slow && sweeps_ - last_refinement_ >= kSweepsToRefine &&
      ahead * (1 + corrector.price() / 2) > kShareOfRefinedPrice * corrector.refined_price()) {
    corrector.refine();
    last_refinement_ = sweeps_;
  }
  return scaling || corrector.is_whole() || sweeps_ - last_correction_ >= kSweepsPerCorrection;
}

void CorrectionSchedule::note(const Correction& done, double expected, bool scaling) {
  last_correction_ = sweeps_;
  if (scaling) return;
  idle_corrections_ = done.gain > expected || done.is_whole ? 0 : idle_corrections_ + 1;
  const double lowest = residuals_.empty() ? kInfinity : residuals_.back();
  stale_corrections_ =
      lowest < kLeastFallOfResidual * lowest_at_progress_ ? 0 : stale_corrections_ + 1;
  if (stale_corrections_ == 0) lowest_at_progress_ = lowest;
  engaged_ = idle_corrections_ < kMostIdleCorrections && stale_corrections_ < kMostStaleCorrections;
  if (!engaged_) patience_ = std::max(2 * patience_, kSweepsToRefine);
}

}  // namespace sower
