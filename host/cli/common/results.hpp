#pragma once

#include <sower/sower.hpp>

namespace sower::cli {

/// One solve of the command.
struct Result {
  Solution solution;
  /// The same solve, where it is of one of these kinds.
  std::optional<Deconvolution> deconvolution{};
  std::optional<Mixture> mixture{};
  std::optional<Divergence> divergence{};
  std::vector<Progress> reports{};

  /// The solution's summary, with the status and error of any part that stopped short.
  [[nodiscard]] Summary summary() const {
    Summary whole = solution.summary();
    if (!divergence) return whole;
    for (const Solution* part : {&divergence->within_source, &divergence->within_target}) {
      if (!whole.converged() || part->summary().converged()) continue;
      whole.status = part->summary().status;
      whole.error = part->summary().error;
    }
    return whole;
  }
};

/// One for each eta, in the order given.
using Results = std::vector<Result>;

}  // namespace sower::cli
