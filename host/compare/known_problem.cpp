#include "host/compare/known_problem.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <limits>
#include <numbers>
#include <numeric>

namespace sower::problems {

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

double Random::student(int freedom) {
  double squares = 0;
  for (int k = 0; k < freedom; ++k) squares += std::pow(normal(), 2);
  return normal() / std::sqrt(squares / freedom);
}

std::vector<std::size_t> Random::permutation(std::size_t count) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = count; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
  return order;
}

std::vector<double> blobs(std::size_t count, int dimension, Random& random) {
  constexpr std::size_t kBlobs = 5;
  // The blobs then lie almost wholly inside the unit cube, which the support fills.
  constexpr double kLowestCentre = 0.2;
  constexpr double kCentreRange = 0.6;
  constexpr double kDeviation = 0.07;
  const std::vector<double> centres = uniform_cube(kBlobs, dimension, random);
  std::vector<double> points;
  points.reserve(count * dimension);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t blob = random.below(kBlobs);
    for (int k = 0; k < dimension; ++k) {
      points.push_back(kLowestCentre + kCentreRange * centres[blob * dimension + k] +
                       kDeviation * random.normal());
    }
  }
  return points;
}

std::vector<double> uniform_cube(std::size_t count, int dimension, Random& random) {
  std::vector<double> points(count * dimension);
  for (double& value : points) value = random.uniform();
  return points;
}

double kl_divergence(const std::vector<double>& answer, const std::vector<double>& weights) {
  double error = 0;
  for (std::size_t j = 0; j < answer.size(); ++j) {
    const double p = answer[j];
    // A weight that underflowed is charged as the smallest double, not as 0.
    const double q = std::max(weights.at(j), std::numeric_limits<double>::denorm_min());
    const double excess = (p - q) / q;
    // For p near q, the difference of their logarithms would cancel.
    constexpr double kNear = 0.5;
    const double log_ratio =
        std::abs(excess) < kNear ? std::log1p(excess) : std::log(p) - std::log(q);
    error += p > 0 ? p * log_ratio - (p - q) : q;
  }
  return error;
}

KnownProblem with_answer(std::string name, EstimateProblem problem, const Proof& proof) {
  const Options options{.method = Sinkhorn{},
                        .stop = {.tolerance = proof.tolerance},
                        .device = proof.options.device,
                        .threads = proof.options.threads,
                        .on_progress = proof.options.on_progress,
                        .on_warning = proof.options.on_warning};
  const bool balanced = problem.eta == HUGE_VAL;
  const Solution exact =
      balanced ? transport({problem.source, problem.prior, problem.cost, problem.epsilon}, options)
               : estimate(problem, options);
  const Summary& summary = exact.summary();
  if (!summary.certified || summary.error > proof.accepted) {
    throw Error(text("the answer to ", name, " was not found: Sinkhorn ended as ",
                     sower::name(summary.status), " with an error of ", summary.error, ", and ",
                     proof.accepted, " is needed"));
  }
  return {std::move(name),
          std::move(problem),
          exact.weights(),
          summary.objective,
          balanced ? exact.potentials().b : std::vector<double>(),
          summary.error};
}

}  // namespace sower::problems
