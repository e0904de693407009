#pragma once

// The observations of a deconvolution whose atoms may lie anywhere. A place is a position in the
// sense of kernels::CountColumn, and a set of atoms is places with their masses.

#include "host/defaults/point_set.hpp"
#include "host/softmin/ratios.hpp"

namespace sower {

/// Beyond it a Hessian costs many gradients, and D's peaks are so far apart that it adds little.
inline constexpr int kMostHessianDimensions = 16;

/// Of each of some places, D(y) = sum_i mu_i p_i(y) / L_i with its derivatives. The atoms are the
/// most likely ones just if D is nowhere above 1.
class Heights {
 public:
  Heights(std::vector<double> sums, Moments moments, int dimension)
      : sums_(std::move(sums)),
        moments_(moments),
        dimension_(dimension),
        width_(kernels::moment_count(moments, dimension)) {}

  [[nodiscard]] double value(Index j) const { return sums_[j * width_]; }
  [[nodiscard]] double slope(Index j, int k) const { return sums_[j * width_ + 1 + k]; }
  /// The inverse of the noise's deviation there, in the mean under D's terms.
  [[nodiscard]] double precision_root(Index j, int k) const;
  /// Whether an exact observation holds the place in that coordinate.
  [[nodiscard]] bool is_pinned(Index j, int k) const;
  [[nodiscard]] bool has_hessian() const { return moments_ == Moments::hessian; }
  /// Over D, in units of the noise, and 0 along a pinned coordinate.
  [[nodiscard]] Eigen::VectorXd unit_gradient(Index j) const;
  /// Minus the Hessian, likewise. It is the identity along a pinned coordinate.
  [[nodiscard]] Eigen::MatrixXd unit_concavity(Index j) const;

 private:
  std::vector<double> sums_;
  Moments moments_;
  int dimension_;
  Index width_;
};

/// Distinct observations that have weight, in spatial order, on the host and on the device.
class Observed {
 public:
  Observed(const Problem& problem, Monitor& monitor);
  /// About `count` rows that stand for the whole, drawn by `law`.
  Observed(const Observed& whole, Index count, const Eigen::VectorXd& law);
  Observed(const Observed&) = delete;
  Observed& operator=(const Observed&) = delete;

  [[nodiscard]] Backend& backend() const { return weights_.backend(); }
  [[nodiscard]] Monitor& monitor() const { return monitor_; }
  [[nodiscard]] CountFamily family() const { return family_; }
  [[nodiscard]] Index count() const { return rows_.count(); }
  [[nodiscard]] int dimension() const { return host_view_.dimension; }
  /// The centres and the weights.
  [[nodiscard]] const PointSet& rows() const { return rows_; }
  /// Each row's place in the problem's source.
  [[nodiscard]] const std::vector<Id>& origins() const { return origins_; }
  [[nodiscard]] const kernels::NoiseView& host_view() const { return host_view_; }
  [[nodiscard]] const Vec& weights() const { return weights_; }
  [[nodiscard]] const Ratios& ratios() const { return *ratios_; }

  [[nodiscard]] Vec records(const PointRows& places) const;
  /// -log L
  [[nodiscard]] Vec softmin(const PointSet& atoms, const Vec* near = nullptr) const;
  [[nodiscard]] Heights heights(const PointRows& places, const Vec& a, Moments wanted) const;
  /// With the Hessian, in as many dimensions as that is worth its cost.
  [[nodiscard]] Heights shapes(const PointRows& places, const Vec& a) const;

  /// In logs, of what one row adds to D at its own centre. The gap is at least that.
  [[nodiscard]] double largest_own_term(const Vec& a) const {
    return largest(combine({{1, log_weights_}, {1, a}}));
  }

  /// Brings a position of counts back between the ends.
  void fold(PointRows& places) const;
  [[nodiscard]] std::vector<Index> spatial_order(const PointRows& places) const;

 private:
  void upload();

  Monitor& monitor_;
  CountFamily family_;
  PointSet rows_;
  PointRows terms_;
  std::vector<Id> origins_;
  /// A typical inverse deviation for each coordinate.
  Eigen::RowVectorXd scales_;
  kernels::NoiseView host_view_;
  Vec weights_;
  Vec log_weights_;
  Vec device_centres_;
  Vec device_terms_;
  std::optional<Ratios> ratios_;
};

/// Atoms, with -log L for each observation.
struct FittedAtoms {
  PointSet atoms;
  Vec a;

  [[nodiscard]] FittedAtoms clone() const { return {atoms, a.clone()}; }
  /// sum_j x_j - sum_i mu_i log L_i
  [[nodiscard]] double objective(const Observed& observed) const {
    return atoms.weights.sum() + weighted_sum(observed.weights(), a);
  }
};

/// Two places, and their squared distance in units of the noise.
struct NearPair {
  double square;
  Index first;
  Index second;
};

/// Those within `radius` in the units of both, nearest first. `units` are the inverse deviations.
std::vector<NearPair> near_pairs(const PointRows& places, const PointRows& units, double radius);

}  // namespace sower
