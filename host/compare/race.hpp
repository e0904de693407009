#pragma once

#include "host/compare/known_problem.hpp"
#include "kernels/backend.hpp"

namespace sower {

/// As the command line spells it.
std::string name_of(const Method& method);

/// One solve, with each of its reports scored while its clock is stopped. Nothing is projected.
/// Without a back end, the options choose the device.
ComparedRun scored_run(const problems::KnownProblem& known, const Options& options,
                       std::shared_ptr<kernels::Backend> backend = nullptr);

/// scored_run() at the tolerance `goal`, and again at a tighter one if it converged short of it.
ComparedRun race_to(double goal, const problems::KnownProblem& known, Options options,
                    const std::shared_ptr<kernels::Backend>& backend = nullptr);

/// The first point of the curve that is within `goal`, or null.
const CurvePoint* first_within(const ComparedRun& run, double goal);

}  // namespace sower
