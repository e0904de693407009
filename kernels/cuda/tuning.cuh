#pragma once

// These follow from the hardware's limits and from the compiler's output. They have not been
// tuned by timing on a GPU.

#include "kernels/common/portable.hpp"

namespace sower::kernels::cuda {

inline constexpr int kWarp = 32;

/// Points of up to three coordinates and a bias fill one 16-byte load of floats.
inline constexpr int kNarrowDimensions = 3;
inline constexpr int kNarrowThreads = 128;
/// Four rows a thread share each load from shared memory, which then costs 1/4 issue slot a pair.
inline constexpr int kNarrowRows = 4;

/// The wide kernel is a matrix product's: 16 x 16 threads, each with a square of accumulators.
inline constexpr int kWideSide = 16;
inline constexpr int kWideThreads = kWideSide * kWideSide;
/// Coordinates staged at once: one 16-byte load a thread and side, and the depth of a TF32 mma.
inline constexpr int kWideDepth = 8;

/// Every kernel's tile of columns divides this, and the columns are padded to it.
inline constexpr int kTileColumns = 128;
/// Rows that share one proof of which tiles to skip. Every kernel's block of rows divides it.
inline constexpr int kCulledRows = 512;

/// Columns are sliced until there are this many blocks a multiprocessor, so that the last,
/// partial wave is a small part of a pass.
inline constexpr int kBlocksPerMultiprocessor = 32;
/// MergeSlices loops over a row's slices in one thread.
inline constexpr int kMostSlices = 256;

/// Means that one thread accumulates; wider requests repeat the pass along the grid's z.
inline constexpr int kMeansPerPass = 4;
/// Folds between moving a float sum into a double, which most GPUs add 64 times more slowly.
inline constexpr int kFoldsPerFlush = 16;

/// A functor's costs are written in tiles that fit the second-level cache of an A100 or H100.
inline constexpr Index kFunctorTileEntries = Index{1} << 22;
inline constexpr Index kFunctorTileRows = 4096;

inline constexpr int kAxisThreads = 128;
inline constexpr int kReduceThreads = 128;
inline constexpr int kReduceElementsPerThread = 8;
inline constexpr int kMostReduceBlocks = 512;
/// For each multiprocessor. Without this bound, ptxas spills registers to make room for more.
inline constexpr int kResidentReduceBlocks = 4;

inline constexpr int kSampleThreads = 128;
/// A multiprocessor's resident threads, which is what hides the latency of random access.
inline constexpr int kSampleThreadsPerMultiprocessor = 2048;
/// Threads in flight for each point. More would only repeat each other's compare-and-swap.
inline constexpr double kSampleThreadsPerPoint = 2;

/// Memory that a device's pool keeps between solves, which saves mapping it again.
inline constexpr std::uint64_t kRetainedBytes = std::uint64_t{512} << 20U;

}  // namespace sower::kernels::cuda
