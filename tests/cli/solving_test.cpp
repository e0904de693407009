#include "host/io/image.hpp"
#include "host/io/table.hpp"
#include "tests/cli/command.hpp"
#include "tests/support/cases.hpp"

namespace sower::tests {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::StartsWith;

TEST_F(Command, EveryKnownCase) {
  for (const char* command : {"estimate", "transport", "barycenter", "deconvolve", "mixture"}) {
    for (const nlohmann::json& known : cases_of(command)) {
      SCOPED_TRACE(known.at("guards").get<std::string>());
      std::string line = "sower "s + command + " --out nu.npy --report r.json";
      for (const auto& [key, value] : known.at("options").items()) {
        std::string option = key;
        std::ranges::replace(option, '_', '-');
        const bool by_input = command == "barycenter"s && key.starts_with("source");
        for (const nlohmann::json& part : by_input ? value : nlohmann::json::array({value})) {
          std::string rows;
          for (const nlohmann::json& row : part) rows += row.dump() + (key == "theta" ? "," : "\n");
          std::erase_if(rows, [](char c) { return c == '[' || c == ']' || c == '"'; });
          const std::string file = key + std::to_string(line.size()) + ".csv";
          files_.write(file, rows);
          rows.pop_back();
          line += " --" + option + " " + (value.is_number() || key == "theta" ? rows : file);
        }
      }
      succeed(line);
      EXPECT_NEAR(report().at("objective"), known.at("objective"), objective_tolerance(known));
      if (known.contains("weights")) {
        EXPECT_LE(l1_distance(load_vector("nu.npy"), known.at("weights")), 2e-4);
      }
    }
  }
}

TEST_F(Command, TheReportTheTraceAndTheMap) {
  const Outcome outcome =
      succeed(kBaseCase + "--report r.json --trace t.csv --map m.npy --seed 7 --device cpu"s);
  EXPECT_THAT(outcome.out, StartsWith("status     converged\nobjective  0.31913849"));
  const nlohmann::json found = report();
  const nlohmann::json expected{{"status", "converged"}, {"error_kind", "kl_to_optimum"},
                                {"certified", true},     {"method", "sinkhorn"},
                                {"device", "cpu"},       {"precision", "f64"},
                                {"epsilon", 0.5},        {"eta", 1},
                                {"tolerance", 1e-10},    {"seed", 7}};
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(found.at(key), value) << key;
  EXPECT_EQ(found.at("pair_evaluations"), 8 * found.at("iterations").get<int>());
  EXPECT_NEAR(found.at("transport_cost"), 0.175182, 1e-5);
  EXPECT_NEAR(found.at("plan_kl"), 0.194283, 1e-5);
  EXPECT_NEAR(found.at("prior_kl"), 0.046815, 1e-5);
  EXPECT_LE(l1_distance(load_vector("m.npy"), {0.202121, 0.932574}), 1e-5);
  const io::Table trace(files_.read("t.csv"), "t.csv");
  ASSERT_EQ(trace.rows(), found.at("iterations"));
  EXPECT_EQ(trace.names()[5], "error");
  EXPECT_EQ(trace.number(trace.rows() - 1, 5), found.at("error"));
}

TEST_F(Command, EachMethodAndItsOptions) {
  for (const auto& [options, method] :
       {std::pair{"--method sgd --max-samples 1e7", "sgd"},
        {"--block 8 --batch 64", "sgd"},
        {"--step sqrt --step-scale 0.1 --batch-size 1 --report-every 500", "sgd"},
        {"--method multiscale --certify", "multiscale"},
        {"--method sinkhorn --precision f32 --tolerance 1e-6 --threads 1 --memory-budget 4e9",
         "sinkhorn"}}) {
    succeed(kBaseCase + "--out nu.npy --report r.json "s + options);
    EXPECT_EQ(report().at("method"), method);
    EXPECT_LE(kl_divergence({0.65178846, 0.34821154}, load_vector("nu.npy")),
              report().at("tolerance"));
  }
}

TEST_F(Command, StoppingShortExitsWith3AndWritesTheResultSoFar) {
  const Outcome outcome =
      run(kBaseCase + "--max-iterations 1 --out nu.npy --report r.json --quiet"s);
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("stopped short (max_iterations)"));
  EXPECT_EQ(report().at("status"), "max_iterations");
  EXPECT_NEAR(load_vector("nu.npy").at(0), 0.65, 0.05);
}

TEST_F(Command, TheObjectiveHasAnErrorAndEachShortfallARemedy) {
  files_.write("near.csv", "0.000000001\n1.000000001\n");
  files_.write("own.csv", "0\n1\n");
  const std::string line = "sower transport --source own.csv --support near.csv --divergence ";
  const Outcome hidden = run(line + "--report r.json");
  EXPECT_EQ(hidden.status, 3);
  EXPECT_THAT(hidden.err, HasSubstr("give a --tolerance"));
  EXPECT_THAT(hidden.out, HasSubstr("(within "));
  EXPECT_GT(report().at("objective_error"), 0);
  EXPECT_GT(report().at("divergence_error"), report().at("objective_error"));
  EXPECT_NEAR(report().at("divergence"), 1e-18, report().at("divergence_error"));
  succeed(line + "--tolerance 1e-10");

  EXPECT_THAT(run(kBaseCase + "--max-iterations 1"s).err, HasSubstr("raise --max-iterations"));
  succeed(kBaseCase + "--max-iterations 100"s);
  EXPECT_THAT(run(kBaseCase + "--tolerance 1e-40"s).err, HasSubstr("raise --tolerance"));
  succeed(kBaseCase + "--tolerance 1e-20"s);
}

TEST_F(Command, QuietPrintsNothing) {
  const Outcome outcome = succeed(kBaseCase + "--quiet"s);
  EXPECT_EQ(outcome.out + outcome.err, "");
}

TEST_F(Command, TheBarIsOnlyForTerminals) {
  EXPECT_THAT(succeed(kBaseCase).err, testing::Not(HasSubstr("\r")));
  if (run("script -qec true /dev/null </dev/null").status != 0)
    GTEST_SKIP() << "no script(1) to make a terminal";
  EXPECT_THAT(succeed("script -qec '"s + kBaseCase + "' /dev/null </dev/null").out,
              HasSubstr("\r[-----"));
}

TEST_F(Command, AListOfEtasIsAWarmStartedPath) {
  const std::string line =
      "sower estimate --source x.csv --support y.csv --source-weights mu.csv --epsilon 0.5 "
      "--report r.json ";
  succeed(line + "--eta 4,1,1 --out nu.npy");
  const Table path = load("nu.npy");
  ASSERT_EQ(path.size(), 3U);
  EXPECT_LT(path[0][0], 0.6);
  EXPECT_NEAR(path[1][0], 0.65178846, 1e-5);
  EXPECT_EQ(report().at("path").at(0).at("eta"), 4);
  EXPECT_EQ(report().at("path").at(2).at("iterations"), 1);
  succeed(line + "--eta 4,1 --out nu.csv");
  EXPECT_THAT(files_.read("nu.csv"), StartsWith("x1,weight_eta_4,weight_eta_1\n"));
  expect_refusal(line + "--eta 1,-2", {"--eta is -2"});
}

TEST_F(Command, DefaultsArePrintedAndExtremesWarnedOf) {
  EXPECT_THAT(succeed("sower estimate --source x.csv --support y.csv").out,
              HasSubstr("epsilon 0.02, eta 0.04"));
  EXPECT_THAT(succeed("sower estimate --source x.csv --support y.csv --eta 1e6 --quiet").err,
              HasSubstr("try --eta 0.04"));
}

TEST_F(Command, APictureTakesAnothersColours) {
  const std::string palette = data_file("images/palette.png");
  io::Image two = io::blank_image(2, 1);
  two.samples = {0, 0, 0, 65535, 65535, 0, 0, 65535};
  files_.write("two.png", io::write_png(two));
  succeed("sower estimate --source " + palette +
          " --support two.png --epsilon 0.001 --eta 0.001 --map m.png --out nu.npy");
  const io::Image mapped = io::read_png(files_.read("m.png"), "m.png");
  ASSERT_EQ(mapped.pixels(), 6U);
  // Red and white are nearer to red than to black; a pixel weighs its alpha, which is kept.
  for (std::size_t pixel = 0; pixel < 6; ++pixel)
    EXPECT_EQ(mapped.level(pixel, 0), pixel % 5 == 0 ? 1 : 0);
  EXPECT_EQ(mapped.level(4, 3), 0.4);
  EXPECT_NEAR(load_vector("nu.npy").at(1), 2 / 4.4, 1e-6);
}

TEST_F(Command, APictureAsADensity) {
  const std::string grey = data_file("images/grey1.png");
  const std::string line =
      "sower transport --source " + grey + " --support " + grey + " --epsilon 0.1 --image-as ";
  succeed(line + "density --out nu.npy");
  EXPECT_LE(l1_distance(load_vector("nu.npy"), {0, 1 / 3.0, 1 / 3.0, 1 / 3.0, 0, 0}), 1e-15);
  succeed(line + "darkness --out nu.png");
  const io::Image drawn = io::read_png(files_.read("nu.png"), "nu.png");
  EXPECT_EQ(drawn.level(0, 0), 1);
  EXPECT_EQ(drawn.level(1, 0), 0);
}

TEST_F(Command, ThePlotShowsMassWhereItIs) {
  files_.write("p.csv", "0,0\n1,1\n0.5,0.5\n");
  files_.write("q.csv", "1,1\n");
  // How far from white the top right and bottom left corners of a panel are.
  const auto ink = [&](std::size_t left, std::size_t top) {
    const io::Image plot = io::read_png(files_.read("plot.png"), "plot.png");
    return std::pair(1 - plot.level((top + 11) * plot.width + left + 388, 1),
                     1 - plot.level((top + 388) * plot.width + left + 11, 1));
  };
  succeed("sower estimate --source q.csv --support p.csv --epsilon 0.01 --plot plot.png");
  EXPECT_THAT(ink(115, 545), testing::Pair(testing::Gt(0.5), testing::Lt(0.01)));
  EXPECT_THAT(ink(655, 45), testing::Pair(testing::Gt(0.5), testing::Gt(0.5)));
  succeed(kBaseCase + "--plot plot.png"s);
  EXPECT_THAT(ink(115, 45), testing::Pair(testing::Lt(0.01), testing::Gt(0.5)));
  succeed("sower estimate --cost-matrix q.csv --plot plot.png");
}

}  // namespace
}  // namespace sower::tests
