#pragma once

// Every operation but the tuned passes and steps. Each is written once, as a functor in common/; a
// back end only says how to run a functor over a range.

#include "kernels/common/family_ops.hpp"
#include "kernels/common/grid_ops.hpp"
#include "kernels/common/input_ops.hpp"
#include "kernels/common/plan_ops.hpp"
#include "kernels/common/sampling.hpp"
#include "kernels/common/tree_ops.hpp"
#include "kernels/common/vector_ops.hpp"

#include <variant>

namespace sower::kernels {

using ElementOp =
    std::variant<Combine, Exponential, Logarithm, LogAdd, ExpectedGradient, ReplaceNonFinite,
                 Gather<double>, Gather<Id>, Scatter, Enumerate, Widen, Divide, ScaleForCosine,
                 PlaceOnSphere, Centre, SquaredNorms, MarkStrandedRows, HashPoints, MarkDistinct,
                 MergeEqualPoints, InvertPermutation, TabulateCosts, AliasImbalance, FillAliasTable,
                 MarkPositive, FillDrawOdds, QuantiseLaw, DrawStratified, ChooseSplitAxes,
                 KeyByAxis, ScoreSplits, MarkAbove, NumberCells, SumCells, DrawFromCells,
                 CellCentroids, CopyStrided, Multiply, RaiseTo, ScaleCoordinates, SparseProduct,
                 SparseLogProduct, SoftminWithinGroups, GaussianCosts, ExponentiateCosts,
                 TopColumns, ColumnsAbove, DrawColumns, MeanCostGradients>;

using ReduceOp =
    std::variant<WeightedSum, InnerProducts, Largest, ShiftedExponentials, Divergence,
                 LastNonFinite, FirstOutside, CountAbove, FirstChange, OffGrid, HashedValues>;

}  // namespace sower::kernels
