#include "tests/cli/command.hpp"

namespace sower::tests {
namespace {

using testing::HasSubstr;

class Mpirun : public Command {
 protected:
  static std::string on(int ranks, const std::string& line) {
    return SOWER_MPIRUN " -n " + std::to_string(ranks) + " " + line + " --threads 1";
  }

  static std::size_t occurrences(const std::string& text, const std::string& part) {
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
      ++count;
    return count;
  }

  void SetUp() override {
    Command::SetUp();
    save("a.npy", problem_.source.points);
    save("w.npy", problem_.source.weights.values());
    save("b.npy", problem_.prior.points);
  }

  /// `line` writes out.npy, and rows.npy if it `has_rows`.
  void expect_the_same_on(int ranks, const std::string& line, bool has_rows = true) const {
    const Outcome alone = succeed(line + " --out out.npy");
    const std::vector<double> weights = load_vector("out.npy");
    const Table rows = has_rows ? load("rows.npy") : Table();
    const Outcome outcome = succeed(on(ranks, line + " --out out.npy --report r.json"));
    EXPECT_EQ(occurrences(outcome.out, "converged"), occurrences(alone.out, "converged"));
    EXPECT_EQ(report().at("ranks"), ranks);
    EXPECT_LE(l1_distance(load_vector("out.npy"), weights), 5e-5) << line;
    EXPECT_LE(l1_distance(has_rows ? load("rows.npy") : Table(), rows), 1e-3) << line;
  }

  EstimateProblem problem_ = random_problem(101, 20, 2, 1, 1);
  const std::string arrays_ = "--source a.npy --source-weights w.npy --support b.npy ";
};

TEST_F(Mpirun, EveryProblemGivesWhatOneProcessGives) {
  for (const int ranks : {1, 2, 3})
    expect_the_same_on(ranks, "sower estimate " + arrays_ + "--eta 1,0.1 --map rows.npy");
  // Two rows leave the third rank without any.
  expect_the_same_on(3, kBaseCase + std::string("--map rows.npy"));
  save("c.npy", cost_table(problem_.source.points, problem_.prior.points));
  expect_the_same_on(
      2,
      "sower transport --cost-matrix c.npy --source-weights w.npy --support b.npy --map rows.npy");
  expect_the_same_on(
      3, "sower deconvolve --source a.npy --support b.npy --sigma w.npy --posterior rows.npy");
  files_.write("l.csv", "a\nb\n");
  expect_the_same_on(
      3, "sower mixture --source x.csv --support y.csv --labels l.csv --assignments rows.npy");
  expect_the_same_on(3, "sower barycenter --source a.npy b.npy --theta 1,3 --support b.npy", false);
}

TEST_F(Mpirun, BadInputOnOneRankIsOneMessage) {
  Table points = rows_of(problem_.source.points);
  points[99][1] = HUGE_VAL;
  save("a.npy", points);
  save("rank 0: stop.npy", points);
  files_.write("t.csv", "x\n0.5\n0.1\nNA\n");
  for (const auto& [line, message] :
       {std::pair("sower estimate " + arrays_, "a.npy row 100"),
        {"sower estimate --source 'rank 0: stop.npy' --support b.npy",
         "sower: rank 0: stop.npy row 100"},
        {"sower estimate --source t.csv --support y.csv", "t.csv line 4"},
        {kBaseCase + std::string("--method sgd"), "sgd runs on one device"},
        {kBaseCase + std::string("--out missing/nu.npy"), "missing/nu.npy"}}) {
    const Outcome outcome = run(on(3, line));
    EXPECT_EQ(outcome.status, 2) << line;
    EXPECT_EQ(occurrences(outcome.err, "sower: "), 1U) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(Mpirun, ACheckpointResumesWithAnotherNumberOfRanks) {
  for (const std::string& problem :
       {"estimate " + arrays_,
        std::string("barycenter --source a.npy b.npy a.npy --support b.npy ")}) {
    const std::string line =
        "sower " + problem + "--eta 0.2 --report r.json --checkpoint " + problem.substr(0, 3);
    succeed(on(3, line));
    const nlohmann::json first = report();
    for (const int ranks : {2, 1}) {
      succeed(on(ranks, line + " --resume"));
      EXPECT_LT(2 * report().at("iterations").get<int>(), first.at("iterations"));
      EXPECT_NEAR(report().at("objective"), first.at("objective"), 1e-9);
    }
  }
}

}  // namespace
}  // namespace sower::tests
