// Conjugate gradients, preconditioned by the approximate Gaussian elimination of Kyng and Sachdeva
// (2016). An exact factor of a plan's graph fills in, and an incomplete one loses its weak links.

#include "host/solvers/correction/laplacian.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <utility>

namespace sower {
namespace {

using Eigen::VectorXd;

/// Several times what the factor usually needs.
constexpr int kMostGradientSteps = 60;

double uniform(std::minstd_rand& random) {
  return static_cast<double>(random()) / std::minstd_rand::modulus;
}

struct Neighbour {
  int node;
  double weight;
};

/// A few links a node, for the factor. The heaviest spanning forest keeps every bridge, however
/// weak, and each other link is drawn by its share of its ends' weights.
std::vector<Link> sparsify(std::span<const Link> links, int nodes, std::minstd_rand& random) {
  constexpr double kDrawsPerNode = 3;
  constexpr int kOctaves = 1 - DBL_MIN_EXP + DBL_MAX_EXP;
  const auto octave = [](const Link& link) { return DBL_MAX_EXP - std::ilogb(link.weight); };
  std::vector<double> totals(nodes);
  std::vector<std::size_t> next(kOctaves + 2);
  for (const Link& link : links) {
    totals[link.first] += link.weight;
    totals[link.second] += link.weight;
    ++next[octave(link) + 1];
  }
  std::inclusive_scan(next.begin(), next.end(), next.begin());
  std::vector<Link> heaviest_first(links.size());
  for (const Link& link : links) heaviest_first[next[octave(link)]++] = link;

  std::vector<int> parents(nodes);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&parents](int node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
  };
  std::vector<Link> kept;
  for (const auto& [first, second, weight] : heaviest_first) {
    const int one = root(first);
    const int other = root(second);
    parents[one] = other;
    const double odds =
        one != other
            ? 1
            : std::min(1.0, kDrawsPerNode * weight / std::min(totals[first], totals[second]));
    if (uniform(random) < odds) kept.push_back({first, second, weight / odds});
  }
  return kept;
}

/// A graph that loses one node at a time, those with the fewest links first.
class ShrinkingGraph {
 public:
  ShrinkingGraph(std::span<const Link> links, int nodes)
      : heads_(nodes, -1), degrees_(nodes), places_(nodes, -1), is_gone_(nodes) {
    ends_.reserve(4 * links.size());
    for (const Link& link : links) add(link);
    for (int node = 0; node < nodes; ++node) queue(node);
  }

  void add(const Link& link) {
    for (const auto& [from, to] : {std::pair(link.first, link.second), {link.second, link.first}}) {
      ends_.push_back(
          {to, std::exchange(heads_[from], static_cast<int>(ends_.size())), link.weight});
      ++degrees_[from];
    }
  }

  /// After its links have changed.
  void queue(int node) {
    const int bucket = std::min(degrees_[node], kBuckets - 1);
    buckets_[bucket].push_back(node);
    lowest_ = std::min(lowest_, bucket);
  }

  /// Removes a node and returns it. Its neighbours are listed once each.
  int take(std::vector<Neighbour>& neighbours) {
    const int node = next();
    is_gone_[node] = 1;
    neighbours.clear();
    for (int e = heads_[node]; e >= 0; e = ends_[e].next) {
      const int other = ends_[e].node;
      if (is_gone_[other] != 0) continue;
      --degrees_[other];
      if (places_[other] < 0) {
        places_[other] = static_cast<int>(neighbours.size());
        neighbours.push_back({other, 0});
      }
      neighbours[places_[other]].weight += ends_[e].weight;
    }
    for (const Neighbour& neighbour : neighbours) places_[neighbour.node] = -1;
    return node;
  }

 private:
  static constexpr int kBuckets = 256;

  struct End {
    int node;
    int next;
    double weight;
  };

  int next() {
    while (true) {
      while (buckets_[lowest_].empty()) ++lowest_;
      const int node = buckets_[lowest_].back();
      buckets_[lowest_].pop_back();
      if (is_gone_[node] == 0 && std::min(degrees_[node], kBuckets - 1) == lowest_) return node;
    }
  }

  std::vector<End> ends_;
  std::vector<int> heads_;
  std::vector<int> degrees_;
  std::vector<int> places_;
  std::vector<char> is_gone_;
  std::array<std::vector<int>, kBuckets> buckets_;
  int lowest_ = 0;
};

/// Eliminating a node joins all its neighbours. In their place goes a random tree with the same
/// expectation, which is exact for two. Nothing is subtracted, so nothing cancels.
class ApproximateFactor {
 public:
  ApproximateFactor(std::span<const Link> links, VectorXd ground) {
    const auto nodes = static_cast<int>(ground.size());
    std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a solve must repeat
    ShrinkingGraph graph(sparsify(links, nodes, random), nodes);
    std::vector<Neighbour> neighbours;
    std::vector<double> sums;
    for (int step = 0; step < nodes; ++step) {
      const int node = graph.take(neighbours);
      std::ranges::sort(neighbours, {}, &Neighbour::weight);
      sums.assign(1, 0);
      for (const Neighbour& neighbour : neighbours) sums.push_back(sums.back() + neighbour.weight);
      const double pivot = sums.back() + ground[node];
      for (std::size_t k = 0; k < neighbours.size(); ++k) {
        const auto [other, weight] = neighbours[k];
        const double share = weight / pivot;
        shares_.push_back({other, share});
        ground[other] += share * ground[node];
        if (k + 1 == neighbours.size()) break;
        const double heavier = sums.back() - sums[k + 1];
        const double level = sums[k + 1] + heavier * uniform(random);
        const auto drawn = std::upper_bound(sums.begin() + static_cast<std::ptrdiff_t>(k) + 2,
                                            sums.end() - 1, level);
        if (share * heavier > 0)
          graph.add({other, neighbours[drawn - sums.begin() - 1].node, share * heavier});
      }
      for (const Neighbour& neighbour : neighbours) graph.queue(neighbour.node);
      steps_.push_back({node, pivot > DBL_MIN ? 1 / pivot : 0, shares_.size()});
    }
  }

  [[nodiscard]] VectorXd solve(VectorXd x) const {
    for (std::size_t k = 0; k < steps_.size(); ++k) {
      const double own = x[steps_[k].node];
      for (const auto& [other, share] : shares_of(k)) x[other] += share * own;
    }
    for (std::size_t k = steps_.size(); k-- > 0;) {
      double own = x[steps_[k].node] * steps_[k].inverse_pivot;
      for (const auto& [other, share] : shares_of(k)) own += share * x[other];
      x[steps_[k].node] = own;
    }
    return x;
  }

 private:
  struct Step {
    int node;
    double inverse_pivot;
    std::size_t end;
  };

  [[nodiscard]] std::span<const Neighbour> shares_of(std::size_t k) const {
    const std::size_t begin = k > 0 ? steps_[k - 1].end : 0;
    return std::span(shares_).subspan(begin, steps_[k].end - begin);
  }

  std::vector<Step> steps_;
  std::vector<Neighbour> shares_;
};

}  // namespace

VectorXd solve_laplacian(std::span<const Link> links, const VectorXd& ground,
                         const VectorXd& demand, double accuracy) {
  const ApproximateFactor factor(links, ground);
  VectorXd solution = VectorXd::Zero(demand.size());
  VectorXd residual = demand;
  VectorXd direction = factor.solve(residual);
  double energy = residual.dot(direction);
  const double enough = accuracy * accuracy * energy;
  for (int step = 0; step < kMostGradientSteps && energy > enough; ++step) {
    VectorXd flows = ground.cwiseProduct(direction);
    for (const auto& [first, second, weight] : links) {
      const double flow = weight * (direction[first] - direction[second]);
      flows[first] += flow;
      flows[second] -= flow;
    }
    const double curvature = direction.dot(flows);
    if (!(curvature > 0)) break;
    solution += energy / curvature * direction;
    residual -= energy / curvature * flows;
    const VectorXd smoothed = factor.solve(residual);
    const double before = std::exchange(energy, residual.dot(smoothed));
    direction = smoothed + energy / before * direction;
  }
  return solution;
}

}  // namespace sower
