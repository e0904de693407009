#pragma once

#include "host/softmin/dense.hpp"
#include "host/softmin/grid_design.hpp"

namespace sower {

/// Two clouds, binned once for any number of gridded passes between them. They must outlive it.
class GridSums {
 public:
  /// It waits for the device.
  GridSums(const OperatorContext& context, const GridDesign& design, const Cloud& source,
           const Cloud& support);

  [[nodiscard]] Vec softmin(Onto onto, const Potential& potential) const;

 private:
  struct Side {
    Side(const Cloud& whole, const kernels::Lattice& lattice);

    const Cloud& cloud;
    Buffer<Id> order;
    Buffer<std::uint64_t> starts;
    Vec points;
    kernels::BinnedPoints binned{};
    /// The points outside the box.
    Buffer<Id> far_picks;
    Cloud far;
  };

  [[nodiscard]] Vec between_boxes(const Side& rows, const Side& columns,
                                  const Potential& potential) const;
  [[nodiscard]] Vec across_axes(Vec nodes) const;

  Backend& backend_;
  Monitor& monitor_;
  double epsilon_;
  /// In doubles, for the points outside.
  DenseOperator exact_;
  GridDesign design_;
  Side source_;
  Side support_;
  /// Of the nodes along z, y and x, which both lattices share.
  std::array<Vec, kernels::kGriddedAxes> positions_;
};

}  // namespace sower
