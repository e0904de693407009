#pragma once

// Recognising a cloud that is a Cartesian product of axes, listed in nested loops.

#include "kernels/common/portable.hpp"

namespace sower::kernels {

/// Total k is minus the first point whose coordinate k differs from the first point's.
struct FirstChange : Maximised {
  const double* points;
  int dimension;

  SOWER_HD double operator()(Index i, int k) const {
    return points[i * dimension + k] != points[k] ? -static_cast<double>(i) : kIdentity;
  }
};

/// Counts the points whose coordinate `axis` is not what the nested loops would give.
struct OffGrid : Summed {
  const double* points;
  int dimension;
  int axis;
  Index stride;
  Index length;

  SOWER_HD double operator()(Index i, int /*k*/) const {
    const Index leader = i / stride % length * stride;
    return points[i * dimension + axis] != points[leader * dimension + axis] ? 1 : 0;
  }
};

struct CopyStrided {
  const double* in;
  Index in_stride;
  double* out;
  Index out_stride;
  SOWER_HD void operator()(Index i) const { out[i * out_stride] = in[i * in_stride]; }
};

}  // namespace sower::kernels
