#include "tests/support/backends.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/scratch.hpp"

namespace sower::tests {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Checkpoints : public OnBackend {
 protected:
  [[nodiscard]] Options with_checkpoint(Options options, bool resume) const {
    options.checkpoint = {scratch_.path("state"), 1e-9, resume};
    return options;
  }

  /// An exception leaves the file as a kill would: with no last save.
  void die_at_report(int number, const Options& options, bool resume = false) const {
    Options dying = with_checkpoint(options, resume);
    dying.on_progress = [&number](const Progress& progress) {
      if (!progress.heartbeat && --number == 0) throw std::range_error("killed");
    };
    EXPECT_THROW(estimate(problem_, dying), std::range_error);
  }

  Scratch scratch_;
  EstimateProblem problem_ = random_problem(40, 30, 2, 0.05, 0.5);
};
SOWER_RUN_ON(Checkpoints, shipped_backends());

TEST_P(Checkpoints, SgdResumesWithTheSameBitsFromAnyMoment) {
  if (on_gpu()) GTEST_SKIP() << "a GPU's threads race";
  for (const Sgd& sgd : {Sgd{.seed = ~0ULL}, Sgd{.report_every = 7, .block = 1},
                         Sgd{.step = Step::sqrt, .batch_size = 1}}) {
    const Options options{sgd, {.tolerance = 1e-7, .max_samples = is_slow() ? 20000 : 200000}};
    int reports = 0;
    Options counting = options;
    counting.on_progress = [&](const Progress& progress) { reports += progress.heartbeat ? 0 : 1; };
    const Solution whole = estimate(problem_, counting);
    ASSERT_GE(reports, 6);
    for (const int report :
         is_slow() ? std::vector{2, reports - 3} : std::vector{2, 3, 4, reports / 2, reports - 3}) {
      die_at_report(report, options);
      die_at_report(3, options, true);
      const Solution resumed = estimate(problem_, with_checkpoint(options, true));
      EXPECT_EQ(resumed.weights(), whole.weights()) << report;
      EXPECT_EQ(resumed.summary().samples, whole.summary().samples);
      EXPECT_EQ(resumed.summary().status, whole.summary().status);
    }
    EXPECT_EQ(estimate(problem_, with_checkpoint(options, true)).weights(), whole.weights());
  }
}

TEST_P(Checkpoints, SinkhornResumesWithLessLeftToDo) {
  const Solution whole = estimate(problem_);
  die_at_report(static_cast<int>(whole.summary().iterations) - 1, {});
  const Solution resumed = estimate(problem_, with_checkpoint({}, true));
  EXPECT_TRUE(resumed.summary().converged());
  EXPECT_LT(resumed.summary().iterations, whole.summary().iterations / 2);
  EXPECT_LE(kl_divergence(whole.weights(), resumed.weights()), 4e-10);
}

TEST_P(Checkpoints, MultiscaleResumesAtItsLevel) {
  if (is_slow()) GTEST_SKIP() << "it takes several levels";
  problem_ = random_problem(20000, 20000, 3, 0.01, 0.02);
  const Options options{Multiscale{}, {.tolerance = 2e-5}};
  const auto count_levels = [this](Options counted) {
    int levels = 0;
    counted.on_progress = [&](const Progress& progress) { levels += progress.heartbeat ? 0 : 1; };
    EXPECT_TRUE(estimate(problem_, counted).summary().converged());
    return levels;
  };
  const int levels = count_levels(options);
  die_at_report(3, options);
  EXPECT_EQ(count_levels(with_checkpoint(options, true)), levels - 2);
}

TEST_P(Checkpoints, AnotherMethodOrDeviceTakesItAsAWarmStart) {
  const Solution cold = estimate(problem_, with_checkpoint({}, false));
  Options sgd = with_checkpoint({Sgd{}}, true);
  sgd.device = Device::cpu();
  const Solution sampled = sower::estimate(problem_, sgd);
  EXPECT_TRUE(sampled.summary().converged());
  EXPECT_LE(sampled.summary().samples, 64 * 40);
  EXPECT_LT(estimate(problem_, with_checkpoint({}, true)).summary().iterations,
            cold.summary().iterations);
}

TEST_P(Checkpoints, WithoutAFileTheSolveStartsAfreshAndSaysSo) {
  EXPECT_THAT(estimate(base_case(), with_checkpoint({}, true)).summary().warnings,
              ElementsAre(HasSubstr("no checkpoint")));
}

TEST_P(Checkpoints, Refusals) {
  problem_ = base_case();
  estimate(problem_, with_checkpoint({}, false));
  const std::string whole = scratch_.read("state");
  const auto resuming = [&](const std::string& bytes, const EstimateProblem& problem) {
    return [=, this] {
      scratch_.write("state", bytes);
      estimate(problem, with_checkpoint({}, true));
    };
  };
  std::vector<EstimateProblem> others(4, problem_);
  others[0].eta = 1.0000001;
  others[1].source.weights = {0.2, 0.8};
  others[2].prior.points = {{1.0}, {0.0}};
  others[3].cost = Metric::euclidean;
  for (const EstimateProblem& other : others)
    EXPECT_THAT(resuming(whole, other), is_refused_with("another problem"));
  EXPECT_EQ(scratch_.read("state"), whole);

  std::string changed = whole;
  changed[50] ^= 1;
  EXPECT_THAT(resuming(changed, problem_), is_refused_with("checksum"));
  EXPECT_THAT(resuming(whole.substr(0, 60), problem_), is_refused_with("cut short"));
  changed[8] = 9;
  EXPECT_THAT(resuming(changed, problem_), is_refused_with("format version 9"));
  scratch_.write("state", "x,y\n1,2\n");
  EXPECT_THAT([&] { estimate(problem_, with_checkpoint({}, false)); },
              is_refused_with("would be overwritten"));
}

TEST_P(Checkpoints, FilesOfEveryFormatVersionOpen) {
  scratch_.write("state", bytes_of(data_file("checkpoints/v1-sinkhorn")));
  const Solution swept = estimate(base_case(), with_checkpoint({}, true));
  EXPECT_EQ(swept.summary().iterations, 1);
  EXPECT_NEAR(swept.weights()[0], 0.65178846, 1e-5);

  // Saved by sgd with seed 5, after 4,000 samples.
  scratch_.write("state", bytes_of(data_file("checkpoints/v1-sgd")));
  const Solution sampled = estimate(
      base_case(), with_checkpoint({Sgd{.seed = 5}, {.tolerance = 1e-12, .max_samples = 1}}, true));
  EXPECT_EQ(sampled.summary().samples, 4000);
  EXPECT_NEAR(sampled.weights()[0], 0.65178846, 0.02);
}

TEST_P(Checkpoints, AFileOfSinglePairsGoesOnWithCrossedDraws) {
  std::vector<double> source;
  std::vector<double> support;
  for (int k = 0; k < 200; ++k) {
    source.push_back(k * k / 40000.0);
    support.push_back(k / 200.0);
  }
  const EstimateProblem problem{{{source, 1}}, {{support, 1}}, Metric::sqeuclidean, 0.01, 0.02};
  const std::vector<double> answer = sower::estimate(problem).weights();
  // Saved with seed 5, after 60,000 samples.
  const auto resumed = [&](std::int64_t samples) {
    scratch_.write("state", bytes_of(data_file("checkpoints/v1-sgd-200-points")));
    return estimate(
        problem,
        with_checkpoint({Sgd{.seed = 5}, {.tolerance = 1e-12, .max_samples = samples}}, true));
  };
  const Solution stored = resumed(1);
  EXPECT_EQ(stored.summary().samples, 60000);
  const Solution later = resumed(68000);
  EXPECT_EQ(later.summary().samples, 68000);
  EXPECT_LT(kl_divergence(answer, later.weights()), kl_divergence(answer, stored.weights()) / 2);
}

}  // namespace
}  // namespace sower::tests
