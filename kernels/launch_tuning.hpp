#pragma once

#include "kernels/common/portable.hpp"

namespace sower::kernels {

/// The CUDA back end's constants that need no new build, so that a benchmark can sweep them. They
/// follow from the hardware's limits, and have not been tuned by timing on a GPU.
struct LaunchTuning {
  /// Columns are sliced until there are this many blocks a multiprocessor, so that the last,
  /// partial wave is a small part of a pass.
  Index pass_blocks_per_multiprocessor = 32;
  /// MergeSlices loops over a row's slices in one thread.
  Index most_slices = 256;
  /// A functor's costs are written in tiles that fit the second-level cache of an A100 or H100.
  Index functor_tile_entries = Index{1} << 22;
  /// A multiprocessor's resident threads, which is what hides the latency of random access.
  Index sample_threads_per_multiprocessor = 2048;
  /// What a multiprocessor's registers hold of the kernel for crossed draws.
  Index crossing_threads_per_multiprocessor = 512;
  /// A point that is drawn this many times as often as the mean point of the larger side pools its
  /// steps. Its compare-and-swaps would otherwise queue up, and hold back the whole batch.
  Index crowding = 8;
};

}  // namespace sower::kernels
