#pragma once

#include "host/cli/common/results.hpp"
#include "host/cli/reading/inputs.hpp"

namespace sower::cli {

/// The lines that standard output gets for one solve.
std::string summary_text(const Result& result, const Inputs& inputs);

std::string batch_text(const Results& results, const Inputs& inputs);

/// Why a solve has not converged, and what to do about it.
std::string shortfall_text(const Summary& summary);

}  // namespace sower::cli
