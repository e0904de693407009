#include "host/api/defaults.hpp"

#include "host/api/fingerprint.hpp"
#include "host/api/solution_state.hpp"
#include "host/checkpoints/file_format.hpp"
#include "host/defaults/centring.hpp"
#include "host/defaults/own_epsilon.hpp"
#include "host/defaults/supports.hpp"
#include "host/problem/cost_scale.hpp"
#include "host/problem/extent.hpp"

#include <algorithm>
#include <fstream>
#include <functional>
#include <iterator>
#include <limits>

namespace sower {
namespace {

/// Of the checkpoint that the solve is to resume, if there is one.
std::optional<std::uint64_t> fingerprint_to_resume(const Options& options) {
  if (!options.checkpoint || !options.checkpoint->resume) return std::nullopt;
  const std::string& path = options.checkpoint->path;
  std::ifstream file(path, std::ios::binary);
  std::string bytes(kCheckpointMagic.size(), '\0');
  if (!file.read(bytes.data(), std::ssize(bytes)) || bytes != kCheckpointMagic) return std::nullopt;
  bytes.append(std::istreambuf_iterator<char>(file), {});
  return decode_snapshot(bytes, path).fingerprint;
}

bool has_fingerprint(const Request& request, Backend& backend, std::uint64_t fingerprint) {
  // Only intake checks the arrays that the fingerprint reads.
  static_cast<void>(take_in(backend, request.given));
  return fingerprint_of(request, backend) == fingerprint;
}

/// Leaves a start of the wrong size for the solve to refuse.
void take_off(std::vector<double>& potential, const std::vector<double>& terms) {
  if (potential.size() == terms.size())
    std::ranges::transform(potential, terms, potential.begin(), std::minus());
}

/// The state of the caller's own problem, from that of the centred one.
SolvedState moved_back(const SolvedState& solved, const Given& given,
                       const CentredInputs& centred) {
  detail::SolutionState& near = *solved;
  Backend& backend = *near.backend;
  auto intake = std::make_shared<Intake>(take_in(backend, given));
  intake->problem.epsilon = near.intake->problem.epsilon;
  intake->problem.eta = near.intake->problem.eta;
  agree_on_extent(intake->problem);

  auto state = std::make_shared<detail::SolutionState>();
  state->backend = near.backend;
  state->intake = intake;
  state->support = near.support;
  state->weights = std::move(near.weights);
  state->centred = solved;
  const auto restored = [&](const Vec& potential, const Placement& placement,
                            const std::vector<double>& terms) {
    return combine({{1, placement.to_caller(potential)}, {1, Vec::from_host(backend, terms)}});
  };
  // Without cells, which are of the centred points; and in doubles, for these costs.
  Fit& fit = state->fit;
  fit.point = {restored(near.fit.point.a, near.intake->source_placement, centred.source_terms),
               restored(near.fit.point.psi, near.intake->support_placement, centred.support_terms)};
  fit.status = near.fit.status;
  fit.certified = near.fit.certified;
  fit.swept = near.fit.swept;
  fit.objective = near.summary.objective + centred.objective_term;
  fit.objective_error = near.summary.objective_error;
  // A sum of many terms of the objective's size.
  constexpr double kRoundings = 64;
  fit.objective_error +=
      kRoundings * std::numeric_limits<double>::epsilon() * std::abs(fit.objective);
  state->summary = near.summary;
  state->summary.objective = fit.objective;
  state->summary.objective_error = fit.objective_error;
  return state;
}

}  // namespace

void settle_support(Request& request, const Options& options, Backend& backend, const Warn& warn) {
  if (!lacks_support(request.given)) return;
  if (is_given(request.given.support.weights.values()))
    refuse(FieldName("prior.weights"), " were given without the support's points");
  request.has_own_support = true;
  Request earlier = request;
  const bool finds_atoms = finds_own_atoms(request);
  if (!finds_atoms)
    request.given.support.points = choose_support(backend, request.given, request.debiased, warn);
  const std::optional<std::uint64_t> saved = fingerprint_to_resume(options);
  if (!saved || (!finds_atoms && has_fingerprint(request, backend, *saved))) return;
  const Given given = earlier.given;
  const auto was_on = [&](Matrix support) {
    earlier.given.support.points = std::move(support);
    return has_fingerprint(earlier, backend, *saved);
  };
  if (!was_on(first_release_support(backend, given)) &&
      !(finds_atoms && was_on(choose_support(backend, given, false, [](const Message&) {}))))
    return;
  request = std::move(earlier);
  warn(Message(checkpoint_at(options.checkpoint->path),
               " is on the support that an earlier release chose, so the solve goes on there; "
               "delete the file to start on one that suits the data better"));
}

double choose_epsilon(const Request& request, const Problem& problem) {
  const bool on_sphere = has_metric(request.given, Metric::cosine);
  return request.given.task == Task::barycenter || request.free_support
             ? own_epsilon(problem, {request.debiased, request.free_support, on_sphere})
             : default_epsilon(problem);
}

SolvedState solve_if_far_apart(const Request& request, const Options& options,
                               const std::shared_ptr<Backend>& backend,
                               const std::vector<std::string>& warnings) {
  if (request.is_centred || Ranks(options.communicator).several()) return nullptr;
  std::optional<CentredInputs> centred = centre_inputs(*backend, request.given);
  if (!centred) return nullptr;
  // The first release saved the potentials of the inputs as they were given.
  if (const std::optional<std::uint64_t> saved = fingerprint_to_resume(options);
      saved && has_fingerprint(request, *backend, *saved))
    return nullptr;
  Request near = request;
  near.given.sources = centred->sources;
  near.is_centred = true;
  Options inner = options;
  if (inner.warm_start) {
    take_off(inner.warm_start->a, centred->source_terms);
    take_off(inner.warm_start->b, centred->support_terms);
  }
  if (options.on_progress) {
    inner.on_progress = [&](Progress progress) {
      progress.objective += centred->objective_term;
      return options.on_progress(progress);
    };
  }
  const SolvedState solved = solve_to_state(near, inner, backend);
  Given given = request.given;
  if (request.free_support) {
    given.support.points = solved->support;
    centred = centre_inputs(*backend, given);
  }
  SolvedState state = moved_back(solved, given, centred.value());
  std::vector<std::string>& all = state->summary.warnings;
  all.insert(all.begin(), warnings.begin(), warnings.end());
  // In total variation: each entry's log is off by about a cost's rounding, over epsilon.
  constexpr double kMostPlanRounding = 0.01;
  const double rounding =
      std::numeric_limits<double>::epsilon() / 2 * centred->objective_term / state->summary.epsilon;
  if (rounding > kMostPlanRounding) {
    const Message warning(FieldName("sources", "the inputs"),
                          " are so far apart that rounding spoils the plans and the potentials, "
                          "though not the weights; subtract each input's mean from it, and add "
                          "the mean of those to the barycenter");
    all.push_back(warning.str());
    pass_warning(options.on_warning, warning);
  }
  return state;
}

}  // namespace sower
