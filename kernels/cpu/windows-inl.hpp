// Spreading and gathering. The points of a bin share a window, so both are matrix products.
#if defined(SOWER_CPU_WINDOWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_WINDOWS_INL
#undef SOWER_CPU_WINDOWS_INL
#else
#define SOWER_CPU_WINDOWS_INL
#endif

#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/grid_kernels.hpp"
#include "kernels/cpu/log-inl.hpp"
#include "kernels/cpu/products-inl.hpp"

#include <algorithm>

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

inline constexpr Index kNodeLanes = HWY_LANES(double);

/// Calls visit(bin, begin, end) for each bin's part of those points.
template <class Visit>
HWY_INLINE void for_each_bin(const BinnedPoints& binned, Index begin, Index end,
                             const Visit& visit) {
  for (Index bin = binned.bin_at(begin); begin < end; ++bin) {
    const Index stop = lesser(end, binned.start(bin + 1));
    if (stop > begin) visit(bin, begin, stop);
    begin = stop;
  }
}

/// 2^(bias - bits * gap^2)
HWY_INLINE Vec<double> bell(Vec<double> gap, double bits, double bias = 0) {
  const Tag<double> d;
  return power_of_two<double>(hn::NegMulAdd(hn::Mul(gap, gap), hn::Set(d, bits), hn::Set(d, bias)));
}

/// 2^n, for an integer that is not positive.
HWY_INLINE Vec<double> whole_power(Vec<double> n) {
  return split_power_of_two<double>(floor_exponent<double>(n),
                                    hn::Set(Tag<double>(), kRounder<double>))
      .whole;
}

struct ScaledVector {
  Vec<double> sum;
  Vec<double> reference;

  HWY_INLINE static ScaledVector at(const ScaledNodes& nodes, Index node) {
    const Tag<double> d;
    return {hn::LoadU(d, nodes.sums + (node - nodes.first)),
            hn::LoadU(d, nodes.references + (node - nodes.first))};
  }

  HWY_INLINE void add_to(const ScaledNodes& nodes, Index node) const {
    const Tag<double> d;
    const ScaledVector held = at(nodes, node);
    const auto top = hn::Max(reference, held.reference);
    const auto kept = hn::Mul(held.sum, whole_power(hn::Sub(held.reference, top)));
    hn::StoreU(hn::MulAdd(sum, whole_power(hn::Sub(reference, top)), kept), d,
               nodes.sums + (node - nodes.first));
    hn::StoreU(top, d, nodes.references + (node - nodes.first));
  }
};

/// Lanes are nodes along x. A layer is two planes of a window side by side, or its only one.
class Spreader {
 public:
  explicit Spreader(const SpreadOntoNodes& spread)
      : spread_(spread),
        lattice_(spread.columns.lattice),
        planes_(lesser(lattice_.z.window, 2)),
        layer_width_(planes_ * lattice_.x.window),
        size_(Index{lattice_.z.window} * lattice_.y.window * lattice_.x.window),
        window_(allocate_aligned<double>(size_)),
        weights_(allocate_aligned<double>(kGriddedAxes * kRun * kWidestWindow)),
        layer_weights_(allocate_aligned<double>(kRun * layer_width_)) {}

  void add_bin(Index bin, Index begin, Index end, const ScaledNodes& nodes) {
    const double* logs = spread_.log_weights;
    const double top = std::ceil(kLog2E * *std::max_element(logs + begin, logs + end));
    if (top == -kInfinity) return;
    const Lattice::Place corner = lattice_.corner(bin);
    std::fill_n(window_.get(), size_, 0.0);
    const Index run = divide_up(end - begin, divide_up(end - begin, kRun));
    for (Index first = begin; first < end; first += run) {
      const Index count = lesser(run, end - first);
      weigh(first, count, corner, top);
      for (Index z = 0; z < lattice_.z.window; z += planes_) add_layer(z, count);
    }
    hand_in(corner, top, nodes);
  }

 private:
  /// The points whose weights stay in the first-level cache together.
  static constexpr Index kRun = 40;

  [[nodiscard]] double* weights(Index axis, Index p) const {
    return &weights_[(axis * kRun + p) * kWidestWindow];
  }

  void weigh(Index first, Index count, const Lattice::Place& corner, double top) {
    const Tag<double> d;
    const double bits = kLog2E * lattice_.sharpness;
    const auto steps = hn::Iota(d, 0);
    const auto along = [&](Index k, const LatticeAxis& axis, int first_node) HWY_ATTR {
      for (Index p = 0; p < count; ++p) {
        const double gap = axis.node(first_node) - axis.position(spread_.columns.point(first + p));
        const double bias = k == 2 ? kLog2E * spread_.log_weights[first + p] - top : 0;
        for (Index n = 0; n < axis.window; n += kNodeLanes) {
          hn::Store(bell(hn::Add(steps, hn::Set(d, gap + static_cast<double>(n))), bits, bias), d,
                    weights(k, p) + n);
        }
      }
    };
    along(0, lattice_.z, corner.z);
    along(1, lattice_.y, corner.y);
    along(2, lattice_.x, corner.x);
  }

  void add_layer(Index z, Index count) {
    const Tag<double> d;
    const Index width = lattice_.x.window;
    const Index height = lattice_.y.window;
    const Index layer_width = layer_width_;
    double* HWY_RESTRICT products = layer_weights_.get();
    for (Index p = 0; p < count; ++p) {
      const auto near = hn::Set(d, weights(0, p)[z]);
      const auto far = hn::Set(d, weights(0, p)[z + planes_ - 1]);
      const double* along_x = weights(2, p);
      double* out = products + p * layer_width;
      for (Index x = 0; x < width; x += kNodeLanes) {
        const auto weight = hn::Load(d, along_x + x);
        hn::Store(hn::Mul(weight, near), d, out + x);
        hn::Store(hn::Mul(weight, far), d, out + layer_width - width + x);
      }
    }
    double* layer = &window_[z * height * width];
    for (Index x = 0; x < layer_width; x += 2 * kNodeLanes) {
      if (height == 1) add_rows<1>(0, x, count, layer);
      for (Index y = 0; y + kProductRows <= height; y += kProductRows)
        add_rows<kProductRows>(y, x, count, layer);
    }
  }

  template <Index Rows>
  HWY_INLINE void add_rows(Index y, Index x, Index count, double* layer) const {
    ProductBlock<double, Rows> block;
    block.add({weights(1, 0) + y, 1, kWidestWindow}, &layer_weights_[x], layer_width_, count);
    block.add_to(layer + y * layer_width_ + x, layer_width_);
  }

  void hand_in(const Lattice::Place& corner, double top, const ScaledNodes nodes) const {
    const Tag<double> d;
    const Index width = lattice_.x.window;
    const Index height = lattice_.y.window;
    const Index line_stride = lattice_.x.nodes();
    for (int z = 0; z < lattice_.z.window; ++z) {
      const Index plane = lattice_.node_number({corner.group, corner.z + z, corner.y, corner.x});
      const double* sums = &window_[((z - z % planes_) * height + z % planes_) * width];
      for (Index y = 0; y < height; ++y, sums += layer_width_) {
        for (Index x = 0; x < width; x += kNodeLanes) {
          ScaledVector{hn::Load(d, sums + x), hn::Set(d, top)}.add_to(nodes,
                                                                      plane + y * line_stride + x);
        }
      }
    }
  }

  const SpreadOntoNodes& spread_;
  const Lattice& lattice_;
  Index planes_;
  Index layer_width_;
  Index size_;
  hwy::AlignedFreeUniquePtr<double[]> window_;
  hwy::AlignedFreeUniquePtr<double[]> weights_;
  hwy::AlignedFreeUniquePtr<double[]> layer_weights_;
};

inline void spread_points(const SpreadOntoNodes& spread, Index begin, Index end,
                          const ScaledNodes& nodes) {
  Spreader spreader(spread);
  for_each_bin(spread.columns, begin, end, [&](Index bin, Index first, Index stop) HWY_ATTR {
    spreader.add_bin(bin, first, stop, nodes);
  });
}

inline void add_nodes(const ScaledNodes& from, const ScaledNodes& to, Index begin, Index end) {
  for (Index node = begin; node < end; node += kNodeLanes)
    ScaledVector::at(from, node).add_to(to, node);
}

inline void take_logs(const ScaledNodes& nodes, Index begin, Index end) {
  for (Index node = begin; node < end; node += kNodeLanes) {
    const auto [sum, reference] = ScaledVector::at(nodes, node);
    hn::StoreU(log_of_scaled(sum, reference), Tag<double>(), nodes.sums + (node - nodes.first));
  }
}

/// Lanes are points.
class Gatherer {
 public:
  explicit Gatherer(const GatherFromNodes& gather)
      : gather_(gather),
        lattice_(gather.rows.lattice),
        size_(Index{lattice_.z.window} * lattice_.y.window * lattice_.x.window),
        window_(allocate_aligned<double>(size_)),
        weights_(allocate_aligned<double>(kGriddedAxes * kWidestWindow * kPoints)) {}

  void read_bin(Index bin, Index begin, Index end) {
    const Tag<double> d;
    const Lattice::Place corner = lattice_.corner(bin);
    const double top = load_window(corner);
    for (Index first = begin; first < end; first += kPoints) {
      const Index count = lesser(kPoints, end - first);
      weigh(0, lattice_.z, corner.z, first, count);
      weigh(1, lattice_.y, corner.y, first, count);
      weigh(2, lattice_.x, corner.x, first, count);
      HWY_ALIGN double sums[kPoints];
      (this->*(lattice_.y.window == 1 ? &Gatherer::sum<1> : &Gatherer::sum<kProductRows>))(sums);
      for (Index p = 0; p < kPoints; p += kNodeLanes)
        hn::Store(log_of_scaled(hn::Load(d, sums + p), hn::Set(d, top)), d, sums + p);
      for (Index p = 0; p < count; ++p) gather_.store(first + p, sums[p]);
    }
  }

 private:
  static constexpr Index kPoints = 2 * kNodeLanes;

  [[nodiscard]] double* weights(Index axis, Index node) const {
    return &weights_[(axis * kWidestWindow + node) * kPoints];
  }

  /// Over its largest value, whose base-2 logarithm it returns.
  double load_window(const Lattice::Place& corner) {
    const Tag<double> d;
    const Index width = lattice_.x.window;
    const Index line_stride = lattice_.x.nodes();
    HWY_ALIGN double bends[kWidestWindow];
    for (int x = 0; x < width; ++x) bends[x] = lattice_.x.bend_at(corner.x + x);
    double line_bends[kWidestWindow];
    for (int y = 0; y < lattice_.y.window; ++y) line_bends[y] = lattice_.y.bend_at(corner.y + y);
    auto largest = hn::Set(d, kNoExponent<double>);
    double* HWY_RESTRICT out = window_.get();
    for (int z = corner.z; z < corner.z + lattice_.z.window; ++z) {
      const double* line =
          gather_.nodes + lattice_.node_number({corner.group, z, corner.y, corner.x});
      const double plane_bend = lattice_.z.bend_at(z);
      for (int y = 0; y < lattice_.y.window; ++y, line += line_stride, out += width) {
        const auto bend = hn::Set(d, plane_bend + line_bends[y]);
        for (Index x = 0; x < width; x += kNodeLanes) {
          const auto value = hn::Add(hn::LoadU(d, line + x), hn::Add(hn::Load(d, bends + x), bend));
          hn::Store(value, d, out + x);
          largest = hn::Max(largest, value);
        }
      }
    }
    const auto top = hn::MaxOfLanes(d, largest);
    for (double* slot = window_.get(); slot < out; slot += kNodeLanes) {
      hn::Store(power_of_two<double>(hn::Mul(hn::Sub(hn::Load(d, slot), top), hn::Set(d, kLog2E))),
                d, slot);
    }
    return kLog2E * hn::GetLane(top);
  }

  /// Spare lanes repeat the last point.
  void weigh(Index k, const LatticeAxis& axis, int first_node, Index first, Index count) {
    const Tag<double> d;
    const double bits = kLog2E * lattice_.sharpness;
    HWY_ALIGN double gaps[kPoints];
    for (Index p = 0; p < kPoints; ++p) {
      gaps[p] =
          axis.node(first_node) - axis.position(gather_.rows.point(first + lesser(p, count - 1)));
    }
    for (int n = 0; n < axis.window; ++n) {
      for (Index p = 0; p < kPoints; p += kNodeLanes)
        hn::Store(bell(hn::Add(hn::Load(d, gaps + p), hn::Set(d, n)), bits), d, weights(k, n) + p);
    }
  }

  template <Index Rows>
  void sum(double* sums) const {
    const Tag<double> d;
    const Index width = lattice_.x.window;
    const double* line = window_.get();
    Vec<double> totals[2] = {hn::Zero(d), hn::Zero(d)};
    for (Index z = 0; z < lattice_.z.window; ++z) {
      Vec<double> plane[2] = {hn::Zero(d), hn::Zero(d)};
      for (Index y = 0; y < lattice_.y.window; y += Rows, line += Rows * width) {
        ProductBlock<double, Rows> block;
        block.add({line, width, 1}, weights(2, 0), kPoints, width);
        for (Index r = 0; r < Rows; ++r) {
          for (Index v = 0; v < 2; ++v) {
            plane[v] = hn::MulAdd(block.sums[r][v], hn::Load(d, weights(1, y + r) + v * kNodeLanes),
                                  plane[v]);
          }
        }
      }
      for (Index v = 0; v < 2; ++v)
        totals[v] = hn::MulAdd(plane[v], hn::Load(d, weights(0, z) + v * kNodeLanes), totals[v]);
    }
    for (Index v = 0; v < 2; ++v) hn::Store(totals[v], d, sums + v * kNodeLanes);
  }

  const GatherFromNodes& gather_;
  const Lattice& lattice_;
  Index size_;
  hwy::AlignedFreeUniquePtr<double[]> window_;
  hwy::AlignedFreeUniquePtr<double[]> weights_;
};

inline void gather_points(const GatherFromNodes& gather, Index begin, Index end) {
  Gatherer gatherer(gather);
  for_each_bin(gather.rows, begin, end, [&](Index bin, Index first, Index stop) HWY_ATTR {
    gatherer.read_bin(bin, first, stop);
  });
}

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
