#include "host/softmin/kept_pairs.hpp"

#include "host/problem/extent.hpp"
#include "host/softmin/rounding.hpp"

#include <algorithm>
#include <bit>

namespace sower {
namespace {

/// Of a screen's depth, what its rounding may add.
constexpr double kMostShareOfDepth = 0.1;
/// In fewer, a pair's time is not in its product.
constexpr int kFewestCoarseDimensions = 16;

/// The narrowest arithmetic that lets few more pairs through.
struct ScreenArithmetic {
  explicit ScreenArithmetic(const Screening& how) {
    const Problem& problem = how.problem;
    const kernels::CostView& cost = problem.cost;
    const double radius = squared_radius_of(problem);
    const double allowed = kMostShareOfDepth * how.depth;
    if (cost.has_geometry() && fits_floats(problem) &&
        rounding_of_score(cost, Arithmetic::f32) * 4 * cost_across(cost, radius) <= allowed) {
      arithmetic = Arithmetic::f32;
      is_coarse = cost.kind == CostKind::squared && cost.dimension >= kFewestCoarseDimensions &&
                  kernels::coarse_rounding(cost.dimension) * radius <= allowed;
    }
  }

  /// A pair's score is off by at most the sum of this over its two points.
  [[nodiscard]] Vec rounding_at(const Screening& how, const Cloud& cloud, const Vec& levels) const {
    const kernels::CostView& cost = how.problem.cost;
    // A tensor core truncates its sums, and so loses more than twice what rounding would.
    const double unit = (is_coarse ? 3 : 1) * rounding_of_score(cost, arithmetic);
    const Vec sizes = larger(levels, combine({{-1, levels}}));
    if (!cost.has_geometry()) return combine({{unit, sizes}}, unit * how.epsilon);
    if (cost.kind != CostKind::squared) {
      return combine({{unit, sizes}},
                     unit * (2 * cost_across(cost, cloud.squared_reach) + how.epsilon));
    }
    const double coarse = is_coarse ? kernels::coarse_rounding(cost.dimension) : 0;
    return combine({{unit, sizes}, {2 * unit + coarse, cloud.squared_norms}}, unit * how.epsilon);
  }

  Arithmetic arithmetic = Arithmetic::f64;
  bool is_coarse = false;
};

kernels::PairPass search_over(const Screening& how, const Pairs& pairs, const Vec& potential,
                              Arithmetic arithmetic) {
  kernels::PairPass pass{.cost = how.problem.cost,
                         .rows = pairs.rows.side(),
                         .columns = pairs.columns.side(),
                         .potential = {potential.data()},
                         .epsilon = how.epsilon,
                         .arithmetic = arithmetic,
                         .as_product = true};
  pass.cost.transposed = pairs.onto == Onto::support;
  return pass;
}

/// A screen that skips tiles leaves out what is this many epsilons below its row's sum. The best
/// pair may lie a log of the count under its levels, and the sum is known only to another.
double skipping_depth(const Screening& how) {
  constexpr double kRoom = 3;
  return how.depth / how.epsilon + 2 * std::log(static_cast<double>(how.problem.support.count)) +
         kRoom;
}

struct FoundPairs {
  Buffer<Id> rows;
  Buffer<Id> columns;
  Index count = 0;
};

FoundPairs find_pairs(const Screening& how, const Levels& levels, Index spare) {
  const Problem& problem = how.problem;
  Backend& backend = problem.backend();
  const ScreenArithmetic chosen(how);
  const Vec potential =
      combine({{1, levels.support}, {1, chosen.rounding_at(how, problem.support, levels.support)}});
  const Vec bars =
      combine({{-1, levels.source}, {-1, chosen.rounding_at(how, problem.source, levels.source)}});
  FoundPairs found{Buffer<Id>(backend, how.capacity + spare),
                   Buffer<Id>(backend, how.capacity + spare)};
  constexpr unsigned long long kNone = 0;
  auto total = Buffer<unsigned long long>::from_host(backend, {&kNone, 1});
  kernels::PairPass pass = search_over(how, {Onto::source, problem.source, problem.support},
                                       potential, chosen.arithmetic);
  pass.skip_below = how.skips ? skipping_depth(how) : 0;
  const Index piece = rows_between_polls(problem, chosen.arithmetic, problem.support.count);
  for (Index first = 0; first < problem.source.count && found.count <= how.capacity;
       first += piece) {
    how.monitor.poll();
    pass.rows = problem.source.side().slice(first, std::min(piece, problem.source.count - first),
                                            problem.cost.dimension);
    const Deferred<unsigned long long> evaluated(backend);
    pass.pairs_kept = evaluated.on_device();
    backend.search_rows(pass, kernels::Screen{.bars = bars.data() + first,
                                              .capacity = how.capacity,
                                              .rows = found.rows.data(),
                                              .columns = found.columns.data(),
                                              .found = total.data(),
                                              .first_row = first,
                                              .is_coarse = chosen.is_coarse && !how.skips});
    found.count = static_cast<Index>(total.read(0));
    how.monitor.count_pairs(how.skips ? static_cast<Index>(evaluated.value())
                                      : pass.rows.count * pass.columns.count);
  }
  return found;
}

/// Adds those that the screen cannot have listed, whatever its rounding. The rest get a row beyond
/// the last.
void add_earlier(const Screening& how, const Levels& levels, const KeptPairs::Earlier& earlier,
                 FoundPairs& found) {
  const Problem& problem = how.problem;
  const ScreenArithmetic chosen(how);
  const auto raised = [&](const Cloud& cloud, const Vec& own) {
    return combine({{1, own}, {2, chosen.rounding_at(how, cloud, own)}});
  };
  const Vec rows = raised(problem.source, levels.source);
  const Vec columns = raised(problem.support, levels.support);
  const KeptPairs::Lists& lists = earlier.lists;
  problem.backend().for_each(
      rows.size(),
      kernels::RetainPairs{lists.starts.data(), lists.partners.data(), lists.costs.data(),
                           rows.data(), columns.data(), earlier.reach, static_cast<Id>(rows.size()),
                           found.rows.data() + found.count, found.columns.data() + found.count});
  found.count += lists.partners.size();
}

/// Sorts `carried` as the pairs are sorted, and gives the owners in that order if it is asked to.
Buffer<std::uint64_t> sort_by_owner(const Id* owners, const Id* partners, Index points,
                                    Buffer<Id>& carried, Id* sorted_owners) {
  Backend& backend = carried.backend();
  const Index count = carried.size();
  const auto shift = static_cast<unsigned>(std::countl_zero(static_cast<std::uint64_t>(points)));
  Buffer<std::uint64_t> keys(backend, count);
  backend.for_each(count, kernels::KeyPairs{owners, partners, shift, keys.data()});
  backend.sort_by_key(keys.data(), carried.data(), count);
  if (sorted_owners != nullptr)
    backend.for_each(count, kernels::OwnersOfKeys{keys.data(), shift, sorted_owners});
  Buffer<std::uint64_t> starts(backend, points + 1);
  backend.for_each(points + 1, kernels::FindKeyStarts{keys.data(), count, shift, starts.data()});
  return starts;
}

}  // namespace

std::optional<KeptPairs> KeptPairs::screen(const Screening& how, Levels levels,
                                           std::optional<Earlier> earlier) {
  const Problem& problem = how.problem;
  Backend& backend = problem.backend();
  FoundPairs found = find_pairs(how, levels, earlier ? earlier->lists.partners.size() : 0);
  if (found.count == 0 || found.count > how.capacity) return std::nullopt;
  if (earlier) add_earlier(how, levels, *earlier, found);
  earlier.reset();

  KeptPairs kept;
  Lists& by_row = kept.of_source_;
  by_row.partners = slice(found.columns, 0, found.count);
  Buffer<Id> rows(backend, found.count);
  by_row.starts = sort_by_owner(found.rows.data(), found.columns.data(), problem.source.count,
                                by_row.partners, rows.data());
  found = {};
  const auto count = static_cast<Index>(by_row.starts.read(problem.source.count));
  if (count < rows.size()) by_row.partners = slice(by_row.partners, 0, count);
  by_row.costs = Vec(backend, count);
  backend.for_each(
      count, kernels::CostsOfPairs{problem.cost, problem.source.side(), problem.support.side(),
                                   rows.data(), by_row.partners.data(), by_row.costs.data()});
  how.monitor.count_pairs(count);

  Buffer<Id> order = enumerated(backend, count);
  kept.of_support_.starts =
      sort_by_owner(by_row.partners.data(), rows.data(), problem.support.count, order, nullptr);
  kept.of_support_.partners = gather(rows, order);
  kept.of_support_.costs = gather(by_row.costs, order);

  if (how.skips) {
    // A skipped pair is only known to be far below its row's sum. Nothing above the kept pairs was
    // skipped, so that sum is at most theirs times the number of columns.
    const double depth = skipping_depth(how) - std::log(static_cast<double>(problem.support.count));
    const Vec sums = kept.softmin(Onto::source, levels.support, how.epsilon);
    levels.source = smaller(levels.source, combine({{1, sums}}, how.epsilon * depth));
  }
  kept.levels_ = std::move(levels);
  return kept;
}

Vec KeptPairs::softmin(Onto onto, const Vec& potential, double epsilon) const {
  const Lists& own = lists(onto);
  Vec values(potential.backend(), own.starts.size() - 1);
  potential.backend().accumulate_segments(
      values.size(),
      kernels::SoftminOfLists{own.starts.data(), own.partners.data(), own.costs.data(),
                              potential.data(), epsilon, values.data()});
  return values;
}

double KeptPairs::dropped(Onto onto, const Vec& potential, const Vec& softmin,
                          double epsilon) const {
  const Vec& rows = onto == Onto::source ? levels_.source : levels_.support;
  const Vec& columns = onto == Onto::source ? levels_.support : levels_.source;
  const Deferred<double> worst_row =
      queue_largest(combine({{1 / epsilon, softmin}, {-1 / epsilon, rows}}));
  const QueuedLogSumExp all_columns(combine({{1 / epsilon, potential}, {-1 / epsilon, columns}}));
  const double log_share = worst_row.value() + all_columns.value();
  // log(1 + share), with no overflow. A NaN proves nothing.
  if (log_share <= 0) return std::exp(log_share);
  return log_share > 0 ? log_share + kernels::kLn2 : kInfinity;
}

Vec rank_levels(const Screening& how, const Pairs& pairs, const Vec& column_levels, Index rank) {
  // A sample of the columns, in which the level has this rank. Its noise is then about a half.
  constexpr Index kRankInSample = 4;
  Backend& backend = how.problem.backend();
  const Index columns = pairs.columns.count;
  const Buffer<Id> picks = Buffer<Id>::from_host(
      backend, evenly_spaced(columns, std::min(columns, columns * kRankInSample / rank)));
  const Cloud sample = select_points(pairs.columns, picks, filled(backend, picks.size(), 0));
  const Vec potential = gather(column_levels, picks);
  Vec softmin(backend, pairs.rows.count);
  Vec bounds(backend, pairs.rows.count);
  const Arithmetic arithmetic = ScreenArithmetic(how).arithmetic;
  kernels::PairPass pass =
      search_over(how, {pairs.onto, pairs.rows, sample}, potential, arithmetic);
  pass.softmin = softmin.data();
  const Index piece = rows_between_polls(how.problem, arithmetic, sample.count);
  for (Index first = 0; first < pairs.rows.count; first += piece) {
    if (first > 0) backend.wait();
    how.monitor.poll();
    const Index count = std::min(piece, pairs.rows.count - first);
    backend.search_rows(pass.for_rows(first, count),
                        kernels::RankBounds{kRankInSample, bounds.data() + first});
    how.monitor.count_pairs(count * sample.count);
  }
  return combine({{-1, bounds}});
}

}  // namespace sower
