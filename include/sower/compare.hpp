#pragma once

// Races of the methods on one estimation problem, scored against its true answer.

#include <sower/export.hpp>
#include <sower/options.hpp>
#include <sower/problems.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sower {

/// Five blobs against a uniform cube, whose answer is known. There is one for each size in each
/// dimension.
struct MadeProblems {
  /// The sizes, as the number of points on each side.
  std::vector<std::int64_t> points{};
  /// The numbers of coordinates to make each size in.
  std::vector<std::int64_t> dimensions{3};
  /// The plan's blur. Left out, it grows with the dimension, as the spread of the costs does.
  std::optional<double> epsilon{};
  /// The prior's pull. Left out, it is twice epsilon.
  std::optional<double> eta{};
};

/// Which methods race, and under what limits.
struct CompareOptions {
  /// The methods to run on each problem, each with its own settings.
  std::vector<Method> methods{Sgd{}, Sinkhorn{}, Multiscale{}};
  /// For each run, but for its method. The tolerance is the true error that they race to, 1e-4 by
  /// default. Without any limit, a run gets 60 seconds. An automatic device is the GPU where there
  /// is one. The callback also hears the solve that finds the truth, and is not timed.
  Options options{};
};

/// One of a run's reports.
struct CurvePoint {
  /// The run's time so far, without the scoring.
  double seconds = 0;
  /// How many costs the run has evaluated so far.
  std::int64_t pair_evaluations = 0;
  /// KL(truth | nu), for the weights nu at this report.
  double true_error = 0;
  /// What the method reported as Progress::gradient_norm.
  double gradient_norm = 0;
  /// What the method itself said of its error.
  double error = 0;
};

/// One method on one problem.
struct ComparedRun {
  /// The method that was asked for; `summary.method` is the one that ran.
  std::string method{};
  /// How many points the source has.
  std::int64_t points = 0;
  /// How many points the support has.
  std::int64_t support_points = 0;
  /// The coordinates of a point; 0 where the cost has no points.
  std::int64_t dimension = 0;
  /// How the run ended. Its seconds leave out the scoring.
  Summary summary{};
  /// The run's reports, in order. The last is its result.
  std::vector<CurvePoint> curve{};
  /// A proven bound on the truth's own error. A true error near it says only that both are small.
  double truth_bound = 0;
  /// Until the true error was within the tolerance. Empty if it never was, and nothing says when.
  std::optional<double> seconds_to_tolerance{};
  /// Whether that time is projected from a run that stopped before it.
  bool projected = false;
};

/// What compare() returns: every method's run on every problem.
struct Comparison {
  /// Problem by problem, in the order of the methods.
  std::vector<ComparedRun> runs{};
  /// The true error that they raced to.
  double tolerance = 0;
  /// Whether the callback ended it early, so that runs are missing or cut short.
  bool cancelled = false;

  /// The runs of each problem, as views of `runs`.
  [[nodiscard]] SOWER_API std::vector<std::span<const ComparedRun>> by_problem() const;
  /// The runs as text, for people to read. Its layout may change.
  [[nodiscard]] SOWER_API std::string table() const;
};

/// Races the methods on the caller's problem, and scores them against its true answer. The truth is
/// a proven solve by Sinkhorn, which no limit applies to.
SOWER_API Comparison compare(const EstimateProblem& problem, const CompareOptions& options = {});
/// Races the methods on made problems, whose answers are known at any size.
SOWER_API Comparison compare(const MadeProblems& problems, const CompareOptions& options = {});

}  // namespace sower
