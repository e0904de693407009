#include "host/softmin/tilted_means.hpp"

namespace sower {

int passes_for_tilted_means(const Pairs& pairs, const Averaged& what) {
  return 1 + what.width + (what.with_entropy ? 1 + pairs.rows.dimension : 0);
}

RowMeans tilted_means(const Pairs& pairs, const Potential& potential, double epsilon,
                      const Averaged& what, const SoftminOf& softmin) {
  Backend& backend = what.values.backend();
  const Vec plain = stored(backend, potential, pairs.columns.count);
  RowMeans found{softmin(plain), Vec(backend, pairs.rows.count * what.width), {}};
  const auto mean_of = [&](const Vec& column) {
    const double lowest = -largest(combine({{-1, column}}));
    const Vec log_excess = logarithm(combine({{1, column}}, -lowest));
    const Vec tilted = softmin(combine({{1, plain}, {epsilon, log_excess}}));
    const Vec excess = exponential(combine({{-1 / epsilon, tilted}, {1 / epsilon, found.softmin}}));
    return combine({{1, excess}}, lowest);
  };
  for (int k = 0; k < what.width; ++k) {
    const Vec mean = mean_of(column_of(what.values, what.width, k));
    backend.for_each(mean.size(),
                     kernels::CopyStrided{mean.data(), 1, found.means.data() + k, what.width});
  }
  if (!what.with_entropy) return found;

  // epsilon * entropy = the mean of |x|^2 - 2 <x, y> + |y|^2 - potential, less the softmin.
  Vec of_column = combine({{-1, plain}, {1, pairs.columns.squared_norms}});
  replace_non_finite(of_column, 0);
  Vec total =
      combine({{1, mean_of(of_column)}, {1, pairs.rows.squared_norms}, {-1, found.softmin}});
  const int dimension = pairs.rows.dimension;
  for (int k = 0; k < dimension; ++k) {
    const Vec products = multiply(column_of(pairs.rows.points, dimension, k),
                                  mean_of(column_of(pairs.columns.points, dimension, k)));
    total = combine({{1, total}, {-2, products}});
  }
  found.entropy = combine({{1 / epsilon, total}});
  replace_non_finite(found.entropy, 0);
  return found;
}

}  // namespace sower
