#include "kernels/buffer.hpp"
#include "kernels/cuda/calls.cuh"
#include "kernels/cuda/pass_kernels.cuh"
#include "kernels/cuda/search_kernels.cuh"
#include "kernels/functor_requests.hpp"

#include <type_traits>
#include <variant>

namespace sower::kernels::cuda {
namespace {

/// An instantiation of sum_pairs, with the shape that it must be launched in.
template <class Real>
struct PassKernel {
  void (*entry)(PassLaunch<Real>);
  int threads;
  int block_rows;
  int warps_per_row;
};

template <class Real, class Tiles, int Means>
PassKernel<Real> kernel_of() {
  static_assert(kTileColumns % Tiles::kColumns == 0 && kCulledRows % Tiles::kBlockRows == 0);
  return {sum_pairs<Real, Tiles, Means>, Tiles::kThreads, Tiles::kBlockRows, Tiles::kWarpsPerRow};
}

template <class Real, Form F, int Means>
PassKernel<Real> kernel_for_form(const PairPass& pass) {
  return is_narrow(pass) ? kernel_of<Real, NarrowTiles<Real, F>, Means>()
                         : kernel_of<Real, WideTiles<Real, F>, Means>();
}

template <class Real, int Means>
PassKernel<Real> choose_kernel(const PairPass& pass) {
  if constexpr (Means == 0) {
    if constexpr (std::is_same_v<Real, float>) {
      if (pass.uses_product() && pass.arithmetic == Arithmetic::tf32 && !is_narrow(pass)) {
        return kernel_of<float, TensorTiles, 0>();
      }
    }
    if (pass.uses_product()) return kernel_for_form<Real, Form::product, 0>(pass);
  }
  switch (pass.cost.kind) {
    case CostKind::squared: return kernel_for_form<Real, Form::squared, Means>(pass);
    case CostKind::euclidean: return kernel_for_form<Real, Form::euclidean, Means>(pass);
    case CostKind::manhattan: return kernel_for_form<Real, Form::manhattan, Means>(pass);
    case CostKind::arc: return kernel_of<Real, NarrowTiles<Real, Form::arc>, Means>();
    default: return kernel_of<Real, TableTiles<Real>, Means>();
  }
}

/// An instantiation of search_pairs. Its blocks of rows are those of the pass's own kernel.
template <class Real>
struct SearchKernel {
  void (*entry)(SearchLaunch<Real>);
  int tile_columns;
  /// Of a row in one slice.
  int piles;
};

template <class Real, class Tiles>
SearchKernel<Real> search_of() {
  return {search_pairs<Real, Tiles>, Tiles::kColumns, Tiles::kLanesPerRow * Tiles::kRun};
}

template <class Real, Form F>
SearchKernel<Real> search_for_form(const PairPass& pass) {
  return is_narrow(pass) ? search_of<Real, NarrowTiles<Real, F>>()
                         : search_of<Real, WideTiles<Real, F>>();
}

template <class Real>
SearchKernel<Real> choose_search(const PairPass& pass) {
  if constexpr (std::is_same_v<Real, float>) {
    if (pass.uses_product()) return {screen_pairs<float, TensorTiles>, TensorTiles::kColumns, 0};
  }
  switch (pass.cost.kind) {
    case CostKind::squared: return search_for_form<Real, Form::squared>(pass);
    case CostKind::euclidean: return search_for_form<Real, Form::euclidean>(pass);
    case CostKind::manhattan: return search_for_form<Real, Form::manhattan>(pass);
    case CostKind::arc: return search_of<Real, NarrowTiles<Real, Form::arc>>();
    default: return search_of<Real, TableTiles<Real>>();
  }
}

template <class Real>
struct PackBothSides {
  PackPoints<Real> rows;
  Index padded_rows;
  PackColumns<Real> columns;

  __device__ void operator()(Index record) const {
    if (record < padded_rows) {
      rows(record);
    } else {
      columns(record - padded_rows);
    }
  }
};

template <class Real>
class PassRunner {
 public:
  PassRunner(const Context& context, const PairPass& pass)
      : context_(context),
        backend_(*context.backend),
        pass_(pass),
        kernel_(pass.width > 0 ? choose_kernel<Real, kMeansPerPass>(pass)
                               : choose_kernel<Real, 0>(pass)) {
    pass_.cost.functor = nullptr;  // a host object, of no use to a kernel
    launch_.input.pass = pass_;
    if (pass.width > 0) pack_values();
    if (pass.cost.has_geometry()) pack_points();
  }

  void run() { sum_in_slices(slice_columns(pass_.rows.count, pass_.columns.count)); }

  void search(const RankBounds& bounds) {
    run();
    // With three piles for each rank, about a fifth more columns reach the bound.
    const SearchKernel<Real> kernel = choose_search<Real>(pass_);
    const Index slices = search_slices(kernel, divide_up(3 * bounds.rank, kernel.piles));
    const Index piles = slices * kernel.piles;
    Buffer<Real> leaders(backend_, piles * pass_.rows.count);
    launch_search(kernel, slices, {launch_.input, launch_.matters, {}, leaders.data()});
    launch_each(context_, pass_.rows.count,
                RankLeaders<Real>{pass_, bounds, leaders.data(), piles});
  }

  void search(const Screen& screen) {
    const SearchKernel<Real> kernel = choose_search<Real>(pass_);
    launch_search(kernel, search_slices(kernel, 1),
                  {launch_.input, launch_.matters, screen, nullptr});
    if (!pairs_kept_.empty()) {
      launch_each(context_, pairs_kept_.size(),
                  CountKeptPairs{pairs_kept_.data(), pass_.pairs_kept});
    }
  }

  void search(const StoreCosts& table) {
    const SearchKernel<Real> kernel = choose_search<Real>(pass_);
    // nvcc 12.1 garbles designators that skip a field.
    launch_search(kernel, search_slices(kernel, 1), {launch_.input, nullptr, {}, nullptr, table});
  }

  void search(const ColumnDraws& draws) {
    sum_in_slices(round_up(divide_up(pass_.columns.count, kDrawSlices), kTileColumns));
    launch_each(context_, draws.count,
                DrawFromSlices{pass_, draws, launch_.partials, launch_.slice_columns});
  }

  /// The functor fills one tile of costs after another, and each is summed while in cache.
  void run_functor(const CostView& cost) {
    const Index tile_rows = pass_.rows.count;
    const Index columns = pass_.columns.count;
    const Index widest = lesser(columns, context_.tuning.functor_tile_entries / tile_rows);
    const Index slice = launch_.slice_columns = slice_columns(tile_rows, widest);
    const Index tile_columns = round_up(widest, slice);
    reserve_partials(divide_up(columns, slice));
    Buffer<double> costs(backend_, tile_rows * tile_columns);
    for (Index first = 0; first < columns; first += tile_columns) {
      PassLaunch<Real> part = launch_;
      PairPass& tile = part.input.pass;
      tile.columns = pass_.columns.slice(first, lesser(tile_columns, columns - first), 0);
      tile.potential = pass_.potential.from(first);
      part.input.costs = costs.data();
      part.values += first * part.value_stride;
      part.first_slice = first / slice;
      backend_.evaluate_functor(*cost.functor, request_tile(cost, tile.rows, tile.columns.count,
                                                            tile.columns, 1, costs.data()));
      launch(part);
    }
    launch_each(context_, tile_rows, MergeAndCount{{pass_, launch_.partials}, nullptr});
  }

 private:
  void sum_in_slices(Index columns_a_slice) {
    launch_.slice_columns = columns_a_slice;
    reserve_partials(divide_up(pass_.columns.count, columns_a_slice));
    launch(launch_);
    launch_each(context_, pass_.rows.count,
                MergeAndCount{{pass_, launch_.partials}, pairs_kept_.data()});
  }

  /// As many as fill the device, and at least `wanted` if there are tiles enough.
  [[nodiscard]] Index search_slices(const SearchKernel<Real>& kernel, Index wanted) const {
    constexpr Index kMostGridHeight = 65535;
    const Index columns = pass_.columns.count;
    const Index filling = divide_up(columns, slice_columns(pass_.rows.count, columns));
    return lesser(greater(filling, lesser(wanted, kMostGridHeight)),
                  divide_up(columns, kernel.tile_columns));
  }

  void launch_search(const SearchKernel<Real>& kernel, Index slices,
                     const SearchLaunch<Real>& what) const {
    context_.launch(kernel.entry, grid_of(divide_up(pass_.rows.count, kernel_.block_rows), slices),
                    kernel_.threads, what);
  }

  void pack_values() {
    // A functor's tiles may start anywhere, so leave a whole tile of padding.
    const Index padded = pass_.columns.count + kTileColumns;
    launch_.value_stride = static_cast<int>(round_up(pass_.width, kMeansPerPass));
    values_ = Buffer<Real>(backend_, padded * launch_.value_stride);
    launch_each(context_, padded,
                PackPoints<Real>{{pass_.columns.count, pass_.values},
                                 pass_.width,
                                 1,
                                 launch_.value_stride,
                                 values_.data()});
    launch_.values = values_.data();
  }

  void pack_points() {
    const int dimension = pass_.cost.dimension;
    const int stride = record_stride<Real>(pass_);
    const CostScaling scaling = pass_.scaling();
    const Index rows = round_up(pass_.rows.count, kernel_.block_rows);
    const Index columns = round_up(pass_.columns.count, kTileColumns);
    rows_ = Buffer<Real>(backend_, rows * stride);
    columns_ = Buffer<Real>(backend_, columns * stride);
    const PackBothSides<Real> pack{
        {pass_.rows, dimension, scaling.before, stride, rows_.data()},
        rows,
        {pass_, {pass_.columns, dimension, scaling.before, stride, columns_.data()}}};
    if (pass_.skip_below > 0) {
      cull_while_packing(rows + columns, pack);
    } else {
      launch_each(context_, rows + columns, pack);
    }
    launch_.input.row_records = rows_.data();
    launch_.input.column_records = columns_.data();
    launch_.input.stride = stride;
    launch_.input.arc_factor = static_cast<Real>(scaling.after);
  }

  void cull_while_packing(Index records, const PackBothSides<Real>& pack) {
    const Index blocks = divide_up(pass_.rows.count, kCulledRows);
    matters_ =
        Buffer<std::uint8_t>(backend_, blocks * divide_up(pass_.columns.count, kTileColumns));
    pairs_kept_ = Buffer<unsigned long long>(backend_, blocks);
    context_.launch(cull_and_pack<PackBothSides<Real>>,
                    grid_of(blocks + divide_up(records, kTileColumns)), kTileColumns, pass_,
                    Culling{matters_.data(), pairs_kept_.data()}, records, pack);
    launch_.matters = matters_.data();
  }

  [[nodiscard]] Index slice_columns(Index rows, Index columns) const {
    const Index blocks = context_.multiprocessors * context_.tuning.pass_blocks_per_multiprocessor;
    const Index slices =
        lesser(divide_up(blocks, divide_up(rows, kernel_.block_rows)), context_.tuning.most_slices);
    return round_up(divide_up(columns, slices), kTileColumns);
  }

  void reserve_partials(Index slices) {
    launch_.partials = Partials{.rows = pass_.rows.count,
                                .slices = static_cast<int>(slices) * kernel_.warps_per_row,
                                .fields = Partials::fields_for(pass_.width)};
    partials_ = Buffer<double>(backend_, launch_.partials.size());
    launch_.partials.data = partials_.data();
  }

  void launch(const PassLaunch<Real>& part) const {
    const PairPass& pass = part.input.pass;
    context_.launch(kernel_.entry,
                    grid_of(divide_up(pass.rows.count, kernel_.block_rows),
                            divide_up(pass.columns.count, part.slice_columns),
                            greater(1, part.value_stride / kMeansPerPass)),
                    kernel_.threads, part);
  }

  const Context& context_;
  Backend& backend_;
  PairPass pass_;
  PassKernel<Real> kernel_;
  PassLaunch<Real> launch_{};
  Buffer<Real> rows_;
  Buffer<Real> columns_;
  Buffer<Real> values_;
  Buffer<std::uint8_t> matters_;
  Buffer<unsigned long long> pairs_kept_;
  Buffer<double> partials_;
};

template <class Real>
void run_pass_in(const Context& context, PairPass pass) {
  // Means are rare enough that their kernels are built for the difference form alone.
  if (pass.width > 0) pass.as_product = false;
  if (pass.cost.kind != CostKind::functor) {
    PassRunner<Real>(context, pass).run();
    return;
  }
  for (Index first = 0; first < pass.rows.count; first += kFunctorTileRows) {
    const Index rows = lesser(kFunctorTileRows, pass.rows.count - first);
    PassRunner<Real>(context, pass.for_rows(first, rows)).run_functor(pass.cost);
  }
}

template <class Real>
void search_rows_in(const Context& context, PairPass pass, const RowSearch& search) {
  // Like means, the other searches are built for the difference form alone.
  const auto* screen = std::get_if<Screen>(&search);
  pass.as_product = screen != nullptr && screen->is_coarse && !is_narrow(pass) &&
                    context.backend->capabilities().tensor_cores;
  if (pass.as_product) pass.arithmetic = Arithmetic::tf32;
  PassRunner<Real> runner(context, pass);
  std::visit([&](const auto& what) { runner.search(what); }, search);
}

}  // namespace

void search_rows(const Context& context, const PairPass& pass, const RowSearch& search) {
  if (pass.arithmetic == Arithmetic::f64) {
    search_rows_in<double>(context, pass, search);
  } else {
    search_rows_in<float>(context, pass, search);
  }
}

void run_pass(const Context& context, const PairPass& pass) {
  if (pass.arithmetic == Arithmetic::f64) {
    run_pass_in<double>(context, pass);
  } else {
    run_pass_in<float>(context, pass);
  }
}

}  // namespace sower::kernels::cuda
