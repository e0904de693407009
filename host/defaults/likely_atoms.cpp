#include "host/defaults/likely_atoms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace sower {
namespace {

constexpr Index kMostEmAtoms = 384;
constexpr Index kMostEmRows = 8192;
constexpr int kMostEmSteps = 200;
/// In pairs for each row: about as long as the solve takes. Small problems may take a moment more.
constexpr Index kEmWorkForEachRow = 2048;
constexpr Index kEmWorkOfAMoment = Index{1} << 21;
/// In logarithms and distances: a fraction of a second.
constexpr Index kMostPoolingWork = Index{1} << 25;
/// A pair whose term is this far below the row's largest, in logs, is dropped.
constexpr double kEmNeglected = 10;
/// In squared sigmas: atoms this near are one, and one that moves less has arrived.
constexpr double kSameAtom = 1e-2;
constexpr double kAtomAtRest = 1e-6;
/// Of the lightest observation's weight.
constexpr double kDeadAtomShare = 1e-3;

/// The squared distance, in sigmas, beyond which an observation is not of an atom.
double beyond_any_noise(Index width) { return 64 + 4 * static_cast<double>(width); }

/// EM for a mixture of Gaussians whose variances belong to the observations.
class AtomMixture {
 public:
  AtomMixture(const NoisyRows& rows, NoisyRows starts)
      : rows_(rows), atoms_(std::move(starts)), near_(rows.data.count()) {
    for (Index i = 0; i < rows.data.count(); ++i) {
      for (Index j = 0; j < atoms_.data.count(); ++j) {
        if (rows.squared_distance(i, &atoms_.data.points(j, 0)) <
            beyond_any_noise(rows.data.width()))
          near_[i].push_back(j);
      }
    }
  }

  /// Returns the largest move, in squared sigmas.
  double step() {
    PointSet& atoms = atoms_.data;
    const Eigen::VectorXd log_masses = atoms.weights.array().log();
    PointRows pulls = PointRows::Zero(atoms.count(), atoms.width());
    PointRows precisions = pulls;
    Eigen::VectorXd masses = Eigen::VectorXd::Zero(atoms.count());
    for (Index i = 0; i < rows_.data.count(); ++i) {
      const std::vector<double> shares = shares_of(i, log_masses);
      const Eigen::RowVectorXd precision = rows_.sigmas.row(i).cwiseAbs2().cwiseInverse();
      for (std::size_t n = 0; n < shares.size(); ++n) {
        const Index j = near_[i][n];
        masses[j] += shares[n];
        for (Index k = 0; k < atoms.width(); ++k) {
          precisions(j, k) += shares[n] * precision[k];
          pulls(j, k) += shares[n] * precision[k] * (rows_.data.points(i, k) - atoms.points(j, k));
        }
      }
    }
    double largest = 0;
    const double least_mass = kDeadAtomShare * rows_.data.weights.minCoeff();
    for (Index j = 0; j < atoms.count(); ++j) {
      atoms.weights[j] = masses[j] > least_mass ? masses[j] : 0;
      if (atoms.weights[j] == 0) continue;
      const Eigen::RowVectorXd from = atoms.points.row(j);
      atoms.points.row(j) += pulls.row(j).cwiseQuotient(precisions.row(j));
      atoms_.sigmas.row(j) = (masses[j] * precisions.row(j).cwiseInverse()).cwiseSqrt();
      largest = std::max(largest, atoms_.squared_distance(j, from.data()));
    }
    return largest;
  }

  /// Makes one of atoms that have met.
  void merge() {
    PointSet& atoms = atoms_.data;
    std::vector<Index> heirs(atoms.count());
    for (Index j = 0; j < atoms.count(); ++j) {
      heirs[j] = j;
      for (Index l = 0; l < j && atoms.weights[j] > 0; ++l) {
        if (atoms.weights[l] == 0 || atoms_.squared_distance(j, &atoms.points(l, 0)) > kSameAtom ||
            atoms_.squared_distance(l, &atoms.points(j, 0)) > kSameAtom)
          continue;
        atoms.weights[l] += std::exchange(atoms.weights[j], 0);
        heirs[j] = l;
      }
    }
    for (std::vector<Index>& near : near_) {
      for (Index& j : near) j = heirs[j];
      std::ranges::sort(near);
      near.erase(std::ranges::unique(near).begin(), near.end());
    }
  }

  [[nodiscard]] Index work() const { return work_; }
  [[nodiscard]] PointRows places() const {
    return thinned(atoms_.data, atoms_.data.count()).points;
  }

 private:
  /// Row i's weight, shared among the atoms that are still near it. A row that is near none, since
  /// no atom started there, must not drag one away.
  std::vector<double> shares_of(Index i, const Eigen::VectorXd& log_masses) {
    std::vector<Index>& near = near_[i];
    work_ += std::ssize(near);
    std::vector<double> terms(near.size());
    double top = -kInfinity;
    for (std::size_t n = 0; n < near.size(); ++n) {
      const double square = rows_.squared_distance(i, &atoms_.data.points(near[n], 0));
      terms[n] = log_masses[near[n]] - square / 2;
      top = std::max(top, terms[n]);
    }
    std::size_t kept = 0;
    double total = 0;
    for (std::size_t n = 0; n < near.size(); ++n) {
      if (!(terms[n] > top - kEmNeglected)) continue;
      near[kept] = near[n];
      total += terms[kept++] = std::exp(terms[n] - top);
    }
    near.resize(kept);
    terms.resize(kept);
    for (double& term : terms) term *= rows_.data.weights[i] / total;
    return terms;
  }

  const NoisyRows& rows_;
  /// An atom's sigmas are those of the rows that it serves.
  NoisyRows atoms_;
  std::vector<std::vector<Index>> near_;
  Index work_ = 0;
};

/// Groups observations that agree, each group about its precision-weighted mean. Where a row is
/// precise only in some coordinates, no observation is near an atom, and EM could not start.
class Pooling {
 public:
  explicit Pooling(const NoisyRows& rows)
      : rows_(rows), variances_(rows.sigmas.cwiseAbs2()), chances_(rows.data.count()) {
    const PointRows squares =
        (rows.data.points.rowwise() - column_medians(rows.data.points)).cwiseAbs2();
    const PointRows totals = variances_.rowwise() + column_medians(squares);
    // Cauchy's density, so that being far from the rest is no evidence of a match.
    for (Index i = 0; i < rows.data.count(); ++i) {
      chances_[i] = 0;
      for (Index k = 0; k < rows.data.width(); ++k)
        chances_[i] -= std::log(totals(i, k)) / 2 + std::log1p(squares(i, k) / totals(i, k));
    }
  }

  /// The means of the groups of two or more.
  PointSet means() {
    PointSet all;
    std::vector<bool> pooled(rows_.data.count());
    // The sharpest rows first.
    std::vector<Index> seeds(pooled.size());
    std::iota(seeds.begin(), seeds.end(), 0);
    const Eigen::VectorXd blurs = variances_.array().log().rowwise().sum();
    std::ranges::stable_sort(seeds, {}, [&](Index i) { return blurs[i]; });
    for (const Index seed : seeds) {
      if (work_ > kMostPoolingWork) break;
      if (pooled[seed]) continue;
      if (const PointSet group = grow(seed, pooled); group.weights[0] > rows_.data.weights[seed])
        all.append(group);
    }
    return all;
  }

 private:
  /// The log of how much likelier row i is as one of the group than as any observation.
  double evidence(const PointSet& group, const Eigen::RowVectorXd& variance, Index i) {
    ++work_;
    double sum = 0;
    for (Index k = 0; k < group.width(); ++k) {
      sum += std::pow(rows_.data.points(i, k) - group.points(0, k), 2) /
             (variance[k] + variances_(i, k));
      if (sum > beyond_any_noise(group.width())) return -kInfinity;
    }
    work_ += group.width();
    for (Index k = 0; k < group.width(); ++k) sum += std::log(variance[k] + variances_(i, k));
    return -sum / 2 - chances_[i];
  }

  /// Takes the best matches first, and twice as many in each round, as its mean gets surer.
  PointSet grow(Index seed, std::vector<bool>& pooled) {
    PointSet group = rows_.data.rows({seed});
    Eigen::RowVectorXd variance = variances_.row(seed);
    pooled[seed] = true;
    for (Index wanted = 1; wanted < 2 * rows_.data.count(); wanted *= 2) {
      std::vector<std::pair<double, Index>> matches;
      for (Index i = 0; i < rows_.data.count(); ++i) {
        if (const double score = pooled[i] ? 0 : evidence(group, variance, i); score > 0)
          matches.emplace_back(-score, i);
      }
      if (matches.empty()) break;
      std::ranges::sort(matches);
      matches.resize(std::min(wanted, std::ssize(matches)));
      for (const auto& [score, i] : matches) {
        if (evidence(group, variance, i) <= 0) continue;
        const Eigen::RowVectorXd gain = variance.cwiseQuotient(variance + variances_.row(i));
        group.points.row(0) += gain.cwiseProduct(rows_.data.points.row(i) - group.points.row(0));
        group.weights[0] += rows_.data.weights[i];
        variance = gain.cwiseProduct(variances_.row(i));
        pooled[i] = true;
      }
    }
    return group;
  }

  const NoisyRows& rows_;
  PointRows variances_;
  Eigen::VectorXd chances_;
  Index work_ = 0;
};

std::vector<Index> at_most_rows(const Eigen::VectorXd& weights, Index most) {
  std::vector<Index> rows(std::min<Index>(weights.size(), most));
  std::iota(rows.begin(), rows.end(), 0);
  return weights.size() <= most ? rows : stratified_rows(weights, most);
}

}  // namespace

PointRows likely_atoms(const NoisyRows& observations) {
  NoisyRows rows = observations.rows(at_most_rows(observations.data.weights, kMostEmRows));
  if (observations.data.count() > kMostEmRows) rows.data.weights.setConstant(1.0 / kMostEmRows);
  PointSet starts = rows.data.rows(at_most_rows(rows.data.weights, kMostEmAtoms));
  starts.append(Pooling(rows).means());
  AtomMixture mixture(rows, {starts, PointRows::Ones(starts.count(), starts.width())});
  const Index most_work = kEmWorkOfAMoment + kEmWorkForEachRow * rows.data.count();
  for (int step = 1; step <= kMostEmSteps && mixture.work() < most_work; ++step) {
    if (mixture.step() < kAtomAtRest) break;
    constexpr int kStepsBetweenMerges = 2;
    if (step % kStepsBetweenMerges == 0) mixture.merge();
  }
  mixture.merge();
  return mixture.places();
}

}  // namespace sower
