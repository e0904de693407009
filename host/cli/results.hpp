#pragma once

#include <sower/sower.hpp>

namespace sower::cli {

/// One solve of the command.
struct Result {
  Solution solution;
  std::vector<Progress> reports;
};

/// One for each eta, in the order given.
using Results = std::vector<Result>;

}  // namespace sower::cli
