#include "host/api/request.hpp"

#include "host/core/text.hpp"
#include "host/defaults/supports.hpp"
#include "host/solvers/atoms/observed.hpp"
#include "host/solvers/stream/draws.hpp"
#include "kernels/common/crossing.hpp"

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

/// Squares of these must stay in range.
constexpr double kSmallestSetting = 1e-140;
constexpr double kLargestSetting = 1e140;
constexpr int kMostThreads = 4096;

template <class Number>
void check_positive(std::optional<Number> value, const char* field) {
  if (value && !(*value > 0 && std::isfinite(static_cast<double>(*value)))) {
    refuse(FieldName(field), " is ", *value, "; it must be positive and finite");
  }
}

void check_scale(std::optional<double> value, const char* field) {
  check_positive(value, field);
  if (value && (*value < kSmallestSetting || *value > kLargestSetting)) {
    refuse(FieldName(field), " is ", *value, "; it must be between ", kSmallestSetting, " and ",
           kLargestSetting);
  }
}

void check_eta(const Request& request) {
  if (!request.eta) return;
  const double eta = *request.eta;
  if (request.debiased)
    refuse(FieldName("eta"), " is ", eta, ", but ", FieldName("debiased"), " sets it to half of ",
           FieldName("epsilon"), "; give only one of them");
  if (eta > 0 && std::isinf(eta))
    refuse(FieldName("eta"), " is inf; it must be finite, and its limit is the transport problem");
  const Task task = request.given.task;
  const bool may_be_zero =
      (task == Task::estimate || task == Task::deconvolve) && request.stream == nullptr;
  if (may_be_zero && !(eta >= 0))
    refuse(FieldName("eta"), " is ", eta, "; it must be positive, or 0 for maximum likelihood");
  if (!may_be_zero || eta != 0) check_scale(eta, "eta");
}

void check_cross_validation(const Request& request) {
  if (!request.cross_validation) return;
  // Each keeps a weight for every observation.
  constexpr int kMostFolds = 100;
  const int folds = request.cross_validation->folds;
  if (folds < 2 || folds > kMostFolds)
    refuse(FieldName("cross_validation.folds"), " is ", folds, "; it must be from 2 to ",
           kMostFolds);
  if (request.eta != 0)
    refuse(FieldName("eta"), " is ", *request.eta,
           ", but cross-validation chooses it; leave it at 0");
}

void check_penalty(double value, const char* field) {
  if (!(value >= 0))
    refuse(FieldName(field), " is ", value, "; it must be 0 or more, or left out for a fixed side");
}

void check_block(const Sgd& sgd) {
  if (!sgd.block) return;
  if (*sgd.block < 1 || *sgd.block > kernels::kMostBlockDraws)
    refuse(FieldName("sgd.block"), " is ", *sgd.block, "; it must be from 1 to ",
           kernels::kMostBlockDraws);
  if (sgd.batch_size && *sgd.block > *sgd.batch_size) {
    refuse(FieldName("sgd.block"), " is ", *sgd.block, " and ", FieldName("sgd.batch_size"), " is ",
           *sgd.batch_size, "; a block's draws are all of one batch");
  }
}

void check_finite(const std::vector<double>& values, const char* field) {
  const auto bad = std::ranges::find_if(values, [](double x) { return !std::isfinite(x); });
  if (bad != values.end()) {
    refuse(FieldName(field).at(bad - values.begin()), " is ", *bad, "; a potential must be finite");
  }
}

}  // namespace

Request request_of(const EstimateProblem& problem) {
  return {.given = {Task::estimate, {problem.source}, problem.prior, problem.cost},
          .epsilon = problem.epsilon,
          .eta = problem.eta,
          .free_support = problem.free_support};
}

Request request_of(const TransportProblem& problem) {
  Request request{{Task::transport, {problem.source}, problem.target, problem.cost},
                  problem.epsilon};
  request.given.relaxation = {problem.relax_source.value_or(kInfinity),
                              problem.relax_support.value_or(kInfinity)};
  return request;
}

Request request_of(const BarycenterProblem& problem) {
  return {{Task::barycenter, problem.sources, problem.prior, problem.cost, problem.theta},
          problem.epsilon,
          problem.eta,
          problem.debiased,
          problem.free_support};
}

Request request_of(const DeconvolveProblem& problem) {
  const auto* one = std::get_if<double>(&problem.sigma);
  if (problem.noise && (one == nullptr || *one != 0))
    refuse(FieldName("sigma"), " and ", FieldName("noise"), " are both given; leave one out");
  return {.given = {.task = Task::deconvolve,
                    .sources = {problem.source},
                    .support = problem.prior,
                    .noise = problem.noise.value_or(Gaussian{problem.sigma})},
          .eta = problem.eta,
          .cross_validation = problem.cross_validation};
}

Request request_of(const MixtureProblem& problem) {
  return {{.task = Task::mixture,
           .sources = {problem.source},
           .support = problem.support,
           .cost = problem.cost,
           .components = problem.components,
           .class_prior = problem.class_prior},
          problem.epsilon,
          problem.eta};
}

Request request_of(const StreamProblem& problem, Task task) {
  if (task == Task::transport && problem.eta)
    refuse(FieldName("eta"), " is ", *problem.eta, ", but transport has none; leave it out");
  Measure first;
  if (const auto* draws = std::get_if<Draws>(&problem.source)) {
    if (!draws->draw) refuse(FieldName("source.draw"), " is empty; it must return points");
    first.points = draws->draw(kFirstDraws);
  } else {
    const auto& chunks = std::get<Chunks>(problem.source);
    if (!chunks.read) refuse(FieldName("source.read"), " is empty; it must return a chunk");
    check_positive(std::optional(chunks.count), "source.count");
    first = chunks.read(0);
  }
  return {.given = {.task = task,
                    .sources = {first},
                    .support = problem.prior,
                    .cost = problem.cost,
                    .is_piece = true},
          .epsilon = problem.epsilon,
          .eta = problem.eta,
          .stream = &problem.source};
}

bool finds_own_atoms(const Request& request) {
  if (!request.given.noise) return false;
  // There nearly every observation is an atom, and only a sample of them is affordable.
  const Matrix& points = request.given.sources[0].points;
  if (points.columns() > kMostHessianDimensions && points.rows() > kMostSampledPoints) return false;
  return request.eta == 0 && !request.cross_validation && lacks_support(request.given);
}

std::uint64_t seed_of(const Method& method) {
  return std::visit(
      [](const auto& chosen) -> std::uint64_t {
        if constexpr (requires { chosen.seed; }) {
          return chosen.seed;
        } else {
          return 0;
        }
      },
      method);
}

void check_ranges(const Request& request, const Options& options) {
  check_scale(request.epsilon, "epsilon");
  check_eta(request);
  check_cross_validation(request);
  check_penalty(request.given.relaxation.source, "relax_source");
  check_penalty(request.given.relaxation.support, "relax_support");
  check_positive(options.stop.tolerance, "stop.tolerance");
  check_positive(options.stop.max_seconds, "stop.max_seconds");
  check_positive(options.stop.max_iterations, "stop.max_iterations");
  check_positive(options.stop.max_samples, "stop.max_samples");
  if (options.threads < 0 || options.threads > kMostThreads) {
    refuse(FieldName("threads"), " is ", options.threads,
           "; it must be from 0, for every core, to ", kMostThreads);
  }
  if (options.memory_budget < 0)
    refuse(FieldName("memory_budget"), " is ", options.memory_budget,
           "; it must be 0 or more bytes");
  if (const auto* sgd = std::get_if<Sgd>(&options.method)) {
    check_positive(sgd->step_scale, "sgd.step_scale");
    check_positive(sgd->batch_size, "sgd.batch_size");
    check_positive(sgd->report_every, "sgd.report_every");
    check_block(*sgd);
  }
  if (options.checkpoint) {
    if (options.checkpoint->path.empty()) refuse(FieldName("checkpoint.path"), " is empty");
    check_positive(options.checkpoint->every_seconds, "checkpoint.every_seconds");
  }
  if (options.warm_start) {
    check_finite(options.warm_start->a, "warm_start.a");
    check_finite(options.warm_start->b, "warm_start.b");
  }
}

}  // namespace sower
