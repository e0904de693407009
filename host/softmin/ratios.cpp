#include "host/softmin/ratios.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace sower {
namespace {

using kernels::RatioTable;
using kernels::RowSlices;

/// Between two polls of the monitor, by the back end's rough rate.
constexpr double kRatioPieceSeconds = 0.25;
/// One of a row's sums takes about this share of a pair's time.
constexpr double kSumsInPair = 16;
/// A multiple of the CPU's tile.
constexpr Index kSliceUnit = 256;
/// Enough to occupy a CPU's cores, or a GPU's threads.
constexpr Index kMostCpuSlices = 32;
constexpr Index kMostGpuSlices = 4096;
/// Of all the slices' sums together: 32 MiB.
constexpr Index kMostSliceSums = Index{1} << 22;

/// They do not depend on the threads, so neither do the sums.
RowSlices slices_for(const Backend& backend, Index rows, Index width) {
  const Index most = std::clamp<Index>(
      kMostSliceSums / width, 2, backend.capabilities().gpu ? kMostGpuSlices : kMostCpuSlices);
  const Index size = kernels::round_up(kernels::divide_up(rows, most), kSliceUnit);
  return {kernels::divide_up(rows, size), size};
}

}  // namespace

ComponentList ComponentList::all(const double* records, Index count) {
  ComponentList list{records, std::vector<Id>(count)};
  std::iota(list.ids.begin(), list.ids.end(), 0);
  return list;
}

WeightedComponents::WeightedComponents(const ComponentList& all, std::span<const double> masses)
    : list{all.records, {}} {
  for (std::size_t j = 0; j < masses.size(); ++j) {
    if (!(masses[j] > 0)) continue;
    list.ids.push_back(all.ids[j]);
    log_masses.push_back(std::log(masses[j]));
  }
}

WeightedComponents WeightedComponents::of_logs(const ComponentList& all,
                                               std::span<const double> logs) {
  WeightedComponents some(all, {});
  for (std::size_t j = 0; j < logs.size(); ++j) {
    if (logs[j] == -kInfinity) continue;
    some.list.ids.push_back(all.ids[j]);
    some.log_masses.push_back(logs[j]);
  }
  return some;
}

/// One rounding for each term of the longest chain: along a slice, and then across the slices.
double rounding_of_sums(Index terms) {
  const Index chain = kMostGpuSlices + kSliceUnit + terms / kMostCpuSlices;
  return static_cast<double>(std::min(terms, chain)) * DBL_EPSILON / 2;
}

Ratios::Ratios(Backend& backend, const kernels::NoiseView& noise, Index rows, const Id* ids,
               const double* weights, Monitor& monitor)
    : backend_(&backend),
      table_{.noise = noise, .rows = rows, .row_ids = ids},
      weights_(weights),
      monitor_(&monitor) {}

std::optional<Ratios> Ratios::of(const Problem& problem, Monitor& monitor) {
  const Cloud& source = problem.source;
  if (!problem.noise && problem.cost.kind != CostKind::squared) return std::nullopt;
  Ratios ratios(problem.backend(), problem.noise ? problem.noise->view : kernels::NoiseView(),
                source.count, source.ids.data(), source.weights.data(), monitor);
  if (problem.noise) return ratios;
  ratios.own_terms_ = filled(problem.backend(), source.dimension, 1 / problem.epsilon);
  ratios.table_.noise = {.dimension = source.dimension,
                         .centres = source.points.data(),
                         .terms = ratios.own_terms_.data()};
  return ratios;
}

Ratios Ratios::of_rows(const Cloud& rows, const Buffer<Id>& picks) const {
  return {*backend_,           noise(),
          rows.count,          rows.ids.empty() ? picks.data() : rows.ids.data(),
          rows.weights.data(), *monitor_};
}

ComponentList components_of(const Problem& problem) {
  const Cloud& support = problem.support;
  return problem.noise ? ComponentList{problem.noise->records, support.ids.to_host()}
                       : ComponentList::all(support.points.data(), support.count);
}

template <class Run>
void Ratios::in_pieces(const ComponentList& list, const double* offsets, double work_of_row,
                       const Run& run) const {
  const kernels::Capabilities device = backend_->capabilities();
  const double row_seconds =
      (1 + work_of_row) * device.double_penalty * device.pair_seconds(noise().term_count());
  const Index piece = kernels::round_up(static_cast<Index>(kRatioPieceSeconds / row_seconds) + 1,
                                        kMostCpuSlices * kSliceUnit);
  const auto ids = Buffer<Id>::from_host(*backend_, list.ids);
  for (Index first = 0; first < table_.rows; first += piece) {
    // A GPU must not run far behind the host's clock, or a poll could not stop it.
    if (first > 0) backend_->wait();
    monitor_->poll();
    RatioTable part = table_;
    part.rows = std::min(piece, table_.rows - first);
    part.first_row = first;
    if (part.row_ids != nullptr) part.row_ids += first;
    part.offsets = offsets != nullptr ? offsets + first : nullptr;
    part.columns = list.count();
    part.column_ids = ids.data();
    part.records = list.records;
    run(first, part);
    monitor_->count_pairs(part.rows * part.columns);
  }
}

template <class Launch>
std::vector<double> Ratios::sum_rows(const ComponentList& list, const double* offsets, Index width,
                                     const Launch& launch) const {
  std::vector<double> sums(width);
  if (width == 0) return sums;
  const double work = static_cast<double>(list.count()) + static_cast<double>(width) / kSumsInPair;
  in_pieces(list, offsets, work, [&](Index first, const RatioTable& part) {
    const RowSlices slices = slices_for(*backend_, part.rows, width);
    Vec parts(*backend_, slices.count * width);
    Vec totals(*backend_, width);
    launch(part, weights_ + first, slices, parts.data());
    backend_->for_each(width, kernels::SumSlices{parts.data(), slices.count, width, totals.data()});
    std::ranges::transform(sums, totals.to_host(), sums.begin(), std::plus());
  });
  return sums;
}

Vec Ratios::for_rows(const WeightedComponents& mixture, const double* offsets,
                     kernels::SummariseRows op) const {
  Vec out(*backend_, table_.rows);
  const Vec biases = Vec::from_host(*backend_, mixture.log_masses);
  const double* about = op.about;
  in_pieces(mixture.list, offsets, static_cast<double>(biases.size()),
            [&](Index first, const RatioTable& part) {
              op.table = part;
              op.table.biases = biases.data();
              op.about = about != nullptr ? about + first : nullptr;
              op.out = out.data() + first;
              backend_->for_each(part.rows, op);
            });
  return out;
}

Vec Ratios::softmin(const WeightedComponents& mixture, const Vec* near) const {
  return for_rows(mixture, near != nullptr ? near->data() : nullptr,
                  {{}, {}, kernels::RowStatistic::softmin, nullptr, nullptr, 0, nullptr});
}

Vec Ratios::summarise(const WeightedComponents& mixture, const Vec& softmin,
                      kernels::RowStatistic statistic, const Vec& values, const Vec& about,
                      double level) const {
  return for_rows(mixture, softmin.data(),
                  {{}, {}, statistic, values.data(), about.data(), level, nullptr});
}

std::vector<double> Ratios::moments(const ComponentList& list, const Vec& offsets,
                                    Moments wanted) const {
  const Index width = list.count() * kernels::moment_count(wanted, noise().dimension);
  return sum_rows(
      list, offsets.data(), width,
      [&](const RatioTable& part, const double* weights, RowSlices slices, double* parts) {
        backend_->for_each(slices.count * part.columns,
                           kernels::SumColumns{{}, part, weights, wanted, slices, parts});
      });
}

std::vector<double> Ratios::products(const ComponentList& list, const double* offsets,
                                     bool with_gradients) const {
  const Index size = list.count() * (with_gradients ? 1 + noise().dimension : 1) + 1;
  return sum_rows(
      list, offsets, size * size,
      [&](const RatioTable& part, const double* weights, RowSlices slices, double* parts) {
        backend_->for_each(slices.count * size * size,
                           kernels::SumProducts{{}, part, weights, with_gradients, slices, parts});
      });
}

}  // namespace sower
