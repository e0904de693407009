#pragma once

// Passes over the likelihood ratios of a deconvolution: see kernels::RatioTable. Costs and offsets
// are in units of epsilon.

#include "host/core/monitor.hpp"
#include "host/problem/problem.hpp"

namespace sower {

using kernels::Moments;

/// Some of the components whose records are on the device.
struct ComponentList {
  const double* records = nullptr;
  std::vector<Id> ids;

  static ComponentList all(const double* records, Index count);
  [[nodiscard]] Index count() const { return std::ssize(ids); }
};

/// The components with mass, and the logs of their masses.
struct WeightedComponents {
  ComponentList list;
  std::vector<double> log_masses;

  /// One mass for each of `all`.
  WeightedComponents(const ComponentList& all, std::span<const double> masses);
  static WeightedComponents of_logs(const ComponentList& all, std::span<const double> logs);
};

/// A view of observations. It counts its pairs on the monitor, and polls it.
class Ratios {
 public:
  /// `ids` may be null. So may `weights`, unless columns are summed.
  Ratios(Backend& backend, const kernels::NoiseView& noise, Index rows, const Id* ids,
         const double* weights, Monitor& monitor);
  /// Of the source, if the cost is noise or is squared.
  static std::optional<Ratios> of(const Problem& problem, Monitor& monitor);

  /// Other rows of the same noise, for as long as this lives.
  [[nodiscard]] Ratios of_rows(const Cloud& rows, const Buffer<Id>& picks) const;

  [[nodiscard]] const kernels::NoiseView& noise() const { return table_.noise; }
  /// From here on, only what underflows may be dropped.
  void keep_small_ratios() { table_.negligible = -kInfinity; }

  /// -log L. `near` saves a pass; a row whose L is far below it may then come out infinite.
  [[nodiscard]] Vec softmin(const WeightedComponents& mixture, const Vec* near = nullptr) const;
  /// Under each row's posterior. `values` has one for each component, and `about` for each row.
  [[nodiscard]] Vec summarise(const WeightedComponents& mixture, const Vec& softmin,
                              kernels::RowStatistic statistic, const Vec& values,
                              const Vec& about = {}, double level = 0) const;
  /// Each component's, one after another.
  [[nodiscard]] std::vector<double> moments(const ComponentList& list, const Vec& offsets,
                                            Moments wanted) const;
  /// The square of kernels::SumProducts.
  [[nodiscard]] std::vector<double> products(const ComponentList& list, const double* offsets,
                                             bool with_gradients) const;

 private:
  /// Calls run(first row, table) for runs of rows that each take a moment.
  template <class Run>
  void in_pieces(const ComponentList& list, const double* offsets, double work_of_row,
                 const Run& run) const;
  /// launch(table, weights, slices, parts) leaves `width` sums for each slice.
  template <class Launch>
  std::vector<double> sum_rows(const ComponentList& list, const double* offsets, Index width,
                               const Launch& launch) const;
  [[nodiscard]] Vec for_rows(const WeightedComponents& mixture, const double* offsets,
                             kernels::SummariseRows op) const;

  Backend* backend_;
  kernels::RatioTable table_;
  const double* weights_;
  Monitor* monitor_;
  /// The terms of a squared cost.
  Vec own_terms_;
};

/// Of a sum over that many rows or columns, relative to it.
double rounding_of_sums(Index terms);

/// The problem's support, for Ratios::of().
ComponentList components_of(const Problem& problem);

}  // namespace sower
