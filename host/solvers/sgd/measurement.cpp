#include "host/solvers/sgd/measurement.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Beyond this, their statistics would keep the host busy for longer than the probe takes.
constexpr Index kMostPicks = 8192;
/// A residual's variance is about that of a mean over the pairs that its point has seen. With this
/// many times as many in a batch, the batch's noise is well below it at every point alike.
constexpr Index kPartnersPerPairSeen = 4;
constexpr Index kFewestPartners = 512;
/// A measurement is repeated with more partners if their noise is over this share of the squared
/// norm, and with more picks if its standard error is over the second: 6% of the norm itself.
constexpr double kMostNoise = 0.5;
constexpr double kMostStandardError = 0.12;
/// It halves a standard error.
constexpr Index kGrowthOnRepeat = 4;
/// Of the emphasis, so that points which nothing has moved are probed too.
constexpr double kUniformEmphasis = 1.0 / 3;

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

/// Whether the whole of it costs no more than two batches.
bool is_met_whole(const Cloud& cloud, Index partners) { return cloud.count <= 2 * partners; }

/// Or would have, with that many times fewer.
bool has_too_few_picks(const kernels::GradientSums& sums, double times_fewer = 1) {
  return std::sqrt(times_fewer * sums.squared_terms) > kMostStandardError * sums.product;
}

/// One side of a pair of potentials.
struct DualSide {
  const Cloud& cloud;
  const Vec& masses;
  const Vec& log_masses;
  const Vec& potential;

  [[nodiscard]] kernels::SampleView view_of(const Sample& sample) const {
    return {sample.picks.data(), sample.cloud.log_weights.data(), sample.odds.data(),
            log_masses.data(), potential.data()};
  }
};

/// A few points can dominate the squared norm: the heavy ones, and the noisy ones.
Vec emphasis_for(const Cloud& cloud, const Vec& masses, const Vec& potential, const Vec& earlier,
                 double epsilon) {
  const Moves moves(masses, potential, earlier.empty() ? potential : earlier, epsilon);
  return mix_with_uniform(moves.expected_gradient(), cloud.weights, kUniformEmphasis);
}

/// Picks of one side, with two measurements of their update.
class SideProbe {
 public:
  /// Samples with groups are all drawn here, so that they share one wait. Other batches are drawn
  /// when they are needed, so that only one takes memory at a time.
  SideProbe(const DualSide& own, const DualSide& other, const Vec& emphasis, Index picks,
            Index partners, RandomSource& random)
      : own_(own),
        other_(other),
        picks_(own.cloud, probing_law(own.cloud, own.masses, emphasis), picks, random),
        partners_(partners),
        batches_(is_met_whole(other.cloud, partners) ? 0 : 2),
        random_(random) {
    random.last_stream += batches_.size();
    if (other.cloud.groups.empty()) return;
    for (std::optional<QueuedSample>& batch : batches_) batch = draw_batch();
  }

  /// Queues the passes. The result points into this object.
  kernels::MeasuredSide measure(const Passes& passes, Onto onto) {
    const double epsilon = passes.settings().epsilon;
    probed_.sample = std::move(picks_).take();
    const Cloud& rows = probed_.sample.cloud;
    const auto against = [&](const Cloud& columns, const Potential& potential) {
      return onto == Onto::source ? passes.onto_source(rows, columns, potential).values
                                  : passes.onto_support(rows, columns, potential).values;
    };
    Backend& backend = own_.masses.backend();
    for (std::optional<QueuedSample>& drawn : batches_) {
      const Sample batch = (drawn ? std::move(*drawn) : draw_batch()).take();
      Vec weighted(backend, batch.cloud.count);
      backend.for_each(weighted.size(),
                       kernels::WeighPartners{other_.view_of(batch), epsilon, weighted.data()});
      updates_.push_back(against(batch.cloud, weighted));
    }
    const bool exact = batches_.empty();
    batches_.clear();
    Vec& update = probed_.update;
    if (exact) {
      update = against(other_.cloud, {other_.log_masses, other_.potential, epsilon});
    } else {
      update = Vec(backend, rows.count);
      backend.for_each(rows.count, kernels::JoinBatches{updates_[0].data(), updates_[1].data(),
                                                        epsilon, update.data()});
    }
    log_scales_ = Vec(backend, rows.count);
    potential_ = Vec(backend, rows.count);
    backend.for_each(rows.count, kernels::ScaleProbes{own_.view_of(probed_.sample),
                                                      log_scales_.data(), potential_.data()});
    return {.count = rows.count,
            .log_scales = log_scales_.data(),
            .potential = potential_.data(),
            .first = (exact ? update : updates_[0]).data(),
            .second = (exact ? update : updates_[1]).data(),
            .epsilon = epsilon,
            .whole = rows.count == own_.cloud.count,
            .exact = exact};
  }

  [[nodiscard]] const ProbedSide& probed() const { return probed_; }

 private:
  QueuedSample draw_batch() {
    if (!law_) law_ = Law::with_uniform(other_.masses, other_.cloud.weights);
    return {other_.cloud, *law_, partners_, random_};
  }

  DualSide own_;
  DualSide other_;
  QueuedSample picks_;
  std::optional<Law> law_;
  Index partners_;
  /// Two of each, or none if the picks meet the whole other side.
  std::vector<std::optional<QueuedSample>> batches_;
  std::vector<Vec> updates_;
  /// The streams that were set aside for the batches.
  RandomSource random_;
  ProbedSide probed_;
  Vec log_scales_;
  Vec potential_;
};

}  // namespace

Moves::Moves(const Vec& masses, const Vec& potential, const Vec& earlier, double epsilon)
    : masses_(masses),
      view_{masses.data(), potential.data(), earlier.data()},
      mean_(queue_total(masses.backend(), masses.size(), kernels::MeanMove{{}, view_})),
      sums_(masses.backend()) {
  masses.backend().accumulate(
      masses.size(), kernels::SumMoves{view_, mean_.on_device(), epsilon, sums_.on_device()});
}

Vec Moves::expected_gradient() const {
  Vec shares(masses_.backend(), masses_.size());
  shares.backend().for_each(
      shares.size(),
      kernels::ExpectedGradient{view_, mean_.on_device(), sums_.on_device(), shares.data()});
  return shares;
}

SampledProbe::SampledProbe(const MeasurementContext& context, const DualPoint& point,
                           const DualPoint& earlier, Partners partners)
    : context_(context),
      point_(point),
      target_(context.problem, point.psi),
      picks_(context.first.picks),
      partners_(partners == Partners::all
                    ? context.problem.points()
                    : std::max(partners_for(context.problem, context.pairs_seen),
                               context.first.fewest_partners)) {
  const Problem& problem = context.problem;
  emphasis_ = {
      emphasis_for(problem.source, SourceMarginal(problem, point.a).weights(), point.a, earlier.a,
                   problem.epsilon),
      emphasis_for(problem.support, target_.weights, point.psi, earlier.psi, problem.epsilon)};
  queue();
}

void SampledProbe::queue() {
  const Problem& problem = context_.problem;
  const Cloud& cloud = problem.source;
  SourceMarginal masses(problem, point_.a);
  const DualSide source{cloud, masses.weights(), masses.log_weights(), point_.a};
  const DualSide support{problem.support, target_.weights, target_.log_weights, point_.psi};
  SideProbe rows(source, support, emphasis_.rows, picks_, partners_, context_.random);
  SideProbe columns(support, source, emphasis_.columns, picks_, partners_, context_.random);
  kernels::MeasuredGradient measured{rows.measure(context_.passes, Onto::source),
                                     columns.measure(context_.passes, Onto::support)};
  // The probe's results come first. If they need a new page, the sums then lie on it too.
  probe_.emplace(problem, point_, target_, std::move(masses), rows.probed(), columns.probed(),
                 picks_);
  gradient_ = Deferred<kernels::GradientSums>(problem.backend());
  measured.sums = gradient_.on_device();
  context_.stepper.reduce(measured);
}

bool SampledProbe::is_exact() const {
  const Problem& problem = context_.problem;
  return is_met_whole(problem.source, partners_) && is_met_whole(problem.support, partners_);
}

bool SampledProbe::enlarge(const kernels::GradientSums& sums) {
  if (!is_exact() && (!(sums.noise <= kMostNoise * sums.product) || sums.gaps > 0)) {
    partners_ *= kGrowthOnRepeat;
    return true;
  }
  const Index more = kGrowthOnRepeat * picks_;
  const bool affordable =
      more <= kMostPicks && pairs_of(context_.problem, more, partners_) <= context_.spare_pairs;
  if (!affordable || !has_too_few_picks(sums)) return false;
  picks_ = more;
  return true;
}

Probe SampledProbe::read() {
  while (enlarge(gradient_.value())) queue();
  Probe seen = probe_->read();
  if (seen.measured) seen.gradient_norm = std::sqrt(gradient_.value().product);
  return seen;
}

Index SampledProbe::picks_needed() const {
  const Index fewer = picks_ / kGrowthOnRepeat;
  const bool would_do = !has_too_few_picks(gradient_.value(), kGrowthOnRepeat);
  return fewer >= ProbeSize::kUsualPicks && would_do ? fewer : picks_;
}

ProbeSize first_probe_size(const Problem& problem, Index pairs_seen, Index picks_needed) {
  // About what one probe takes.
  constexpr double kLaunches = 60;
  const kernels::Capabilities device = problem.backend().capabilities();
  const double pairs_in_launch =
      device.launch_seconds / device.pair_seconds(problem.cost.dimension);
  ProbeSize size;
  size.fewest_partners =
      problem.source.group_count() * (static_cast<Index>(pairs_in_launch) / size.picks);
  const Index partners = std::max(size.fewest_partners, partners_for(problem, pairs_seen));
  while (size.picks < std::min(picks_needed, kMostPicks) &&
         static_cast<double>(pairs_of(problem, kGrowthOnRepeat * size.picks, partners)) <=
             kLaunches * pairs_in_launch) {
    size.picks *= kGrowthOnRepeat;
  }
  return size;
}

void reserve_results(const MeasurementContext& context) {
  // Several times what a measurement's sums take.
  constexpr std::size_t kBytesOfSums = 4096;
  context.problem.backend().result_page(2 * context.first.picks * sizeof(kernels::ProbedPoint) +
                                        kBytesOfSums);
}

Index pairs_to_probe(const Problem& problem, Index pairs_seen) {
  return pairs_of(problem, ProbeSize::kUsualPicks, partners_for(problem, pairs_seen));
}

}  // namespace sower
