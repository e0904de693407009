#pragma once

#include "host/cli/drawing/panel.hpp"

#include <sower/solution.hpp>

namespace sower::cli {

/// The data as bars, and what the fit expects of them as a line.
void draw_marginal(Canvas& canvas, int number, const MarginalFit& marginal, const Axis& x);
/// Held-out scores against eta, where 0 is a step to the left of the least positive one.
void draw_cv_curve(Canvas& canvas, int number, const std::vector<HeldOutScore>& curve, double eta);

}  // namespace sower::cli
