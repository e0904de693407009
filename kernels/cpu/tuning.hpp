#pragma once

#include "kernels/common/portable.hpp"

namespace sower::kernels::cpu {

/// With two vectors of rows, eight accumulators: enough to hide the latency of two FMA units.
inline constexpr Index kColumnBlock = 4;
/// A tile is 16 KiB with AVX-512, half of the smallest first-level cache.
inline constexpr Index kTileColumns = 128;
/// Rows that share each run of columns while it is in cache, and one proof of what to skip.
inline constexpr Index kBlockRows = 128;
/// Columns are culled for this many rows, then again for each quarter, down to a block.
inline constexpr Index kCulledRows = 16 * kBlockRows;
/// A pass with fewer blocks of rows than this slices its columns, to occupy every thread.
inline constexpr Index kFewestTasks = 64;
inline constexpr Index kFewestSliceColumns = 4096;
/// Less work than this takes longer to hand to another thread than to do.
inline constexpr Index kFewestThreadedPairs = Index{1} << 18;
inline constexpr Index kElementGrain = 4096;
inline constexpr Index kLoopingGrain = 32;

/// A strip is this many whole rows of the plan, kept so that they can be summed both ways.
inline constexpr Index kStripRows = 4;
/// Columns are packed in blocks of two of the widest vectors, and share a reference in runs.
inline constexpr Index kStripBlock = 32;
inline constexpr Index kStripRun = 16 * kStripBlock;
inline constexpr Index kFewestStripColumns = 64;
/// A core's share of the last cache. Beyond it, evaluating each pair twice is quicker.
inline constexpr Index kMostStripBytes = Index{1} << 22;
inline constexpr Index kMostStripTasks = 64;

/// Points that a gridded pass hands to a thread at once, and nodes.
inline constexpr Index kGriddedGrain = 4096;
inline constexpr Index kNodeGrain = 16384;
/// A task that spreads has nodes of its own, and does this many multiply-adds for each of them.
inline constexpr Index kSpreadWorkPerNode = 400;
inline constexpr Index kMostSpreadTasks = 64;

/// Rows that share each block of columns in a coarse screen.
inline constexpr Index kCoarseTaskRows = 128;
inline constexpr Index kListEntriesPerTask = 16384;
/// A single distance fills vectors from this many coordinates.
inline constexpr int kFewestVectorDimensions = 16;

/// A tile of observations: in ten dimensions it fills half of a first-level cache. It is laid out
/// once for this many components, and a task has about this many pairs.
inline constexpr Index kRatioRows = 128;
inline constexpr Index kRatioColumns = 128;
inline constexpr Index kRatioTaskPairs = Index{1} << 16;

/// For an operation that reads every coordinate of a point.
inline Index grain_of_points(int dimension) {
  return greater(kLoopingGrain, kElementGrain / (1 + dimension / 4));
}

/// A tile this far below a row's largest exponent is not exponentiated. Even 2^31 such columns
/// stay below the rounding of a sum.
template <class Real>
inline constexpr Real kNegligibleExponent = sizeof(Real) == 4 ? -55 : -84;

/// Samples drawn at once: their arrays stay in the first-level cache.
inline constexpr Index kSampleRun = 512;
/// How many samples ahead a point is fetched, which covers the latency of main memory.
inline constexpr Index kSamplesAhead = 24;
/// Samples evaluated, by all threads, before their owners apply them.
inline constexpr Index kSampleRound = 128 * kSampleRun;
/// Crossed draws take longer than a sample to pack, so less of a lead covers the same latency.
inline constexpr Index kCrossedDrawsAhead = 12;

}  // namespace sower::kernels::cpu
