#include "host/api/advice.hpp"

#include "host/core/text.hpp"
#include "host/marginals/marginal.hpp"
#include "host/problem/cost_scale.hpp"

#include <iomanip>

namespace sower {
namespace {

/// A rough spread will do, since every threshold is an order of magnitude from a sound setting.
constexpr Index kPointsSeen = 24;
/// Over the cost's spread: the epsilon that blurs everything, the one that rounding swamps, the one
/// at which samples meet no partners, and the eta that leaves the prior as it is.
constexpr double kLargestEpsilon = 10;
constexpr double kSmallestEpsilon = 1e-6;
constexpr double kSmallestSampledEpsilon = 5e-4;
constexpr double kLargestEta = 100;
/// Between clusters the spread is the gaps', and a stiff problem's corrections cross those.
constexpr double kSmallestCorrectedEpsilon = 1e-8;
/// Over epsilon: the etas beyond which sweeps contract slowly.
constexpr double kStiffEta = 100;
constexpr double kSmallestEta = 1e-3;

}  // namespace

void warn_of_idle_method(bool streamed, const Method& method, const Warn& warn) {
  if (std::holds_alternative<Auto>(method)) return;
  warn(Message(FieldName("method", "the method"), " has no effect: ",
               streamed ? Message("a stream") : Message(FieldName("eta").set_to("0")),
               " has a solver of its own; leave it out"));
}

std::vector<Message> advise(const Problem& problem, const Method& method) {
  const double spread = cost_spread(problem, kPointsSeen, kTailOfSpread);
  const double epsilon = problem.epsilon;
  const double eta = problem.eta;
  std::vector<Message> warnings;
  if (spread == 0) return warnings;
  const auto warn = [&](const char* field, double value, const char* effect, double suggestion) {
    warnings.emplace_back(FieldName(field), " is ", value, std::setprecision(2),
                          " and the costs spread over about ", spread, ": ", effect, "; try ",
                          FieldName(field).set_to(text(std::setprecision(2), suggestion)));
  };
  const double usual = kEpsilonShareOfSpread * spread;
  const bool stiff = std::min(eta, problem.source_eta) > kStiffEta * epsilon;
  if (epsilon > kLargestEpsilon * spread) {
    warn("epsilon", epsilon,
         "every source point is spread over the whole support alike, so the data's shape is lost",
         usual);
  } else if (epsilon < (stiff ? kSmallestCorrectedEpsilon : kSmallestEpsilon) * spread) {
    warn("epsilon", epsilon,
         stiff ? "convergence will be very slow, if rounding allows it at all"
               : "each source point will just go to its nearest support point",
         usual);
  } else if (std::holds_alternative<Sgd>(method) && epsilon < kSmallestSampledEpsilon * spread) {
    warn("epsilon", epsilon,
         "almost no sampled pair matters, so sgd will be far slower than the other methods", usual);
  }
  if (problem.marginal->judges_plan()) return warnings;
  if (eta > kLargestEta * spread) {
    warn("eta", eta, "the result will hardly differ from the prior", 2 * usual);
  } else if (eta > 0 && eta < kSmallestEta * epsilon) {
    warn("eta", eta, "so far below epsilon, convergence will be very slow", epsilon / 2);
  }
  return warnings;
}

}  // namespace sower
