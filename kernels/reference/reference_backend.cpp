// Each call as its definition reads, with no tiles, no skipping and no floats.

#include "kernels/common/crossing.hpp"
#include "kernels/common/small_solver.hpp"
#include "kernels/devices.hpp"
#include "kernels/functor_requests.hpp"
#include "kernels/host_backend.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace sower::kernels {
namespace {

double log_sum_exp(const std::vector<double>& exponents) {
  const double largest = *std::ranges::max_element(exponents);
  if (largest == -kInfinity) return largest;
  double sum = 0;
  for (const double exponent : exponents) sum += std::exp(exponent - largest);
  return largest + std::log(sum);
}

class ReferenceSampler final : public Sampler {
 public:
  explicit ReferenceSampler(const SamplingProblem& problem) : problem_(problem) {}

  void run_batch(const Batch& batch) override {
    const SampledSide& source = problem_.source;
    const SampledSide& support = problem_.support;
    a_before_.assign(source.potential, source.potential + source.side.count);
    psi_before_.assign(support.potential, support.potential + support.side.count);
    for (Index offset = 0; offset < batch.count; offset += batch.block) {
      run_block(batch.part(offset, batch.block));
    }
  }

  void run_sequence(Index first, Index count) override {
    run_sequence_on_host(problem_, first, count);
  }

  void reduce(const MeasuredGradient& measured) override {
    std::vector<double> exponents(problem_.support.side.count);
    for (Index j = 0; j < std::ssize(exponents); ++j) {
      const double weight = problem_.support.weights[j];
      exponents[j] = weight > 0
                         ? std::log(weight) + problem_.tilt_at(j, problem_.support.potential[j])
                         : -kInfinity;
    }
    *problem_.log_sum = log_sum_exp(exponents);
    const PeriodicTerms terms{problem_, measured};
    PeriodicSums sums;
    for (Index k = 0; k < terms.count(); ++k) sums = PeriodicSums::join(sums, terms(k));
    if (measured.sums != nullptr) *measured.sums = sums.gradient;
  }

 private:
  /// A pair's part in its row's mean, or in its column's.
  [[nodiscard]] double share_of(double exponent, double log_weight) const {
    if (problem_.crossed) {
      return std::exp2(lesser(kLog2E * exponent, kLargestPairExponent) +
                       weight_exponent(log_weight));
    }
    return std::exp(problem_.additive() ? exponent
                                        : lesser(exponent + log_weight, kLargestLogRatio));
  }

  void run_block(const Batch& block) {
    const SampledSide& source = problem_.source;
    const SampledSide& support = problem_.support;
    const Index size = block.count;
    const Id group = problem_.group_of_block(block.first);
    std::vector<DrawnPair> draws(size);
    for (Index t = 0; t < size; ++t) draws[t] = draw_on_host(problem_, block.first + t, group);
    std::vector<double> row_means(size);
    std::vector<double> column_means(size);
    for (Index t = 0; t < size; ++t) {
      for (Index s = 0; s < size; ++s) {
        const Id i = draws[t].i;
        const Id j = draws[s].j;
        const double cost = cost_on_host(problem_.cost, source.side, i, support.side, j);
        const double exponent = a_before_[i] + psi_before_[j] - cost / problem_.epsilon;
        row_means[t] += share_of(exponent, problem_.log_column_weight(j, psi_before_[j])) / size;
        column_means[s] += share_of(exponent, source.odds_of(i).log_importance) / size;
      }
    }
    for (Index t = 0; t < size; ++t) {
      const auto [i, j] = draws[t];
      if (problem_.additive()) {
        const AdditiveStep step =
            additive_step<double>(problem_, block.first + t, psi_before_[j], row_means[t],
                                  column_means[t], *problem_.log_sum);
        source.potential[i] += step.a;
        support.potential[j] += step.b;
      } else {
        take_log_step(block, source, i, a_before_[i], row_means[t]);
        if (problem_.crossed) {
          const double weight =
              std::exp2(weight_exponent(problem_.log_column_weight(j, psi_before_[j])));
          column_means[t] =
              bounded_column_mean(column_means[t], size, weight, support.odds_of(j).probability);
        }
        take_log_step(block, support, j, psi_before_[j], column_means[t]);
      }
    }
  }

  /// The mean was taken at the potential from before the batch, which may have moved since.
  void take_log_step(const Batch& block, const SampledSide& side, Id point, double before,
                     double mean) const {
    const double g =
        problem_.log_step_size(block.pairs_before, block.count, side.odds_of(point).probability);
    double& potential = side.potential[point];
    potential -= std::log1p(g * (mean * std::exp(potential - before) - 1));
  }

  SamplingProblem problem_;
  std::vector<double> a_before_;
  std::vector<double> psi_before_;
};

class ReferenceBackend final : public HostBackend {
 public:
  [[nodiscard]] std::string name() const override { return "reference"; }
  [[nodiscard]] Capabilities capabilities() const override { return {.pairs_per_second = 1e8}; }

  void for_each(Index count, const ElementOp& op) override {
    std::visit(
        [count](const auto& element) {
          for (Index i = 0; i < count; ++i) element(i);
        },
        op);
  }

  void reduce_into(Index count, const ReduceOp& op, int width, double* totals) override {
    std::visit(
        [&]<class Term>(const Term& term) {
          for (int k = 0; k < width; ++k) {
            totals[k] = Term::kIdentity;
            for (Index i = 0; i < count; ++i) totals[k] = Term::join(totals[k], term(i, k));
          }
        },
        op);
  }

  void accumulate(Index count, const Accumulation& op) override {
    std::visit([count](const auto& terms) { terms.finish(add_range(terms, 0, count)); }, op);
  }

  void accumulate_segments(Index segments, const SegmentAccumulation& op) override {
    std::visit(
        [segments](const auto& terms) {
          for (Index segment = 0; segment < segments; ++segment) add_segment(terms, segment);
        },
        op);
  }

  void solve_small(const SmallBatch& batch) override {
    std::vector<double> workspace(batch.workspace_size());
    for (Index member = 0; member < batch.count; ++member)
      SmallSolver(SmallTeam<LoneThread>(), batch, member, workspace.data()).solve();
  }

  void sort_by_key(std::uint64_t* keys, Id* ids, Index count) override {
    std::vector<std::pair<std::uint64_t, Id>> items(count);
    for (Index i = 0; i < count; ++i) items[i] = {keys[i], ids[i]};
    std::ranges::stable_sort(items, [](const auto& x, const auto& y) { return x.first < y.first; });
    for (Index i = 0; i < count; ++i) std::tie(keys[i], ids[i]) = items[i];
  }

  int split_nodes(const TreeLevel& level) override {
    for (Index node = 0; node < level.nodes(); ++node) {
      const SplitAxis split = level.widest_axis(node);
      std::ranges::sort(std::span(level.order + level.first_of(node), level.size_of(node)), {},
                        [&](Id point) { return level.key(point, split); });
    }
    return level.node_bits - 1;
  }

  void score_splits(const ScoreSplits& scores) override {
    for (Index half = 1; half == 1 || half < scores.count; half *= 2)
      scores.join_nodes(half, 0, scores.count);
  }

  void run_pass(const PairPass& pass) override {
    std::vector<double> exponents(pass.columns.count);
    for (Index i = 0; i < pass.rows.count; ++i) {
      for (Index j = 0; j < pass.columns.count; ++j) {
        const double cost = cost_on_host(pass.cost, pass.rows, i, pass.columns, j);
        exponents[j] = (pass.potential[j] - cost) / pass.epsilon;
      }
      const double log_mass = log_sum_exp(exponents);
      pass.softmin[i] = -pass.epsilon * log_mass;
      if (pass.width > 0) average_row(pass, i, exponents, log_mass);
    }
    if (pass.skip_below > 0) *pass.pairs_kept = pass.rows.count * pass.columns.count;
  }

  void search_rows(const PairPass& pass, const RowSearch& search) override {
    if (stores_softmin(search)) run_pass(pass);
    if (pass.skip_below > 0) *pass.pairs_kept = pass.rows.count * pass.columns.count;
    std::vector<double> scores(pass.columns.count);
    for (Index i = 0; i < pass.rows.count; ++i) {
      for (Index j = 0; j < pass.columns.count; ++j)
        scores[j] = pass.potential[j] - pair_cost(pass.cost, pass.rows, i, pass.columns, j);
      std::visit([&](const auto& wanted) { search_row(pass, i, scores, wanted); }, search);
    }
  }

  void run_axis_pass(const AxisPass& pass) override {
    std::vector<double> exponents(pass.from_count);
    for (Index line = 0; line < pass.lines(); ++line) {
      for (Index i = 0; i < pass.to_count; ++i) {
        for (Index j = 0; j < pass.from_count; ++j) {
          const double gap = pass.to[i] - pass.from[j];
          exponents[j] = pass.in[pass.offset(line, j, pass.from_count)] - gap * gap / pass.epsilon;
        }
        pass.out[pass.offset(line, i, pass.to_count)] = pass.out_scale * log_sum_exp(exponents);
      }
    }
  }

  std::unique_ptr<Sampler> make_sampler(const SamplingProblem& problem) override {
    return std::make_unique<ReferenceSampler>(problem);
  }

 private:
  static void search_row(const PairPass& /*pass*/, Index i, std::vector<double> scores,
                         const RankBounds& search) {
    std::ranges::sort(scores, std::greater());
    search.bounds[i] = search.rank <= std::ssize(scores) ? scores[search.rank - 1] : -kInfinity;
  }

  static void search_row(const PairPass& /*pass*/, Index i, const std::vector<double>& scores,
                         const Screen& screen) {
    for (Index j = 0; j < std::ssize(scores); ++j) {
      if (!(scores[j] > screen.bars[i])) continue;
      const auto place = static_cast<Index>((*screen.found)++);
      if (place >= screen.capacity) continue;
      screen.rows[place] = static_cast<Id>(screen.first_row + i);
      screen.columns[place] = static_cast<Id>(j);
    }
  }

  static void search_row(const PairPass& pass, Index i, const std::vector<double>& scores,
                         const ColumnDraws& draws) {
    for (Index draw = draws.begin(i); draw < draws.end(i); ++draw) {
      draws.columns[draw] = -1;
      double total = 0;
      for (Index j = 0; j < std::ssize(scores) && total <= draws.levels[draw]; ++j) {
        if (scores[j] == -kInfinity) continue;
        total += std::exp((pass.softmin[i] + scores[j]) / pass.epsilon);
        draws.columns[draw] = static_cast<Id>(j);
      }
    }
  }

  static void search_row(const PairPass& pass, Index i, const std::vector<double>& scores,
                         const StoreCosts& table) {
    for (Index j = 0; j < std::ssize(scores); ++j)
      table.costs[j * pass.rows.count + i] = -scores[j];
  }

  static void average_row(const PairPass& pass, Index i, const std::vector<double>& exponents,
                          double log_mass) {
    double* means = pass.means + i * pass.width;
    std::fill_n(means, pass.width, 0.0);
    pass.entropy[i] = 0;
    for (Index j = 0; j < pass.columns.count; ++j) {
      if (exponents[j] == -kInfinity) continue;
      const double p = std::exp(exponents[j] - log_mass);
      pass.entropy[i] -= p * (exponents[j] - log_mass);
      for (int k = 0; k < pass.width; ++k) means[k] += p * pass.values[j * pass.width + k];
    }
  }
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace sower::kernels
