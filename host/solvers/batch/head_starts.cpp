#include "host/solvers/batch/head_starts.hpp"

#include <algorithm>

namespace sower {
namespace {

using kernels::SmallBatch;

void append(const Vec& on_host, std::vector<double>& numbers) {
  numbers.insert(numbers.end(), on_host.data(), on_host.data() + on_host.size());
}

void pack(const Problem& problem, std::vector<double>& numbers) {
  for (const Vec* part : {&problem.source.log_weights, &problem.support.log_weights,
                          &problem.source.points, &problem.support.points}) {
    append(*part, numbers);
  }
  if (problem.cost.has_geometry()) return;
  for (Index entry = 0; entry < problem.pairs(); ++entry)
    numbers.push_back(problem.cost.matrix[entry]);
}

}  // namespace

std::vector<HeadStart> find_head_starts(Backend& device, std::span<const SmallTask> tasks) {
  if (tasks.empty()) return {};
  SmallBatch batch{.count = std::ssize(tasks)};
  std::vector<kernels::SmallProblem> members;
  std::vector<double> numbers;
  Index columns = 0;
  for (const auto& [problem, residual, most_steps] : tasks) {
    members.push_back({.kind = problem->cost.kind,
                       .dimension = problem->cost.dimension,
                       .rows = static_cast<int>(problem->rows()),
                       .columns = static_cast<int>(problem->columns()),
                       .first_number = std::ssize(numbers),
                       .first_psi = columns,
                       .epsilon = problem->epsilon,
                       .eta = problem->eta,
                       .source_eta = problem->source_eta,
                       .residual = residual,
                       .most_steps = static_cast<int>(most_steps)});
    pack(*problem, numbers);
    columns += problem->columns();
    batch.matrix_size =
        std::max(batch.matrix_size, problem->rows() * SmallBatch::padded(problem->columns()));
    batch.vector_size = std::max(batch.vector_size,
                                 SmallBatch::padded(std::max(problem->rows(), problem->columns())));
  }
  const auto problems = Buffer<kernels::SmallProblem>::from_host(device, members);
  const Vec data = Vec::from_host(device, numbers);
  Vec psi(device, columns);
  Buffer<kernels::SmallOutcome> outcomes(device, batch.count);
  batch.problems = problems.data();
  batch.numbers = data.data();
  batch.psi = psi.data();
  batch.outcomes = outcomes.data();
  device.solve_small(batch);

  const std::vector<double> found = psi.to_host();
  const std::vector<kernels::SmallOutcome> done = outcomes.to_host();
  std::vector<HeadStart> starts(tasks.size());
  for (std::size_t k = 0; k < tasks.size(); ++k) {
    const auto first = found.begin() + members[k].first_psi;
    if (done[k].steps > 0) starts[k].psi.assign(first, first + members[k].columns);
    starts[k].work = {.iterations = done[k].steps,
                      .pair_evaluations = done[k].products * tasks[k].problem->pairs()};
  }
  return starts;
}

}  // namespace sower
