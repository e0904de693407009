#include "host/cli/drawing/noise_panels.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <iomanip>

namespace sower::cli {
namespace {

constexpr Colour kDataBars{0.78, 0.8, 0.84};
constexpr Colour kFittedLine{0.05, 0.3, 0.6};
constexpr Colour kChosenLine{0.7, 0.18, 0.05};
constexpr double kFittedWidth = 2;
constexpr double kScoreDot = 7;
/// Keeps the highest value clear of the frame.
constexpr double kFrameMargin = 1.08;

}  // namespace

void draw_marginal(Canvas& canvas, int number, const MarginalFit& marginal, const Axis& x) {
  const auto& [edges, observed, fitted] = marginal;
  const double top = std::max(std::ranges::max(observed), std::ranges::max(fitted));
  const Panel panel(canvas, number, x, {{0, kFrameMargin * top}, "share"});
  for (std::size_t k = 0; k < observed.size(); ++k)
    canvas.fill(panel.at(edges[k], observed[k]), panel.at(edges[k + 1], 0), kDataBars);
  for (std::size_t k = 0; k < fitted.size(); ++k) {
    const Point left = panel.at(edges[k], fitted[k]);
    canvas.line(panel.at(edges[k], fitted[k > 0 ? k - 1 : 0]), left, kFittedLine, kFittedWidth);
    canvas.line(left, panel.at(edges[k + 1], fitted[k]), kFittedLine, kFittedWidth);
  }
  panel.frame("data, and the fitted marginal");
}

void draw_cv_curve(Canvas& canvas, int number, const std::vector<HeldOutScore>& curve, double eta) {
  // Scores further below the best would flatten the part that decides.
  constexpr double kDeepestScore = 50;
  constexpr double kStepToZero = 0.5;
  const auto positive = std::ranges::find_if(curve, [](const auto& one) { return one.eta > 0; });
  const auto place = [&](double value) {
    return value > 0 ? std::log10(value) : std::log10(positive->eta) - kStepToZero;
  };
  const double best = std::ranges::max(curve, {}, &HeldOutScore::log_likelihood).log_likelihood;
  Range etas;
  Range scores{-1, 0};
  for (const HeldOutScore& one : curve) {
    etas.include(place(one.eta));
    scores.include(std::max(-kDeepestScore, one.log_likelihood - best));
  }
  scores = scores.resized(kFrameMargin * scores.size());
  const Panel panel(canvas, number, {etas.resized(kFrameMargin * etas.size()), "eta", true},
                    {scores, "log-lik."});
  const auto at = [&](double value, double score) {
    return panel.at(place(value), std::clamp(score, scores.low, scores.high));
  };
  canvas.line(at(eta, scores.low), at(eta, scores.high), kChosenLine);
  std::optional<Point> before;
  for (const auto& [value, score, error] : curve) {
    const Point here = at(value, score - best);
    canvas.line(before.value_or(here), here, kFittedLine, kFittedWidth);
    before = here;
    if (score - best < scores.low) continue;
    canvas.line(at(value, score - best - error), at(value, score - best + error), kFittedLine);
    canvas.line(here, here, kFittedLine, kScoreDot);
    if (value == 0) canvas.write({here.x + kLabelGap, here.y}, "eta = 0", kGrey);
  }
  panel.frame(text("held out, less the best: eta = ", std::setprecision(3), eta));
}

}  // namespace sower::cli
