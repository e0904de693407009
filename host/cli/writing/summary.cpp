#include "host/cli/writing/summary.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace sower::cli {
namespace {

std::string within(double error) {
  return std::isinf(error) ? "" : text(" (within ", std::setprecision(2), error, ")");
}

std::string deconvolution_lines(const Deconvolution& fit) {
  std::string lines = text("log-lik.   ", std::setprecision(10), fit.log_likelihood(), "\n");
  if (fit.summary().eta == 0) {
    lines += text("atoms      ",
                  std::ranges::count_if(fit.weights(), [](double mass) { return mass > 0; }), "\n");
  }
  for (const auto& [eta, score, error] : fit.cv_curve()) {
    constexpr int kEtaWidth = 10;
    lines += text("held out   eta ", std::left, std::setw(kEtaWidth), std::setprecision(3), eta,
                  std::fixed, std::setprecision(2), score,
                  eta == fit.summary().eta ? "  chosen"
                                           : text(" +- ", std::fixed, std::setprecision(2), error),
                  "\n");
  }
  return lines;
}

std::string extra_lines(const Result& result, const Inputs& inputs) {
  // More would push the summary off the screen; --out has them all.
  constexpr std::size_t kMostClassesShown = 30;
  if (result.divergence)
    return text("divergence ", std::setprecision(10), result.divergence->value,
                within(result.divergence->objective_error()), "\n");
  if (result.deconvolution) return deconvolution_lines(*result.deconvolution);
  std::string lines;
  for (std::size_t l = 0; inputs.classes.size() <= kMostClassesShown && l < inputs.classes.size();
       ++l) {
    lines += text("class      ", std::fixed, std::setprecision(4), result.solution.weights()[l],
                  "  ", inputs.classes[l], "\n");
  }
  return lines;
}

}  // namespace

std::string summary_text(const Result& result, const Inputs& inputs) {
  const Summary summary = result.summary();
  const std::string error = std::isinf(summary.error)
                                ? "not measured (stopped too early"
                                : text(std::setprecision(3), summary.error,
                                       summary.certified ? " (a proven bound" : " (an estimate");
  return text(
      "status     ", name(summary.status), "\n", "objective  ", std::setprecision(10),
      summary.objective, within(summary.objective_error), "\n",
      summary.mass == 1 ? "" : text("mass       ", std::setprecision(10), summary.mass, "\n"),
      "error      ", error, "; tolerance ", std::setprecision(3), summary.tolerance, ")\n",
      "settings   epsilon ", std::setprecision(6), summary.epsilon,
      std::isinf(summary.eta) ? "" : text(", eta ", summary.eta), "\n", "solver     ",
      summary.method, " on ", summary.device,
      summary.ranks > 1 ? text(" (", summary.ranks, " ranks)") : "", " in ",
      name(summary.precision), "\n", "work       ", summary.iterations,
      summary.iterations == 1 ? " iteration, " : " iterations, ", std::setprecision(3),
      static_cast<double>(summary.pair_evaluations), " pairs, ", summary.seconds, " s\n",
      extra_lines(result, inputs));
}

std::string batch_text(const Results& results, const Inputs& inputs) {
  // More would push the count off the screen; --report has them all.
  constexpr std::size_t kMostProblemsShown = 30;
  std::string lines = "status          objective       problem\n";
  for (std::size_t k = 0; k < std::min(results.size(), kMostProblemsShown); ++k) {
    constexpr int kWidth = 16;
    const Summary summary = results[k].summary();
    lines += text(std::left, std::setw(kWidth), name(summary.status), std::setw(kWidth),
                  std::setprecision(8), summary.objective, inputs.members[k].label, "\n");
  }
  const auto converged =
      std::ranges::count_if(results, [](const Result& one) { return one.summary().converged(); });
  return text(lines, results.size() > kMostProblemsShown ? "...\n" : "", converged, " of ",
              results.size(), " converged, in ", std::setprecision(3), results[0].summary().seconds,
              " s\n");
}

std::string shortfall_text(const Summary& summary) {
  const bool of_objective = summary.error <= summary.tolerance;
  const auto remedy = [&]() -> std::string {
    switch (summary.status) {
      case Status::max_seconds: return "; raise --max-seconds";
      case Status::max_iterations: return "; raise --max-iterations";
      case Status::max_samples: return "; raise --max-samples";
      case Status::diverged: return "; try the default --method and --epsilon";
      case Status::stalled:
        return of_objective ? "; give a --tolerance to accept that"
                            : "; raise --tolerance to accept that, or raise --epsilon";
      default: return "";
    }
  };
  return text(
      "stopped short (", name(summary.status), ") with error ", summary.error, " and tolerance ",
      summary.tolerance,
      of_objective ? text(", but an objective known only within ", summary.objective_error) : "",
      remedy());
}

}  // namespace sower::cli
