#include "host/problem/stranded_points.hpp"

#include <algorithm>

namespace sower {

void check_every_point_is_reached(const Problem& problem, bool columns_too) {
  if (problem.cost.kind != CostKind::matrix) return;
  for (const bool in_source : {true, false}) {
    // Another shard may reach a column; a sweep finds those that none does.
    if (in_source ? problem.ranks.share() == 0 || problem.relaxes_source()
                  : !columns_too || problem.ranks.several())
      continue;
    const Cloud& rows = in_source ? problem.source : problem.support;
    const Cloud& columns = in_source ? problem.support : problem.source;
    kernels::CostView cost = problem.cost;
    cost.transposed = !in_source;
    Vec marks(problem.backend(), rows.count);
    problem.backend().for_each(rows.count, kernels::MarkStrandedRows{cost, columns.weights.data(),
                                                                     columns.count, marks.data()});
    const Index stranded = find_non_finite(rows.weights, marks);
    if (stranded >= 0) throw StrandedPoint(in_source, stranded);
  }
}

void check_reached(const Problem& problem, const Vec& softmin, bool in_source) {
  const Cloud& cloud = in_source ? problem.source : problem.support;
  const Index stranded =
      in_source && problem.ranks.share() == 0 ? -1 : find_non_finite(cloud.weights, softmin);
  const double own = stranded >= 0 ? cloud.ids.read(stranded) : -1;
  if (!problem.ranks.several() && own < 0) return;
  const std::vector<double> all = problem.ranks.concatenate({&own, 1});
  const auto first = std::ranges::find_if(all, [](double id) { return id >= 0; });
  if (own >= 0) throw StrandedPoint(in_source, static_cast<Index>(own));
  if (first != all.end())
    throw StrandedPoint(in_source, static_cast<Index>(*first),
                        static_cast<int>(first - all.begin()));
}

Message stranded_cause(bool in_source, Index id) {
  return Message(in_source ? FieldName("cost").row(id) : FieldName("cost").column(id),
                 " has every pair forbidden (or leads only to points of zero weight), so no plan "
                 "can move its mass");
}

StrandedPoint::StrandedPoint(bool in_source, Index id, std::optional<int> rank)
    : WithMessage(Message(stranded_cause(in_source, id), "; ", kRemedyForStranded).found_by(rank)) {
}

}  // namespace sower
