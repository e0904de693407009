#include "host/solvers/sgd/sampling_law.hpp"
#include "tests/conformance/scene.hpp"

namespace sower::tests {
namespace {

using kernels::StepRule;

struct Batch {
  StepRule rule = StepRule::log_inverse;
  bool single_precision = false;
  Index first = 0;
  Index count = 0;
  bool in_sequence = false;
  double step_scale = 1;
  Index block = 1;
  bool as_product = false;
};

/// a and b after the batch, from a random start; then log S as the sampler holds it, and afresh.
std::vector<double> run_batch(Backend& backend, const Scene& scene, const Batch& batch) {
  const Intake intake = take_in(backend, scene);
  const Problem& problem = intake.problem;
  Random random(8);
  Vec a = Vec::from_host(backend, problems::uniform_cube(problem.source.count, 1, random));
  Vec b = Vec::from_host(backend, problems::uniform_cube(problem.support.count, 1, random));
  Vec log_sum(backend, 1);
  const bool mixed = batch.rule == StepRule::log_inverse;
  const SamplingLaw rows = mixed ? mixed_law(problem.source) : law_by_weight(problem.source);
  const SamplingLaw columns = mixed ? mixed_law(problem.support) : law_by_weight(problem.support);
  const auto sampler = backend.make_sampler({.cost = problem.cost,
                                             .source = sampled_side(problem.source, rows, a),
                                             .support = sampled_side(problem.support, columns, b),
                                             .epsilon = scene.epsilon,
                                             .tilt = 0.4,
                                             .rule = batch.rule,
                                             .step_scale = batch.step_scale,
                                             .seed = 0xFEDCBA9876543210,
                                             .single_precision = batch.single_precision,
                                             .crossed = batch.block > 1,
                                             .as_product = batch.as_product,
                                             .log_sum = log_sum.data()});
  sampler->reduce();
  if (batch.in_sequence) {
    sampler->run_sequence(batch.first, batch.count);
  } else {
    sampler->run_batch({batch.first, batch.count, batch.block, batch.first});
  }
  std::vector<double> result = a.to_host();
  std::ranges::copy(b.to_host(), std::back_inserter(result));
  result.push_back(log_sum.read(0));
  sampler->reduce();
  result.push_back(log_sum.read(0));
  return result;
}

class Steps : public Conformance {
 protected:
  static testing::AssertionResult batch_conforms(const Scene& scene, const Batch& batch) {
    return conforms(batch.single_precision ? 2e-5 : 1e-7,
                    [&](Backend& backend) { return run_batch(backend, scene, batch); })
           << "; " << scene.name;
  }
};
SOWER_RUN_ON(Steps, every_backend());

TEST(Philox, GivesThePublishedAnswers) {
  // The known-answer vectors of Random123 for Philox4x32-10.
  EXPECT_EQ(kernels::philox(0, 0, 0).row, 0x6627E8D5E169C58D);
  EXPECT_EQ(kernels::philox(0, 0, 0).column, 0xBC57AC4C9B00DBD8);
  EXPECT_EQ(kernels::philox(~0ULL, ~0ULL, ~0ULL).row, 0x408F276D41C83B0E);
}

TEST(Philox, NoDrawLandsPastTheLastPoint) {
  for (const Index count : {Index{1}, Index{3}, kMostPoints}) {
    EXPECT_EQ(kernels::point_at(kernels::table_position(~0ULL, count), nullptr), count - 1);
  }
}

// A GPU's threads see each other's steps and the CPU's do not, so the two agree exactly only for
// one sample at a time.
TEST_P(Steps, OneSampleOfEveryRuleAndCost) {
  Index sample = (Index{1} << 32) - 20;
  for (const Scene& scene : scenes(7, 5)) {
    for (const StepRule rule :
         {StepRule::log_inverse, StepRule::log_sqrt, StepRule::additive_sqrt}) {
      const double scale = rule == StepRule::log_inverse ? 1e8 : 3e3;
      for (const bool single : {false, true}) {
        EXPECT_TRUE(batch_conforms(scene, {rule, single, ++sample, 1, false, scale}));
      }
    }
  }
}

TEST_P(Steps, LargeBatches) {
  for (const Scene& scene : scenes(301, 203)) {
    for (const Index count : {37, is_slow() ? 1500 : 70001}) {
      const bool single = count > 100;
      if (!on_gpu()) {
        EXPECT_TRUE(batch_conforms(scene, {StepRule::log_inverse, single, 500, count}));
        continue;
      }
      // Steps of 1e-9 or more, which add up to too little for their order to show.
      const Batch batch{StepRule::log_inverse,
                        single,
                        500,
                        count,
                        false,
                        2e-4 / static_cast<double>(std::max<Index>(count, 1000))};
      EXPECT_TRUE(conforms(2e-10, [&](Backend& backend) {
        return run_batch(backend, scene, batch);
      })) << scene.name;
    }
  }
}

TEST_P(Steps, CollidingThreadsLoseNoStep) {
  // With every pair forbidden, a step does not depend on the order of the others.
  const Scene scene{"forbidden", {}, {}, CostMatrix{{std::vector(200 * 200, kInfinity), 200}}};
  EXPECT_TRUE(batch_conforms(scene, {StepRule::log_inverse, false, 1000, 20000}));
  const auto rows_only = [&](Backend& backend) {
    std::vector<double> a =
        run_batch(backend, scene, {StepRule::additive_inverse, false, 0, 20000});
    a.resize(200);
    return a;
  };
  EXPECT_TRUE(conforms(1e-12, rows_only));
}

// One block reads its potentials before it steps, and among so many points few are drawn twice.
// The steps are small enough that the order of those does not show, and show in 4 digits or more.
TEST_P(Steps, OneCrossedBlockOfEveryRuleAndCost) {
  Index sample = (Index{1} << 32) - 200;
  for (const Scene& scene : scenes(301, 203)) {
    for (const bool single : {false, true}) {
      for (const auto& [rule, scale] :
           {std::pair{StepRule::log_inverse, 1.0}, {StepRule::additive_sqrt, 0.1}}) {
        const Batch batch{rule, single, sample += 37, 37, false, scale, 64, single};
        EXPECT_TRUE(
            conforms(2e-9, [&](Backend& backend) { return run_batch(backend, scene, batch); }))
            << scene.name << (single ? ", in floats" : "");
      }
    }
  }
}

TEST_P(Steps, CrossedBatchesOfSeveralTilesAndBlocks) {
  for (const Scene& scene : scenes(301, 203)) {
    for (const Index block : {Index{6}, Index{is_slow() ? 135 : 531}}) {
      // The last block is a short one. On the CPU the steps are at their largest.
      const double scale = on_gpu() ? 1e-7 / static_cast<double>(block) : 1;
      const Batch batch{
          StepRule::log_inverse, true, 500, 2 * block + 3, false, scale, block, block > 6};
      EXPECT_TRUE(conforms(on_gpu() ? 2e-10 : 5e-5,
                           [&](Backend& backend) { return run_batch(backend, scene, batch); }))
          << scene.name << ", blocks of " << block;
    }
  }
}

TEST_P(Steps, AHeavyPointsStepsAddUpAsIfTakenOneByOne) {
  Scene scene = metric_scene(Metric::sqeuclidean, 3, 400, 400);
  std::vector<double> weights(400, 1);
  weights[7] = 400;
  scene.source.weights = scene.support.weights = weights;
  for (const Index block : {1, 32}) {
    const Batch batch{StepRule::log_inverse, false, 5000, 1024, false, 1e-5 / block, block};
    const auto moved = [&](Backend& backend) {
      Batch none = batch;
      none.count = 1;
      none.step_scale = 1e-30;
      const std::vector<double> before = run_batch(backend, scene, none);
      const std::vector<double> after = run_batch(backend, scene, batch);
      return std::vector{1e6 * (after[7] - before[7]), 1e6 * (after[407] - before[407])};
    };
    EXPECT_GT(std::abs(moved(*make_backend())[0]), 0.1);
    EXPECT_TRUE(conforms(2e-3, moved)) << block;
  }
}

TEST_P(Steps, TheReductionOfSGivesTheGradientsSums) {
  const auto backend = make_backend();
  const Intake intake = take_in(*backend, metric_scene(Metric::sqeuclidean, 2, 2, 2000));
  const Problem& problem = intake.problem;
  Vec psi = filled(*backend, 2000, 3);
  Vec log_sum(*backend, 1);
  const SamplingLaw law;
  const auto sampler = backend->make_sampler({.cost = problem.cost,
                                              .source = sampled_side(problem.source, law, psi),
                                              .support = sampled_side(problem.support, law, psi),
                                              .tilt = 0.5,
                                              .log_sum = log_sum.data()});
  // Entries of 2 (3 - 1) and 2 (1/2 - 1) at the first point; the second has no mass.
  const auto on_device = [&](std::vector<double> values) {
    return Vec::from_host(*backend, values);
  };
  const Vec log_scales = on_device({std::log(2), -kInfinity});
  const Vec potential = on_device({1, 1});
  const Vec first = on_device({1 - std::log(3), -kInfinity});
  const Vec second = on_device({1 + std::log(2), 0});
  kernels::MeasuredSide rows{2, log_scales.data(), potential.data(), first.data(), second.data()};
  kernels::MeasuredSide columns = rows;
  columns.second = columns.first;
  columns.whole = true;
  const auto reduce = [&] {
    const Deferred<kernels::GradientSums> queued(*backend);
    sampler->reduce({rows, columns, queued.on_device()});
    return queued.value();
  };
  const kernels::GradientSums sums = reduce();
  EXPECT_NEAR(sums.product, -4 + 16, 1e-12);
  EXPECT_NEAR(sums.noise, 12.5, 1e-12);
  EXPECT_NEAR(sums.squared_terms, 16, 1e-12);
  EXPECT_NEAR(log_sum.read(0), -1.5, 1e-12);
  EXPECT_EQ(sums.gaps, 0);

  // One batch without an allowed pair is noise, and two are a gap, unless they were the whole side.
  const Vec unmet = on_device({kInfinity, kInfinity});
  rows.first = unmet.data();
  EXPECT_EQ(reduce().gaps, 0);
  rows.second = unmet.data();
  EXPECT_EQ(reduce().gaps, 1);
  rows.exact = true;
  EXPECT_EQ(reduce().gaps, 0);
}

TEST_P(Steps, TheSequentialFormKeepsItsRunningSum) {
  for (const Scene& scene : scenes(13, 11)) {
    const Batch batch{StepRule::additive_inverse, false, 10, 300, true};
    EXPECT_TRUE(batch_conforms(scene, batch));
    const std::vector<double> result = run_batch(*make_backend(), scene, batch);
    EXPECT_NEAR(result.back(), result[result.size() - 2], 1e-12);
  }
}

TEST_P(Steps, TheAdditiveStepIsThePapers) {
  const Scene scene{"one pair", {}, {}, CostMatrix{{{0.3}}}, 0.5};
  Random random(8);
  const double a = random.uniform();
  const double b = random.uniform();
  const double ratio = std::exp(a + b - 0.3 / 0.5);
  for (const auto& [rule, g] :
       {std::pair{StepRule::additive_inverse, 2.0 / 9}, {StepRule::additive_sqrt, 2.0 / 3}}) {
    const std::vector<double> after =
        run_batch(*make_backend(), scene, {rule, false, 8, 1, true, 2});
    EXPECT_NEAR(after[0], a + g * (1 - ratio), 1e-14);
    EXPECT_NEAR(after[1], b + g * (1 - ratio), 1e-14);  // f is 1 for a lone point
  }
}

}  // namespace
}  // namespace sower::tests
