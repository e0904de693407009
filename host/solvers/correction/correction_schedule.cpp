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
constexpr double kCheapPrice = 60;
/// Anderson takes the steps between, for the directions that cells miss.
constexpr Index kSweepsPerCorrection = 3;
constexpr Index kSweepsToRefine = 6;
/// Measured: more cells pay if they cost at most this many times what the last were worth.
constexpr double kMostRefinedPriceOverWorth = 16;
/// Potentials that move this far, in the mean square, show a gap.
constexpr double kTravelAcrossGap = 5;
constexpr double kUrgentDiscount = 1.0 / 32;
constexpr int kMostIdleCorrections = 2;
/// A correction may raise the residual for a while. Where no plan exists, each gains without end.
constexpr int kMostStaleCorrections = 8;
constexpr double kLeastFallOfResidual = 0.9;

}  // namespace

void CorrectionSchedule::engage_if_cheap(const Corrector& corrector) {
  engaged_ = !corrector.is_between_grids() && corrector.price() <= kCheapPrice;
  if (corrector.can_be_whole()) discount_ = kUrgentDiscount;
}

/// 0 until a rate is known.
double CorrectionSchedule::sweeps_to(double wanted) const {
  // The solve has not ended, whatever the residual is.
  constexpr double kLeastFallToGo = 10;
  // A few idle sweeps do not show that it will never end, so the forecast is held to the past.
  constexpr double kFurthestForecast = 20;
  if (std::ssize(residuals_) <= kSweepsForRate) return 0;
  return std::min(kFurthestForecast * static_cast<double>(sweeps_),
                  kSweepsForRate * std::log(std::max(residuals_.back() / wanted, kLeastFallToGo)) /
                      std::log(residuals_.front() / residuals_.back()));
}

bool CorrectionSchedule::is_due(const Certificate& proof, double wanted, bool scaling,
                                Corrector& corrector) {
  ++sweeps_;
  residuals_.push_back(std::min(proof.residual, lowest_residual()));
  if (std::ssize(residuals_) > kSweepsForRate + 1) residuals_.pop_front();
  const auto spent = static_cast<double>(sweeps_);
  const double ahead = sweeps_to(wanted);
  const bool slow = spent + ahead > kQuickSweeps && proof.residual > proof.floor();
  if (!engaged_) {
    if (!slow || ahead < kUsualCorrections * discount_ * corrector.price()) return false;
    if (static_cast<double>(sweeps_ - last_correction_) < patience_) return false;
    engaged_ = true;
    if (last_correction_ == 0) last_refinement_ = sweeps_;
  }
  const double affordable = std::max(spent, kMostRefinedPriceOverWorth * worth_);
  if (slow && sweeps_ - last_refinement_ >= kSweepsToRefine &&
      discount_ * corrector.refined_price() <= affordable) {
    corrector.refine();
    last_refinement_ = sweeps_;
  }
  return scaling || corrector.is_whole() || sweeps_ - last_correction_ >= kSweepsPerCorrection;
}

void CorrectionSchedule::note(double worth, double travel, bool scaling,
                              const Corrector& corrector) {
  last_correction_ = sweeps_;
  worth_ = worth;
  if (travel > kTravelAcrossGap) discount_ = kUrgentDiscount;
  if (scaling) return;
  const double price = discount_ * corrector.price();
  const bool paid = worth > std::max(1.0, price) || corrector.is_whole();
  idle_corrections_ = paid ? 0 : idle_corrections_ + 1;
  const bool fell = lowest_residual() < kLeastFallOfResidual * lowest_at_progress_;
  stale_corrections_ = fell ? 0 : stale_corrections_ + 1;
  if (fell) lowest_at_progress_ = lowest_residual();
  engaged_ = (engaged_ || paid) && idle_corrections_ < kMostIdleCorrections &&
             stale_corrections_ < kMostStaleCorrections;
  if (!engaged_) patience_ = std::max(2 * patience_, kUsualCorrections * std::max(1.0, price));
}

}  // namespace sower
