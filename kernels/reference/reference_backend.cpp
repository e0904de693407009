// Each call as its definition reads, with no tiles, no skipping and no floats.

#include "kernels/devices.hpp"
#include "kernels/functor_requests.hpp"
#include "kernels/host_backend.hpp"

#include <algorithm>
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

  void run_batch(Index first, Index count) override {
    if (problem_.additive()) {
      run_additive_batch_on_host(problem_, first, count);
      return;
    }
    const SampledSide& source = problem_.source;
    const SampledSide& support = problem_.support;
    const std::vector<double> a_before(source.potential, source.potential + source.side.count);
    const std::vector<double> psi_before(support.potential, support.potential + support.side.count);
    for (Index t = first; t < first + count; ++t) {
      const auto [i, j] = problem_.draw(philox(problem_.seed, 0, static_cast<std::uint64_t>(t)));
      const DrawOdds row = source.odds_of(i);
      const DrawOdds column = support.odds_of(j);
      const double cost =
          cost_on_host(problem_.cost, source.side, i, support.side, j) / problem_.epsilon;
      const double log_f = problem_.tilt_at(j, psi_before[j]) - *problem_.log_sum;
      double& a = source.potential[i];
      double& psi = support.potential[j];
      a -= log_step<double>(a + psi_before[j] - cost + log_f + column.log_importance,
                            problem_.log_step_size(first, row.probability));
      psi -= log_step<double>(a_before[i] + psi - cost + row.log_importance,
                              problem_.log_step_size(first, column.probability));
    }
  }

  void run_sequence(Index first, Index count) override {
    run_sequence_on_host(problem_, first, count);
  }

  void refresh_sum() override {
    std::vector<double> exponents(problem_.support.side.count);
    for (Index j = 0; j < std::ssize(exponents); ++j) {
      const double weight = problem_.support.weights[j];
      exponents[j] = weight > 0
                         ? std::log(weight) + problem_.tilt_at(j, problem_.support.potential[j])
                         : -kInfinity;
    }
    *problem_.log_sum = log_sum_exp(exponents);
  }

 private:
  SamplingProblem problem_;
};

class ReferenceBackend final : public HostBackend {
 public:
  [[nodiscard]] std::string name() const override { return "reference"; }
  [[nodiscard]] Capabilities capabilities() const override { return {.pairs_per_second = 1e8}; }
  void rest() override {}

  void for_each(Index count, const ElementOp& op) override {
    std::visit(
        [count](const auto& element) {
          for (Index i = 0; i < count; ++i) element(i);
        },
        op);
  }

  void reduce(Index count, const ReduceOp& op, std::span<double> totals) override {
    std::visit(
        [&]<class Term>(const Term& term) {
          for (int k = 0; k < std::ssize(totals); ++k) {
            totals[k] = Term::kIdentity;
            for (Index i = 0; i < count; ++i) totals[k] = Term::join(totals[k], term(i, k));
          }
        },
        op);
  }

  void sort_by_key(std::uint64_t* keys, Id* ids, Index count) override {
    std::vector<std::pair<std::uint64_t, Id>> items(count);
    for (Index i = 0; i < count; ++i) items[i] = {keys[i], ids[i]};
    std::ranges::stable_sort(items, [](const auto& x, const auto& y) { return x.first < y.first; });
    for (Index i = 0; i < count; ++i) std::tie(keys[i], ids[i]) = items[i];
  }

  void split_nodes(std::uint64_t* keys, Id* ids, Index count, Index /*node_size*/) override {
    sort_by_key(keys, ids, count);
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
    if (pass.skip_below > 0) *pass.pairs_kept += pass.rows.count * pass.columns.count;
  }

  void run_axis_pass(const AxisPass& pass) override {
    std::vector<double> exponents(pass.from_count);
    for (Index line = 0; line < pass.lines(); ++line) {
      for (Index i = 0; i < pass.to_count; ++i) {
        for (Index j = 0; j < pass.from_count; ++j) {
          const double gap = pass.to[i] - pass.from[j];
          exponents[j] = pass.in[pass.offset(line, j, pass.from_count)] - gap * gap / pass.epsilon;
        }
        pass.out[pass.offset(line, i, pass.to_count)] = log_sum_exp(exponents);
      }
    }
  }

  std::unique_ptr<Sampler> make_sampler(const SamplingProblem& problem) override {
    return std::make_unique<ReferenceSampler>(problem);
  }

 private:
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
