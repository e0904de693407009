// Single back-end calls, each against the ceiling or the baseline that bounds it.

#include "bench/bare_loop.hpp"
#include "bench/loaded_problem.hpp"
#include "host/compare/product_problems.hpp"
#include "host/core/text.hpp"
#include "host/problem/grids.hpp"

#include <dlfcn.h>

namespace sower::bench {
namespace {

void softmin_on_cpu(const Run& run) {
  const Index points = Index{1} << log_size(14);
  Loaded one = load_clouds(run.backend(1), points, 3, 0.01);
  Loaded two = load_clouds(run.backend(2), points, 3, 0.01);
  const auto bare = [=] { benchmark::DoNotOptimize(add_powers_of_two(points * points)); };
  const auto seconds = best_seconds(25, {bare, one.pass(), two.pass(), one.pass(Arithmetic::f64)});
  run.counters["pairs_per_second"] = static_cast<double>(points * points) / seconds[1];
  run.counters["share_of_bare_loop"] = seconds[0] / seconds[1];
  run.counters["two_thread_speedup"] = seconds[1] / seconds[2];
  run.counters["f64_slowdown"] = seconds[3] / seconds[1];
}

void softmin_on_gpu(const Run& run, int dimension, double epsilon) {
  const Index points = Index{1} << log_size(18);
  Loaded loaded = load_clouds(run.backend(), points, dimension, epsilon);
  const auto seconds = best_seconds(3, {loaded.pass(), loaded.pass(Arithmetic::tf32)});
  run.counters["pairs_per_second"] = static_cast<double>(points * points) / seconds[0];
  run.counters["tf32_speedup"] = seconds[0] / seconds[1];
}

/// OpenBLAS is loaded at run time, so that nothing else here depends on it.
void softmin_against_sgemm(const Run& run) {
  constexpr int kDimension = 64;
  const int points = 1 << log_size(13);
  Loaded loaded = load_clouds(run.backend(1), points, kDimension, 0.5);
  void* library = dlopen("libopenblas.so.0", RTLD_NOW);
  if (library == nullptr && quick()) return;
  if (library == nullptr) throw Error("OpenBLAS was not found");
  using Sgemm = void(int, int, int, int, int, int, float, const float*, int, const float*, int,
                     float, float*, int);
  auto* sgemm = reinterpret_cast<Sgemm*>(dlsym(library, "cblas_sgemm"));
  reinterpret_cast<void (*)(int)>(dlsym(library, "openblas_set_num_threads"))(1);
  constexpr int kRowMajor = 101;
  constexpr int kAsItIs = 111;
  constexpr int kTransposed = 112;
  const std::vector<float> x(static_cast<std::size_t>(points) * kDimension, 0.5F);
  std::vector<float> products(static_cast<std::size_t>(points) * points);
  // In tiles its output stays in cache, which is the fairer ceiling.
  const auto in_tiles_of = [&](int side) {
    return [&, side] {
      for (int row = 0; row < points; row += side) {
        for (int column = 0; column < points; column += side) {
          sgemm(kRowMajor, kAsItIs, kTransposed, side, side, kDimension, 1, &x[row * kDimension],
                kDimension, &x[column * kDimension], kDimension, 0, products.data(), side);
        }
      }
    };
  };
  const auto seconds = best_seconds(10, {loaded.pass(), in_tiles_of(points), in_tiles_of(256)});
  run.counters["pairs_per_second"] = static_cast<double>(points) * points / seconds[0];
  run.counters["share_of_sgemm"] = seconds[1] / seconds[0];
  run.counters["share_of_tiled_sgemm"] = seconds[2] / seconds[0];
}

void sgd_steps(const Run& run) {
  const Index points = Index{1} << log_size(run.on_gpu() ? 20 : 16);
  const Index samples = points * (run.on_gpu() && !quick() ? 1024 : 64);
  Loaded tuned = load_clouds(run.backend(1), points, 3, 0.01);
  std::vector works{tuned.steps(samples, 16 * points, 1)};
  Loaded reference = load_clouds(kernels::make_reference_backend(), points, 3, 0.01);
  if (!run.on_gpu()) works.push_back(reference.steps(samples, 16 * points, 1));
  const auto seconds = best_seconds(5, works);
  run.counters["samples_per_second"] = static_cast<double>(samples) / seconds[0];
  if (!run.on_gpu()) run.counters["times_the_reference"] = seconds[1] / seconds[0];
}

/// The largest block, against a dense pass of as many pairs.
void crossed_draws(const Run& run, int dimension) {
  const Index points = Index{1} << log_size(20);
  const double epsilon = problems::usual_epsilon(dimension);
  Loaded sampled = load_clouds(run.backend(), points, dimension, epsilon);
  const Index block = std::min(points, sampled.problem().backend().capabilities().largest_block);
  const Index side = Index{1} << log_size(run.on_gpu() ? 17 : 15);
  Loaded dense = load_clouds(run.backend(), side, dimension, epsilon);
  const Index samples = side * side / block;
  const auto seconds = best_seconds(5, {sampled.steps(samples, points, block), dense.pass()});
  run.counters["pairs_per_second"] = static_cast<double>(side * side) / seconds[0];
  run.counters["share_of_dense_rate"] = seconds[1] / seconds[0];
}

/// Half of each side's mass on one point, against weights that are only uneven.
void heavy_point(const Run& run) {
  const Index points = Index{1} << log_size(20);
  for (const Index block : {1, 128}) {
    Loaded uneven = load_clouds(run.backend(), points, 3, 0.01, 2);
    Loaded heavy = load_clouds(run.backend(), points, 3, 0.01, static_cast<double>(points));
    const auto seconds = best_seconds(
        5, {uneven.steps(4 * points, points, block), heavy.steps(4 * points, points, block)});
    run.counters[text("slowdown_at_block_", block)] = seconds[1] / seconds[0];
  }
}

void grid_against_cloud(const Run& run) {
  const int side = quick() ? 32 : 512;
  std::vector<double> points;
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      points.insert(points.end(), {(row + 0.5) / side, (column + 0.5) / side});
    }
  }
  const Matrix pixels(std::move(points), 2);
  Loaded cloud(run.backend(), {pixels}, {pixels}, 0.01);
  Loaded grid(run.backend(), {pixels}, {pixels}, 0.01);
  if (!recognise_grids(grid.problem())) throw Error("the grid was not recognised");
  const double seconds = best_seconds(10, {grid.pass()})[0];
  run.counters["seconds_a_pass"] = seconds;
  run.counters["times_the_cloud"] = best_seconds(1, {cloud.pass()})[0] / seconds;
}

}  // namespace

void add_kernel_rates() {
  add("softmin/d3", Where::cpu, softmin_on_cpu);
  add("softmin/d64", Where::cpu, softmin_against_sgemm);
  add("softmin/d3", Where::gpu, [](const Run& run) { softmin_on_gpu(run, 3, 0.01); });
  add("softmin/d64", Where::gpu, [](const Run& run) { softmin_on_gpu(run, 64, 0.5); });
  add("sgd_steps", Where::both, sgd_steps);
  for (const int dimension : {3, 8, 64}) {
    add(text("crossed_draws/d", dimension), Where::both,
        [dimension](const Run& run) { crossed_draws(run, dimension); });
  }
  add("heavy_point", Where::both, heavy_point);
  add("grid", Where::both, grid_against_cloud);
}

}  // namespace sower::bench
