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
  /// On each side.
  std::vector<std::int64_t> points{};
  std::vector<std::int64_t> dimensions{3};
  /// Left out, it grows with the dimension, as the spread of the costs does.
  std::optional<double> epsilon{};
  /// Left out, it is twice epsilon.
  std::optional<double> eta{};
};

struct CompareOptions {
  std::vector<Method> methods{Sgd{}, Sinkhorn{}, Multiscale{}};
  /// For each run, but for its method. The tolerance is the true error that they race to, 1e-4 by
  /// default. Without any limit, a run gets 60 seconds. An automatic device is the GPU where there
  /// is one. The callback also hears the solve that finds the truth, and is not timed.
  Options options{};
};

/// One of a run's reports.
struct CurvePoint {
  double seconds = 0;
  std::int64_t pair_evaluations = 0;
  /// KL(truth | nu)
  double true_error = 0;
  double gradient_norm = 0;
  /// What the method itself said of its error.
  double error = 0;
};

/// One method on one problem.
struct ComparedRun {
  /// As it was asked for; summary.method is the one that ran.
  std::string method{};
  /// Of the source, and of the support.
  std::int64_t points = 0;
  std::int64_t support_points = 0;
  /// 0 where the cost has no points.
  std::int64_t dimension = 0;
  /// Its seconds leave out the scoring.
  Summary summary{};
  /// It ends with the run's result.
  std::vector<CurvePoint> curve{};
  /// A proven bound on the truth's own error. A true error near it says only that both are small.
  double truth_bound = 0;
  /// Until the true error was within the tolerance. Empty if it never was, and nothing says when.
  std::optional<double> seconds_to_tolerance{};
  /// Whether that time is projected from a run that stopped before it.
  bool projected = false;
};

struct Comparison {
  /// Problem by problem, in the order of the methods.
  std::vector<ComparedRun> runs{};
  /// The true error that they raced to.
  double tolerance = 0;
  /// Whether the callback ended it early, so that runs are missing or cut short.
  bool cancelled = false;

  /// Views of `runs`.
  [[nodiscard]] SOWER_API std::vector<std::span<const ComparedRun>> by_problem() const;
  /// For people to read; its layout may change.
  [[nodiscard]] SOWER_API std::string table() const;
};

/// The truth is a proven solve by Sinkhorn, which no limit applies to.
SOWER_API Comparison compare(const EstimateProblem& problem, const CompareOptions& options = {});
SOWER_API Comparison compare(const MadeProblems& problems, const CompareOptions& options = {});

}  // namespace sower
