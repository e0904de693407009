#include "host/solvers/likelihood/mass_steps.hpp"

#include "host/solvers/likelihood/bounded_quadratic.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace sower {
namespace {

/// A block's Hessian takes its square times I operations. Many atoms lie far apart beside the
/// noise, and lose little by being stepped in smaller blocks.
constexpr Index kLargestWholeBlock = 600;
constexpr Index kBlock = 256;
/// The blocks' borders move by this prime at each step, so that no two atoms stay apart.
constexpr Index kBorderStride = 97;
/// What new atoms start with between them, before a step of EM.
constexpr double kEnteringMass = 1e-3;
/// The line search: the lengths that it tries, and Armijo's share of the slope that it asks for.
constexpr std::array kStepLengths{1.0, 0.9, 0.5, 0.2, 0.05, 0.01, 1e-3, 1e-4};
constexpr double kSufficientDecrease = 0.01;
/// Above this gap some point is so badly covered that log L is nothing like its parabola.
constexpr double kLargestNewtonGap = 1;

Vec log_of_present(const Vec& weights) {
  Vec marks(weights.backend(), weights.size());
  weights.backend().for_each(marks.size(), kernels::MarkPositive{weights.data(), marks.data()});
  return logarithm(marks);
}

}  // namespace

void Masses::normalise() {
  const double total = std::accumulate(x.begin(), x.end(), 0.0);
  for (double& mass : x) mass /= total;
  a = combine({{1, a}}, std::log(total));
}

double squared_slope(double mass, double log_k) {
  return mass > 0 ? std::pow(std::exp(std::log(mass) + log_k) - mass, 2) : 0;
}

MassSteps::MassSteps(const Densities& densities, const Vec& weights, Ranks ranks)
    : densities_(densities),
      weights_(weights),
      ranks_(std::move(ranks)),
      log_present_(log_of_present(weights)),
      all_present_(sum(log_present_) == 0) {}

void MassSteps::improve(Masses& masses, const Picks& entering, const Standing& standing) const {
  Picks working = atoms_of(masses.x);
  working.insert(working.end(), entering.begin(), entering.end());
  std::ranges::sort(working);
  if (standing.gap > kLargestNewtonGap) rescale(masses, working, entering);

  const Index count = std::ssize(working);
  const Index size = count <= kLargestWholeBlock ? count : kBlock;
  Index end = size == count ? count : 1 + standing.iteration * kBorderStride % size;
  for (Index first = 0; first < count; first = end, end = std::min(count, end + size))
    step_block(masses, {working.begin() + first, working.begin() + end}, standing.rounding);
}

/// A step of EM, which gives a new atom its order of magnitude at once.
void MassSteps::rescale(Masses& masses, const Picks& working, const Picks& entering) const {
  std::vector<double> x = masses.x;
  for (const Id j : entering) x[j] = kEnteringMass / static_cast<double>(entering.size());
  const std::vector<double> log_k = densities_.log_k(working, densities_.a_of(x, nullptr));
  for (std::size_t w = 0; w < working.size(); ++w) {
    double& mass = x[working[w]];
    mass = std::exp(std::log(mass) + log_k[w]);
    if (mass < kLeastAtomMass) mass = 0;
  }
  masses.a = densities_.a_of(x, nullptr);
  masses.x = std::move(x);
}

/// The Hessian is sum_i mu_i q_ij q_ik, and K is the products' last row.
void MassSteps::step_block(Masses& masses, const Picks& block, double rounding) const {
  const std::size_t size = block.size();
  const std::vector<double> products = ranks_.mean(densities_.products(block, masses.a));
  std::vector<double> hessian(size * size);
  std::vector<double> gradient(size);
  std::vector<double> own(size);
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t k = 0; k <= j; ++k)
      hessian[j * size + k] = hessian[k * size + j] = products[j * (size + 1) + k];
    gradient[j] = 1 - products[size * (size + 1) + j];
    own[j] = masses.x[block[j]];
  }
  const std::vector<double> change = minimise_bounded_quadratic(std::move(hessian), gradient, own);
  const double slope = std::inner_product(change.begin(), change.end(), gradient.begin(), 0.0);
  const double growth = std::accumulate(change.begin(), change.end(), 0.0);
  if (!(slope < 0)) return;

  for (const double length : kStepLengths) {
    std::vector<double> x = masses.x;
    for (std::size_t w = 0; w < size; ++w) x[block[w]] = std::max(0.0, own[w] + length * change[w]);
    Vec a = densities_.a_of(x, all_present_ ? &masses.a : nullptr);
    const Vec losses = combine({{1, log_present_}, {1, a}, {-1, masses.a}});
    const double rise = ranks_.mean(weighted_sum(weights_, losses)) + length * growth;
    const double worst = ranks_.max(ranks_.share() > 0 ? largest(losses) : 0);
    if (worst <= kLargestLoss && rise <= kSufficientDecrease * length * slope + rounding) {
      masses = {std::move(x), std::move(a)};
      return;
    }
  }
}

}  // namespace sower
