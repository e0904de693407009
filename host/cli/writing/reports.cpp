#include "host/cli/writing/reports.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace sower::cli {
namespace {

nlohmann::ordered_json json_of(const Result& result, const Inputs& inputs) {
  const Summary summary = result.summary();
  // An infinite eta, which JSON cannot hold, is written as null. So are a stream's parts.
  const ObjectiveParts parts = inputs.stream ? ObjectiveParts{HUGE_VAL, HUGE_VAL, HUGE_VAL}
                                             : result.solution.objective_parts();
  nlohmann::ordered_json report{{"status", name(summary.status)},
                                {"objective", summary.objective},
                                {"objective_error", summary.objective_error},
                                {"mass", summary.mass},
                                {"transport_cost", parts.transport_cost},
                                {"plan_kl", parts.plan_kl},
                                {"prior_kl", parts.prior_kl},
                                {"error", summary.error},
                                {"error_kind", name(summary.error_kind)},
                                {"certified", summary.certified},
                                {"gradient_norm", summary.gradient_norm},
                                {"iterations", summary.iterations},
                                {"samples", summary.samples},
                                {"pair_evaluations", summary.pair_evaluations},
                                {"seconds", summary.seconds},
                                {"method", summary.method},
                                {"device", summary.device},
                                {"precision", name(summary.precision)},
                                {"epsilon", summary.epsilon},
                                {"eta", summary.eta},
                                {"tolerance", summary.tolerance},
                                {"seed", summary.seed},
                                {"ranks", summary.ranks},
                                {"warnings", summary.warnings},
                                {"version", version()}};
  if (result.divergence) {
    report["divergence"] = result.divergence->value;
    report["divergence_error"] = result.divergence->objective_error();
  }
  if (result.deconvolution) {
    report["log_likelihood"] = result.deconvolution->log_likelihood();
    for (const HeldOutScore& score : result.deconvolution->cv_curve()) {
      report["cv_curve"].push_back({{"eta", score.eta},
                                    {"log_likelihood", score.log_likelihood},
                                    {"standard_error", score.standard_error}});
    }
  }
  if (result.mixture) {
    report["classes"] = inputs.classes;
    report["proportions"] = result.solution.weights();
  }
  return report;
}

nlohmann::ordered_json json_of(const ComparedRun& run) {
  const Summary& summary = run.summary;
  nlohmann::ordered_json curve;
  for (const CurvePoint& point : run.curve) {
    curve.push_back({{"seconds", point.seconds},
                     {"pair_evaluations", point.pair_evaluations},
                     {"true_error", point.true_error},
                     {"gradient_norm", point.gradient_norm},
                     {"error", point.error}});
  }
  // An infinite time is written as null.
  return {{"method", run.method},
          {"points", run.points},
          {"support_points", run.support_points},
          {"dimension", run.dimension},
          {"epsilon", summary.epsilon},
          {"eta", summary.eta},
          {"device", summary.device},
          {"solver", summary.method},
          {"status", name(summary.status)},
          {"seconds", summary.seconds},
          {"pair_evaluations", summary.pair_evaluations},
          {"true_error", run.curve.back().true_error},
          {"truth_bound", run.truth_bound},
          {"seconds_to_tolerance", run.seconds_to_tolerance.value_or(HUGE_VAL)},
          {"projected", run.projected},
          {"warnings", summary.warnings},
          {"curve", curve}};
}

std::string dumped(const nlohmann::ordered_json& report) {
  return report.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string report_json(const Results& results, const Inputs& inputs) {
  nlohmann::ordered_json path;
  for (const Result& result : results) path.push_back(json_of(result, inputs));
  nlohmann::ordered_json report = path.back();
  if (results.size() > 1) report["path"] = path;
  return dumped(report);
}

std::string batch_json(const Results& results, const Inputs& inputs) {
  nlohmann::ordered_json problems;
  for (std::size_t k = 0; k < results.size(); ++k) {
    nlohmann::ordered_json report{{"problem", inputs.members[k].label}};
    report.update(json_of(results[k], inputs));
    problems.push_back(std::move(report));
  }
  return dumped({{"version", version()}, {"problems", problems}});
}

std::string comparison_json(const Comparison& comparison) {
  nlohmann::ordered_json runs;
  for (const ComparedRun& run : comparison.runs) runs.push_back(json_of(run));
  return dumped({{"tolerance", comparison.tolerance},
                 {"cancelled", comparison.cancelled},
                 {"version", version()},
                 {"runs", runs}});
}

}  // namespace sower::cli
