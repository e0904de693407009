#include "host/softmin/grid_design.hpp"

#include <algorithm>
#include <numbers>

namespace sower {
namespace {

using kernels::kGriddedAxes;
using kernels::kPi;
using kernels::Lattice;
using kernels::LatticeAxis;

/// b, the correlation of a pair's two nodes. The error's formula holds up to this.
constexpr double kMostCorrelation = 1.0 / 3;
/// Of the slack. The gridding takes the rest.
constexpr double kRoundingShareOfSlack = 0.1;
/// The formula also needs kappa to be above a half, which any smaller error gives.
constexpr double kLoosestGridding = 1e-3;
/// Each takes about 50 bytes during a pass.
constexpr double kMostNodesPerPoint = 1.5;
constexpr double kNodesAlwaysAllowed = 1 << 21;

/// The trapezoid rule's, on one axis.
double aliasing(double variance) {
  const double decay = 2 * kPi * kPi * variance;
  return 4 * std::exp(-decay) + 5 * std::exp(-2 * (1 - kMostCorrelation) * decay);
}

/// What the two windows of one axis cut off. Each has one end at the clearance or beyond, and the
/// other at least a node further.
double truncation(double variance, double clearance) {
  const auto tail = [variance](double from) {
    return std::exp(-from * from / (2 * variance)) / std::sqrt(2 * kPi * variance) /
           -std::expm1(-from / variance);
  };
  constexpr double kOtherSum = 1.01;
  return 2 * kOtherSum * (tail(clearance) + tail(clearance + 1));
}

/// Rough counts of a CPU's vector instructions, for each double of a vector. Measured with AVX-512.
struct CpuWork {
  static constexpr double kMultiplyAdd = 0.22;
  static constexpr double kExponential = 4.5;
  static constexpr double kPerPoint = 150;
  static constexpr double kPerWindowNode = 6;
  static constexpr double kPerAxisNode = 25;
  /// A gather's last run of points is half empty, which is this many for each bin of either side.
  static constexpr double kIdlePointsPerBin = 4;
};

double work_per_point(const GridRequest& request, int window) {
  const int dimension = request.source.dimension;
  const double nodes = std::pow(window, dimension);
  // A GPU takes an exponential for each node, and shares no loads. That is an estimate.
  constexpr double kGpuSlowdown = 3;
  if (request.device.gpu) return nodes * kGpuSlowdown * request.device.double_penalty;
  return CpuWork::kPerPoint + nodes * CpuWork::kMultiplyAdd +
         dimension * window * CpuWork::kExponential;
}

double work_of_axis(const GridRequest& request, const Lattice& lattice, const LatticeAxis& axis) {
  const auto nodes = static_cast<double>(lattice.nodes());
  const double length = axis.nodes();
  if (request.device.gpu) return nodes * length * request.device.double_penalty;
  constexpr double kLinesInPanel = 16;
  constexpr double kOutputsInBlock = 40;
  const double padded = std::max(nodes, kLinesInPanel * length);
  const double per_pair = length * length > kernels::kMostAxisFactors
                              ? CpuWork::kExponential
                              : CpuWork::kMultiplyAdd + CpuWork::kExponential / kOutputsInBlock;
  return padded * (CpuWork::kPerAxisNode + length * per_pair) +
         length * length * CpuWork::kExponential;
}

double work_of(const GridRequest& request, const Lattice& lattice) {
  const int window = lattice.x.window;
  const double per_point = work_per_point(request, window);
  const double per_bin = request.device.gpu
                             ? 0
                             : std::pow(window, lattice.dimension) * CpuWork::kPerWindowNode +
                                   CpuWork::kIdlePointsPerBin * per_point;
  double work = 0;
  for (const Cloud* cloud : {&request.source, &request.support}) {
    work += static_cast<double>(cloud->count) * per_point +
            static_cast<double>(std::min(cloud->count, lattice.bins())) * per_bin;
  }
  for (const LatticeAxis& axis : {lattice.z, lattice.y, lattice.x})
    work += axis.coordinate < 0 ? 0 : work_of_axis(request, lattice, axis);
  return work;
}

/// Of exact sums for the points of one side that lie outside its box.
double work_outside(const GridRequest& request, Index outside, const Cloud& other) {
  constexpr double kPairsPerPoint = 60;
  if (outside == 0) return 0;
  const double within_group =
      static_cast<double>(outside) / static_cast<double>(other.group_count());
  return (within_group + kPairsPerPoint) * static_cast<double>(other.count) *
         request.device.double_penalty;
}

struct Boxes {
  const kernels::Box& source;
  const kernels::Box& support;
};

/// Every exponent is at most the cost across both boxes, or a window's range.
double rounding_within(const GridRequest& request, const Boxes& boxes) {
  constexpr double kRoundings = 16;
  double across = 0;
  for (int k = 0; k < request.source.dimension; ++k) {
    across += std::pow(std::max(boxes.source.high[k], boxes.support.high[k]) -
                           std::min(boxes.source.low[k], boxes.support.low[k]),
                       2);
  }
  return kRoundings * 0x1p-53 * (across / request.epsilon + kernels::kWidestWindowRange);
}

std::optional<GridDesign> lay_out(const GridRequest& request, const Boxes& boxes,
                                  const WindowShape& shape, int window, int bin_width) {
  const int dimension = request.source.dimension;
  const double variance = shape.variance;
  // How far the other side may pull a pair's centre from the point itself.
  const double pull = (window - bin_width + 1) / 2.0 - shape.clearance;
  if (pull <= 0) return std::nullopt;
  const Lattice blank{.dimension = dimension,
                      .groups = request.source.group_count(),
                      .sharpness = 1 / (2 * variance)};
  GridDesign design{blank, blank};
  design.source.box = boxes.source;
  design.support.box = boxes.support;
  const double most_nodes = std::max(
      kNodesAlwaysAllowed,
      kMostNodesPerPoint * static_cast<double>(request.source.count + request.support.count));
  auto nodes = static_cast<double>(blank.groups);
  double range = 0;
  constexpr std::array kAxes{&Lattice::z, &Lattice::y, &Lattice::x};
  for (int k = 0; k < dimension; ++k) {
    const auto half = [k](const kernels::Box& box) { return (box.high[k] - box.low[k]) / 2; };
    const double product =
        2 * variance * half(boxes.source) * half(boxes.support) / request.epsilon;
    const double b = std::min(kMostCorrelation, pull * pull / product);
    const double reach = std::sqrt(product / b);
    const double bins = std::max(1.0, std::ceil(2 * reach / bin_width));
    nodes *= (bins - 1) * bin_width + window;
    if (!(nodes <= most_nodes)) return std::nullopt;
    const int place = kGriddedAxes - dimension + k;
    for (Lattice* lattice : {&design.source, &design.support}) {
      const kernels::Box& box = lattice->box;
      lattice->*kAxes[place] = {.coordinate = k,
                                .window = window,
                                .bin_width = bin_width,
                                .bins = static_cast<int>(bins),
                                .middle = (box.low[k] + box.high[k]) / 2,
                                .scale = half(box) > 0 ? reach / half(box) : 0,
                                .bend = b / (2 * variance * (1 + b))};
    }
    const double coupling = b / (variance * (1 - b * b));
    design.axis_epsilons[place] = 2 / coupling;
    design.log_gain += std::log(2 * kPi * variance * std::sqrt(1 - b * b));
    const double furthest = (window + bin_width) / 2.0;
    range += coupling * (1 + b) * (reach + furthest) * furthest;
  }
  if (range > kernels::kWidestWindowRange) return std::nullopt;
  design.work = work_of(request, design.source);
  return design;
}

constexpr int kNarrowestWindow = 16;

}  // namespace

double WindowShape::error(int dimension) const {
  const double on_axis = aliasing(variance) + truncation(variance, clearance);
  return -dimension * std::log1p(-on_axis);
}

WindowShape WindowShape::within(double slack, int dimension) {
  constexpr double kStep = 1.01;
  const double each = -std::expm1(-std::min(slack, kLoosestGridding) / dimension) / 2;
  WindowShape shape{std::log(4 / each) / (2 * kPi * kPi)};
  while (aliasing(shape.variance) > each) shape.variance *= kStep;
  shape.clearance = std::sqrt(2 * shape.variance * std::log(1 / (2 * each)));
  while (truncation(shape.variance, shape.clearance) > each) shape.clearance *= kStep;
  return shape;
}

double least_grid_work(const GridRequest& request) {
  return static_cast<double>(request.source.count + request.support.count) *
         work_per_point(request, kNarrowestWindow);
}

std::optional<GridDesign> design_grid(const GridRequest& request) {
  const int dimension = request.source.dimension;
  const WindowShape shape =
      WindowShape::within((1 - kRoundingShareOfSlack) * request.slack, dimension);
  const int window_step = dimension == kGriddedAxes ? 8 : 16;
  std::optional<GridDesign> best;
  for (const NestedBoxes::Level& source : boxes_of(request.source).levels) {
    for (const NestedBoxes::Level& support : boxes_of(request.support).levels) {
      const Boxes boxes{source.box, support.box};
      if (rounding_within(request, boxes) > kRoundingShareOfSlack * request.slack) continue;
      const double exact = work_outside(request, source.outside, request.support) +
                           work_outside(request, support.outside, request.source);
      for (int window = kNarrowestWindow; window <= kernels::kWidestWindow; window += window_step) {
        // From a width of 2, a window's far end is a node further off than its near one.
        for (int bin_width = 2; bin_width <= window / 2; ++bin_width) {
          std::optional<GridDesign> design = lay_out(request, boxes, shape, window, bin_width);
          if (!design) continue;
          design->work += exact;
          if (!best || design->work < best->work) best = design;
        }
      }
    }
  }
  return best;
}

}  // namespace sower
