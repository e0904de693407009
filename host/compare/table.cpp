#include "host/core/text.hpp"

#include <sower/compare.hpp>

#include <algorithm>
#include <array>
#include <iomanip>
#include <span>

namespace sower {
namespace {

using TableRow = std::array<std::string, 7>;

/// Three digits, but never an exponent for a long time or a large ratio.
std::string rounded(double value) {
  constexpr double kThreeDigits = 100;
  return value >= kThreeDigits ? text(std::fixed, std::setprecision(0), value)
                               : text(std::setprecision(3), value);
}

TableRow row_of(const ComparedRun& run, const ComparedRun* sinkhorn) {
  const Summary& summary = run.summary;
  const std::optional<double>& seconds = run.seconds_to_tolerance;
  const auto marked = [](double value, bool projected) {
    return rounded(value) + (projected ? " (projected)" : "");
  };
  const bool has_ratio = seconds && sinkhorn != nullptr && sinkhorn->seconds_to_tolerance;
  return {
      run.method == summary.method ? run.method : text(run.method, ": ", summary.method),
      std::string(name(summary.status)),
      rounded(summary.seconds),
      text(std::scientific, std::setprecision(1), static_cast<double>(summary.pair_evaluations)),
      text(std::scientific, std::setprecision(1), run.curve.back().true_error),
      seconds ? marked(*seconds, run.projected) : "not reached",
      has_ratio && &run != sinkhorn
          ? marked(*sinkhorn->seconds_to_tolerance / *seconds, run.projected || sinkhorn->projected)
          : ""};
}

std::string aligned(const std::vector<TableRow>& rows) {
  std::array<std::size_t, std::tuple_size_v<TableRow>> widths{};
  for (const TableRow& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k)
      widths.at(k) = std::max(widths.at(k), row.at(k).size());
  }
  std::string lines;
  for (const TableRow& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k)
      lines += row.at(k) + std::string(widths.at(k) + 2 - row.at(k).size(), ' ');
    lines.resize(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return lines;
}

std::string table_of(std::span<const ComparedRun> runs, double tolerance) {
  const ComparedRun& first = runs.front();
  const auto found = std::ranges::find(runs, "sinkhorn", &ComparedRun::method);
  const ComparedRun* sinkhorn = found != runs.end() ? &*found : nullptr;
  std::vector<TableRow> rows{
      {"method", "status", "seconds", "pairs", "true error", text("seconds to ", tolerance),
       sinkhorn != nullptr && runs.size() > 1 ? "speed-up on sinkhorn" : ""}};
  for (const ComparedRun& run : runs) rows.push_back(row_of(run, sinkhorn));
  return text(first.points, " x ", first.support_points, " points",
              first.dimension > 0 ? text(", d = ", first.dimension) : "", std::setprecision(3),
              ", epsilon ", first.summary.epsilon, ", eta ", first.summary.eta, ", on ",
              first.summary.device, "; the truth is proven to ", std::setprecision(2),
              first.truth_bound, "\n", aligned(rows));
}

}  // namespace

std::vector<std::span<const ComparedRun>> Comparison::by_problem() const {
  std::vector<std::span<const ComparedRun>> races;
  for (auto first = runs.begin(); first != runs.end();) {
    const auto end = std::find_if(first, runs.end(), [&](const ComparedRun& run) {
      return run.points != first->points || run.dimension != first->dimension;
    });
    races.emplace_back(first, end);
    first = end;
  }
  return races;
}

std::string Comparison::table() const {
  std::string tables;
  for (const std::span<const ComparedRun> race : by_problem()) {
    tables += text(tables.empty() ? "" : "\n", table_of(race, tolerance));
  }
  return tables;
}

}  // namespace sower
