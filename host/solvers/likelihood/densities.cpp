#include "host/solvers/likelihood/densities.hpp"

#include "host/problem/cost_table.hpp"

#include <algorithm>
#include <functional>

namespace sower {
namespace {

/// Costs are tabulated in tiles of this many, 16 MiB, and of no fewer rows than fill a pass.
constexpr Index kTileEntries = Index{1} << 21;
constexpr Index kFewestTileRows = 1024;

class RatioDensities final : public Densities {
 public:
  RatioDensities(const Ratios& ratios, ComponentList components, Ranks ranks)
      : ratios_(ratios), components_(std::move(components)), ranks_(std::move(ranks)) {}

  [[nodiscard]] Vec a_of(const std::vector<double>& x, const Vec* near) const override {
    return ratios_.softmin({components_, x}, near);
  }

  [[nodiscard]] std::vector<double> log_k(const Picks& picks, const Vec& a) const override {
    std::vector<double> sums = ranks_.mean(ratios_.moments(listed(picks), a, Moments::value));
    for (double& sum : sums) sum = std::log(sum);
    return sums;
  }

  [[nodiscard]] std::vector<double> products(const Picks& picks, const Vec& a) const override {
    return ratios_.products(listed(picks), a.data(), false);
  }

 private:
  [[nodiscard]] ComponentList listed(Picks picks) const {
    for (Id& pick : picks) pick = components_.ids[pick];
    return {components_.records, std::move(picks)};
  }

  const Ratios& ratios_;
  ComponentList components_;
  Ranks ranks_;
};

class PassDensities final : public Densities {
 public:
  PassDensities(const Problem& problem, const Passes& passes, Monitor& monitor)
      : problem_(problem), passes_(passes), monitor_(monitor) {}

  [[nodiscard]] Vec a_of(const std::vector<double>& x, const Vec* /*near*/) const override {
    const Picks atoms = atoms_of(x);
    if (atoms.empty()) return filled(problem_.backend(), problem_.source.count, kInfinity);
    std::vector<double> potential;
    potential.reserve(atoms.size());
    for (const Id j : atoms) potential.push_back(problem_.epsilon * std::log(x[j]));
    const Softmin a = passes_.onto_source(problem_.source, cloud_of(atoms),
                                          Vec::from_host(problem_.backend(), potential));
    return combine({{1 / problem_.epsilon, a.values}});
  }

  [[nodiscard]] std::vector<double> log_k(const Picks& picks, const Vec& a) const override {
    const Vec potential =
        combine({{problem_.epsilon, problem_.source.log_weights}, {problem_.epsilon, a}});
    const Softmin softmin = passes_.onto_support(cloud_of(picks), problem_.source, potential);
    return combine({{-1 / problem_.epsilon, softmin.values}}).to_host();
  }

  [[nodiscard]] std::vector<double> products(const Picks& picks, const Vec& a) const override {
    Backend& backend = problem_.backend();
    const Cloud& source = problem_.source;
    const Cloud block = cloud_of(picks);
    const Vec zero = filled(backend, 1, 0);
    std::vector<double> sums((block.count + 1) * (block.count + 1));
    const Index rows = std::max(kFewestTileRows, kTileEntries / block.count);
    for (Index first = 0; first < source.count; first += rows) {
      const Index count = std::min(rows, source.count - first);
      const Vec costs =
          tabulate_costs(backend, problem_.cost,
                         source.side().slice(first, count, source.dimension), block.side());
      const kernels::NoiseView table{.kind = kernels::NoiseKind::log_likelihoods,
                                     .terms = zero.data(),
                                     .matrix = {costs.data()},
                                     .matrix_columns = block.count,
                                     .factor = -1 / problem_.epsilon};
      const std::vector<double> part =
          Ratios(backend, table, count, nullptr, source.weights.data() + first, monitor_)
              .products(ComponentList::all(nullptr, block.count), a.data() + first, false);
      std::ranges::transform(sums, part, sums.begin(), std::plus());
    }
    return sums;
  }

 private:
  [[nodiscard]] Cloud cloud_of(const Picks& picks) const {
    Backend& backend = problem_.backend();
    const Index count = std::ssize(picks);
    return select_points(problem_.support, Buffer<Id>::from_host(backend, picks),
                         filled(backend, count, 1 / static_cast<double>(count)));
  }

  const Problem& problem_;
  const Passes& passes_;
  Monitor& monitor_;
};

}  // namespace

std::unique_ptr<Densities> densities_by_ratios(const Ratios& ratios, ComponentList components,
                                               const Ranks& ranks) {
  return std::make_unique<RatioDensities>(ratios, std::move(components), ranks);
}

std::unique_ptr<Densities> densities_by_passes(const Problem& problem, const Passes& passes,
                                               Monitor& monitor) {
  return std::make_unique<PassDensities>(problem, passes, monitor);
}

Picks atoms_of(const std::vector<double>& x) {
  Picks atoms;
  for (Id j = 0; j < std::ssize(x); ++j) {
    if (x[j] > 0) atoms.push_back(j);
  }
  return atoms;
}

}  // namespace sower
