#include "bench/loaded_problem.hpp"

namespace sower::bench {

Loaded::Loaded(std::unique_ptr<Backend> backend, const Measure& source, const Measure& support,
               double epsilon)
    : backend_(std::move(backend)),
      intake_(take_in(*backend_, {Task::estimate, {source}, support})),
      zeros_(filled(*backend_, support.points.rows(), 0)) {
  problem().epsilon = epsilon;
  problem().eta = 2 * epsilon;
}

PassSettings Loaded::settings(Arithmetic arithmetic) const {
  return {intake_.problem.epsilon, arithmetic, 1e-4, false};
}

std::function<void()> Loaded::pass(Arithmetic arithmetic) {
  return [this, arithmetic] {
    Monitor monitor;
    const Passes passes(problem(), settings(arithmetic), monitor);
    benchmark::DoNotOptimize(
        passes.onto_source(problem().source, problem().support, zeros_).values.read(0));
  };
}

std::function<void()> Loaded::steps(Index samples, Index batch, Index block) {
  stepper_.emplace(problem(), SgdSchedule(problem(), {.block = block}),
                   DualPoint{zeros_.clone(), zeros_.clone()}, settings(Arithmetic::f32));
  return [=, this] {
    stepper_->run({64 * batch, samples, block, 64 * batch * block}, batch);
    backend_->wait();
  };
}

Clouds make_clouds(Index points, int dimension, double first_weight) {
  problems::Random random(1);
  std::vector<double> weights(points, 1);
  weights[0] = first_weight;
  return {{{problems::blobs(points, dimension, random), dimension}, weights},
          {{problems::uniform_cube(points, dimension, random), dimension}, weights}};
}

Loaded load_clouds(std::unique_ptr<Backend> backend, Index points, int dimension, double epsilon,
                   double first_weight) {
  const Clouds clouds = make_clouds(points, dimension, first_weight);
  return {std::move(backend), clouds.source, clouds.support, epsilon};
}

}  // namespace sower::bench
