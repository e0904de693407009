#include "host/softmin/grid_sums.hpp"

#include <bit>

namespace sower {
namespace {

std::array<kernels::LatticeAxis, kernels::kGriddedAxes> axes_of(const kernels::Lattice& lattice) {
  return {lattice.z, lattice.y, lattice.x};
}

kernels::Middles middles_of(const kernels::Lattice& rows, const kernels::Lattice& columns) {
  kernels::Middles middles{};
  for (int k = 0; k < kernels::kGriddedAxes; ++k) {
    const int coordinate = axes_of(rows)[k].coordinate;
    if (coordinate < 0) continue;
    middles.rows[coordinate] = axes_of(rows)[k].middle;
    middles.columns[coordinate] = axes_of(columns)[k].middle;
  }
  return middles;
}

}  // namespace

GridSums::Side::Side(const Cloud& whole, const kernels::Lattice& lattice) : cloud(whole) {
  Backend& backend = whole.points.backend();
  const Index bins = lattice.bins();
  const auto shift = static_cast<unsigned>(std::countl_zero(static_cast<std::uint64_t>(bins)));
  std::vector<std::uint64_t> ends;
  if (!whole.groups.empty()) ends.assign(whole.groups.begin() + 1, whole.groups.end());
  const auto group_ends = Buffer<std::uint64_t>::from_host(backend, ends);
  Buffer<std::uint64_t> keys(backend, whole.count);
  backend.for_each(whole.count, kernels::KeyByBin{lattice, whole.points.data(), group_ends.data(),
                                                  shift, keys.data()});
  order = enumerated(backend, whole.count);
  backend.sort_by_key(keys.data(), order.data(), whole.count);
  starts = Buffer<std::uint64_t>(backend, bins + 1);
  backend.for_each(bins + 1,
                   kernels::FindKeyStarts{keys.data(), whole.count, shift, starts.data()});
  points = gather(whole.points, order, whole.dimension);
  const auto inside = static_cast<Index>(starts.read(bins));
  binned = {lattice, inside, points.data(), order.data(), starts.data()};
  if (inside == whole.count) return;
  far_picks = slice(order, inside, whole.count - inside);
  far = select_points(whole, far_picks, filled(backend, far_picks.size(), 0));
}

GridSums::GridSums(const OperatorContext& context, const GridDesign& design, const Cloud& source,
                   const Cloud& support)
    : backend_(context.problem.backend()),
      monitor_(context.monitor),
      epsilon_(context.settings.epsilon),
      exact_(in_doubles(context)),
      design_(design),
      source_(source, design.source),
      support_(support, design.support) {
  for (int k = 0; k < kernels::kGriddedAxes; ++k) {
    const kernels::LatticeAxis axis = axes_of(design.source)[k];
    if (axis.coordinate < 0) continue;
    std::vector<double> positions(axis.nodes());
    for (int n = 0; n < axis.nodes(); ++n) positions[n] = axis.node(n);
    positions_[k] = Vec::from_host(backend_, positions);
  }
}

Vec GridSums::across_axes(Vec nodes) const {
  Vec next(backend_, nodes.size());
  Index outer = design_.source.groups;
  for (int k = 0; k < kernels::kGriddedAxes; ++k) {
    const Vec& positions = positions_[k];
    if (positions.empty()) continue;
    monitor_.poll();
    backend_.run_axis_pass({.outer = outer,
                            .inner = nodes.size() / outer / positions.size(),
                            .from = positions.data(),
                            .from_count = positions.size(),
                            .to = positions.data(),
                            .to_count = positions.size(),
                            .epsilon = design_.axis_epsilons[k],
                            .in = nodes.data(),
                            .out = next.data()});
    monitor_.count_pairs(nodes.size() * positions.size());
    std::swap(nodes, next);
    outer *= positions.size();
  }
  return nodes;
}

Vec GridSums::between_boxes(const Side& rows, const Side& columns,
                            const Potential& potential) const {
  const kernels::Lattice& lattice = columns.binned.lattice;
  const kernels::Middles middles = middles_of(rows.binned.lattice, lattice);
  monitor_.poll();
  Vec nodes(backend_, lattice.nodes());
  {
    Vec log_weights(backend_, columns.cloud.count);
    backend_.for_each(columns.binned.count, kernels::WeighBinned{columns.binned, middles, potential,
                                                                 epsilon_, log_weights.data()});
    backend_.for_each(nodes.size(), kernels::SpreadOntoNodes{
                                        {}, columns.binned, log_weights.data(), nodes.data()});
  }
  nodes = across_axes(std::move(nodes));
  Vec values = rows.far_picks.empty() ? Vec(backend_, rows.cloud.count)
                                      : filled(backend_, rows.cloud.count, kInfinity);
  backend_.for_each(
      rows.binned.count,
      kernels::GatherFromNodes{
          {}, rows.binned, middles, nodes.data(), epsilon_, design_.log_gain, values.data()});
  monitor_.count_pairs((rows.binned.count + columns.binned.count) * lattice.z.window *
                       lattice.y.window * lattice.x.window);
  return values;
}

Vec GridSums::softmin(Onto onto, const Potential& potential) const {
  const Side& rows = onto == Onto::source ? source_ : support_;
  const Side& columns = onto == Onto::source ? support_ : source_;
  Vec values = between_boxes(rows, columns, potential);
  if (!columns.far_picks.empty()) {
    const Vec own = gather(stored(backend_, potential, columns.cloud.count), columns.far_picks);
    const Vec from_far = exact_.softmin({onto, rows.cloud, columns.far}, own).values;
    const double rate = -1 / epsilon_;
    values =
        combine({{-epsilon_, log_add(combine({{rate, values}}), combine({{rate, from_far}}))}});
  }
  if (!rows.far_picks.empty())
    scatter(exact_.softmin({onto, rows.far, columns.cloud}, potential).values, rows.far_picks,
            values);
  return values;
}

}  // namespace sower
