#pragma once

#include "host/softmin/passes.hpp"
#include "host/softmin/ratios.hpp"

namespace sower {

/// Places in a list of components.
using Picks = std::vector<Id>;

/// What steps on the masses need of this rank's observations. With L_i = sum_j x_j p_ij, `a` is
/// -log L, and the ratios are q_ij = p_ij / L_i.
class Densities {
 public:
  Densities() = default;
  Densities(const Densities&) = delete;
  Densities& operator=(const Densities&) = delete;
  virtual ~Densities() = default;

  /// `near` is an earlier one. A row that has fallen far below that may come out infinite.
  [[nodiscard]] virtual Vec a_of(const std::vector<double>& x, const Vec* near) const = 0;
  /// log sum_i mu_i q_ij, over all the ranks.
  [[nodiscard]] virtual std::vector<double> log_k(const Picks& picks, const Vec& a) const = 0;
  /// The square of kernels::SumProducts.
  [[nodiscard]] virtual std::vector<double> products(const Picks& picks, const Vec& a) const = 0;
};

std::unique_ptr<Densities> densities_by_ratios(const Ratios& ratios, ComponentList components,
                                               const Ranks& ranks = {});
/// For any cost.
std::unique_ptr<Densities> densities_by_passes(const Problem& problem, const Passes& passes,
                                               Monitor& monitor);

/// Those with mass.
Picks atoms_of(const std::vector<double>& x);

}  // namespace sower
