#include "host/softmin/dense.hpp"

#include "host/problem/cost_table.hpp"
#include "host/problem/extent.hpp"
#include "host/softmin/rounding.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Between two polls of the monitor, by the back end's rough rate.
constexpr double kPieceSeconds = 0.25;
/// Bounds the memory for a piece's partial sums.
constexpr Index kMostPieceRows = Index{1} << 20;
/// A back end packs a copy of a pass's points. This bounds it where the other side has few.
constexpr Index kMostPackedNumbers = Index{1} << 23;
constexpr Index kMostThinSide = Index{1} << 14;
/// To pack, to sum the tiles, and to merge their sums.
constexpr Index kLaunchesPerPass = 3;

Index most_packed_points(const kernels::PairPass& pass, Index least) {
  return std::max(least, kMostPackedNumbers / (pass.cost.dimension + 1));
}

kernels::PairPass for_columns(kernels::PairPass pass, Index first, Index count) {
  pass.columns = pass.columns.slice(first, count, pass.cost.dimension);
  pass.potential = pass.potential.from(first);
  if (pass.width > 0) pass.values += first * pass.width;
  return pass;
}

}  // namespace

double DenseOperator::seconds(const Pairs& pairs) const {
  return seconds_for(static_cast<double>(pairs.count()), problem_.cost.dimension,
                     kLaunchesPerPass * pairs.rows.group_count());
}

/// A value takes as long as a coordinate.
double DenseOperator::means_seconds(const Pairs& pairs, const Averaged& what) const {
  const kernels::Capabilities device = problem_.backend().capabilities();
  const int dimension = problem_.cost.dimension;
  return seconds(pairs) * device.pair_seconds(dimension + what.width) /
         device.pair_seconds(dimension);
}

/// Points from outside the problem, such as a stream's, may lie further out than its own.
bool DenseOperator::as_product(const Pairs& pairs) const {
  return uses_product(problem_.cost, settings_,
                      std::max(squared_radius_of(problem_),
                               pairs.rows.squared_radius + pairs.columns.squared_radius));
}

ErrorBound DenseOperator::error_bound(const Pairs& pairs) const {
  return rounding_bound(problem_.cost, settings_, as_product(pairs));
}

kernels::PairPass DenseOperator::pass_over(const Pairs& pairs,
                                           const kernels::ColumnPotential& potential) const {
  kernels::PairPass pass{.cost = problem_.cost,
                         .rows = pairs.rows.side(),
                         .columns = pairs.columns.side(),
                         .potential = potential,
                         .epsilon = settings_.epsilon,
                         .arithmetic = settings_.arithmetic,
                         .as_product = as_product(pairs)};
  pass.cost.transposed = pairs.onto == Onto::support;
  return pass;
}

Vec DenseOperator::evaluate(const Pairs& pairs, const Potential& potential) const {
  Vec values(problem_.backend(), pairs.rows.count);
  kernels::PairPass pass = pass_over(pairs, potential);
  pass.softmin = values.data();
  run_by_groups(pairs, pass);
  return values;
}

RowMeans DenseOperator::means(const Pairs& pairs, const Potential& potential,
                              const Averaged& what) const {
  const int width = what.width;
  Backend& backend = problem_.backend();
  const Index rows = pairs.rows.count;
  RowMeans result{Vec(backend, rows), Vec(backend, rows * width), Vec(backend, rows)};
  kernels::PairPass pass = pass_over(pairs, potential);
  pass.softmin = result.softmin.data();
  pass.values = what.values.data();
  pass.width = width;
  pass.means = result.means.data();
  pass.entropy = result.entropy.data();
  run_by_groups(pairs, pass);
  return result;
}

void DenseOperator::run_by_groups(const Pairs& pairs, const kernels::PairPass& pass) const {
  for (Index k = 0; k < pairs.rows.group_count(); ++k) {
    run_in_slices(for_columns(pass.for_rows(pairs.rows.group_start(k), pairs.rows.group_size(k)),
                              pairs.columns.group_start(k), pairs.columns.group_size(k)));
  }
  check_functor(problem_.backend(), problem_.cost);
}

/// Probes are a few rows against a whole side, and should not cost a copy of that side.
void DenseOperator::run_in_slices(const kernels::PairPass& pass) const {
  Backend& backend = problem_.backend();
  const Index rows = pass.rows.count;
  const Index columns = pass.columns.count;
  const Index slice = most_packed_points(pass, kPieceRowUnit);
  if (rows == 0) return;
  if (columns == 0) {
    backend.for_each(rows, kernels::Combine{.out = pass.softmin, .constant = kInfinity});
    return;
  }
  if (columns <= slice || rows > kMostThinSide || pass.width > 0) {
    run_in_pieces(pass);
    return;
  }
  Vec values(backend, rows);
  Vec log_sums;
  for (Index first = 0; first < columns; first += slice) {
    kernels::PairPass part = for_columns(pass, first, std::min(slice, columns - first));
    part.softmin = values.data();
    run_in_pieces(part);
    Vec terms = combine({{-1 / pass.epsilon, values}});
    log_sums = first == 0 ? std::move(terms) : log_add(log_sums, terms);
  }
  backend.for_each(rows, kernels::Combine{pass.softmin, 0, 1, {-pass.epsilon}, {log_sums.data()}});
}

void DenseOperator::run_in_pieces(const kernels::PairPass& pass) const {
  const Index piece = piece_rows(pass, 1);
  for (Index first = 0; first < pass.rows.count; first += piece) {
    const Index count = std::min(piece, pass.rows.count - first);
    run_piece(pass, first, count);
    monitor_.count_pairs(count * pass.columns.count);
  }
}

Index DenseOperator::piece_rows(const kernels::PairPass& pass, double share) const {
  const Index columns = pass.columns.count;
  const double row_seconds =
      seconds_for(share * static_cast<double>(columns), pass.cost.dimension + pass.width, 0);
  const Index most = columns > kMostThinSide
                         ? kMostPieceRows
                         : std::min(kMostPieceRows, most_packed_points(pass, kPieceRowUnit));
  const double rows = std::clamp(kPieceSeconds / row_seconds, 1.0, static_cast<double>(most));
  return kernels::round_up(static_cast<Index>(rows), kPieceRowUnit);
}

void DenseOperator::run_piece(const kernels::PairPass& pass, Index first, Index count) const {
  // A GPU must not run far behind the host's clock, or a poll could not stop it.
  if (first > 0) problem_.backend().wait();
  monitor_.poll();
  problem_.backend().run_pass(pass.for_rows(first, count));
}

OperatorPtr dense_operator(const OperatorContext& context) {
  return std::make_unique<DenseOperator>(context);
}

}  // namespace sower
