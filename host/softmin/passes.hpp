#pragma once

// Passes over pairs, as the solvers ask for them: how they are set up, cut into pieces that can
// be interrupted, and how much they may be off.

#include "host/core/monitor.hpp"
#include "host/problem/problem.hpp"

namespace sower {

using kernels::Arithmetic;

struct PassSettings {
  double epsilon = 1;
  Arithmetic arithmetic = Arithmetic::f64;
  /// The error in a softmin, in units of epsilon, that a shortcut may cost.
  double slack = 0;
  bool may_skip = true;
};

/// The slack at which shortcuts take up a small part of `tolerance`.
double slack_for(const Problem& problem, double tolerance);

/// Whether the squared cost may be expanded into a matrix product.
bool uses_product(const Problem& problem, const PassSettings& settings);

/// Whether skipping would pay, were the clouds in spatial order.
bool is_sharp(const Problem& problem, const PassSettings& settings);

/// The pairs that one pass between the problem's own clouds evaluates, without skipping.
Index pairs_per_pass(const Problem& problem);

/// Gives every rank the same sizes and radii. Call it again when the clouds change.
void agree_on_extent(Problem& problem);

/// A bound on every cost; infinite without geometry.
double largest_cost(const Problem& problem);

/// Whether floats can hold the problem's exponents at all.
bool fits_floats(const Problem& problem);

/// A bound on a sweep's error, in units of epsilon and in the mean square under the plan, from
/// the mean sizes of the potentials and of the squared norms. See docs/mathematics.md.
double sweep_error(const Problem& problem, const PassSettings& settings, double potential_size,
                   double squared_radius);

/// The side that a pass's rows are on.
enum class Onto : std::uint8_t { source, support };

struct RowMeans {
  Vec softmin;
  Vec means;
  Vec entropy;
};

/// Rows and columns may be any points of the problem's two sides, or points that stand for them.
/// A potential includes epsilon times the log-weights.
class Passes {
 public:
  Passes(const Problem& problem, const PassSettings& settings, Monitor& monitor)
      : problem_(problem), settings_(settings), monitor_(monitor) {}

  [[nodiscard]] double epsilon() const { return settings_.epsilon; }

  /// a, at points of the source.
  [[nodiscard]] Vec onto_source(const Cloud& rows, const Cloud& columns,
                                const Vec& potential) const;
  /// psi, at points of the support. Several ranks join theirs, so all must ask for the same rows.
  [[nodiscard]] Vec onto_support(const Cloud& rows, const Cloud& columns,
                                 const Vec& potential) const;
  /// The means of the columns' values under each row's part of the plan.
  [[nodiscard]] RowMeans means(Onto side, const Cloud& rows, const Cloud& columns,
                               const Vec& potential, const Vec& values, int width) const;
  /// Against the whole support. Throws StrandedPoint where forbidden pairs leave no plan.
  [[nodiscard]] SourcePasses there_and_back(const Cloud& source, const Vec& potential) const;

 private:
  [[nodiscard]] RowMeans run(const Cloud& rows, const Cloud& columns, const Vec& potential,
                             bool transposed, const Vec& values = {}, int width = 0) const;

  void run_in_slices(const kernels::PairPass& pass, bool skipping) const;
  void run_in_pieces(kernels::PairPass pass, bool skipping) const;

  [[nodiscard]] kernels::PairPass pass_between(const Cloud& rows, const Cloud& columns,
                                               const Vec& potential) const;
  [[nodiscard]] bool may_skip(const Cloud& rows, const Cloud& columns) const;
  [[nodiscard]] bool can_sum_columns(const Cloud& source, const Vec& potential) const;
  [[nodiscard]] SourcePasses there_and_back_at_once(const Cloud& source,
                                                    const Vec& potential) const;

  const Problem& problem_;
  PassSettings settings_;
  Monitor& monitor_;
};

}  // namespace sower
