#include "host/cli/writing/traces.hpp"

#include "host/io/csv_writer.hpp"

namespace sower::cli {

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

}  // namespace sower::cli
