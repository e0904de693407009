#include "host/plans/screened_entries.hpp"

#include "host/plans/row_searcher.hpp"

#include <algorithm>

namespace sower {
namespace {

/// The search is among merged points, each scored as its heaviest member.
class MergedColumns {
 public:
  MergedColumns(const PlanSide& support, double epsilon)
      : members_(support), handicaps_(support.places.size()) {
    std::vector<double> scores = support.potential.to_host();
    const std::vector<double> totals = support.cloud.weights.to_host();
    for (std::size_t node = 0; is_merged() && node < scores.size(); ++node) {
      const std::span<Id> points = members_.of(static_cast<Id>(node));
      if (points.size() < 2 || totals[node] == 0) continue;
      std::ranges::sort(points, {}, [&](Id p) { return std::pair(-support.masses[p], p); });
      const double heaviest = std::max(support.masses[points[0]], DBL_MIN);
      scores[node] += epsilon * std::log(heaviest / totals[node]);
      for (const Id p : points) handicaps_[p] = epsilon * std::log(support.masses[p] / heaviest);
    }
    potential_ = Vec::from_host(support.potential.backend(), scores);
  }

  [[nodiscard]] const Vec& potential() const { return potential_; }
  [[nodiscard]] bool is_merged() const { return members_.points.size() >= members_.starts.size(); }

  /// Appends the caller's own points whose scores exceed `bar`, at most `most` for each one found.
  void expand(std::span<const ScoredColumn> found, double bar, Index most,
              std::vector<ScoredColumn>& into) const {
    for (const auto& [score, node] : found) {
      const Index end = std::min<Index>(members_.starts[node + 1], members_.starts[node] + most);
      for (Index m = members_.starts[node]; m < end; ++m) {
        const Id point = members_.points[m];
        if (!(score + handicaps_[point] > bar)) break;
        into.push_back({score + handicaps_[point], point});
      }
    }
  }

 private:
  Members members_;
  std::vector<double> handicaps_;
  Vec potential_;
};

/// The columns kept for each of the solver's rows.
struct KeptColumns {
  std::vector<ScoredColumn> columns;
  std::vector<std::pair<Index, Index>> ranges;

  /// Those added since there were `begin`.
  void close(Index row, Index begin) { ranges[row] = {begin, std::ssize(columns)}; }

  /// In the caller's rows, with the masses that exceed `least`.
  [[nodiscard]] PlanEntries entries(const PlanSide& source, const std::vector<double>& softmin,
                                    double epsilon, double least) const {
    PlanEntries found;
    found.rows.reserve(columns.size());
    found.columns.reserve(columns.size());
    found.masses.reserve(columns.size());
    for (Index i = 0; i < std::ssize(source.places); ++i) {
      const Id row = source.places[i];
      for (Index e = ranges[row].first; e < ranges[row].second && source.masses[i] > 0; ++e) {
        const double mass =
            source.masses[i] * std::exp((softmin[row] + columns[e].score) / epsilon);
        if (!(mass > least)) continue;
        found.rows.push_back(i);
        found.columns.push_back(columns[e].column);
        found.masses.push_back(mass);
      }
    }
    return found;
  }
};

/// For each of the solver's rows, the mass of its heaviest member.
std::vector<double> heaviest_members(const PlanSide& side) {
  std::vector<double> masses(side.cloud.count);
  for (std::size_t p = 0; p < side.places.size(); ++p)
    masses[side.places[p]] = std::max(masses[side.places[p]], side.masses[p]);
  return masses;
}

}  // namespace

PlanEntries screen_top(Coupling& plan, Index count) {
  const PlanSide& source = plan.side(Onto::source);
  const PlanSide& support = plan.side(Onto::support);
  const double epsilon = plan.problem().epsilon;
  const MergedColumns merged(support, epsilon);
  const RowSearcher searcher(plan.problem(), plan.passes().settings(), source.cloud, support.cloud,
                             merged.potential());
  RowSearcher::Ranked ranked = searcher.rank(count);
  std::vector<double>& levels = ranked.levels;
  const std::vector<double> masses = heaviest_members(source);
  for (std::size_t row = 0; row < levels.size(); ++row) {
    if (masses[row] == 0) levels[row] = kInfinity;
  }

  KeptColumns kept{{}, std::vector<std::pair<Index, Index>>(levels.size())};
  kept.columns.reserve(count * levels.size());
  std::vector<ScoredColumn> best;
  const auto take = [&](Index row, std::span<const ScoredColumn> found) {
    best.clear();
    merged.expand(found, -kInfinity, count, best);
    const auto precedes = [](const ScoredColumn& x, const ScoredColumn& y) {
      return x.score != y.score ? x.score > y.score : x.column < y.column;
    };
    if (std::ssize(best) > 2 * count) {
      std::ranges::nth_element(best, best.begin() + count, precedes);
      best.resize(count);
    }
    std::ranges::sort(best, precedes);
    best.resize(std::min(std::ssize(best), count));
    // The screen vouches only for scores that reach the level. Otherwise the row goes round again.
    const double last = std::ssize(best) == count ? best.back().score : -kInfinity;
    if (last < levels[row]) {
      levels[row] = last;
      return;
    }
    levels[row] = kInfinity;
    const Index begin = std::ssize(kept.columns);
    kept.columns.insert(kept.columns.end(), best.begin(), best.end());
    kept.close(row, begin);
  };
  while (std::ranges::min(levels) < kInfinity)
    searcher.screen({levels, ranked.softmin, 2 * count}, take);
  if (merged.is_merged()) ranked.softmin = plan.softmin(Onto::source).to_host();
  return kept.entries(source, ranked.softmin, epsilon, -kInfinity);
}

PlanEntries screen_above(Coupling& plan, double mass,
                         const std::function<void(Index)>& check_count) {
  const PlanSide& source = plan.side(Onto::source);
  const PlanSide& support = plan.side(Onto::support);
  const double epsilon = plan.problem().epsilon;
  const double least = std::max(mass, DBL_MIN);
  const std::vector<double> softmin = plan.softmin(Onto::source).to_host();
  std::vector<double> levels = heaviest_members(source);
  for (std::size_t row = 0; row < levels.size(); ++row) {
    // The masses themselves decide, so the level leaves room for their rounding.
    constexpr double kRoom = 1e-9;
    const double share = least / levels[row];
    levels[row] = levels[row] > 0 && std::isfinite(softmin[row])
                      ? epsilon * (std::log(share) - kRoom) - softmin[row]
                      : kInfinity;
  }
  std::vector<Index> copies(levels.size());
  for (const Id row : source.places) ++copies[row];

  const MergedColumns merged(support, epsilon);
  KeptColumns kept{{}, std::vector<std::pair<Index, Index>>(levels.size())};
  Index total = 0;
  const auto take = [&](Index row, std::span<const ScoredColumn> found) {
    const Index begin = std::ssize(kept.columns);
    merged.expand(found, levels[row], std::ssize(support.places), kept.columns);
    std::ranges::sort(std::span(kept.columns).subspan(begin), {}, &ScoredColumn::column);
    kept.close(row, begin);
    total += copies[row] * (std::ssize(kept.columns) - begin);
    check_count(total);
  };
  constexpr Index kUsualEntries = 64;
  RowSearcher(plan.problem(), plan.passes().settings(), source.cloud, support.cloud,
              merged.potential())
      .screen({levels, softmin, kUsualEntries, [&](Index more) { check_count(total + more); }},
              take);
  return kept.entries(source, softmin, epsilon, least);
}

}  // namespace sower
