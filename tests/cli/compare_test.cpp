#include "host/io/image.hpp"
#include "host/io/table.hpp"
#include "tests/cli/command.hpp"

namespace sower::tests {
namespace {

using testing::HasSubstr;

class Comparing : public Command {};

TEST_F(Comparing, MadeProblemsGiveATableCurvesAndAPlot) {
  const Outcome outcome = succeed(
      "sower compare --points 300,1e3 --dimension 8,20 --methods sgd,sinkhorn --report r.json "
      "--out "
      "c.csv --plot p.png");
  EXPECT_THAT(outcome.out, HasSubstr("1000 x 1000 points, d = 20"));
  const nlohmann::json runs = report().at("runs");
  ASSERT_EQ(runs.size(), 8U);
  EXPECT_EQ(runs[3].at("method"), "sinkhorn");
  EXPECT_EQ(runs[3].at("points"), 300);
  EXPECT_EQ(runs[3].at("dimension"), 20);
  std::size_t points = 0;
  for (const nlohmann::json& run : runs) {
    const nlohmann::json& last = run.at("curve").back();
    points += run.at("curve").size();
    EXPECT_LE(last.at("true_error"), 1e-4);
    for (const char* key : {"seconds", "pair_evaluations", "gradient_norm"})
      EXPECT_GT(last.at(key), 0);
  }
  const io::Table curves(files_.read("c.csv"), "c.csv");
  ASSERT_EQ(curves.rows(), points);
  EXPECT_EQ(curves.names()[5], "true_error");
  EXPECT_EQ(curves.number(points - 1, 5), runs.back().at("true_error"));
  EXPECT_GT(io::read_png(files_.read("p.png"), "p.png").width, 2000U);
}

TEST_F(Comparing, AUsersFilesAreScoredAgainstAProvenSolve) {
  succeed(
      "sower compare --source x.csv --support y.csv --source-weights mu.csv --epsilon 0.5 --eta 1 "
      "--methods sinkhorn,auto --report r.json --plot p.svg");
  const nlohmann::json runs = report().at("runs");
  EXPECT_LE(runs[0].at("truth_bound"), 1e-8);
  EXPECT_EQ(runs[1].at("method"), "auto");
  EXPECT_EQ(runs[1].at("solver"), "sinkhorn");
  for (const char* words : {">time (s)<", ">gradient norm<", ">true error", ">sinkhorn<", ">10⁻⁴<"})
    EXPECT_THAT(files_.read("p.svg"), HasSubstr(words));
}

TEST_F(Comparing, ARunThatReachesItsLimitIsAResult) {
  const Outcome outcome = succeed("sower compare --points 3000 --max-seconds 1e-6 --report r.json");
  EXPECT_THAT(outcome.out, HasSubstr("(projected)"));
  for (const nlohmann::json found = report(); const nlohmann::json& run : found.at("runs")) {
    EXPECT_EQ(run.at("status"), "max_seconds");
    EXPECT_EQ(run.at("projected"), run.at("method") == "sinkhorn");
    EXPECT_FALSE(run.at("curve").empty());
  }
}

TEST_F(Comparing, Refusals) {
  expect_refusal("sower compare", {"--points", "--source"});
  expect_refusal("sower compare --points 8 --source x.csv", {"--source cannot"});
  expect_refusal("sower compare --dimension 8", {"--dimension needs --points"});
  expect_refusal("sower compare --points 0", {"--points has 0"});
  expect_refusal("sower compare --points 8 --methods sgd,newton", {"'newton'", "multiscale"});
  expect_refusal("sower compare --points 8 --block 0", {"--block is 0"});
  expect_refusal("sower compare --points 8 --eta 1,2", {"one --eta"});
  expect_refusal("sower compare --points 8 --plot p.pdf", {".png or .svg"});
  expect_refusal("sower compare --source x.csv --support y.csv --out x.csv", {"overwritten"});
}

}  // namespace
}  // namespace sower::tests
