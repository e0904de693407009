#pragma once

// A team is the threads that share one small problem: a block on a GPU, and one thread on the host.
// Each of its calls is made by all of them, and returns once all have finished:
//
//     each(count, element)     element(i) for every i
//     sum(count, term)         the total of term(i), for every thread
//     largest(count, term)

#include "kernels/common/small_batch.hpp"

namespace sower::kernels {

struct LoneThread {
  template <class Element>
  void each(int count, const Element& element) const {
    for (int i = 0; i < count; ++i) element(i);
  }

  template <class Term>
  [[nodiscard]] double sum(int count, const Term& term) const {
    // Two chains, since a single one waits on each addition.
    double even = 0;
    double odd = 0;
    int i = 0;
    for (; i + 1 < count; i += 2) {
      even += term(i);
      odd += term(i + 1);
    }
    return even + odd + (i < count ? term(i) : 0);
  }

  template <class Term>
  [[nodiscard]] double largest(int count, const Term& term) const {
    double top = -kInfinity;
    for (int i = 0; i < count; ++i) top = greater(top, term(i));
    return top;
  }
};

/// A team's work on its matrices. The CPU has SIMD forms.
template <class Threads>
struct SmallTeam : Threads {
  /// Odd, so that threads which read along their own rows meet in no bank of shared memory.
  [[nodiscard]] SOWER_HD static int stride_for(int columns) { return columns + 1 - columns % 2; }

  /// `data` is the points or the costs, and `scratch` is as large as the costs.
  SOWER_HD void tabulate(const SmallProblem& problem, const double* data, const SmallMatrix& costs,
                         double* /*scratch*/) const {
    const CostView cost{problem.kind, problem.dimension};
    const Index width = problem.dimension;
    const double* support = data + costs.rows * width;
    this->each(costs.rows * costs.columns, [&](int entry) {
      const int i = entry / costs.columns;
      const int j = entry % costs.columns;
      costs.row(i)[j] =
          width > 0 ? point_cost(cost, data + i * width, support + j * width) : data[entry];
    });
  }

  /// g_j = min_i (C_ij - f_i), or 0 without any; and kernel_ij = exp((f_i + g_j - C_ij) / epsilon).
  SOWER_HD void absorb(const SmallMatrix& costs, const double* f, double epsilon, double* g,
                       const SmallMatrix& kernel) const {
    this->each(costs.columns, [&](int j) {
      double least = kInfinity;
      for (int i = 0; i < costs.rows; ++i) least = lesser(least, costs.row(i)[j] - f[i]);
      g[j] = is_finite(least) ? least : 0;
      for (int i = 0; i < costs.rows; ++i)
        kernel.row(i)[j] = exp_or_zero((f[i] + g[j] - costs.row(i)[j]) / epsilon);
    });
  }

  /// With the squares of its entries, if asked.
  SOWER_HD void times(const SmallMatrix& matrix, const double* values, double* out,
                      bool squared) const {
    this->each(matrix.rows, [&](int i) {
      const double* row = matrix.row(i);
      double total = 0;
      for (int j = 0; j < matrix.columns; ++j)
        total += (squared ? row[j] * row[j] : row[j]) * values[j];
      out[i] = total;
    });
  }

  SOWER_HD void transposed_times(const SmallMatrix& matrix, const double* values,
                                 double* out) const {
    this->each(matrix.columns, [&](int j) {
      double total = 0;
      for (int i = 0; i < matrix.rows; ++i) total += matrix.row(i)[j] * values[i];
      out[j] = total;
    });
  }
};

}  // namespace sower::kernels
