#include "host/api/fingerprint.hpp"
#include "host/api/solution_state.hpp"
#include "host/core/text.hpp"
#include "host/plans/checked_coupling.hpp"
#include "host/plans/draws.hpp"
#include "host/plans/entries.hpp"

#include <sower/plan.hpp>

#include <algorithm>

namespace sower {
namespace {

using detail::SolutionState;

/// No check can vouch for single entries, so they go through the cells only on request. Even then
/// they are read exactly wherever that is quick. Without geometry the cells say nothing about where
/// to look.
PlanKind kind_for_entries(const Problem& problem, ShortCuts short_cuts, Index rows) {
  constexpr Index kAffordablePairs = Index{1} << 30;
  const bool by_cells = short_cuts == ShortCuts::always && problem.cost.has_geometry() &&
                        rows > kAffordablePairs / problem.support.group_size(0);
  return by_cells ? PlanKind::by_cells : PlanKind::exact;
}

std::vector<double> support_points(const SolutionState& state) {
  if (state.intake->dimension == 0)
    refuse("the barycentric map needs the support's points, and none were given");
  return state.given_points(Onto::support);
}

Matrix multiply_by(SolutionState& state, Index input, ShortCuts short_cuts, Onto onto,
                   const Matrix& values) {
  state.check_source_is_whole("this use of the plan");
  return state.with_backend([&](const Problem& problem) {
    CheckedCoupling plans(state.solved(), input, short_cuts);
    const bool by_support = onto == Onto::source;
    const Index rows = std::ssize(plans.side(other_side(onto)).places);
    if (values.rows() != rows || values.columns() < 1 || values.columns() > kMostDimensions) {
      refuse(FieldName("values"), " is ", values.rows(), " x ", values.columns(),
             "; it needs a row for each of the ", rows, by_support ? " support" : " source",
             " points, and from 1 to ", kMostDimensions, " columns");
    }
    const DeviceMatrix checked(problem.backend(), values, FieldName("values"));
    constexpr double kLargest = 1e300;  // so that differences of values stay finite
    checked.check_range(-kLargest, kLargest, "it must be finite");
    const auto width = static_cast<int>(values.columns());
    const std::vector<double> factor = checked.widened().to_host();
    Coupling& plan = plans.for_means(onto, factor, width);
    std::vector<double> product = plan.means(onto, factor, width);
    const std::vector<double> masses = plan.marginal(onto);
    for (std::size_t entry = 0; entry < product.size(); ++entry)
      product[entry] *= state.summary.mass * masses[entry / width];
    return Matrix(std::move(product), width);
  });
}

/// `rows` is the most that `read` scans.
template <class Read>
auto read_entries(SolutionState& state, Index input, ShortCuts short_cuts, Index rows,
                  const Read& read) {
  state.check_source_is_whole("this use of the plan");
  return state.with_backend([&](const Problem& problem) {
    Coupling plan(
        state.solved(), input,
        kind_for_entries(problem, short_cuts, std::min(rows, problem.source.group_size(input))));
    return read(plan);
  });
}

/// From entries of the normalised plan.
PlanEntries with_mass(PlanEntries entries, const SolutionState& state) {
  for (double& mass : entries.masses) mass *= state.summary.mass;
  return entries;
}

}  // namespace

Plan::Plan(std::shared_ptr<SolutionState> state, std::int64_t input, ShortCuts short_cuts)
    : state_(std::move(state)), input_(input), short_cuts_(short_cuts) {}

Plan Plan::exact() const { return {state_, input_, ShortCuts::never}; }

Plan Plan::approximate() const { return {state_, input_, ShortCuts::always}; }

Matrix Plan::barycentric_map() const {
  state_->check_source_is_held("the map of the source's own points");
  return state_->own_rows(state_->with_backend([&](const Problem& /*problem*/) {
    const int width = state_->intake->dimension;
    const std::vector<double> points = support_points(*state_);
    CheckedCoupling plans(state_->solved(), input_, short_cuts_);
    return Matrix(plans.for_means(Onto::source, points, width).means(Onto::source, points, width),
                  width);
  }));
}

Matrix Plan::barycentric_map(const Matrix& points) const {
  if (!state_->intake->embedding) refuse("the map of new points needs a Metric as the cost");
  return state_->with_backend([&](const Problem& /*problem*/) {
    const int width = state_->intake->dimension;
    Cloud rows = take_more(*state_->intake, {points}, FieldName("new")).cloud;
    const std::vector<double> support = support_points(*state_);
    CheckedCoupling plans(state_->solved(), input_, short_cuts_, false);
    const Coupling& plan = plans.for_source_means_at(rows, support, width);
    const std::vector<Id> places = plan.order_for_skipping(rows);
    return Matrix(gather(plan.means_at(Onto::source, rows, support, width), places, width), width);
  });
}

Matrix Plan::times(const Matrix& values) const {
  return multiply_by(*state_, input_, short_cuts_, Onto::source, values);
}

Matrix Plan::transposed_times(const Matrix& values) const {
  return multiply_by(*state_, input_, short_cuts_, Onto::support, values);
}

PlanEntries Plan::top(std::int64_t count) const {
  return read_entries(*state_, input_, short_cuts_, kMostPoints,
                      [&](Coupling& plan) { return with_mass(top_entries(plan, count), *state_); });
}

PlanEntries Plan::above(double mass) const {
  const double share = mass > 0 ? mass / state_->summary.mass : mass;
  return read_entries(*state_, input_, short_cuts_, kMostPoints, [&](Coupling& plan) {
    return with_mass(entries_above(plan, share), *state_);
  });
}

PlanEntries Plan::sample(std::int64_t count, std::uint64_t seed) const {
  return read_entries(*state_, input_, short_cuts_, count, [&](Coupling& plan) {
    return with_mass(sample_entries(plan, count, seed), *state_);
  });
}

std::vector<std::int64_t> Plan::partners(std::uint64_t seed) const {
  if (state_->streamed) {
    refuse("a stream's source is not held, so partners need ", FieldName("points"),
           " to draw them for");
  }
  return read_entries(*state_, input_, short_cuts_, kMostPoints, [&](const Coupling& plan) {
    const PlanSide& source = plan.side(Onto::source);
    return partners_of(plan, source.cloud, source.places, seed);
  });
}

std::vector<std::int64_t> Plan::partners(const Matrix& points, std::uint64_t seed) const {
  if (!state_->intake->embedding) refuse("the partners of new points need a Metric as the cost");
  return state_->with_backend([&](const Problem& problem) {
    Cloud rows = take_more(*state_->intake, {points}, FieldName("new")).cloud;
    const Coupling plan(state_->solved(), input_,
                        kind_for_entries(problem, short_cuts_, rows.count), false);
    const std::vector<Id> places = plan.order_for_skipping(rows);
    // With the seed alone, every batch of a loop would draw the same levels, and so a biased law.
    return partners_of(plan, rows, places, seed ^ fingerprint_of(points, problem.backend()));
  });
}

Matrix Plan::dense() const {
  return read_entries(*state_, input_, ShortCuts::never, kMostPoints, [&](Coupling& plan) {
    return Matrix(with_mass({.masses = dense_entries(plan)}, *state_).masses,
                  std::ssize(plan.side(Onto::support).places));
  });
}

}  // namespace sower
