#include "host/cli/reports.hpp"

#include "host/core/text.hpp"
#include "host/io/csv_writer.hpp"

#include <nlohmann/json.hpp>

#include <iomanip>

namespace sower::cli {
namespace {

nlohmann::ordered_json json_of(const Result& result, const Inputs& inputs) {
  const Summary summary = result.summary();
  // An infinite eta, which JSON cannot hold, is written as null. So are a stream's parts.
  const ObjectiveParts parts = inputs.stream ? ObjectiveParts{HUGE_VAL, HUGE_VAL, HUGE_VAL}
                                             : result.solution.objective_parts();
  nlohmann::ordered_json report{{"status", name(summary.status)},
                                {"objective", summary.objective},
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
  if (result.divergence) report["divergence"] = result.divergence->value;
  if (result.deconvolution) report["log_likelihood"] = result.deconvolution->log_likelihood();
  if (result.mixture) {
    report["classes"] = inputs.classes;
    report["proportions"] = result.solution.weights();
  }
  return report;
}

std::string particulars(const Result& result, const Inputs& inputs) {
  constexpr std::size_t kMostClassesShown = 30;
  if (result.divergence)
    return text("divergence ", std::setprecision(10), result.divergence->value, "\n");
  if (result.deconvolution)
    return text("log-lik.   ", std::setprecision(10), result.deconvolution->log_likelihood(), "\n");
  std::string lines;
  for (std::size_t l = 0; inputs.classes.size() <= kMostClassesShown && l < inputs.classes.size();
       ++l) {
    lines += text("class      ", std::fixed, std::setprecision(4), result.solution.weights()[l],
                  "  ", inputs.classes[l], "\n");
  }
  return lines;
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

std::string summary_text(const Result& result, const Inputs& inputs) {
  const Summary summary = result.summary();
  return text("status     ", name(summary.status), "\n", "objective  ", std::setprecision(10),
              summary.objective, "\n", "error      ", std::setprecision(3), summary.error,
              summary.certified ? " (a proven bound" : " (an estimate", "; tolerance ",
              summary.tolerance, ")\n", "settings   epsilon ", std::setprecision(6),
              summary.epsilon, std::isinf(summary.eta) ? "" : text(", eta ", summary.eta), "\n",
              "solver     ", summary.method, " on ", summary.device,
              summary.ranks > 1 ? text(" (", summary.ranks, " ranks)") : "", " in ",
              name(summary.precision), "\n", "work       ", summary.iterations,
              summary.iterations == 1 ? " iteration, " : " iterations, ", std::setprecision(3),
              static_cast<double>(summary.pair_evaluations), " pairs, ", summary.seconds, " s\n",
              particulars(result, inputs));
}

std::string report_json(const Results& results, const Inputs& inputs) {
  nlohmann::ordered_json path;
  for (const Result& result : results) path.push_back(json_of(result, inputs));
  nlohmann::ordered_json report = path.back();
  if (results.size() > 1) report["path"] = path;
  return dumped(report);
}

std::string comparison_json(const Comparison& comparison) {
  nlohmann::ordered_json runs;
  for (const ComparedRun& run : comparison.runs) runs.push_back(json_of(run));
  return dumped({{"tolerance", comparison.tolerance},
                 {"cancelled", comparison.cancelled},
                 {"version", version()},
                 {"runs", runs}});
}

std::string curves_csv(const Comparison& comparison) {
  io::CsvWriter csv;
  for (const char* heading : {"method", "points", "dimension", "seconds", "pair_evaluations",
                              "true_error", "gradient_norm", "error"}) {
    csv.add_text(heading);
  }
  csv.end_row();
  for (const ComparedRun& run : comparison.runs) {
    for (const CurvePoint& point : run.curve) {
      csv.add_text(run.method);
      for (const std::int64_t count : {run.points, run.dimension})
        csv.add_text(std::to_string(count));
      csv.add_number(point.seconds);
      csv.add_text(std::to_string(point.pair_evaluations));
      for (const double value : {point.true_error, point.gradient_norm, point.error})
        csv.add_number(value);
      csv.end_row();
    }
  }
  return std::move(csv).finish();
}

std::string trace_csv(const Results& results) {
  io::CsvWriter csv;
  for (const char* heading : {"seconds", "iterations", "samples", "pair_evaluations", "objective",
                              "error", "certified", "gradient_norm", "solve"}) {
    csv.add_text(heading);
  }
  csv.end_row();
  for (std::size_t solve = 0; solve < results.size(); ++solve) {
    for (const Progress& report : results[solve].reports) {
      csv.add_number(report.seconds);
      for (const std::int64_t count :
           {report.iterations, report.samples, report.pair_evaluations}) {
        csv.add_text(std::to_string(count));
      }
      for (const double value :
           {report.objective, report.error, report.certified ? 1.0 : 0.0, report.gradient_norm}) {
        csv.add_number(value);
      }
      csv.add_text(std::to_string(solve + 1));
      csv.end_row();
    }
  }
  return std::move(csv).finish();
}

}  // namespace sower::cli
