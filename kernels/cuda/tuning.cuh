#pragma once

// These follow from the hardware's limits and from the compiler's output. They have not been
// tuned by timing on a GPU. Those that shape only a launch are in kernels/launch_tuning.hpp.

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

/// Means that one thread accumulates; wider requests repeat the pass along the grid's z.
inline constexpr int kMeansPerPass = 4;
/// Folds between moving a float sum into a double, which most GPUs add 64 times more slowly.
inline constexpr int kFoldsPerFlush = 16;

/// A draw scans one of this many slices of its row in doubles, once the tiles have summed them all.
inline constexpr Index kDrawSlices = 128;

inline constexpr Index kFunctorTileRows = 4096;

inline constexpr int kAxisThreads = 128;
inline constexpr int kReduceThreads = 128;
inline constexpr int kReduceElementsPerThread = 8;
inline constexpr int kMostReduceBlocks = 512;
/// For each multiprocessor. Without this bound, ptxas spills registers to make room for more.
inline constexpr int kResidentReduceBlocks = 4;
/// An accumulation holds a whole struct of totals in registers.
inline constexpr int kResidentAccumulatingBlocks = 2;
/// Scratch for a reduction comes in steps of this many totals, so that it keeps its size while
/// Anderson's history grows.
inline constexpr int kReservedTotals = 72;

/// A small problem's kernel lies in shared memory up to this size: 64 x 64, with its odd stride.
inline constexpr int kSharedKernelEntries = 64 * 65;
/// Of all the blocks that solve small problems. With less room, each takes several in turn.
inline constexpr Index kMostWorkspaceBytes = Index{1} << 30;

inline constexpr int kSampleThreads = 128;
/// Draws in flight for each point. More would only repeat each other's compare-and-swap.
inline constexpr Index kDrawsInFlightPerPoint = 2;

/// One warp crosses a block in up to three dimensions, so that a block of 128 draws fills its tile.
inline constexpr int kNarrowCrossingThreads = kWarp;
/// The gathered points of the blocks in flight may take this much for each point of the problem,
/// or else about a second-level cache. Each multiprocessor gets one block whatever it takes.
inline constexpr Index kCrossingBytesPerPoint = 48;
inline constexpr Index kLeastCrossingBytes = Index{32} << 20;

}  // namespace sower::kernels::cuda
