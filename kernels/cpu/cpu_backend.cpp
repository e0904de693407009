#include "kernels/cpu/grid_passes.hpp"
#include "kernels/cpu/passes.hpp"
#include "kernels/cpu/ratio_passes.hpp"
#include "kernels/cpu/sampler.hpp"
#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/cpu/small_solves.hpp"
#include "kernels/cpu/sorting.hpp"
#include "kernels/cpu/sparse_passes.hpp"
#include "kernels/cpu/tuning.hpp"
#include "kernels/devices.hpp"
#include "kernels/host_backend.hpp"

#include <numeric>
#include <vector>

namespace sower::kernels {
namespace cpu {
namespace {

/// The terms of total k. A functor may have work to do once for each total.
template <class Term>
auto terms_of_total(const Term& term, int k) {
  if constexpr (requires { term.of_total(k); }) {
    return term.of_total(k);
  } else {
    return [term, k](Index i) { return term(i, k); };
  }
}

/// Four chains, since a single one waits on each addition.
template <class Term>
double reduce_range(const Term& terms, int k, Index begin, Index end) {
  const auto term = terms_of_total(terms, k);
  double chains[4] = {Term::kIdentity, Term::kIdentity, Term::kIdentity, Term::kIdentity};
  Index i = begin;
  for (; i + 4 <= end; i += 4) {
    for (Index c = 0; c < 4; ++c) chains[c] = Term::join(chains[c], term(i + c));
  }
  for (; i < end; ++i) chains[0] = Term::join(chains[0], term(i));
  return Term::join(Term::join(chains[0], chains[1]), Term::join(chains[2], chains[3]));
}

class CpuBackend final : public HostBackend {
 public:
  CpuBackend(int threads, const Capabilities& capabilities)
      : pool_(threads), capabilities_(capabilities) {}

  [[nodiscard]] std::string name() const override { return "cpu"; }

  [[nodiscard]] Capabilities capabilities() const override { return capabilities_; }

  void release_resources() override {
    pool_.dismiss();
    HostBackend::release_resources();
  }

  void for_each(Index count, const ElementOp& op) override {
    std::visit(
        [&]<class Element>(const Element& element) {
          if constexpr (requires { run_tuned(*this, pool_, count, element); }) {
            run_tuned(*this, pool_, count, element);
          } else if constexpr (std::is_base_of_v<LoopsOverPoints, Element>) {
            pool_.for_each(count, kLoopingGrain, element);
          } else if constexpr (requires { element.dimension; }) {
            pool_.for_each(count, grain_of_points(element.dimension), element);
          } else {
            pool_.for_each(count, kElementGrain, element);
          }
        },
        op);
  }

  void reduce_into(Index count, const ReduceOp& op, int width, double* totals) override {
    std::visit([&](const auto& term) { reduce_terms(count, term, width, totals); }, op);
  }

  void accumulate(Index count, const Accumulation& op) override {
    std::visit([&](const auto& terms) { accumulate_terms(count, terms); }, op);
  }

  void accumulate_segments(Index segments, const SegmentAccumulation& op) override {
    std::visit(
        [&](const auto& terms) {
          if constexpr (requires { run_tuned(*this, pool_, segments, terms); }) {
            run_tuned(*this, pool_, segments, terms);
          } else {
            pool_.for_each(segments, kLoopingGrain,
                           [terms](Index segment) { add_segment(terms, segment); });
          }
        },
        op);
  }

  void sort_by_key(std::uint64_t* keys, Id* ids, Index count) override {
    cpu::sort_by_key(*this, pool_, keys, ids, count);
  }

  int split_nodes(const TreeLevel& level) override {
    cpu::split_nodes(*this, pool_, level);
    return level.node_bits - 1;
  }

  void score_splits(const ScoreSplits& scores) override { cpu::score_splits(pool_, scores); }

  void evaluate_functor(const detail::CostFunctor& functor,
                        const detail::CostRequest& request) override {
    constexpr Index kCallsInTask = Index{1} << 14;
    const Index grain = divide_up(kCallsInTask, greater<Index>(request.column_count, 1));
    pool_.run_ranges(request.row_count, request.paired ? request.row_count : grain,
                     [&](Index begin, Index end) {
                       detail::CostRequest part = request;
                       part.rows += begin;
                       part.row_count = end - begin;
                       part.costs += begin * request.row_stride;
                       functor.evaluate_on_host(part);
                     });
  }

  void run_pass(const PairPass& pass) override { cpu::run_pass(*this, pool_, pass); }

  void search_rows(const PairPass& pass, const RowSearch& search) override {
    if (const auto* screen = std::get_if<Screen>(&search); screen != nullptr && screen->is_coarse) {
      screen_coarsely(*this, pool_, pass, *screen);
    } else {
      cpu::run_pass(*this, pool_, pass, &search);
    }
  }

  [[nodiscard]] bool can_sum_columns(const PairPass& pass) const override {
    return fits_strips(pass);
  }

  void run_axis_pass(const AxisPass& pass) override { cpu::run_axis_pass(*this, pool_, pass); }

  void solve_small(const SmallBatch& batch) override { cpu::solve_small(pool_, batch); }

  std::unique_ptr<Sampler> make_sampler(const SamplingProblem& problem) override {
    return cpu::make_sampler(*this, pool_, problem);
  }

 private:
  template <class Terms>
  void accumulate_terms(Index count, const Terms& terms) {
    using Totals = Terms::Totals;
    if (count <= kElementGrain) {
      terms.finish(add_range(terms, 0, count));
      return;
    }
    std::vector<Totals> parts(divide_up(count, kElementGrain));
    pool_.run_ranges(count, kElementGrain, [&](Index begin, Index end) {
      parts[begin / kElementGrain] = add_range(terms, begin, end);
    });
    terms.finish(std::accumulate(parts.begin(), parts.end(), Totals{}, Totals::join));
  }

  template <class Term>
  void reduce_terms(Index count, const Term& term, int width, double* totals) {
    // Each total reads a piece again, so a wide one must be short enough to stay in cache.
    const Index grain = grain_of_points(width);
    const Index pieces = greater(Index{1}, divide_up(count, grain));
    parts_.resize(pieces * width);
    pool_.run_ranges(count, grain, [&](Index begin, Index end) {
      for (int k = 0; k < width; ++k) {
        parts_[k * pieces + begin / grain] = reduce_range(term, k, begin, end);
      }
    });
    for (int k = 0; k < width; ++k) {
      totals[k] = Term::kIdentity;
      for (Index p = 0; p < pieces; ++p) totals[k] = Term::join(totals[k], parts_[k * pieces + p]);
    }
  }

  ThreadPool pool_;
  Capabilities capabilities_;
  std::vector<double> parts_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend(int threads, const Capabilities& capabilities) {
  return std::make_unique<cpu::CpuBackend>(threads, capabilities);
}

}  // namespace sower::kernels
