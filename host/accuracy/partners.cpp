#include "host/accuracy/partners.hpp"

#include "host/marginals/dual.hpp"

#include <algorithm>

namespace sower {

double count_partners(const Problem& problem, const Vec& psi, const PassSettings& settings,
                      Monitor& monitor) {
  // Enough for a median, since only its order of magnitude matters.
  constexpr Index kRows = 32;
  const double epsilon = problem.epsilon;
  RandomSource random;  // not the caller's seed: advice must not change with it
  const Cloud rows = sample_points(problem.source, problem.source.weights, kRows, random).cloud;
  const Vec potential = with_weights(log_target(problem, psi), psi, epsilon);
  const auto softmin_at = [&](double temperature) {
    PassSettings pass = settings;
    pass.epsilon = temperature;
    return Passes(problem, pass, monitor).onto_source(rows, problem.support, potential).values;
  };
  // Halving epsilon squares every term of a row's sum, which gives the sum of its squared shares.
  const Vec logs =
      combine({{2 / epsilon, softmin_at(epsilon / 2)}, {-2 / epsilon, softmin_at(epsilon)}});
  std::vector<double> found = logs.to_host();
  std::erase_if(found, [](double value) { return !std::isfinite(value); });
  if (found.empty()) return kInfinity;
  const auto middle = found.begin() + std::ssize(found) / 2;
  std::ranges::nth_element(found, middle);
  return std::max(1.0, std::exp(*middle));
}

bool are_few_partners(const Problem& problem, double partners) {
  // At the default tolerance, samples then take more pairs than a hundred sweeps would.
  constexpr double kFewPartners = 8;
  // In a small problem every point has few, and a sample meets them all the same.
  constexpr double kLeastDrawsToMeetOne = 64;
  const auto columns = static_cast<double>(problem.support.group_size(0));
  return partners < kFewPartners && kLeastDrawsToMeetOne * partners < columns;
}

}  // namespace sower
