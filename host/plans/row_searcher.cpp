#include "host/plans/row_searcher.hpp"

#include "host/plans/coupling.hpp"
#include "host/problem/extent.hpp"
#include "host/softmin/rounding.hpp"
#include "host/softmin/skipping.hpp"

#include <numeric>

namespace sower {
namespace {

/// In epsilons. Floats that may be further off would let too many pairs through a screen.
constexpr double kMostScreenRounding = 0.25;
/// In epsilons: room for the rounding of a softmin, in the choice of what to skip.
constexpr double kSoftminRoom = 1;
/// What a GPU holds for each row as it draws.
constexpr Index kDrawScratch = 256;

std::vector<double> squared_norms_of(const Cloud& cloud) {
  return cloud.dimension > 0 ? cloud.squared_norms.to_host() : std::vector<double>(cloud.count);
}

/// Calls take(row, its columns) for each row whose bar is not +infinity.
void take_by_rows(std::span<const double> bars, const std::vector<Id>& rows,
                  const std::vector<Id>& columns, const std::vector<double>& scores,
                  const RowSearcher::TakeRow& take) {
  std::vector<Index> next(bars.size() + 1);
  for (const Id row : rows) ++next[row + 1];
  std::inclusive_scan(next.begin(), next.end(), next.begin());
  std::vector<ScoredColumn> sorted(rows.size());
  for (std::size_t e = 0; e < rows.size(); ++e) sorted[next[rows[e]]++] = {scores[e], columns[e]};
  for (Index row = 0; row < std::ssize(bars); ++row) {
    const Index begin = row > 0 ? next[row - 1] : 0;
    if (bars[row] < kInfinity) take(row, std::span(sorted).subspan(begin, next[row] - begin));
  }
}

}  // namespace

RowSearcher::RowSearcher(const Problem& problem, const PassSettings& settings, const Cloud& rows,
                         const Cloud& columns, const Vec& potential)
    : problem_(problem),
      settings_(settings),
      rows_(rows),
      columns_(columns),
      potential_(potential) {
  const double squared_radius = rows.squared_radius + columns.squared_radius;
  if (rounding(squared_radius, 0) > kMostScreenRounding * settings.epsilon)
    settings_.arithmetic = Arithmetic::f64;
  as_product_ = uses_product(problem.cost, settings_, squared_radius);
  if (can_skip(problem, settings_, {Onto::source, rows, columns}))
    skip_below_ = skip_threshold(columns.count, settings_);
}

double RowSearcher::rounding(double squared_norm, double term) const {
  if (std::isinf(term)) return 0;
  return rounding_of_score(problem_.cost, settings_.arithmetic) *
         (2 * cost_across(problem_.cost, squared_norm) + std::abs(term) + settings_.epsilon);
}

void RowSearcher::search(const kernels::Scores& scores, double skip_below, double* softmin,
                         const kernels::RowSearch& what) const {
  Buffer<unsigned long long> kept(problem_.backend(), 1);
  problem_.backend().search_rows({.cost = scores.cost,
                                  .rows = scores.rows,
                                  .columns = scores.columns,
                                  .potential = {scores.potential},
                                  .epsilon = settings_.epsilon,
                                  .arithmetic = settings_.arithmetic,
                                  .as_product = as_product_,
                                  .skip_below = skip_below,
                                  .pairs_kept = kept.data(),
                                  .softmin = softmin},
                                 what);
}

RowSearcher::Ranked RowSearcher::rank_rows(const Cloud& rows, Index rank, double skip_below) const {
  Vec softmin(problem_.backend(), rows.count);
  Vec bounds(problem_.backend(), rows.count);
  // A GPU holds up to this many leaders for each rank of a row, and for a few ranks more.
  constexpr Index kLeadersPerRank = 12;
  for_each_run(problem_, rows, columns_, potential_, kLeadersPerRank * (rank + 6),
               [&](Index first, const kernels::Scores& scores) {
                 search(scores, skip_below, softmin.data() + first,
                        kernels::RankBounds{rank, bounds.data() + first});
               });
  return {softmin.to_host(), bounds.to_host()};
}

RowSearcher::Ranked RowSearcher::rank(Index rank) const {
  // A bound on half of the columns would save less than it costs.
  const bool takes_all = 2 * rank > columns_.count;
  Ranked ranked = rank_rows(rows_, takes_all ? 1 : rank, skip_below_);
  // Skipping can leave a row too few columns. Such rows look deeper, and at last at every pair.
  for (const double deeper : {10.0, 100.0, 0.0}) {
    std::vector<Id> short_rows;
    for (Id i = 0; i < rows_.count && skip_below_ > 0; ++i) {
      if (ranked.levels[i] == -kInfinity) short_rows.push_back(i);
    }
    if (short_rows.empty()) break;
    const Ranked again = rank_rows(points_at(rows_, short_rows), rank, deeper * skip_below_);
    for (std::size_t k = 0; k < short_rows.size(); ++k)
      ranked.levels[short_rows[k]] = again.levels[k];
  }
  const std::vector<double> norms = squared_norms_of(rows_);
  for (Index i = 0; i < rows_.count; ++i) {
    double& level = ranked.levels[i];
    level = takes_all ? -kInfinity : level - rounding(norms[i] + columns_.squared_radius, level);
  }
  return ranked;
}

void RowSearcher::screen(const Wanted& wanted, const TakeRow& take) const {
  const std::vector<double> norms = squared_norms_of(rows_);
  std::vector<double> bars(rows_.count, kInfinity);
  double deepest = kSoftminRoom;
  // A row whose level is among the pairs that a pass skips must not stop the others from skipping.
  std::vector<Id> deep_rows;
  std::vector<double> deep_bars;
  for (Id i = 0; i < rows_.count; ++i) {
    if (wanted.levels[i] == kInfinity) continue;
    const double bar = wanted.levels[i] - rounding(norms[i], wanted.levels[i]);
    const double depth = kSoftminRoom - (bar + wanted.softmin[i]) / settings_.epsilon;
    if (skip_below_ == 0 || depth <= skip_below_) {
      bars[i] = bar;
      deepest = std::max(deepest, depth);
    } else {
      deep_rows.push_back(i);
      deep_bars.push_back(bar);
    }
  }
  if (std::ssize(deep_rows) < rows_.count)
    screen_rows(rows_, bars, skip_below_ > 0 ? deepest : 0, wanted, take);
  if (deep_rows.empty()) return;
  // They are still in spatial order, and in a very sharp plan they are most of the rows.
  for (std::size_t k = 0; k < deep_rows.size(); ++k) {
    deepest = std::max(
        deepest, kSoftminRoom - (deep_bars[k] + wanted.softmin[deep_rows[k]]) / settings_.epsilon);
  }
  screen_rows(points_at(rows_, deep_rows), deep_bars, std::isfinite(deepest) ? deepest : 0, wanted,
              [&](Index k, std::span<const ScoredColumn> found) { take(deep_rows[k], found); });
}

void RowSearcher::screen_rows(const Cloud& rows, std::span<const double> bars, double skip_below,
                              const Wanted& wanted, const TakeRow& take) const {
  Backend& backend = problem_.backend();
  // Each column is raised by its own part of the rounding, so that a far one lowers no bar.
  std::vector<double> raised = potential_.to_host();
  const std::vector<double> norms = squared_norms_of(columns_);
  for (Index j = 0; j < columns_.count; ++j) raised[j] += rounding(norms[j], raised[j]);
  const Vec raised_potential = Vec::from_host(backend, raised);
  const Vec all_bars = Vec::from_host(backend, bars);

  const Index capacity =
      std::max(columns_.count, std::min(kRunEntries, rows.count * columns_.count));
  Buffer<Id> found_rows(backend, capacity);
  Buffer<Id> found_columns(backend, capacity);
  Index piece = std::max<Index>(1, capacity / std::min(wanted.usual_count, columns_.count));
  const auto screen_run = [&](Index first, const kernels::Scores& run) {
    for (Index done = 0; done < run.rows.count;) {
      const Index count = std::min(piece, run.rows.count - done);
      kernels::Scores scores = run;
      scores.rows = run.rows.slice(done, count, rows.dimension);
      scores.potential = raised_potential.data();
      auto total = Buffer<unsigned long long>::from_host(backend, std::vector{0ULL});
      search(scores, skip_below, nullptr,
             kernels::Screen{all_bars.data() + first + done, capacity, found_rows.data(),
                             found_columns.data(), total.data()});
      const auto found = static_cast<Index>(total.read(0));
      wanted.check_count(found);
      if (found > capacity) {
        piece = std::max<Index>(1, count * capacity / found / 2);
        continue;
      }
      scores.potential = potential_.data();
      Vec rescored(backend, found);
      if (found > 0) {
        backend.for_each(found, kernels::ScorePairs{scores, found_rows.data(), found_columns.data(),
                                                    rescored.data()});
      }
      take_by_rows(bars.subspan(first + done, count), slice(found_rows, 0, found).to_host(),
                   slice(found_columns, 0, found).to_host(), rescored.to_host(),
                   [&](Index row, std::span<const ScoredColumn> columns) {
                     take(first + done + row, columns);
                   });
      done += count;
    }
  };
  for_each_run(problem_, rows, columns_, potential_, 1, screen_run);
}

std::vector<Id> RowSearcher::draw(std::span<const std::uint64_t> ends,
                                  std::span<const double> levels) const {
  Backend& backend = problem_.backend();
  const Vec all_levels = Vec::from_host(backend, levels);
  Buffer<Id> drawn(backend, all_levels.size());
  for_each_run(problem_, rows_, columns_, potential_, kDrawScratch,
               [&](Index first, const kernels::Scores& scores) {
                 const std::uint64_t before = first > 0 ? ends[first - 1] : 0;
                 std::vector<std::uint64_t> own(scores.rows.count);
                 for (Index i = 0; i < scores.rows.count; ++i) own[i] = ends[first + i] - before;
                 if (own.back() == 0) return;
                 const auto own_ends = Buffer<std::uint64_t>::from_host(backend, own);
                 Vec softmin(backend, scores.rows.count);
                 search(scores, skip_below_, softmin.data(),
                        kernels::ColumnDraws{static_cast<Index>(own.back()), own_ends.data(),
                                             all_levels.data() + before, drawn.data() + before});
               });
  return drawn.to_host();
}

}  // namespace sower
