#include "host/api/solution_state.hpp"
#include "host/core/text.hpp"
#include "host/plans/entries.hpp"

#include <sower/plan.hpp>

namespace sower {
namespace {

using detail::SolutionState;

PlanKind kind_of(bool exact) { return exact ? PlanKind::exact : PlanKind::as_solved; }

/// Single entries are worth reading exactly wherever that takes only seconds. Without geometry the
/// cells say nothing about where to look.
PlanKind kind_for_entries(const Problem& problem, bool exact, Index rows) {
  constexpr Index kAffordablePairs = Index{1} << 30;
  return kind_of(exact || !problem.cost.has_geometry() ||
                 rows <= kAffordablePairs / problem.support.group_size(0));
}

std::vector<double> support_points(const SolutionState& state) {
  if (state.intake->dimension == 0)
    refuse("the barycentric map needs the support's points, and none were given");
  return state.given_points(Onto::support);
}

Matrix multiply_by(SolutionState& state, Index input, bool exact, Onto onto, const Matrix& values) {
  state.check_source_is_whole("this use of the plan");
  return state.with_backend([&](const Problem& problem) {
    Coupling plan(state.solved(), input, kind_of(exact));
    const bool by_support = onto == Onto::source;
    const Index rows = std::ssize(plan.side(by_support ? Onto::support : Onto::source).places);
    if (values.rows() != rows || values.columns() < 1 || values.columns() > kMostDimensions) {
      refuse(FieldName("values"), " is ", values.rows(), " x ", values.columns(),
             "; it needs a row for each of the ", rows, by_support ? " support" : " source",
             " points, and from 1 to ", kMostDimensions, " columns");
    }
    const DeviceMatrix checked(problem.backend(), values, FieldName("values"));
    constexpr double kLargest = 1e300;  // so that differences of values stay finite
    checked.check_range(-kLargest, kLargest, "it must be finite");
    const auto width = static_cast<int>(values.columns());
    std::vector<double> product = plan.means(onto, checked.widened().to_host(), width);
    const std::vector<double> masses = plan.marginal(onto);
    for (std::size_t entry = 0; entry < product.size(); ++entry)
      product[entry] *= masses[entry / width];
    return Matrix(std::move(product), width);
  });
}

/// `rows` is the most that `read` scans.
template <class Read>
auto read_entries(SolutionState& state, Index input, bool exact, Index rows, const Read& read) {
  state.check_source_is_whole("this use of the plan");
  return state.with_backend([&](const Problem& problem) {
    Coupling plan(
        state.solved(), input,
        kind_for_entries(problem, exact, std::min(rows, problem.source.group_size(input))));
    return read(plan);
  });
}

}  // namespace

Plan::Plan(std::shared_ptr<SolutionState> state, std::int64_t input, bool exact)
    : state_(std::move(state)), input_(input), exact_(exact) {}

Plan Plan::exact() const { return {state_, input_, true}; }

Matrix Plan::barycentric_map() const {
  state_->check_source_is_held("the map of the source's own points");
  return state_->own_rows(state_->with_backend([&](const Problem& /*problem*/) {
    const int width = state_->intake->dimension;
    const std::vector<double> points = support_points(*state_);
    return Matrix(
        Coupling(state_->solved(), input_, kind_of(exact_)).means(Onto::source, points, width),
        width);
  }));
}

Matrix Plan::barycentric_map(const Matrix& points) const {
  if (!state_->intake->embedding) refuse("the map of new points needs a Metric as the cost");
  return state_->with_backend([&](const Problem& /*problem*/) {
    const int width = state_->intake->dimension;
    const Cloud rows = take_more(*state_->intake, {points}, FieldName("new")).cloud;
    const Coupling plan(state_->solved(), input_, kind_of(exact_), false);
    return Matrix(plan.source_means_at(rows, support_points(*state_), width), width);
  });
}

Matrix Plan::times(const Matrix& values) const {
  return multiply_by(*state_, input_, exact_, Onto::source, values);
}

Matrix Plan::transposed_times(const Matrix& values) const {
  return multiply_by(*state_, input_, exact_, Onto::support, values);
}

PlanEntries Plan::top(std::int64_t count) const {
  return read_entries(*state_, input_, exact_, kMostPoints,
                      [&](Coupling& plan) { return top_entries(plan, count); });
}

PlanEntries Plan::above(double mass) const {
  return read_entries(*state_, input_, exact_, kMostPoints,
                      [&](Coupling& plan) { return entries_above(plan, mass); });
}

PlanEntries Plan::sample(std::int64_t count, std::uint64_t seed) const {
  return read_entries(*state_, input_, exact_, count,
                      [&](Coupling& plan) { return sample_entries(plan, count, seed); });
}

Matrix Plan::dense() const {
  return read_entries(*state_, input_, true, kMostPoints, [](Coupling& plan) {
    return Matrix(dense_entries(plan), std::ssize(plan.side(Onto::support).places));
  });
}

}  // namespace sower
