#pragma once

// Every operation but the tuned passes and steps. Each is written once, as a functor in common/; a
// back end only says how to run a functor over a range. The CPU has SIMD forms of a few, as
// run_tuned().

#include "kernels/common/cell_ops.hpp"
#include "kernels/common/family_ops.hpp"
#include "kernels/common/grid_ops.hpp"
#include "kernels/common/gridding.hpp"
#include "kernels/common/input_ops.hpp"
#include "kernels/common/level_ops.hpp"
#include "kernels/common/measurement_ops.hpp"
#include "kernels/common/noise_ops.hpp"
#include "kernels/common/plan_ops.hpp"
#include "kernels/common/probe_ops.hpp"
#include "kernels/common/row_pass.hpp"
#include "kernels/common/sampling.hpp"
#include "kernels/common/sparse_ops.hpp"
#include "kernels/common/stream_ops.hpp"
#include "kernels/common/sweep_ops.hpp"
#include "kernels/common/tree_ops.hpp"
#include "kernels/common/vector_ops.hpp"

#include <variant>

namespace sower::kernels {

/// Called for each element. The operations are listed by their headers.
using ElementOp = std::variant<
    // vector_ops.hpp
    Combine, Exponential, ExponentialLessOne, Logarithm, LogAdd, SubtractTotal, DivideByTotal,
    FillGaps, ReplaceNonFinite, Gather<double>, Gather<Id>, Scatter, Enumerate, Multiply, RaiseTo,
    Larger, FindKeyStarts,
    // input_ops.hpp
    Widen, Divide, ScaleForCosine, PlaceOnSphere, Centre, ScaleCoordinates, SquaredNorms,
    MarkStrandedRows, HashPoints, OccupySlots, MarkDistinct, MergeEqualPoints, InvertPermutation,
    // pair_pass.hpp and sweep_ops.hpp
    StorePotential, SoftminFromMass, StoreIterate, StoreWeights, AddLogNormaliser, TiltRows,
    // sampling.hpp
    AliasImbalance, FillAliasTable, MarkPositive, FillDrawOdds, ReweighDraws, QuantiseLaw,
    DrawStratified, StoreLaw,
    // probe_ops.hpp
    SelectPoints, SamplePoints, FindGroupStarts, CompareProbes,
    // measurement_ops.hpp and stream_ops.hpp
    ExpectedGradient, ScaleProbes, WeighPartners, JoinBatches, StepColumns, LimitScales,
    // family_ops.hpp and grid_ops.hpp
    SparseProduct, SparseLogProduct, SoftminWithinGroups, CopyStrided,
    // noise_ops.hpp
    SummariseRows, SumColumns, SumProducts, SumSlices, SurveyLikelihoods, ListObservations,
    NoiseCosts, WhitenPoints,
    // gridding.hpp
    KeyByBin, WeighBinned, SpreadOntoNodes, GatherFromNodes,
    // sparse_ops.hpp
    KeyPairs, OwnersOfKeys, CostsOfPairs, RetainPairs,
    // cell_ops.hpp and level_ops.hpp
    MarkCells, NumberCells, StoreSuspects,
    // plan_ops.hpp
    TabulateCosts, ExponentiateCosts, ScorePairs, TopColumns, ColumnsAbove, MeanCostGradients>;

/// Each total has a term of its own for each element.
using ReduceOp =
    std::variant<WeightedSum, WeightedSquares, ResidualProducts, Largest, ShiftedExponentials,
                 Divergence, DivergencesFrom, LastNonFinite, FirstOutside, FirstChange, OffGrid,
                 HashedValues, CountPositive, MeanMove, FurthestCoordinates, CountOutside>;

/// Several sums from one visit to each element, which may store values too. Such a functor has:
///
///     Totals                           empty when constructed, with a static join(x, y)
///     add(Totals&, Index i) const
///     finish(const Totals&) const      called once, on the device, to store the result
using Accumulation =
    std::variant<Normalise, SweepTerms, TargetTerms, LowerThresholds, WeighPotentials,
                 SurveyExtension, FindHiddenRows, PinRows, PinColumns, DescribePoints, SumMoves>;

/// The same for each of many ranges of elements. It has begin(segment) and end(segment), and its
/// add(totals, segment, i) and finish(totals, segment) are told which.
using SegmentAccumulation = std::variant<RepresentCells, SoftminOfRows, SoftminOfLists>;

}  // namespace sower::kernels
