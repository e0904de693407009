#include "host/solvers/sgd/sgd_probes.hpp"

#include <algorithm>
#include <array>

namespace sower {
namespace {

constexpr Index kFirstPicks = 512;
constexpr Index kMostPicks = 8192;
/// A residual's variance is about that of a mean over the pairs that its point has seen. With this
/// many times as many in a batch, the batch's noise is well below it at every point alike.
constexpr Index kPartnersPerPairSeen = 4;
constexpr Index kFewestPartners = 512;
/// A measurement is repeated with more partners if their noise is over this share of the squared
/// norm, and with more picks if its standard error is over the second: 6% of the norm itself.
constexpr double kMostNoise = 0.5;
constexpr double kMostStandardError = 0.12;
constexpr Index kGrowthOnRepeat = 4;

Index partners_for(const Problem& problem, Index pairs_seen) {
  const Index points = std::max(problem.source.count, problem.support.count);
  return problem.source.group_count() *
         std::max(kFewestPartners, kPartnersPerPairSeen * std::min(pairs_seen / points, points));
}

Index pairs_of(const Problem& problem, Index picks, Index partners) {
  const Index rows = problem.source.count;
  const Index columns = problem.support.count;
  return (std::min(picks, rows) * std::min(2 * partners, columns) +
          std::min(picks, columns) * std::min(2 * partners, rows)) /
         problem.source.group_count();
}

/// One side of a pair of potentials.
struct WeighedSide {
  const Cloud& cloud;
  const Vec& masses;
  const Vec& log_masses;
  const Vec& potential;
};

/// Mostly by each point's expected part in the squared norm, which a few points can dominate: the
/// heavy ones, and the noisy ones. A third stays uniform, for those that nothing has moved.
Vec emphasis_for(const WeighedSide& side, const Vec& earlier) {
  Backend& backend = side.masses.backend();
  Vec moves = earlier.empty() ? filled(backend, side.cloud.count, 0)
                              : combine({{1, side.potential}, {-1, earlier}});
  replace_non_finite(moves, 0);
  moves = combine({{1, moves}}, -weighted_sum(side.masses, moves));
  const double usual = weighted_norm(side.masses, moves);
  backend.for_each(moves.size(),
                   kernels::ExpectedGradient{side.masses.data(), moves.data(),
                                             usual > 1e-100 ? usual * usual : 1, moves.data()});
  return mix_with_uniform(normalised(moves), side.cloud.weights, 1.0 / 3);
}

/// Picks of one side, with two measurements of their update.
class Measurement {
 public:
  Measurement(const SgdProbing& with, Onto onto, const WeighedSide& own, const Vec& emphasis,
              const WeighedSide& other, Index picks, Index partners)
      : epsilon_(with.problem.epsilon),
        probed_(pick_probes(own.cloud, own.masses, emphasis, picks, with.random)),
        potential_(gather(own.potential, probed_.sample.picks)),
        log_scales_(combine({{1, gather(own.log_masses, probed_.sample.picks)},
                             {0.5, probed_.sample.cloud.log_weights},
                             {-0.5, logarithm(probed_.sample.odds)}})),
        whole_(own.cloud.count <= picks),
        exact_(other.cloud.count <= 2 * partners) {
    const auto against = [&](const Cloud& columns, const Vec& log_masses, const Vec& potential) {
      const Vec weighted = with_weights(log_masses, potential, epsilon_);
      const Cloud& rows = probed_.sample.cloud;
      return onto == Onto::source ? with.passes.onto_source(rows, columns, weighted).values
                                  : with.passes.onto_support(rows, columns, weighted).values;
    };
    if (exact_) {
      probed_.update = against(other.cloud, other.log_masses, other.potential);
      return;
    }
    const Vec law = mix_with_uniform(other.masses, other.cloud.weights);
    for (Vec& half : halves_) {
      const Sample batch = sample_points(other.cloud, law, partners, with.random);
      const Vec log_masses = combine({{1, gather(other.log_masses, batch.picks)},
                                      {1, batch.cloud.log_weights},
                                      {-1, logarithm(gather(law, batch.picks))}});
      half = against(batch.cloud, log_masses, gather(other.potential, batch.picks));
    }
    const Vec log_sums =
        log_add(combine({{-1 / epsilon_, halves_[0]}}), combine({{-1 / epsilon_, halves_[1]}}));
    probed_.update = combine({{-epsilon_, log_sums}}, epsilon_ * kernels::kLn2);
  }

  [[nodiscard]] const ProbedSide& probed() const { return probed_; }
  [[nodiscard]] bool exact() const { return exact_; }

  /// Whether a pick with mass met no allowed pair, which says nothing of its residual.
  [[nodiscard]] bool has_gaps() const {
    return !exact_ && find_non_finite(exponential(log_scales_), probed_.update) >= 0;
  }

  [[nodiscard]] kernels::MeasuredSide terms() const {
    return {potential_.size(),
            log_scales_.data(),
            potential_.data(),
            (exact_ ? probed_.update : halves_[0]).data(),
            (exact_ ? probed_.update : halves_[1]).data(),
            epsilon_,
            whole_};
  }

 private:
  double epsilon_;
  ProbedSide probed_;
  Vec potential_;
  Vec log_scales_;
  bool whole_;
  bool exact_;
  std::array<Vec, 2> halves_;
};

}  // namespace

Index pairs_to_probe(const Problem& problem, Index pairs_seen) {
  return pairs_of(problem, kFirstPicks, partners_for(problem, pairs_seen));
}

SgdProbe probe_sgd(const SgdProbing& with, const DualPoint& point, const DualPoint& earlier,
                   Index pairs_seen) {
  const Problem& problem = with.problem;
  const Target target(problem, point.psi);
  const Cloud& source = problem.source;
  const WeighedSide row_side{source, source.weights, source.log_weights, point.a};
  const WeighedSide column_side{problem.support, target.weights, target.log_weights, point.psi};
  const ProbeEmphasis emphasis{emphasis_for(row_side, earlier.a),
                               emphasis_for(column_side, earlier.psi)};
  Index picks = kFirstPicks;
  Index partners = partners_for(problem, pairs_seen);
  while (true) {
    const Measurement rows(with, Onto::source, row_side, emphasis.rows, column_side, picks,
                           partners);
    const Measurement columns(with, Onto::support, column_side, emphasis.columns, row_side, picks,
                              partners);
    const kernels::GradientSums sums = with.stepper.reduce({rows.terms(), columns.terms()});
    const bool exact = rows.exact() && columns.exact();
    if (!exact &&
        (!(sums.noise <= kMostNoise * sums.product) || rows.has_gaps() || columns.has_gaps())) {
      partners *= kGrowthOnRepeat;
    } else if (picks < kMostPicks &&
               pairs_of(problem, kGrowthOnRepeat * picks, partners) <= with.spare_pairs &&
               std::sqrt(sums.squared_terms) > kMostStandardError * sums.product) {
      picks *= kGrowthOnRepeat;
    } else {
      Probe seen =
          QueuedProbe(problem, point, target, rows.probed(), columns.probed(), picks).read();
      seen.gradient_norm = std::sqrt(sums.product);
      return {seen, exact};
    }
  }
}

}  // namespace sower
