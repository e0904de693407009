#include "host/compare/product_problems.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace sower::problems {
namespace {

KnownProblem solved_directly(std::size_t count, int dimension, double epsilon, double eta,
                             const Proof& proof, Random& random) {
  const Measure source{{blobs(count, dimension, random), dimension}};
  const Measure prior{{uniform_cube(count, dimension, random), dimension}};
  return with_answer("a made problem",
                     {.source = source, .prior = prior, .epsilon = epsilon, .eta = eta}, proof);
}

/// The product's `distinct` points in a random order, with the first few repeated to reach `count`.
class ShuffledProduct {
 public:
  ShuffledProduct(std::size_t distinct, std::size_t count, Random& random)
      : pairs_(random.permutation(distinct)), distinct_(distinct) {
    for (std::size_t k = 0; pairs_.size() < count; ++k) pairs_.push_back(pairs_[k]);
  }

  [[nodiscard]] const std::vector<std::size_t>& pairs() const { return pairs_; }

  /// A point that comes twice splits its mass, which changes nothing in the answer.
  [[nodiscard]] double share(std::size_t k) const {
    return k % distinct_ < pairs_.size() - distinct_ ? 0.5 : 1;
  }

  [[nodiscard]] Weights weights() const {
    if (pairs_.size() == distinct_) return {};
    std::vector<double> shares(pairs_.size());
    for (std::size_t k = 0; k < shares.size(); ++k) shares[k] = share(k);
    return shares;
  }

 private:
  std::vector<std::size_t> pairs_;
  std::size_t distinct_;
};

/// Orthonormal rows, by Gram-Schmidt.
std::vector<std::vector<double>> random_rotation(int dimension, Random& random) {
  std::vector<std::vector<double>> rows;
  while (std::ssize(rows) < dimension) {
    std::vector<double> row(dimension);
    for (double& value : row) value = random.normal();
    for (const std::vector<double>& earlier : rows) {
      const double overlap = std::inner_product(row.begin(), row.end(), earlier.begin(), 0.0);
      for (int k = 0; k < dimension; ++k) row[k] -= overlap * earlier[k];
    }
    const double length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    for (double& value : row) value /= length;
    rows.push_back(std::move(row));
  }
  return rows;
}

/// A factor's points under the rows of the rotation from `first` on.
std::vector<double> rotate(const Matrix& points, const std::vector<std::vector<double>>& basis,
                           std::int64_t first) {
  const std::int64_t dimension = std::ssize(basis);
  std::vector<double> rotated(points.rows() * dimension);
  for (std::int64_t i = 0; i < points.rows(); ++i) {
    for (std::int64_t k = 0; k < points.columns(); ++k) {
      for (std::int64_t c = 0; c < dimension; ++c) {
        rotated[i * dimension + c] += points(i, k) * basis[first + k][c];
      }
    }
  }
  return rotated;
}

Measure multiply(const Matrix& left, const Matrix& right,
                 const std::vector<std::vector<double>>& basis, const ShuffledProduct& shuffle) {
  const std::vector<std::size_t>& order = shuffle.pairs();
  const std::size_t dimension = basis.size();
  const std::vector<double> first = rotate(left, basis, 0);
  const std::vector<double> second = rotate(right, basis, left.columns());
  const auto inner = static_cast<std::size_t>(right.rows());
  std::vector<double> points;
  points.reserve(order.size() * dimension);
  for (const std::size_t pair : order) {
    for (std::size_t k = 0; k < dimension; ++k) {
      points.push_back(first[pair / inner * dimension + k] + second[pair % inner * dimension + k]);
    }
  }
  return {{std::move(points), static_cast<std::int64_t>(dimension)}, shuffle.weights()};
}

}  // namespace

double usual_epsilon(int dimension) {
  // Pairs of a dimension and an epsilon that spreads each point's mass over a few percent of the
  // support. Epsilon follows a power law between them.
  constexpr std::array<std::pair<double, double>, 5> kKnots{
      {{2, 0.001}, {3, 0.01}, {8, 0.1}, {64, 0.5}, {512, 1.5}}};
  const double d = std::max(2, dimension);
  for (std::size_t k = 1; k < kKnots.size(); ++k) {
    const auto [low, at_low] = kKnots.at(k - 1);
    const auto [high, at_high] = kKnots.at(k);
    if (d < high)
      return at_low * std::pow(at_high / at_low, std::log(d / low) / std::log(high / low));
  }
  return kKnots.back().second * std::sqrt(d / kKnots.back().first);
}

KnownProblem made_problem(std::size_t points, int dimension, double epsilon, double eta,
                          const Proof& proof) {
  Random random(1);
  const int log_points = static_cast<int>(std::bit_width(points)) - 1;
  const std::string name = std::has_single_bit(points)
                               ? text("2^", log_points, " points, d = ", dimension)
                               : text(points, " points, d = ", dimension);
  if (dimension == 1) {
    KnownProblem whole = solved_directly(points, dimension, epsilon, eta, proof, random);
    whole.name = name;
    return whole;
  }
  const int left_dimension = (dimension + 1) / 2;
  // The factors share the bits of the count equally, or 3 to 2 where one has twice the dimensions.
  const int left_log = dimension == 3 ? (3 * log_points + 2) / 5 : (log_points + 1) / 2;
  const std::size_t left_count = std::size_t{1} << static_cast<unsigned>(left_log);
  const std::size_t right_count = points / left_count;
  const KnownProblem left =
      solved_directly(left_count, left_dimension, epsilon, eta, proof, random);
  const KnownProblem right =
      solved_directly(right_count, dimension - left_dimension, epsilon, eta, proof, random);
  const auto basis = random_rotation(dimension, random);

  KnownProblem product{.name = name,
                       .problem = {.epsilon = epsilon, .eta = eta},
                       .answer = {},
                       .objective = left.objective + right.objective,
                       .bound = left.bound + right.bound};
  product.problem.source = multiply(left.problem.source.points, right.problem.source.points, basis,
                                    {left_count * right_count, points, random});
  const ShuffledProduct shuffle(left_count * right_count, points, random);
  product.problem.prior =
      multiply(left.problem.prior.points, right.problem.prior.points, basis, shuffle);
  product.answer.reserve(points);
  for (std::size_t k = 0; k < points; ++k) {
    const std::size_t first = shuffle.pairs()[k] / right_count;
    const std::size_t second = shuffle.pairs()[k] % right_count;
    product.answer.push_back(shuffle.share(k) * left.answer[first] * right.answer[second]);
    if (!left.potential.empty())
      product.potential.push_back(left.potential[first] + right.potential[second]);
  }
  return product;
}

}  // namespace sower::problems
