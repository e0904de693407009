#pragma once

// softmin_i = -epsilon log sum_j exp((potential_j - C_ij) / epsilon), by any way of going over the
// pairs, with a bound on what that way loses.

#include "host/core/monitor.hpp"
#include "host/marginals/source_marginal.hpp"
#include "host/problem/problem.hpp"

#include <functional>

namespace sower {

using kernels::Arithmetic;

/// A source that is read one chunk at a time. The problem's own source is then only a part of it.
struct ChunkedSource {
  struct Chunk {
    Cloud cloud;
    /// Of its part of the whole source's mass.
    double log_share;
  };

  Index count = 0;
  std::function<Chunk(Index)> read;
};

struct PairMemory;

struct PassSettings {
  double epsilon = 1;
  Arithmetic arithmetic = Arithmetic::f64;
  /// The error in a softmin, in units of epsilon, that a short cut may cost.
  double slack = 0;
  bool may_skip = true;
  const ChunkedSource* chunks = nullptr;
  /// Whether a small pass may be in doubles all the same, where that is quicker.
  bool may_widen = true;
  /// Where round trips may store the costs, and may find pairs that a screen has kept.
  PairMemory* memory = nullptr;
  /// Whether those are taken for the only pairs. The passes are then of another problem.
  bool forbids_dropped_pairs = false;
};

/// The side that a pass's rows are on.
enum class Onto : std::uint8_t { source, support };

/// Any points of the problem's two sides, or points that stand for them. If they have groups, a
/// row meets only the columns of its own.
struct Pairs {
  Onto onto;
  const Cloud& rows;
  const Cloud& columns;

  [[nodiscard]] Pairs reversed() const {
    return {onto == Onto::source ? Onto::support : Onto::source, columns, rows};
  }
  [[nodiscard]] Index count() const;
  [[nodiscard]] const Cloud& source() const { return onto == Onto::source ? rows : columns; }
  [[nodiscard]] const Cloud& support() const { return onto == Onto::source ? columns : rows; }
};

/// A view of the columns' potential, which includes epsilon times their log-weights.
struct Potential : kernels::ColumnPotential {
  /// They are included already.
  Potential(const Vec& weighted) : ColumnPotential{weighted.data()} {}
  /// They are added as the pass reads it, and so is a constant on the device.
  Potential(const Vec& logs, const Vec& plain, double temperature, const double* constant = nullptr)
      : ColumnPotential{plain.data(), logs.data(), temperature, constant} {}
};

/// row_potential() as a view, which for a fixed source costs no launch.
class RowPotential {
 public:
  RowPotential(const Problem& problem, const Cloud& rows, const Vec& a, double epsilon)
      : tilted_(problem.relaxes_source() ? row_potential(problem, rows, a, epsilon) : Vec()),
        view_(tilted_.empty() ? Potential(rows.log_weights, a, epsilon) : Potential(tilted_)) {}

  [[nodiscard]] const Potential& view() const { return view_; }

 private:
  Vec tilted_;
  Potential view_;
};

/// Its `count` values, summed.
Vec stored(Backend& backend, const Potential& potential, Index count);

/// A bound on a softmin's error, in units of epsilon and in the mean square under the plan. It is
/// a formula, since the sizes that it grows with are known only after the pass. See
/// docs/mathematics.md.
struct ErrorBound {
  /// Added to the potentials' size: a pair with mass has a cost near a + psi, give or take this.
  double least_size = 0;
  /// The factors of that size, of the cost across the clouds, and of their geometric mean.
  double per_size = 0;
  double per_extent = 0;
  double per_geometric_mean = 0;
  double constant = 0;

  [[nodiscard]] double at(double potential_size, double extent) const;
  /// Of this pass and then another.
  [[nodiscard]] ErrorBound followed_by(const ErrorBound& next) const;
  /// Of this pass or another, whichever is worse.
  [[nodiscard]] ErrorBound or_else(const ErrorBound& other) const;
};

struct Softmin {
  Vec values;
  ErrorBound error;
};

/// `width` finite values a column, row-major.
struct Averaged {
  const Vec& values;
  int width = 1;
  bool with_entropy = false;
};

/// With, for each row, means of the columns' values under its part of the plan, and its entropy.
struct RowMeans {
  Vec softmin;
  Vec means;
  Vec entropy;
};

/// A sweep's two passes: a from the support's potential, and then psi from a.
struct RoundTrip {
  Vec a;
  Vec psi;
  /// Of the two together.
  ErrorBound error{};

  /// Of a under mu, and of the source's squared norms.
  struct RowMoments {
    double mean = 0;
    double mean_square = 0;
    double squared_radius = 0;
    double squared_reach = 0;
  };
  /// Only where `a` is not of the whole source.
  std::optional<RowMoments> rows{};
  /// Only for a relaxed source. An operator leaves it out, and psi without its normaliser.
  std::optional<SourceMarginal> source{};
};

struct OperatorContext {
  const Problem& problem;
  PassSettings settings;
  Monitor& monitor;
};

/// One way of going over the pairs. It counts them on the monitor, and polls it a few times a
/// second. It waits for the device only for that.
class SoftminOperator {
 public:
  explicit SoftminOperator(const OperatorContext& context)
      : problem_(context.problem), settings_(context.settings), monitor_(context.monitor) {}
  SoftminOperator(const SoftminOperator&) = delete;
  SoftminOperator& operator=(const SoftminOperator&) = delete;
  virtual ~SoftminOperator() = default;

  /// The cost model: about how long each call below takes. Infinite where it does not apply.
  [[nodiscard]] virtual double seconds(const Pairs& pairs) const = 0;
  [[nodiscard]] virtual double round_trip_seconds(const Pairs& pairs) const;
  [[nodiscard]] virtual double means_seconds(const Pairs& /*pairs*/,
                                             const Averaged& /*what*/) const {
    return kInfinity;
  }

  /// What softmin() returns with its values, for those who must know before.
  [[nodiscard]] virtual ErrorBound error_bound(const Pairs& pairs) const = 0;

  [[nodiscard]] Softmin softmin(const Pairs& pairs, const Potential& potential) const {
    return {evaluate(pairs, potential), error_bound(pairs)};
  }
  /// The rows are the source's.
  [[nodiscard]] virtual RoundTrip round_trip(const Pairs& pairs, const Potential& potential) const;
  [[nodiscard]] virtual RowMeans means(const Pairs& pairs, const Potential& potential,
                                       const Averaged& what) const;

 protected:
  [[nodiscard]] virtual Vec evaluate(const Pairs& pairs, const Potential& potential) const = 0;

  [[nodiscard]] OperatorContext context() const { return {problem_, settings_, monitor_}; }
  /// Whether they are the problem's own clouds, which last as long as the operator.
  [[nodiscard]] bool is_whole_problem(const Pairs& pairs) const {
    return &pairs.source() == &problem_.source && &pairs.support() == &problem_.support;
  }
  /// For that many pairs in this arithmetic, and that many launches.
  [[nodiscard]] double seconds_for(double pairs, int dimension, Index launches) const;

  const Problem& problem_;
  PassSettings settings_;
  Monitor& monitor_;
};

using OperatorPtr = std::unique_ptr<const SoftminOperator>;

OperatorContext in_doubles(OperatorContext context);

/// The rows of a piece of work against that many columns, after which the monitor is polled.
Index rows_between_polls(const Problem& problem, Arithmetic arithmetic, Index columns);

}  // namespace sower
