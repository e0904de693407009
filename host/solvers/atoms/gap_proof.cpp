// Space is cut into boxes. In one where the observations' envelopes sum to at most 1, D does too.
// In any other, D is within a known error of its interpolant, and that polynomial is bounded by
// halving.

#include "host/solvers/atoms/gap_proof.hpp"

#include "host/solvers/atoms/chebyshev.hpp"

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

constexpr int kProofAxes = ChebyshevSeries::kAxes;
/// A box reaches 8 deviations from its middle. Wider ones need fewer nodes for each deviation, and
/// hold more empty space.
constexpr double kMostGrowthInBox = 32;
/// Shares of the tolerance: for interpolation, for the rows that a box leaves out, for rounding,
/// for the terms that one halving drops, and the height that is reported as a peak.
constexpr double kInterpolationShare = 0.05;
constexpr double kLeftOutShare = 0.02;
constexpr double kRoundingShare = 0.15;
constexpr double kTruncationShare = 0.001;
constexpr double kTooHighShare = 0.65;
/// What a box must be shown to be below.
constexpr double kProvenShare = 0.99;
/// In pairs of the kernels: a row's envelope; what a node usually costs in its polynomial, so that
/// a proof is not begun in vain; and a term in a halving.
constexpr double kPairsInEnvelope = 30;
constexpr double kPairsInSeries = 2500;
constexpr double kPairsInHalving = 100;
/// Once it has begun, the halvings may take this many times the whole allowance.
constexpr double kOverrun = 4;
/// Beyond it doubles could not tell the halves apart.
constexpr int kMostHalvings = 100;
/// Of the polynomial's own arithmetic, for each unit of its values.
constexpr double kSeriesRounding = 1e-14;
/// Of one launch.
constexpr Index kMostNodesAtOnce = Index{1} << 16;

struct ProofBox {
  std::array<double, kProofAxes> low{};
  std::array<double, kProofAxes> high{};

  [[nodiscard]] double reach(int k) const { return (high.at(k) - low.at(k)) / 2; }
  [[nodiscard]] double at(int k, double x) const {
    return std::lerp(low.at(k), high.at(k), (x + 1) / 2);
  }
  [[nodiscard]] ProofBox half(int k, bool upper) const {
    ProofBox part = *this;
    (upper ? part.low : part.high).at(k) = at(k, 0);
    return part;
  }
};

/// A box where D must be interpolated.
struct ProofCell {
  ProofBox box;
  ChebyshevSeries::Degrees degrees{};
  /// The nodes' own rounding, in deviations of the noise.
  double misplacement = 0;

  [[nodiscard]] Index nodes() const {
    return Index{degrees[0] + 1} * (degrees[1] + 1) * (degrees[2] + 1);
  }
};

class GapProver {
 public:
  GapProver(const Observed& observed, const Vec& a, double tolerance, double rounding,
            double most_pairs)
      : observed_(observed),
        noise_(observed.host_view()),
        dimension_(noise_.dimension),
        tolerance_(std::min(tolerance, kLoosestProof)),
        rounding_(rounding),
        pairs_left_(most_pairs),
        most_pairs_(most_pairs),
        offsets_(a.to_host()),
        enlargement_(std::pow(ChebyshevSeries::lebesgue_constant(ChebyshevSeries::kHighestDegree),
                              dimension_)),
        least_log_term_(std::log(kLeftOutShare * tolerance_ / (1 + enlargement_) /
                                 static_cast<double>(observed.count()))) {}

  GapProof run() {
    std::vector<Id> rows;
    if (!take_rows(rows) || (!rows.empty() && !cut(whole_box(rows), rows))) return {};
    pairs_left_ = kOverrun * most_pairs_;
    const Vec offsets = Vec::from_host(observed_.backend(), offsets_);
    bool complete = true;
    for (std::size_t first = 0; first < cells_.size();) {
      std::vector<double> nodes;
      std::size_t end = first;
      while (end < cells_.size() && std::ssize(nodes) < kMostNodesAtOnce)
        add_nodes(cells_[end++], nodes);
      const Heights heights =
          observed_.heights(point_rows(nodes, dimension_), offsets, Moments::value);
      for (Index node = 0; first < end; ++first) {
        std::vector<double> values(cells_[first].nodes());
        for (double& value : values) value = heights.value(node++);
        complete = bound_cell(cells_[first], std::move(values)) && complete;
      }
    }
    return {complete ? std::log(highest_) : kInfinity, point_rows(peaks_, dimension_)};
  }

 private:
  /// The shares above add up only while the tolerance is small beside 1.
  static constexpr double kLoosestProof = 0.01;

  [[nodiscard]] double sharpness(Index i, int k) const {
    return noise_.terms[i * noise_.stride + k];
  }
  /// Off the real axis by t, the row's density is within exp(growth t^2) of its value at some real
  /// place, which is the same for all rows.
  [[nodiscard]] double growth(Index i, int k) const {
    return noise_.kind == kernels::NoiseKind::counts ? 2 * sharpness(i, 0)
                                                     : noise_.curvature(i, nullptr, k, k) / 2;
  }

  /// Exact rows add to D only at their own places, and are left out. One that is exact in only some
  /// coordinates makes a ridge, which no polynomial follows.
  bool take_rows(std::vector<Id>& rows) {
    for (Id i = 0; i < observed_.count(); ++i) {
      int exact = 0;
      for (int k = 0; k < dimension_; ++k)
        exact += sharpness(i, k) == kernels::kExactSharpness ? 1 : 0;
      if (exact > 0 && exact < dimension_) return false;
      log_terms_.push_back(std::log(observed_.rows().weights[i]) + offsets_[i]);
      if (exact == 0) rows.push_back(i);
      if (exact > 0) offsets_[i] = kInfinity;
    }
    return true;
  }

  /// Each density falls along each coordinate beyond its centre, unless it is correlated. Then the
  /// box reaches to where every term is below 1 / rows.
  [[nodiscard]] ProofBox whole_box(const std::vector<Id>& rows) const {
    ProofBox box;
    std::fill_n(box.low.begin(), dimension_, kInfinity);
    std::fill_n(box.high.begin(), dimension_, -kInfinity);
    const double log_rows = std::log(static_cast<double>(rows.size()));
    for (const Id i : rows) {
      const double fall =
          noise_.kind == kernels::NoiseKind::correlated ? log_terms_[i] + log_rows : 0;
      for (int k = 0; k < dimension_; ++k) {
        const double margin = fall > 0 ? std::sqrt(fall / sharpness(i, k)) : 0;
        box.low.at(k) = std::min(box.low.at(k), observed_.rows().points(i, k) - margin);
        box.high.at(k) = std::max(box.high.at(k), observed_.rows().points(i, k) + margin);
      }
    }
    return box;
  }

  /// Lists the cells of a box. Returns false if they would take too long.
  bool cut(const ProofBox& box, std::vector<Id> rows) {
    observed_.monitor().poll();
    pairs_left_ -= kPairsInEnvelope * static_cast<double>(rows.size());
    // The envelope of a row that stands alone is D itself, whose top is about 1.
    const double proven = 1 + kProvenShare * tolerance_;
    double envelope = kLeftOutShare * tolerance_ + rounding_;
    std::array<double, kProofAxes> growths{};
    std::erase_if(rows, [&](Id i) {
      double log_term = log_terms_[i];
      for (int k = 0; k < dimension_; ++k) {
        const double centre = noise_.centres[Index{i} * dimension_ + k];
        const double gap = std::max({box.low.at(k) - centre, centre - box.high.at(k), 0.0});
        log_term -= sharpness(i, k) * gap * gap;
      }
      if (log_term < least_log_term_) return true;
      if (envelope <= proven) envelope += std::exp(log_term);
      for (int k = 0; k < dimension_; ++k) growths.at(k) = std::max(growths.at(k), growth(i, k));
      return false;
    });
    if (envelope <= proven) {
      highest_ = std::max(highest_, envelope);
      return true;
    }
    ProofCell cell{box};
    for (int k = 0; k < dimension_; ++k) {
      const double size = std::max(std::abs(box.low.at(k)), std::abs(box.high.at(k)));
      if (box.reach(k) > 0) cell.misplacement += DBL_EPSILON * size * std::sqrt(2 * growths.at(k));
      growths.at(k) *= std::pow(box.reach(k), 2);
    }
    const auto widest = static_cast<int>(std::ranges::max_element(growths) - growths.begin());
    if (growths.at(widest) > kMostGrowthInBox) {
      const double middle = box.at(widest, 0);
      return pairs_left_ > 0 && middle > box.low.at(widest) && middle < box.high.at(widest) &&
             cut(box.half(widest, false), rows) && cut(box.half(widest, true), std::move(rows));
    }
    // Each axis's error is enlarged by the interpolation along the others.
    const double error = kInterpolationShare * tolerance_ / dimension_ /
                         std::pow(enlargement_, (dimension_ - 1.0) / dimension_);
    for (int k = 0; k < dimension_; ++k)
      cell.degrees.at(k) = ChebyshevSeries::degree_for(growths.at(k), error);
    pairs_left_ -=
        static_cast<double>(cell.nodes()) * (kPairsInSeries + static_cast<double>(rows.size()));
    cells_.push_back(cell);
    return pairs_left_ > 0 && std::ranges::min(cell.degrees) >= 0;
  }

  void add_nodes(const ProofCell& cell, std::vector<double>& nodes) const {
    std::array<std::vector<double>, kProofAxes> axes;
    for (int k = 0; k < dimension_; ++k) {
      for (int n = 0; n <= cell.degrees.at(k); ++n)
        axes.at(k).push_back(cell.box.at(k, ChebyshevSeries::node(cell.degrees.at(k), n)));
    }
    const PointRows grid = grid_of({axes.begin(), axes.begin() + dimension_});
    nodes.insert(nodes.end(), grid.data(), grid.data() + grid.size());
  }

  bool bound_cell(const ProofCell& cell, std::vector<double> values) {
    // By the same growth, D's slope is below 2 for each deviation, while D is about 1 at most.
    constexpr double kSteepestSlope = 2;
    double enlargement = 1;
    for (const int degree : cell.degrees) enlargement *= ChebyshevSeries::lebesgue_constant(degree);
    const double rounding =
        enlargement * (rounding_ + kSeriesRounding + kSteepestSlope * cell.misplacement);
    if (rounding > kRoundingShare * tolerance_) return false;
    // The interpolation's error is a share of D's supremum, which is what is being bounded. The
    // spare share of the tolerance covers that.
    const double error = rounding + (kInterpolationShare + kLeftOutShare) * tolerance_;
    return bound_series({cell.degrees, std::move(values)}, cell.box, error, 0);
  }

  bool bound_series(ChebyshevSeries series, const ProofBox& box, double error, int halvings) {
    error += series.truncate(kTruncationShare * tolerance_);
    if (const double bound = series.upper_bound() + error; bound <= 1 + kProvenShare * tolerance_) {
      highest_ = std::max(highest_, bound + std::pow(tolerance_, 2) * kInterpolationShare);
      return true;
    }
    if (series.at_centre() > 1 + kTooHighShare * tolerance_) {
      for (int k = 0; k < dimension_; ++k) peaks_.push_back(box.at(k, 0));
      return false;
    }
    pairs_left_ -= kPairsInHalving * static_cast<double>(series.size());
    if (pairs_left_ < 0 || halvings == kMostHalvings) return false;
    observed_.monitor().poll();
    const int axis = series.steepest_axis();
    const bool lower =
        bound_series(series.half(axis, false), box.half(axis, false), error, halvings + 1);
    // One peak is enough from a small box, and a large one may have several.
    constexpr int kHalvingsToPeakSize = 3;
    if (!lower && halvings >= kHalvingsToPeakSize * dimension_) return false;
    return bound_series(series.half(axis, true), box.half(axis, true), error, halvings + 1) &&
           lower;
  }

  const Observed& observed_;
  const kernels::NoiseView& noise_;
  int dimension_;
  double tolerance_;
  double rounding_;
  double pairs_left_;
  double most_pairs_;
  std::vector<double> offsets_;
  /// The most that interpolation can make of an error in the values.
  double enlargement_;
  double least_log_term_;
  /// Of each row's term in D at its own centre.
  std::vector<double> log_terms_;
  std::vector<ProofCell> cells_;
  std::vector<double> peaks_;
  double highest_ = 1;
};

}  // namespace

GapProof prove_gap(const Observed& observed, const Vec& a, double tolerance, double rounding,
                   double most_pairs) {
  if (observed.dimension() > kProofAxes) return {};
  return GapProver(observed, a, tolerance, rounding, most_pairs).run();
}

}  // namespace sower
