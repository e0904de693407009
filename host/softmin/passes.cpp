#include "host/softmin/passes.hpp"

#include "host/intake/grids.hpp"
#include "host/intake/intake.hpp"
#include "host/marginals/dual.hpp"
#include "kernels/common/skipping.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Between two polls of the monitor, by the back end's rough rate.
constexpr double kPieceSeconds = 0.25;
/// A multiple of every back end's block of rows. Fewer would spend their time packing columns.
constexpr Index kPieceRowUnit = 512;
/// Bounds the memory for a piece's partial sums.
constexpr Index kMostPieceRows = Index{1} << 20;
/// A back end packs a copy of a pass's points. This bounds it where the other side has few.
constexpr Index kMostPackedNumbers = Index{1} << 23;
constexpr Index kMostThinSide = Index{1} << 14;
constexpr Index kFewestPointsToSkip = 1024;

double unit_roundoff(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::f64 ? 0x1p-53 : 0x1p-24;
}

double squared_radius_of(const Problem& problem) {
  return problem.source.squared_radius + problem.support.squared_radius;
}

/// The cost across a distance whose square is given.
double cost_across(const Problem& problem, double squared_distance) {
  switch (problem.cost.kind) {
    case CostKind::squared: return squared_distance;
    case CostKind::manhattan: return std::sqrt(problem.cost.dimension * squared_distance);
    case CostKind::arc: return kernels::kEarthRadiusKm * std::sqrt(squared_distance);
    default: return std::sqrt(squared_distance);
  }
}

/// All the pairs below exp(-this) hold less than the slack between them.
double skip_threshold(Index columns, const PassSettings& settings) {
  return std::log(static_cast<double>(columns) / settings.slack);
}

/// On a GPU, groups this small are over before the next launch.
bool runs_in_one_launch(const kernels::PairPass& pass, const Cloud& rows, const Cloud& columns) {
  constexpr Index kMostPairsInGroup = Index{1} << 22;
  constexpr Index kMostPairs = Index{1} << 33;
  const Index groups = rows.group_count();
  const Index pairs = rows.count * columns.count / groups;
  return groups > 1 && pass.width == 0 && pass.cost.has_geometry() &&
         rows.weights.backend().capabilities().gpu &&
         pairs <= std::min(kMostPairs, groups * kMostPairsInGroup);
}

Buffer<std::uint64_t> starts_on_device(const Cloud& cloud) {
  return Buffer<std::uint64_t>::from_host(
      cloud.weights.backend(),
      std::vector<std::uint64_t>(cloud.groups.begin(), cloud.groups.end()));
}

kernels::PairPass for_group(const kernels::PairPass& pass, const Cloud& rows, const Cloud& columns,
                            Index k) {
  kernels::PairPass part = pass.for_rows(rows.group_start(k), rows.group_size(k));
  const Index first = columns.group_start(k);
  part.columns = pass.columns.slice(first, columns.group_size(k), pass.cost.dimension);
  part.potential += first;
  if (pass.width > 0) part.values += first * pass.width;
  return part;
}

Index most_packed_points(const kernels::PairPass& pass) {
  return std::max(kPieceRowUnit, kMostPackedNumbers / (pass.cost.dimension + 1));
}

bool is_separable(const Cloud& rows, const Cloud& columns) {
  return !rows.grid.empty() && !columns.grid.empty();
}

}  // namespace

/// The product form rounds at the size of the cloud, not of the pair's own cost. Floats accept
/// more of that, because doubles take over where they fall short.
bool uses_product(const Problem& problem, const PassSettings& settings) {
  const double size = squared_radius_of(problem) / settings.epsilon;
  const double rounding = (problem.cost.dimension + 3) * unit_roundoff(settings.arithmetic) * size;
  return problem.cost.kind == CostKind::squared &&
         rounding <=
             (settings.arithmetic == Arithmetic::f64 ? std::min(settings.slack, 1e-9) : 2e-3);
}

double slack_for(const Problem& problem, double tolerance) {
  // The gap of maximum likelihood is of first order in a softmin's error, as is a mixing's proof.
  if (problem.is_likelihood()) return 0.01 * std::min(tolerance, 1e-4);
  if (problem.mixing) return 1e-5 * std::min(tolerance, 1e-4);
  return 0.01 * std::sqrt(std::min(tolerance, 1e-4)) / (1 + 2 * problem.epsilon / problem.eta);
}

bool is_sharp(const Problem& problem, const PassSettings& settings) {
  // Measured: below this many thresholds across the cloud, the proofs cost more than they save.
  constexpr double kThresholdsAcross = 3;
  const int dimension = problem.cost.dimension;
  return settings.may_skip && dimension > 0 && dimension <= kernels::kMostSkippingDimensions &&
         cost_across(problem, squared_radius_of(problem)) >
             kThresholdsAcross * settings.epsilon * skip_threshold(problem.points(), settings);
}

void agree_on_extent(Problem& problem) {
  const Ranks& ranks = problem.ranks;
  if (!ranks.several()) return;
  problem.whole.reset();
  const auto total = [](const Ranks& over, Index own) {
    return static_cast<Index>(over.sum(static_cast<double>(own)));
  };
  const Ranks layers = problem.layer_ranks();
  problem.whole = {total(ranks, problem.rows()), total(layers, problem.columns()),
                   total(layers, problem.groups()), total(ranks, pairs_per_pass(problem))};
  for (Cloud* cloud : {&problem.source, &problem.support}) {
    cloud->squared_radius = ranks.max(cloud->squared_radius);
    cloud->squared_reach = ranks.max(cloud->squared_reach);
  }
}

Index pairs_per_pass(const Problem& problem) {
  if (problem.whole) return problem.whole->pairs_per_pass;
  return is_separable(problem.source, problem.support)
             ? separable_pairs(problem.source, problem.support)
             : problem.pairs();
}

double largest_cost(const Problem& problem) {
  if (!problem.cost.has_geometry()) return kInfinity;
  const double across =
      std::sqrt(problem.source.squared_reach) + std::sqrt(problem.support.squared_reach);
  return cost_across(problem, across * across) *
         (problem.cost.kind == CostKind::arc ? kernels::kPi / 2 : 1);
}

bool fits_floats(const Problem& problem) {
  const double reach = problem.source.squared_reach + problem.support.squared_reach;
  return cost_across(problem, reach) < 1e15 * problem.epsilon;
}

double sweep_error(const Problem& problem, const PassSettings& settings, double potential_size,
                   double squared_radius) {
  const double unit = unit_roundoff(settings.arithmetic);
  // A pair with mass has a cost near a + psi, give or take the log-weights.
  const double size = potential_size + 20 * settings.epsilon;
  double coordinates = 2 * cost_across(problem, squared_radius);
  if (problem.cost.kind == CostKind::squared && !uses_product(problem, settings)) {
    coordinates = 2 * std::sqrt(squared_radius * size);
  }
  // One rounding a coordinate and three more; the sum over a tile; the exponential.
  double pass =
      unit * ((problem.cost.dimension + 3) * (size + coordinates) / settings.epsilon + 80);
  if (settings.arithmetic == Arithmetic::tf32) pass += 0x1p-10 * squared_radius / settings.epsilon;
  if (is_separable(problem.source, problem.support)) pass *= problem.cost.dimension;
  if (is_sharp(problem, settings)) pass += settings.slack;
  return 2 * pass;
}

Vec Passes::onto_source(const Cloud& rows, const Cloud& columns, const Vec& potential) const {
  return run(rows, columns, potential, false).softmin;
}

Vec Passes::onto_support(const Cloud& rows, const Cloud& columns, const Vec& potential) const {
  Vec softmin = run(rows, columns, potential, true).softmin;
  return problem_.is_barycenter()
             ? std::move(softmin)
             : problem_.ranks.join_softmins(std::move(softmin), settings_.epsilon);
}

RowMeans Passes::means(Onto side, const Cloud& rows, const Cloud& columns, const Vec& potential,
                       const Vec& values, int width) const {
  return run(rows, columns, potential, side == Onto::support, values, width);
}

SourcePasses Passes::there_and_back(const Cloud& source, const Vec& potential) const {
  SourcePasses done;
  if (can_sum_columns(source, potential)) {
    done = there_and_back_at_once(source, potential);
  } else {
    done.a = onto_source(source, problem_.support, potential);
    // An infinite softmin in floats may be an overflow, which doubles will settle.
    const bool may_strand = source.dimension == 0 && settings_.arithmetic == Arithmetic::f64;
    if (may_strand) check_reached(problem_, done.a, true);
    done.psi = onto_support(problem_.support, source,
                            with_weights(source.log_weights, done.a, settings_.epsilon));
    if (may_strand && problem_.is_transport()) check_reached(problem_, done.psi, false);
  }
  done.mean = problem_.ranks.mean(weighted_sum(source.weights, done.a));
  done.size = problem_.ranks.root_mean_square(weighted_norm(source.weights, done.a));
  return done;
}

kernels::PairPass Passes::pass_between(const Cloud& rows, const Cloud& columns,
                                       const Vec& potential) const {
  return {.cost = problem_.cost,
          .rows = rows.side(),
          .columns = columns.side(),
          .potential = potential.data(),
          .epsilon = settings_.epsilon,
          .arithmetic = settings_.arithmetic,
          .as_product = uses_product(problem_, settings_)};
}

bool Passes::may_skip(const Cloud& rows, const Cloud& columns) const {
  return rows.ordered && columns.ordered && is_sharp(problem_, settings_);
}

bool Passes::can_sum_columns(const Cloud& source, const Vec& potential) const {
  const Cloud& support = problem_.support;
  return source.count > 0 && !problem_.is_barycenter() && !is_separable(source, support) &&
         !may_skip(source, support) &&
         problem_.backend().can_sum_columns(pass_between(source, support, potential));
}

/// psi_j = potential_j - epsilon log(column j's mass), so the way back needs no exponentials.
SourcePasses Passes::there_and_back_at_once(const Cloud& source, const Vec& potential) const {
  Backend& backend = problem_.backend();
  const Cloud& support = problem_.support;
  const double epsilon = settings_.epsilon;
  SourcePasses done;
  done.a = Vec(backend, source.count);
  Vec masses = filled(backend, support.count, 0);
  kernels::PairPass pass = pass_between(source, support, potential);
  pass.softmin = done.a.data();
  pass.row_weights = source.weights.data();
  pass.column_masses = masses.data();
  run_in_pieces(pass, false);
  done.psi = combine({{1, potential}, {-epsilon, logarithm(masses)}});

  // A column with next to no mass, or with no weight, gets the log-domain pass after all.
  const double least =
      (settings_.arithmetic == Arithmetic::f64 ? kernels::kColumnMassFloor<double>
                                               : kernels::kColumnMassFloor<float>) /
      unit_roundoff(settings_.arithmetic);
  const std::vector<double> found = masses.to_host();
  std::vector<Id> faint;
  for (Index j = 0; j < support.count; ++j) {
    if (!(found[j] >= least)) faint.push_back(static_cast<Id>(j));
  }
  if (!faint.empty()) {
    const Index count = std::ssize(faint);
    const Cloud picked = select_points(support, Buffer<Id>::from_host(backend, faint),
                                       filled(backend, count, 1 / static_cast<double>(count)));
    const std::vector<double> exact =
        run(picked, source, with_weights(source.log_weights, done.a, epsilon), true)
            .softmin.to_host();
    std::vector<double> psi = done.psi.to_host();
    for (Index k = 0; k < count; ++k) psi[faint[k]] = exact[k];
    done.psi = Vec::from_host(backend, psi);
  }
  done.psi = problem_.ranks.join_softmins(std::move(done.psi), epsilon);
  return done;
}

RowMeans Passes::run(const Cloud& rows, const Cloud& columns, const Vec& potential, bool transposed,
                     const Vec& values, int width) const {
  Backend& backend = problem_.backend();
  RowMeans result;
  if (width == 0 && is_separable(rows, columns)) {
    monitor_.poll();
    result.softmin =
        separable_softmin(rows, columns, potential, settings_.epsilon, settings_.arithmetic);
    monitor_.count_pairs(separable_pairs(rows, columns));
    return result;
  }

  result = {Vec(backend, rows.count), Vec(backend, rows.count * width),
            Vec(backend, width > 0 ? rows.count : 0)};
  kernels::PairPass pass = pass_between(rows, columns, potential);
  pass.softmin = result.softmin.data();
  pass.values = values.data();
  pass.width = width;
  pass.means = result.means.data();
  pass.entropy = result.entropy.data();
  pass.cost.transposed = transposed;
  if (runs_in_one_launch(pass, rows, columns)) {
    monitor_.poll();
    const Buffer<std::uint64_t> row_starts = starts_on_device(rows);
    const Buffer<std::uint64_t> column_starts = starts_on_device(columns);
    backend.for_each(rows.count, kernels::SoftminWithinGroups{{},
                                                              pass.cost,
                                                              pass.rows,
                                                              pass.columns,
                                                              row_starts.data(),
                                                              column_starts.data(),
                                                              rows.group_count(),
                                                              pass.potential,
                                                              pass.epsilon,
                                                              pass.softmin});
    for (Index k = 0; k < rows.group_count(); ++k)
      monitor_.count_pairs(rows.group_size(k) * columns.group_size(k));
    return result;
  }

  for (Index k = 0; k < rows.group_count(); ++k)
    run_in_slices(for_group(pass, rows, columns, k), may_skip(rows, columns));
  check_functor(backend, problem_.cost);
  return result;
}

/// Probes are a few rows against a whole side, and should not cost a copy of that side.
void Passes::run_in_slices(const kernels::PairPass& pass, bool skipping) const {
  const Index rows = pass.rows.count;
  const Index slice = most_packed_points(pass);
  if (pass.columns.count <= slice || rows > kMostThinSide || rows == 0 || pass.width > 0) {
    run_in_pieces(pass, skipping);
    return;
  }
  Backend& backend = problem_.backend();
  Vec softmin(backend, rows);
  Vec log_sums;
  for (Index first = 0; first < pass.columns.count; first += slice) {
    kernels::PairPass part = pass;
    part.columns =
        pass.columns.slice(first, std::min(slice, pass.columns.count - first), pass.cost.dimension);
    part.potential += first;
    part.softmin = softmin.data();
    run_in_pieces(part, skipping);
    Vec terms = combine({{-1 / pass.epsilon, softmin}});
    log_sums = first == 0 ? std::move(terms) : log_add(log_sums, terms);
  }
  backend.for_each(rows, kernels::Combine{pass.softmin, 0, 1, {-pass.epsilon}, {log_sums.data()}});
}

void Passes::run_in_pieces(kernels::PairPass pass, bool skipping) const {
  Backend& backend = problem_.backend();
  const Index rows = pass.rows.count;
  const Index columns = pass.columns.count;
  if (columns == 0) {
    backend.for_each(rows, kernels::Combine{.out = pass.softmin, .constant = kInfinity});
    return;
  }
  Buffer<unsigned long long> kept;
  if (skipping && std::min(rows, columns) >= kFewestPointsToSkip) {
    constexpr unsigned long long kNone = 0;
    kept = Buffer<unsigned long long>::from_host(backend, {&kNone, 1});
    pass.skip_below = skip_threshold(columns, settings_);
    pass.pairs_kept = kept.data();
  }

  const kernels::Capabilities device = backend.capabilities();
  double row_seconds = static_cast<double>(columns) *
                       (1 + (pass.cost.dimension + pass.width) / 16.0) / device.pairs_per_second;
  if (settings_.arithmetic == Arithmetic::f64) row_seconds *= device.double_penalty;
  // Skipping is cheaper in large pieces, so each is sized by the share that those before it kept.
  double share_kept = kept.empty() ? 1 : 0.25;
  const Index most_rows =
      columns > kMostThinSide ? kMostPieceRows : std::min(kMostPieceRows, most_packed_points(pass));
  Index counted = 0;
  for (Index first = 0; first < rows;) {
    const auto piece =
        kernels::round_up(static_cast<Index>(std::clamp<double>(
                              kPieceSeconds / (share_kept * row_seconds), 1, most_rows)),
                          kept.empty() ? kPieceRowUnit : 4 * kPieceRowUnit);
    // A GPU must not run far behind the host's clock, or a poll could not stop it.
    if (first > 0 && device.gpu) backend.rest();
    monitor_.poll();
    const Index count = std::min(piece, rows - first);
    backend.run_pass(pass.for_rows(first, count));
    first += count;
    const Index pairs = kept.empty() ? first * columns : static_cast<Index>(kept.read(0));
    monitor_.count_pairs(pairs - std::exchange(counted, pairs));
    share_kept = std::max(0.05, static_cast<double>(pairs) / static_cast<double>(first * columns));
  }
}

}  // namespace sower
