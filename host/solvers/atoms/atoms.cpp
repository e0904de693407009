// Each round climbs to the peaks of D, gives those above 1 a mass by Newton's method, makes one of
// atoms that have met, and moves them all. Many observations are first stood for by samples.

#include "host/solvers/atoms/atoms.hpp"

#include "host/solvers/atoms/crossings.hpp"
#include "host/solvers/atoms/gap_proof.hpp"
#include "host/solvers/atoms/merges.hpp"
#include "host/solvers/atoms/moves.hpp"
#include "host/solvers/atoms/peaks.hpp"
#include "host/solvers/likelihood/mass_steps.hpp"

#include <algorithm>

namespace sower {
namespace {

constexpr Index kDefaultMostRounds = 1000;
/// Without a gain in the gap of this share, or in the objective, rounding is what holds it.
constexpr double kLeastRoundGain = 0.1;
constexpr Index kMostIdleRounds = 12;
/// Samples grow by this factor, from about this size. Each is fitted to a share of the gap that it
/// began with, which is the last one's error, or for a few rounds.
constexpr Index kSampleGrowth = 4;
constexpr Index kFewestSampleRows = 1024;
constexpr double kSampleGapShare = 1e-3;
constexpr Index kMostSampleRounds = 8;
/// Of a sample's atoms and all the rows. A solve takes about a thousand such passes.
constexpr Index kPairsOfLongSolve = Index{1} << 24;
/// In logs. A row whose own term in D is higher gets an atom at once, and so does one whose ratios
/// could reach their cap.
constexpr double kLargestOwnTerm = 30;
constexpr double kLargestOffset = 200;
/// Climbers start from the atoms and from fresh rows. Without a proof, the last search takes more.
constexpr Index kFreshStartsForAtom = 2;
constexpr Index kFewestFreshStarts = 24;
constexpr Index kFewestLastStarts = 1024;
constexpr Index kLastStartsForAtom = 8;
/// In deviations. It shrinks after merging has lost.
constexpr double kWidestMerge = 0.5;
constexpr double kMergeCut = 0.3;
/// Of the tolerance, and of the gap: how near the climbs and the moves come.
constexpr double kClimbShare = 0.01;
constexpr double kMoveShare = 0.1;
constexpr double kMoveShareOfGap = 1e-3;
/// In logs: what a round's moves may add to the largest own term.
constexpr double kOwnTermSlack = 0.3;
/// Those that give a warm start's atoms their masses.
constexpr int kWarmMassSteps = 8;
/// A proof may take as long as the solve has, and a moment more.
constexpr double kPairsInProofMoment = 0x1p28;
/// In a ratio, for each unit of its exponent and coordinate; and in the sums.
constexpr double kRoundingsInExponent = 4;
constexpr double kRoundingsInSums = 128;

PointRows stacked(const PointRows& top, const PointRows& bottom) {
  PointSet both{top, Eigen::VectorXd::Zero(top.rows())};
  both.append({bottom, Eigen::VectorXd::Zero(bottom.rows())});
  return std::move(both.points);
}

class AtomIteration final : public Iteration {
 public:
  AtomIteration(const Problem& problem, const Vec& start, const SolveContext& solve)
      : problem_(problem),
        start_(start),
        solve_(solve),
        tolerance_(solve.settings.tolerance),
        whole_(problem, solve.monitor),
        fit_{{PointRows(0, whole_.dimension()), {}}, {}},
        random_{solve.settings.seed} {
    solve.monitor.weigh_by([this](const Vec& /*psi*/) {
      const Eigen::VectorXd& masses = fit_.atoms.weights;
      return std::vector(masses.begin(), masses.end());
    });
  }

  [[nodiscard]] Limits limits(const Stop& stop) const override {
    return {.iterations = stop.max_iterations.value_or(kDefaultMostRounds)};
  }

  Outcome step(const Budget& /*budget*/) override {
    if (fit_.a.empty()) {
      begin_rounds();
    } else if (sample_ && (gap_ <= sample_goal_ || ++sample_rounds_ > kMostSampleRounds)) {
      take_sample(kSampleGrowth * sample_size_);
    } else {
      improve();
    }
    search();
    if (sample_rounds_ == 0)
      sample_goal_ =
          std::max(kGapShareBeforeProof * tolerance_, kSampleGapShare * std::min(gap_, 1.0));
    solve_.monitor.count_iterations(1);
    if (sample_) return {};
    assess();
    const bool gained = best_.error < (1 - kLeastRoundGain) * least_error_ ||
                        best_.objective < least_objective_ - problem_.epsilon * rounding_;
    least_error_ = std::min(least_error_, best_.error);
    least_objective_ = std::min(least_objective_, best_.objective);
    idle_ = gained ? 0 : idle_ + 1;
    return {.measured = &best_,
            .finality = is_settled_ ? Finality::final : Finality::provisional,
            .needs_precision = idle_ > kMostIdleRounds};
  }

  Fit conclude(Status status) override {
    if (best_atoms_.count() == 0) conclude_early();
    best_.status = status;
    return std::move(best_);
  }

  void load(Archive& archive) override {
    Numbers places;
    Numbers masses;
    archive.list("atoms.places", places);
    archive.list("atoms.masses", masses);
    if (places.size() != masses.size() * whole_.dimension() ||
        std::ranges::any_of(masses, [](double mass) { return mass <= 0; }))
      refuse("the checkpoint's atoms are damaged");
    if (!masses.empty()) fit_.atoms = as_point_set(places, masses);
  }

  void save(Archive& archive) override {
    const auto& [points, weights] = best_atoms_.count() > 0 ? best_atoms_ : fit_.atoms;
    Numbers places(points.data(), points.data() + points.size());
    Numbers masses(weights.begin(), weights.end());
    archive.list("atoms.places", places);
    archive.list("atoms.masses", masses);
  }
  [[nodiscard]] bool can_save() const override { return fit_.atoms.count() > 0; }

  [[nodiscard]] const PointSet& atoms() const { return best_atoms_; }

 private:
  using Numbers = std::vector<double>;

  [[nodiscard]] const Observed& rows() const { return sample_ ? *sample_ : whole_; }

  void begin_rounds() {
    const bool is_warm = fit_.atoms.count() == 0 && !start_.empty();
    if (is_warm) start_from_potential();
    Index size = whole_.count();
    while (fit_.atoms.count() == 0 && size / kSampleGrowth >= kFewestSampleRows)
      size = kernels::divide_up(size, kSampleGrowth);
    take_sample(size);
    for (int step = 0; is_warm && step < kWarmMassSteps; ++step) {
      normalise();
      fit_ = with_peaks();
      gap_ = 0;
    }
  }

  /// An earlier solve's atoms are at the peaks of its D, which its `a` gives but for a factor.
  void start_from_potential() {
    Vec a = combine({{1 / problem_.epsilon,
                      gather(start_, Buffer<Id>::from_host(whole_.backend(), whole_.origins()))}});
    a = combine({{1, a}}, -whole_.largest_own_term(a));
    fit_.atoms = climb_to_peaks(whole_, a, draw_starts(a, kFewestLastStarts), tolerance_, false);
    // A climb is precise only where D is near 1.
    a = combine({{1, a}}, -fit_.atoms.weights.maxCoeff());
    fit_.atoms = climb_to_peaks(whole_, a, fit_.atoms.points, kClimbShare * tolerance_, true);
    fit_.atoms.weights.setConstant(1 / static_cast<double>(fit_.atoms.count()));
  }

  /// Half by weight, and half by each row's own term in D, which spreads them evenly in space.
  void take_sample(Index size) {
    if (!solve_.monitor.stop().max_seconds && whole_.dimension() > kMostOwnGridDimensions &&
        fit_.atoms.count() * whole_.count() > kPairsOfLongSolve) {
      solve_.warn(Message("in ", whole_.dimension(),
                          " dimensions these observations need very many "
                          "atoms, which may take minutes or hours; to bound that, give a ",
                          FieldName("prior", "support"), " or set ",
                          FieldName("stop.max_seconds", "max_seconds")));
    }
    sample_size_ = size;
    sample_rounds_ = 0;
    sample_.reset();
    if (size < whole_.count()) {
      const Eigen::VectorXd& weights = whole_.rows().weights;
      Eigen::VectorXd terms = weights;
      if (fit_.atoms.count() > 0) {
        const Numbers a = whole_.softmin(fit_.atoms).to_host();
        for (Index i = 0; i < terms.size(); ++i)
          terms[i] = std::min(1.0, terms[i] * std::exp(a[i]));
      }
      sample_.emplace(whole_, size, weights + terms / terms.sum());
    }
    cover();
  }

  /// Puts atoms on rows that have none anywhere near, twice as many each time.
  void cover() {
    const PointSet& data = rows().rows();
    for (;;) {
      fit_.a = rows().softmin(fit_.atoms);
      const Numbers a = fit_.a.to_host();
      std::vector<Index> bare;
      for (Index i = 0; i < data.count(); ++i) {
        if (a[i] > kLargestOffset ||
            (a[i] > kLargestOwnTerm && std::log(data.weights[i]) + a[i] > kLargestOwnTerm))
          bare.push_back(i);
      }
      if (bare.empty()) return;
      const Index count =
          std::min(std::ssize(bare), std::max(kFewestFreshStarts, fit_.atoms.count()));
      std::vector<Index> picks;
      for (const Id pick : evenly_spaced(std::ssize(bare), count)) picks.push_back(bare[pick]);
      PointSet added = data.rows(picks);
      // A row that is lighter than this adds nothing to the objective.
      constexpr double kLeastCoveringMass = 1e-60;
      added.weights =
          (added.weights * (static_cast<double>(bare.size()) / static_cast<double>(count)))
              .cwiseMax(kLeastCoveringMass);
      fit_.atoms.append(added);
    }
  }

  /// By the same law as a sample's.
  PointRows draw_starts(const Vec& a, Index count) {
    const Observed& data = rows();
    if (count >= data.count()) return data.rows().points;
    const Vec terms = normalised(multiply(exponential(a), data.weights()));
    std::vector<Id> drawn =
        draw_stratified(combine({{0.5, terms}, {0.5, data.weights()}}), count, random_).to_host();
    drawn.erase(std::ranges::unique(drawn).begin(), drawn.end());
    return rows_at(data.rows().points, {drawn.begin(), drawn.end()});
  }

  void climb_from(const PointRows& starts, bool to_the_top) {
    peaks_.append(climb_to_peaks(rows(), fit_.a, starts, kClimbShare * tolerance_, to_the_top));
    gap_ = std::max(0.0, peaks_.weights.maxCoeff());
  }

  void normalise() {
    const double total = fit_.atoms.weights.sum();
    fit_.atoms.weights /= total;
    fit_.a = combine({{1, fit_.a}}, std::log(total));
    const double size = weighted_norm(rows().weights(), fit_.a);
    rounding_ =
        (problem_.noise ? problem_.noise->rounding : 0) +
        DBL_EPSILON / 2 *
            (kRoundingsInSums + kRoundingsInExponent * (whole_.dimension() + 3) * (1 + size));
  }

  void search() {
    normalise();
    const Index fresh = std::max(kFewestFreshStarts, kFreshStartsForAtom * fit_.atoms.count());
    PointRows starts = stacked(fit_.atoms.points, draw_starts(fit_.a, fresh));
    for (const double end : {0.0, last_position(whole_.family())}) {
      if (whole_.family() != CountFamily::none && std::isfinite(end))
        starts = stacked(starts, PointRows::Constant(1, 1, end));
    }
    peaks_ = {PointRows(0, whole_.dimension()), {}};
    climb_from(starts, false);
  }

  void search_widely() {
    const Index count = std::max(kFewestLastStarts, kLastStartsForAtom * fit_.atoms.count());
    const PointRows starts = draw_starts(fit_.a, count);
    if (whole_.host_view().stride == 0 || whole_.dimension() == 1) {
      climb_from(starts, true);
      return;
    }
    climb_from(stacked(stacked(starts, mean_shifted(whole_, fit_.a, starts)),
                       crossings_of_rows(whole_, fit_.a, count)),
               true);
    climb_from(crossings_of_hills(whole_, fit_.a, peaks_.points, count), true);
  }

  /// A gap within the tolerance stands only once it is proven, or a wider search has upheld it.
  void assess() {
    const auto is_small = [&] { return gap_ <= kGapShareBeforeProof * tolerance_; };
    const double rounding = rounding_ + rounding_of_sums(whole_.count());
    double proven = kInfinity;
    if (is_small() && may_prove_) {
      const auto spent = static_cast<double>(solve_.monitor.counts().pair_evaluations);
      const GapProof proof =
          prove_gap(whole_, fit_.a, tolerance_, rounding,
                    solve_.settings.certify ? kInfinity : spent + kPairsInProofMoment);
      proven = proof.bound;
      if (proof.peaks.rows() > 0) climb_from(proof.peaks, true);
      may_prove_ = proof.peaks.rows() > 0 && !is_small();
    }
    if (is_small() && std::isinf(proven)) search_widely();
    is_settled_ = is_small();
    keep(std::isfinite(proven) ? std::max(proven, gap_ + rounding) : gap_ + rounding,
         std::isfinite(proven));
  }

  void keep(double error, bool certified) {
    const Heights heights = whole_.heights(fit_.atoms.points, fit_.a, Moments::value);
    double squared_gradient = 0;
    for (Index j = 0; j < fit_.atoms.count(); ++j)
      squared_gradient += squared_slope(fit_.atoms.weights[j], std::log(heights.value(j)));
    best_atoms_ = fit_.atoms;
    best_.objective = problem_.epsilon * weighted_sum(whole_.weights(), fit_.a);
    best_.error = error;
    best_.objective_error = problem_.epsilon * error;
    best_.gradient_norm = std::sqrt(squared_gradient);
    best_.certified = certified;
  }

  /// With no time for a search, the bound is the distance to the objective's floor of 0.
  void conclude_early() {
    solve_.monitor.stop_polling();
    sample_.reset();
    cover();
    normalise();
    keep(weighted_sum(whole_.weights(), fit_.a) + rounding_, true);
  }

  void improve() {
    // On a copy, so that an interruption leaves a whole state.
    FittedAtoms next = with_peaks();
    const MoveLimits limits{gap_, std::max(kMoveShare * tolerance_, kMoveShareOfGap * gap_),
                            std::max(0.0, rows().largest_own_term(next.a)) + kOwnTermSlack,
                            rounding_};
    FittedAtoms merged = next.clone();
    if (merge_atoms(rows(), merged, merge_radius_, rounding_)) {
      if (find_non_finite(rows().weights(), merged.a) < 0) move_atoms(rows(), merged, limits);
      if (merged.objective(rows()) <= next.objective(rows()) + rounding_ &&
          rows().largest_own_term(merged.a) <= limits.own_term) {
        fit_ = std::move(merged);
        return;
      }
      merge_radius_ *= kMergeCut;
    }
    move_atoms(rows(), next, limits);
    fit_ = std::move(next);
  }

  /// After a step on the masses of the atoms and of the peaks above 1, in spatial order.
  [[nodiscard]] FittedAtoms with_peaks() const {
    PointSet entering = peaks_;
    for (double& weight : entering.weights) weight = weight > rounding_ ? 1 : 0;
    entering = thinned(entering, entering.count());
    entering.weights.setZero();
    PointSet all = fit_.atoms;
    all.append(entering);
    all = all.rows(rows().spatial_order(all.points));
    Picks fresh;
    for (Id j = 0; j < all.count(); ++j) {
      if (all.weights[j] == 0) fresh.push_back(j);
    }
    const Vec records = rows().records(all.points);
    const auto densities =
        densities_by_ratios(rows().ratios(), ComponentList::all(records.data(), all.count()));
    Masses masses{{all.weights.begin(), all.weights.end()}, fit_.a.clone()};
    MassSteps(*densities, rows().weights())
        .improve(masses, fresh, {gap_, rounding_, solve_.monitor.iterations()});
    std::ranges::copy(masses.x, all.weights.begin());
    return {thinned(all, all.count()), std::move(masses.a)};
  }

  const Problem& problem_;
  const Vec& start_;
  const SolveContext& solve_;
  double tolerance_;
  Observed whole_;
  std::optional<Observed> sample_;
  Index sample_size_ = 0;
  Index sample_rounds_ = 0;
  double sample_goal_ = 0;
  FittedAtoms fit_;
  RandomSource random_;
  /// At the last search, with log D as their weights.
  PointSet peaks_{PointRows(0, whole_.dimension()), {}};
  double gap_ = kInfinity;
  double rounding_ = 0;
  double merge_radius_ = kWidestMerge;
  bool may_prove_ = true;
  bool is_settled_ = false;
  Index idle_ = 0;
  double least_error_ = kInfinity;
  double least_objective_ = kInfinity;
  PointSet best_atoms_;
  Fit best_;
};

}  // namespace

FoundAtoms find_atoms(const Problem& problem, const Vec& start, const SolveContext& solve) {
  AtomIteration iteration(problem, start, solve);
  Fit fit = drive(iteration, solve);
  solve.monitor.weigh_by({});
  PointSet atoms = iteration.atoms();
  for (Index j = 0; problem.noise && j < atoms.count(); ++j)
    atoms.points(j, 0) = value_at(problem.noise->family, atoms.points(j, 0));
  return {std::move(atoms), std::move(fit)};
}

}  // namespace sower
