#pragma once

#include "host/cli/reading/inputs.hpp"

namespace sower::cli {

/// The bytes of --posterior, on the root rank.
std::string encode_posterior(const Arguments& arguments, const Inputs& inputs,
                             const Deconvolution& fit);

}  // namespace sower::cli
