#pragma once

// Rough potentials, from a few draws of the other side.

#include "host/problem/fit.hpp"
#include "host/softmin/passes.hpp"

namespace sower {

/// A sweep from `start` in which `count` draws stand for each side. It takes count * (I + J) pairs,
/// and absorbs any constant in the cost.
DualPoint sketch_sweep(const Problem& problem, const Vec& start, Index count, const Passes& passes,
                       RandomSource& random);

/// Its two halves. The rows are drawn from `law`, which stands for mu.
Vec sketch_rows(const Problem& problem, const Vec& psi, Index count, const Passes& passes,
                RandomSource& random);
Vec sketch_columns(const Problem& problem, const Vec& a, const Vec& law, Index count,
                   const Passes& passes, RandomSource& random);

/// A sample can miss all of a point's allowed pairs. Such a point starts where the others do.
void fill_gaps(Vec& potential, const Vec& weights);

/// A sketch with an estimated error, for a solve that was stopped before its first result.
Fit sketched_fit(const Problem& problem, Arithmetic arithmetic, std::uint64_t seed,
                 const Vec& start, Monitor& monitor);

}  // namespace sower
