#include "host/io/table.hpp"
#include "tests/cli/command.hpp"

namespace sower::tests {
namespace {

class TransportCommand : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    files_.write("from.csv", "Cell;x;w\n=b;0;1\na;1;2\n=b;2;1\n\na;0,5;3\n");
    files_.write("to.csv", "x,cell\n0,a\n1,=b\n3,=b\n2,a\n");
  }

  static constexpr const char* kBatch =
      " --source from.csv --source-weights w --by cell --epsilon 0.5 ";
};

TEST_F(TransportCommand, RelaxedSides) {
  const std::string line =
      "sower transport --source x.csv --support y.csv --source-weights mu.csv --epsilon 0.5 ";
  const Outcome done =
      succeed(line + "--relax-source 1 --relax-support 2 --divergence --report r.json --out w.npy");
  TransportProblem problem = as_transport(base_case());
  problem.target.weights = {};
  problem.relax_source = 1;
  problem.relax_support = 2;
  const Divergence expected = sinkhorn_divergence(problem);
  EXPECT_NEAR(report()["mass"], expected.across.summary().mass, 1e-9);
  EXPECT_NEAR(report()["divergence"], expected.value, 1e-9);
  EXPECT_LE(l1_distance(load_vector("w.npy"), expected.across.weights()), 1e-9);
  EXPECT_THAT(done.out, testing::HasSubstr("mass "));
  expect_refusal(line + "--relax-support -1", {"--relax-support is -1"});
  expect_refusal(line + "--relax-source 1 --stream 5",
                 {"--stream cannot be used with --relax-source"});
}

TEST_F(TransportCommand, AStreamGivesPartners) {
  const EstimateProblem problem = random_problem(50, 6, 2, 0.05, 1);
  save("x.npy", problem.source.points);
  save("y.npy", problem.prior.points);
  succeed(
      "sower transport --source x.npy --support y.npy --epsilon 0.05 --stream 16 --report r.json "
      "--map-points x.npy --partners p.csv");
  const Solution whole =
      transport({{problem.source.points}, {problem.prior.points}, Metric::sqeuclidean, 0.05});
  EXPECT_NEAR(report()["objective"], whole.summary().objective, report()["objective_error"]);
  EXPECT_EQ(io::Table(files_.read("p.csv"), "p.csv").rows(), 50);
}

TEST_F(TransportCommand, ABatchByAColumn) {
  succeed(std::string("sower transport --support to.csv --report r.json") + kBatch);
  const nlohmann::json problems = report()["problems"];
  EXPECT_EQ(problems[1]["problem"], "a");
  EXPECT_NEAR(problems[1]["objective"],
              transport({{{{1}, {0.5}}, {2, 3}}, {{{0}, {2}}}, Metric::sqeuclidean, 0.5})
                  .summary()
                  .objective,
              1e-9);

  files_.write("shared.csv", "x\n0\n2\n");
  succeed(std::string("sower estimate --support shared.csv --out w.csv") + kBatch);
  EXPECT_THAT(files_.read("w.csv"), testing::StartsWith("x,problem,weight\n0,'=b,0.5"));
  EXPECT_EQ(run(std::string("sower transport --support to.csv --max-iterations 1") + kBatch).status,
            3);
}

TEST_F(TransportCommand, LabelsOfOneNumberAreNotMergedInSilence) {
  const std::string line = std::string("sower transport --support to.csv --report r.json") + kBatch;
  files_.write("to.csv", "x\n0\n1\n");
  for (const char* third : {"1.2", "b"}) {
    files_.write("from.csv", std::string("cell,x,w\n1.1,0,1\n1.10,5,1\n") + third + ",1,1\n");
    expect_refusal(line, {"from.csv has the labels '1.1' and '1.10'"});
  }
  files_.write("from.csv", "cell,x,w\n9007199254740992,0,1\n9007199254740993,5,1\n");
  succeed(line);
  EXPECT_EQ(report()["problems"].size(), 2);
  files_.write("from.csv", "cell,x,w\n7.0,0,1\n");
  files_.write("to.csv", "cell,x\n7,0\n007,1\n");
  expect_refusal(line, {"to.csv has the labels '7' and '007'"});
  files_.write("from.csv", "x\n0\n");
  EXPECT_THAT(succeed("sower mixture --source from.csv --support to.csv --labels cell").err,
              testing::HasSubstr("'7' and '007' count as one class"));
}

TEST_F(TransportCommand, ABatchsFaultsAreNamedInItsFiles) {
  const std::string line = std::string("sower transport --support to.csv") + kBatch;
  expect_refusal(line + "--map m.csv", {"--by cannot be used with --map"});
  expect_refusal("sower transport --source from.csv --support to.csv --by group",
                 {"no column 'group'"});
  files_.write("from.csv", "cell,x,w\n=b,0,1\na,1,2\na,2,-1\n");
  expect_refusal(line, {"problem 'a'", "from.csv line 4", "is -1"});
  files_.write("from.csv", "cell,x,w\na,0,1\n");
  expect_refusal(line, {"'=b' has points in to.csv and none in from.csv"});
}

}  // namespace
}  // namespace sower::tests
