#pragma once

#include "host/cli/common/results.hpp"
#include "host/cli/reading/inputs.hpp"

namespace sower::cli {

/// Whether the support is chosen or moved, so that no file holds its points.
bool has_new_support(const Arguments& arguments, const Inputs& inputs);

/// In the format that the name in --out asks for.
std::string encode_weights(const Arguments& arguments, const Inputs& inputs,
                           const Results& results);

/// A CSV of each problem's support rows in turn, with their weights.
std::string encode_batch_weights(const Inputs& inputs, const Results& results);

/// The points that the rows of --out are of.
Matrix support_to_write(const Arguments& arguments, const Inputs& inputs, const Results& results);

}  // namespace sower::cli
