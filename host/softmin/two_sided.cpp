// Both passes of a sweep from one exponential a pair. The first also sums the plan's columns, and
// psi_j = potential_j - epsilon log(column j's mass).

#include "host/softmin/dense.hpp"
#include "host/softmin/rounding.hpp"

namespace sower {
namespace {

constexpr double kMostTiltedMass = 0.5;

class TwoSidedOperator final : public DenseOperator {
 public:
  using DenseOperator::DenseOperator;

  [[nodiscard]] double seconds(const Pairs& /*pairs*/) const override { return kInfinity; }

  [[nodiscard]] double round_trip_seconds(const Pairs& pairs) const override {
    // Measured: keeping the rows and adding them up costs this much beside one pass.
    constexpr double kPasses = 1.25;
    const bool applies = pairs.rows.count > 0 && pairs.rows.groups.empty() &&
                         problem_.backend().can_sum_columns(pass_over(pairs, {}));
    return applies ? kPasses * DenseOperator::seconds(pairs) : kInfinity;
  }

  [[nodiscard]] RoundTrip round_trip(const Pairs& pairs,
                                     const Potential& potential) const override {
    Backend& backend = problem_.backend();
    const Index columns = pairs.columns.count;
    RoundTrip done{Vec(backend, pairs.rows.count), Vec(backend, columns),
                   error_bound(pairs).followed_by(error_bound(pairs.reversed()))};
    Vec masses = filled(backend, columns, 0);
    kernels::PairPass pass = pass_over(pairs, potential);
    pass.softmin = done.a.data();
    pass.row_weights = pairs.rows.weights.data();
    pass.column_masses = masses.data();
    pass.row_tilt = 1 / problem_.source_eta;
    run_in_pieces(pass);
    backend.for_each(columns, kernels::SoftminFromMass{potential, masses.data(), settings_.epsilon,
                                                       done.psi.data()});
    if (pass.row_tilt > 0) {
      done.psi = combine({{1, done.psi}}, -settings_.epsilon * kernels::PairPass::kTiltRoom);
      // A tilted weight may have been cut short.
      if (!(sum(masses) < kMostTiltedMass)) masses = filled(backend, columns, 0);
    }
    redo_faint_columns(pairs, masses, done);
    return done;
  }

 private:
  /// A column with next to no mass, or with no weight, gets the log-domain pass after all.
  void redo_faint_columns(const Pairs& pairs, const Vec& masses, RoundTrip& done) const {
    const double least =
        (settings_.arithmetic == Arithmetic::f64 ? kernels::kColumnMassFloor<double>
                                                 : kernels::kColumnMassFloor<float>) /
        unit_roundoff(settings_.arithmetic);
    const std::vector<double> found = masses.to_host();
    std::vector<Id> faint;
    for (Index j = 0; j < masses.size(); ++j) {
      if (!(found[j] >= least)) faint.push_back(static_cast<Id>(j));
    }
    if (faint.empty()) return;
    Backend& backend = problem_.backend();
    const Index count = std::ssize(faint);
    const Buffer<Id> picks = Buffer<Id>::from_host(backend, faint);
    const Cloud picked =
        select_points(pairs.columns, picks, filled(backend, count, 1 / static_cast<double>(count)));
    const RowPotential rows(problem_, pairs.rows, done.a, settings_.epsilon);
    const Softmin exact = softmin({Onto::support, picked, pairs.rows}, rows.view());
    scatter(exact.values, picks, done.psi);
  }
};

}  // namespace

OperatorPtr two_sided_operator(const OperatorContext& context) {
  return std::make_unique<TwoSidedOperator>(context);
}

}  // namespace sower
