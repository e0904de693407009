#include "host/api/advice.hpp"

#include "host/core/text.hpp"
#include "host/problem/cost_scale.hpp"

#include <iomanip>

namespace sower {

std::vector<Message> advise(const Problem& problem, const Method& method) {
  constexpr Index kPointsSeen = 24;
  const double spread = cost_spread(problem, kPointsSeen, 0.1);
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
  const bool stiff = eta > 100 * epsilon;
  if (epsilon > 10 * spread) {
    warn("epsilon", epsilon,
         "every source point is spread over the whole support alike, so the data's shape is lost",
         usual);
  } else if (epsilon < 1e-6 * spread) {
    warn("epsilon", epsilon,
         stiff ? "convergence will be very slow, if rounding allows it at all"
               : "each source point will just go to its nearest support point",
         usual);
  } else if (std::holds_alternative<Sgd>(method) && epsilon < 5e-4 * spread) {
    warn("epsilon", epsilon,
         "almost no sampled pair matters, so sgd will be far slower than the other methods", usual);
  }
  if (std::isfinite(eta) && eta > 100 * spread) {
    warn("eta", eta, "the result will hardly differ from the prior", 2 * usual);
  } else if (eta > 0 && eta < 1e-3 * epsilon) {
    warn("eta", eta, "so far below epsilon, convergence will be very slow", epsilon / 2);
  }
  return warnings;
}

}  // namespace sower
