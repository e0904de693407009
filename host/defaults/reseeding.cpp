#include "host/defaults/reseeding.hpp"

#include "host/defaults/barycenter_points.hpp"
#include "host/intake/intake.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sower {
namespace {

/// The sample has this many points for each of the support's, within these bounds.
constexpr Index kSampledForEachPoint = 16;
constexpr Index kSmallestSearchSample = 512;
constexpr Index kLargestSearchSample = 2048;
constexpr Index kMostSearchPairs = Index{1} << 23;
/// The places that are tried for each jump.
constexpr Index kJumpCandidates = 24;
/// A jump must gain this share of the cost that one point bears, unless the point serves nothing.
constexpr double kLeastJumpShare = 0.25;
/// Of the mean cost between two points of the data: the cost to a support that counts as far.
constexpr double kFarStartFactor = 2;
/// The least fall in the KL to the prior for which a point changes its heap, and the most points
/// whose heaps are looked for.
constexpr double kLeastBalanceGain = 1e-3;
constexpr Index kMostBalancedPoints = 2048;

/// Which point of the support each sampled one goes to, and what it would cost without that one.
struct NearestTwo {
  std::vector<Index> first;
  Eigen::VectorXd best;
  Eigen::VectorXd second;

  explicit NearestTwo(const PointRows& costs)
      : first(costs.rows()), best(costs.rows()), second(costs.rows()) {
    for (Index i = 0; i < costs.rows(); ++i) find(costs, i);
  }

  void find(const PointRows& costs, Index i) {
    first[i] = 0;
    best[i] = second[i] = kInfinity;
    for (Index j = 0; j < costs.cols(); ++j) {
      if (costs(i, j) < best[i]) first[i] = j;
      second[i] = std::min(second[i], std::max(best[i], costs(i, j)));
      best[i] = std::min(best[i], costs(i, j));
    }
  }
};

}  // namespace

class Reseeding::Search {
 public:
  Search(Backend& backend, const Given& given, double epsilon)
      : backend_(backend),
        embedding_(std::get<Metric>(given.cost), static_cast<int>(given.support.points.columns())),
        epsilon_(epsilon) {
    const Index count = given.support.points.rows();
    const std::vector<double> prior =
        take_weights(backend, given.support.weights, count, FieldName("prior.weights"))
            .weights.to_host();
    for (Index j = 0; j < count; ++j) {
      if (prior[j] == 0) continue;
      movable_.push_back(j);
      prior_.push_back(prior[j]);
    }
    const Index size = std::clamp<Index>(
        kMostSearchPairs / count, 1,
        std::clamp(kSampledForEachPoint * count, kSmallestSearchSample, kLargestSearchSample));
    std::vector<PointSet> sources = read_sources(backend, given);
    sample_ = sources.size() > 1 ? likely_points(given, std::move(sources), size)
                                 : thinned(sources[0], size);
    sample_.weights /= sample_.weights.sum();
    within_ = costs_between(sample_.points, sample_.points);
  }

  [[nodiscard]] PointRows rows_of(const std::vector<double>& points) const {
    return point_rows(points, sample_.width());
  }

  [[nodiscard]] bool is_far(const PointRows& points) const {
    const double across = sample_.weights.dot(NearestTwo(costs_to_movable(points)).best);
    const double within = sample_.weights.dot(within_ * sample_.weights);
    return across > kFarStartFactor * within + epsilon_;
  }

  void scatter(PointRows& points) const {
    const std::vector<Index> rows = stratified_rows(sample_.weights, std::ssize(movable_));
    for (std::size_t j = 0; j < rows.size(); ++j)
      points.row(movable_[j]) = sample_.points.row(rows[j]);
  }

  /// Returns whether any point jumped.
  bool make_jumps(PointRows& points) const {
    PointRows costs = costs_to_movable(points);
    NearestTwo nearest(costs);
    Index jumps = 0;
    for (; jumps < std::min(costs.cols(), sample_.count()); ++jumps) {
      const std::optional<Jump> jump = best_jump(nearest, costs.cols());
      if (!jump) break;
      points.row(movable_[jump->point]) = sample_.points.row(jump->place);
      for (Index i = 0; i < costs.rows(); ++i) {
        const double before = std::exchange(costs(i, jump->point), within_(jump->place, i));
        if (std::min(before, costs(i, jump->point)) <= nearest.second[i]) nearest.find(costs, i);
      }
    }
    return jumps > 0;
  }

  /// Points nearer to each other than to the data are a heap, which has the sum of their prior.
  /// Moves spare ones to the heaps whose mass is most above that. Returns whether any moved.
  bool balance(PointRows& points) const {
    const Index count = std::ssize(movable_);
    if (count > kMostBalancedPoints) return false;
    const PointRows own = rows_at(points, movable_);
    const PointRows apart = costs_between(own, own);
    const NearestTwo nearest(costs_to_movable(points));
    const double reach = sample_.weights.dot(nearest.best);
    // A heap is known by its first point.
    std::vector<Index> heap_of(count);
    std::vector<double> priors(count);
    std::vector<double> masses(count);
    for (Index j = 0; j < count; ++j) {
      Index& heap = heap_of[j];
      while (heap < j && (heap_of[heap] != heap || apart(j, heap) > reach)) ++heap;
      priors[heap] += prior_[j];
    }
    for (Index i = 0; i < sample_.count(); ++i)
      masses[heap_of[nearest.first[i]]] += sample_.weights[i];
    const auto gain = [&](Index heap, double change) {
      return masses[heap] > 0 ? masses[heap] * std::log1p(std::max(-1.0, change / priors[heap]))
                              : 0;
    };
    const auto best_by = [count](const auto& score) {
      Index best = 0;
      for (Index j = 1; j < count; ++j) best = score(j) > score(best) ? j : best;
      return best;
    };
    for (Index moves = 0; moves < count; ++moves) {
      const Index spare = best_by([&](Index j) {
        const bool is_needed = heap_of[j] == j && masses[j] > 0;
        return is_needed ? -kInfinity : gain(heap_of[j], -prior_[j]);
      });
      const Index from = heap_of[spare];
      const double moved = prior_[spare];
      const Index to = best_by([&](Index heap) { return gain(heap, moved); });
      if ((from == spare && masses[from] > 0) ||
          gain(to, moved) + gain(from, -moved) < kLeastBalanceGain)
        return moves > 0;
      points.row(movable_[spare]) = own.row(to);
      heap_of[spare] = to;
      priors[from] -= moved;
      priors[to] += moved;
    }
    return true;
  }

 private:
  struct Jump {
    Index point;
    Index place;
  };

  /// Less epsilon, since a difference below that parts no points.
  [[nodiscard]] PointRows costs_between(const PointRows& from, const PointRows& points) const {
    const auto embedded = [&](const PointRows& given) {
      return embedding_.project(
          Vec::from_host(backend_, std::vector(given.data(), given.data() + given.size())),
          FieldName("prior.points"));
    };
    const Vec rows = embedded(from);
    const Vec columns = embedded(points);
    const Vec costs = tabulate_costs(backend_, embedding_.cost(), {from.rows(), rows.data()},
                                     {points.rows(), columns.data()});
    return (point_rows(costs.to_host(), points.rows()).array() - epsilon_).max(0);
  }

  [[nodiscard]] PointRows costs_to_movable(const PointRows& points) const {
    return costs_between(sample_.points, rows_at(points, movable_));
  }

  [[nodiscard]] std::optional<Jump> best_jump(const NearestTwo& nearest, Index count) const {
    const Eigen::VectorXd borne = sample_.weights.cwiseProduct(nearest.best);
    const double total = borne.sum();
    if (!(total > 0)) return std::nullopt;
    const double worthwhile = kLeastJumpShare * total / static_cast<double>(count);
    std::optional<Jump> best;
    double most = 0;
    for (const Index place : stratified_rows(borne, kJumpCandidates)) {
      double gain = 0;
      Eigen::VectorXd losses = Eigen::VectorXd::Zero(count);
      for (Index i = 0; i < sample_.count(); ++i) {
        const double cost = within_(place, i);
        const double kept = std::min(cost, nearest.best[i]);
        gain += sample_.weights[i] * (nearest.best[i] - kept);
        losses[nearest.first[i]] += sample_.weights[i] * (std::min(cost, nearest.second[i]) - kept);
      }
      Index point = 0;
      const double loss = losses.minCoeff(&point);
      // In many dimensions a sampled place gains little until it has moved to its cell's mean.
      const bool is_idle = loss < kLeastJumpShare * gain;
      if (gain - loss <= most || (gain - loss < worthwhile && !is_idle)) continue;
      most = gain - loss;
      best = {point, place};
    }
    return best;
  }

  Backend& backend_;
  Embedding embedding_;
  double epsilon_;
  /// The points that the prior allows any mass.
  std::vector<Index> movable_;
  std::vector<double> prior_;
  PointSet sample_;
  PointRows within_;
};

Reseeding::Reseeding(Backend& backend, const Given& given, double epsilon)
    : search_(std::make_unique<Search>(backend, given, epsilon)) {}

Reseeding::~Reseeding() = default;

std::optional<Matrix> Reseeding::nearer_start(const std::vector<double>& points) const {
  PointRows rows = search_->rows_of(points);
  if (!search_->is_far(rows)) return std::nullopt;
  search_->scatter(rows);
  search_->make_jumps(rows);
  return as_matrix(rows);
}

std::optional<Matrix> Reseeding::after_jumps(const std::vector<double>& points) const {
  PointRows rows = search_->rows_of(points);
  const bool jumped = search_->make_jumps(rows);
  return search_->balance(rows) || jumped ? std::optional(as_matrix(rows)) : std::nullopt;
}

}  // namespace sower
