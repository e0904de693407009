#pragma once

// Seeded problems with known answers, for compare(), the benchmarks and the tests.

#include <sower/sower.hpp>

#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace sower::problems {

/// The standard's distributions differ between libraries; these give the same problems on all.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// Strictly between 0 and 1, from the top 53 bits.
  double uniform() { return (static_cast<double>(engine_() >> 11U) + 0.5) * 0x1p-53; }
  std::size_t below(std::size_t count) { return engine_() % count; }
  double normal();
  double student(int freedom);
  std::vector<std::size_t> permutation(std::size_t count);

 private:
  std::mt19937_64 engine_;
};

/// Five Gaussian blobs of deviation 0.07, centred uniformly in [0.2, 0.8]^d; row-major.
std::vector<double> blobs(std::size_t count, int dimension, Random& random);
std::vector<double> uniform_cube(std::size_t count, int dimension, Random& random);

/// KL(answer | weights)
double kl_divergence(const std::vector<double>& answer, const std::vector<double>& weights);

struct KnownProblem {
  std::string name;
  EstimateProblem problem;
  std::vector<double> answer;
  double objective = 0;
  /// Only for transport, whose answer is its prior: the support's potential.
  std::vector<double> potential{};
  /// A proven bound on the answer's own error.
  double bound = 0;

  [[nodiscard]] double error_of(const Solution& fit) const {
    return kl_divergence(answer, fit.weights());
  }
};

/// The settings of the certified solve that gives a reference answer.
struct Proof {
  double tolerance = 0;
  /// A solve that stops short will do if it has proven this much.
  double accepted = tolerance;
  /// Its device, threads and callbacks are used.
  Options options{.device = Device::cpu()};
};

/// With the answer of a certified solve by Sinkhorn; an infinite eta means transport. Throws Error
/// if that falls short.
KnownProblem with_answer(std::string name, EstimateProblem problem, const Proof& proof);

}  // namespace sower::problems
