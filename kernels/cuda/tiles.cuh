#pragma once

// How a block of threads computes the base-2 exponents of its rows against a tile of columns.
// Each class here gives:
//   kThreads, kBlockRows, kColumns   the block, its rows and a tile's columns
//   kRows, row(r)                    a thread's rows within the block
//   kLanesPerRow                     adjacent lanes that share a row
//   kWarpsPerRow, warp_in_row()      warps that share a row; each writes a slice of its own
//   kRun                             the columns that a thread folds at once
//   visit(first_column, fold)        calls fold(exponents[kRows][kRun], column_of) over the tile

#include "kernels/common/pair_pass.hpp"
#include "kernels/cuda/instructions.cuh"
#include "kernels/cuda/tuning.cuh"

namespace sower::kernels::cuda {

enum class Form : std::uint8_t { product, squared, euclidean, manhattan, arc };

template <class Real>
struct TileInput {
  PairPass pass;
  /// Scaled and zero-padded; a column's bias is last in its record.
  const Real* row_records = nullptr;
  const Real* column_records = nullptr;
  int stride = 0;
  Real arc_factor = 0;
  /// For a functor: the costs of the pass, row-major.
  const double* costs = nullptr;
};

inline bool is_narrow(const PairPass& pass) { return pass.cost.dimension <= kNarrowDimensions; }

template <class Real>
int record_stride(const PairPass& pass) {
  if (is_narrow(pass)) return kNarrowDimensions + 1;
  return static_cast<int>(round_up(pass.cost.dimension, kWideDepth)) + Packet<Real>::kSize;
}

template <Form F, class Real>
__device__ __forceinline__ Real start_exponent(Real bias) {
  return F == Form::euclidean ? Real{0} : bias;
}

template <Form F, class Real>
__device__ __forceinline__ Real add_coordinate(Real total, Real x, Real y) {
  if constexpr (F == Form::product) {
    return total + x * y;
  } else {
    constexpr CostKind kKind = F == Form::manhattan ? CostKind::manhattan : CostKind::squared;
    return total - coordinate_term<kKind>(x, y);
  }
}

template <Form F, class Real>
__device__ __forceinline__ Real finish_exponent(Real total, Real bias) {
  return F == Form::euclidean ? bias - std::sqrt(-total) : total;
}

/// Up to three dimensions: rows stay in registers, and every thread reads the same column.
template <class Real, Form F, int Threads = kNarrowThreads>
class NarrowTiles {
 public:
  static constexpr int kThreads = Threads;
  static constexpr int kRows = kNarrowRows;
  static constexpr int kBlockRows = kThreads * kRows;
  static constexpr int kColumns = kThreads;
  static constexpr int kLanesPerRow = 1;
  static constexpr int kWarpsPerRow = 1;
  /// Columns between two checks for overflow: as many as registers allow.
  static constexpr int kRun = sizeof(Real) == 4 && F != Form::arc ? 16 : 4;

  __device__ __forceinline__ NarrowTiles(const TileInput<Real>& input, Index first_row)
      : input_(input) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      rows_[r] = reinterpret_cast<const Record*>(input.row_records)[first_row + row(r)];
    }
  }

  __device__ static int row(int r) { return r * kThreads + static_cast<int>(threadIdx.x); }
  __device__ static int warp_in_row() { return 0; }

  template <class Fold>
  __device__ __forceinline__ void visit(Index first_column, Fold& fold) {
    // Two stages, so that one barrier a tile keeps the writers clear of the slowest reader.
    __shared__ Record stages[2][kColumns];
    Record* columns = stages[stage_];
    stage_ ^= 1;
    columns[threadIdx.x] =
        reinterpret_cast<const Record*>(input_.column_records)[first_column + threadIdx.x];
    __syncthreads();  // narrow stage written
#pragma unroll 1
    for (int first = 0; first < kColumns; first += kRun) {
      Real exponents[kRows][kRun];
#pragma unroll
      for (int c = 0; c < kRun; ++c) {
        const Record column = columns[first + c];
#pragma unroll
        for (int r = 0; r < kRows; ++r) exponents[r][c] = exponent(rows_[r].values, column.values);
      }
      fold(exponents, [&](int c) { return first_column + first + c; });
    }
  }

 private:
  struct alignas(16) Record {
    Real values[kNarrowDimensions + 1];
  };

  __device__ __forceinline__ Real exponent(const Real* x, const Real* y) const {
    const Real bias = y[kNarrowDimensions];
    if constexpr (F == Form::arc) {
      return bias - input_.arc_factor * angle_between(x, y);
    } else {
      Real total = start_exponent<F>(bias);
#pragma unroll
      for (int k = 0; k < kNarrowDimensions; ++k) total = add_coordinate<F>(total, x[k], y[k]);
      return finish_exponent<F>(total, bias);
    }
  }

  const TileInput<Real>& input_;
  Record rows_[kRows];
  int stage_ = 0;
};

/// A square tile over 16 x 16 threads. A thread's rows, like its columns, are two packets half a
/// tile apart, which a warp reads from shared memory without a bank conflict.
template <class Real>
struct SquareLayout {
  static constexpr int kPacket = Packet<Real>::kSize;
  static constexpr int kThreads = kWideThreads;
  static constexpr int kRows = 2 * kPacket;
  static constexpr int kRun = kRows;
  static constexpr int kBlockRows = kWideSide * kRows;
  static constexpr int kColumns = kBlockRows;
  static constexpr int kLanesPerRow = kWideSide;
  static constexpr int kWarpsPerRow = 1;

  __device__ static int row(int r) { return place(static_cast<int>(threadIdx.x) / kWideSide, r); }
  __device__ static int column(int c) {
    return place(static_cast<int>(threadIdx.x) % kWideSide, c);
  }
  __device__ static int warp_in_row() { return 0; }

  __device__ static int place(int thread, int element) {
    return element / kPacket * (kBlockRows / 2) + thread * kPacket + element % kPacket;
  }
};

/// Walks a square tile's coordinates through shared memory, kWideDepth at a time.
template <class Real, bool RoundToTf32>
class CoordinateStages {
 public:
  static constexpr int kSide = SquareLayout<Real>::kBlockRows;
  /// The padding puts the four coordinates that an mma fragment reads in different banks.
  struct alignas(16) Stage {
    Real rows[kWideDepth][kSide + 8];
    Real columns[kWideDepth][kSide + 8];
  };

  __device__ __forceinline__ CoordinateStages(const TileInput<Real>& input, Index first_row)
      : input_(input), first_row_(first_row) {}

  [[nodiscard]] __device__ __forceinline__ Real bias(Index column) const {
    return input_.column_records[(column + 1) * input_.stride - 1];
  }

  template <class Product>
  __device__ __forceinline__ void walk(Index first_column, const Product& multiply) {
    __shared__ Stage stages[2];
    constexpr int kSize = Packet<Real>::kSize;
    constexpr int kPacketsPerPoint = kWideDepth / kSize;
    const int point = static_cast<int>(threadIdx.x) / kPacketsPerPoint;
    const int depth = static_cast<int>(threadIdx.x) % kPacketsPerPoint * kSize;
    const auto* row = reinterpret_cast<const Packet<Real>*>(
        input_.row_records + (first_row_ + point) * input_.stride + depth);
    const auto* column = reinterpret_cast<const Packet<Real>*>(
        input_.column_records + (first_column + point) * input_.stride + depth);
    Packet<Real> next_row = *row;
    Packet<Real> next_column = *column;
    for (int remaining = input_.stride / kWideDepth; remaining > 0; --remaining) {
      Stage& stage = stages[stage_];
      stage_ ^= 1;
#pragma unroll
      for (int k = 0; k < kSize; ++k) {
        stage.rows[depth + k][point] = rounded(next_row.values[k]);
        stage.columns[depth + k][point] = rounded(next_column.values[k]);
      }
      __syncthreads();  // wide stage written
      if (remaining > 1) {
        next_row = *(row += kPacketsPerPoint);
        next_column = *(column += kPacketsPerPoint);
      }
      multiply(stage);
    }
  }

 private:
  __device__ static Real rounded(Real x) {
    if constexpr (RoundToTf32) {
      return round_to_tf32(x);
    } else {
      return x;
    }
  }

  const TileInput<Real>& input_;
  Index first_row_;
  int stage_ = 0;
};

/// Any dimension, register-blocked like a matrix product.
template <class Real, Form F>
class WideTiles : public SquareLayout<Real> {
  using Layout = SquareLayout<Real>;
  using Layout::kPacket;

 public:
  __device__ __forceinline__ WideTiles(const TileInput<Real>& input, Index first_row)
      : stages_(input, first_row) {}

  template <class Fold>
  __device__ __forceinline__ void visit(Index first_column, Fold& fold) {
    constexpr int kCount = Layout::kRows;
    const auto column_of = [&](int c) { return first_column + Layout::column(c); };
    Real totals[kCount][kCount];
#pragma unroll
    for (int c = 0; c < kCount; ++c) {
      const Real start = start_exponent<F>(stages_.bias(column_of(c)));
#pragma unroll
      for (int r = 0; r < kCount; ++r) totals[r][c] = start;
    }
    stages_.walk(first_column, [&](const auto& stage) {
#pragma unroll
      for (int k = 0; k < kWideDepth; ++k) {
        Packet<Real> x[2];
        Packet<Real> y[2];
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          x[half] = packet_at(stage.rows[k] + Layout::row(half * kPacket));
          y[half] = packet_at(stage.columns[k] + Layout::column(half * kPacket));
        }
#pragma unroll
        for (int r = 0; r < kCount; ++r) {
#pragma unroll
          for (int c = 0; c < kCount; ++c) {
            totals[r][c] = add_coordinate<F>(totals[r][c], x[r / kPacket].values[r % kPacket],
                                             y[c / kPacket].values[c % kPacket]);
          }
        }
      }
    });
#pragma unroll
    for (int c = 0; c < kCount; ++c) {
      const Real bias = stages_.bias(column_of(c));
#pragma unroll
      for (int r = 0; r < kCount; ++r) totals[r][c] = finish_exponent<F>(totals[r][c], bias);
    }
    fold(totals, column_of);
  }

 private:
  __device__ static Packet<Real> packet_at(const Real* values) {
    return *reinterpret_cast<const Packet<Real>*>(values);
  }

  CoordinateStages<Real, false> stages_;
};

/// The product form on tensor cores. Each warp takes 32 rows by 64 columns.
class TensorTiles {
 public:
  static constexpr int kThreads = kWideThreads;
  static constexpr int kRows = 4;
  static constexpr int kBlockRows = SquareLayout<float>::kBlockRows;
  static constexpr int kColumns = kBlockRows;
  static constexpr int kLanesPerRow = 4;
  static constexpr int kWarpsPerRow = 2;
  static constexpr int kRun = 16;

  __device__ __forceinline__ TensorTiles(const TileInput<float>& input, Index first_row)
      : stages_(input, first_row) {}

  __device__ static int row(int r) { return warp() / 2 * 32 + r * 8 + lane() / 4; }
  __device__ static int warp_in_row() { return warp() % 2; }

  template <class Fold>
  __device__ __forceinline__ void visit(Index first_column, Fold& fold) {
    constexpr int kCount = kRun;
    const int first = warp_in_row() * 64;
    const int t = lane() % 4;
    const auto column_of = [&](int c) {
      return first_column + (first + c / 2 * 8 + 2 * t + c % 2);
    };
    float totals[kRows][kCount];
#pragma unroll
    for (int c = 0; c < kCount; ++c) {
      const float bias = stages_.bias(column_of(c));
#pragma unroll
      for (auto& sums : totals) sums[c] = bias;
    }
    stages_.walk(first_column, [&](const auto& stage) {
#pragma unroll
      for (int c = 0; c < kCount; c += 2) {
        const int column = first + c * 4 + lane() / 4;
        const float b[2] = {stage.columns[t][column], stage.columns[t + 4][column]};
#pragma unroll
        for (int r = 0; r < kRows; r += 2) {
          const float a[4] = {stage.rows[t][row(r)], stage.rows[t][row(r + 1)],
                              stage.rows[t + 4][row(r)], stage.rows[t + 4][row(r + 1)]};
          multiply_tf32(a, b, totals[r][c], totals[r][c + 1], totals[r + 1][c],
                        totals[r + 1][c + 1]);
        }
      }
    });
    fold(totals, column_of);
  }

 private:
  __device__ static int warp() { return static_cast<int>(threadIdx.x) / kWarp; }
  __device__ static int lane() { return static_cast<int>(threadIdx.x) % kWarp; }

  CoordinateStages<float, true> stages_;
};

/// A matrix, or a functor's stored costs. A thread reads runs of adjacent rows and of adjacent
/// columns, so it uses whole memory sectors whichever way the matrix lies.
template <class Real>
class TableTiles : public SquareLayout<double> {
 public:
  __device__ __forceinline__ TableTiles(const TileInput<Real>& input, Index first_row)
      : input_(input) {
    const Side& rows = input.pass.rows;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Index i = lesser(first_row + row(r), rows.count - 1);
      rows_[r] = input.costs != nullptr ? i : rows.ids[i];
    }
  }

  template <class Fold>
  __device__ __forceinline__ void visit(Index first_column, Fold& fold) {
    const PairPass& pass = input_.pass;
    const auto column_of = [&](int c) { return first_column + column(c); };
    const double bits = pass.bits();
    Real exponents[kRows][kRows];
#pragma unroll
    for (int c = 0; c < kRows; ++c) {
      const Index j = lesser(column_of(c), pass.columns.count - 1);
      const double potential = j == column_of(c) ? pass.potential[j] : -kInfinity;
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const double cost = input_.costs != nullptr
                                ? input_.costs[rows_[r] * pass.columns.count + j]
                                : pass.cost.entry(rows_[r], pass.columns.ids[j]);
        // Subtracting in double lets a large constant in the cost cancel.
        exponents[r][c] = static_cast<Real>(bits * (potential - cost));
      }
    }
    fold(exponents, column_of);
  }

 private:
  const TileInput<Real>& input_;
  Index rows_[kRows];
};

}  // namespace sower::kernels::cuda
