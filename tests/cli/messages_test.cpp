// Errors and warnings in the command's own terms, whatever the user's files and labels are called.

#include "host/core/text.hpp"
#include "tests/cli/command.hpp"

namespace sower::tests {
namespace {

using testing::HasSubstr;

class Messages : public Command {};

TEST_F(Messages, AStreamsFaultIsBlamedOnItsFileAndRow) {
  for (const std::string name : {"stop.npy", "sgd.npy", "source.points", "prior.weights[0]"}) {
    const std::string line = "sower estimate --support y.csv --stream 50 --source '" + name + "'";
    // In the first chunk, and in a later one.
    for (const int row : {7, 120}) {
      Table points(200, {0.5});
      points[row][0] = NAN;
      save(name, points);
      expect_refusal(
          line, {text("sower: ", name, " row ", row + 1, " (index ", row, "), column 1 is nan")});
    }
  }
  Table points(200, {0.5});
  points[120][0] = 1e80;
  save("stop.npy", points);
  expect_refusal("sower estimate --support y.csv --stream 50 --source stop.npy",
                 {"sower: stop.npy row 121 (index 120), column 1 is 1e+80"});
}

TEST_F(Messages, FileNamesThatLookLikeFieldsAreLeftAlone) {
  for (const std::string name : {"stop.tolerance", "epsilon is", "my free_support", "cost row 1",
                                 "rank 1: a", "class_prior", "source.weights[0]"}) {
    const std::string line = "sower estimate --support y.csv --source ";
    files_.write(name, "0\ninf\n");
    expect_refusal(text(line, "'", name, "'"), {"sower: " + name + " line 2, column 1 is inf"});
    expect_refusal(text(line, "x.csv --checkpoint '", name, "'"),
                   {"sower: the checkpoint " + name + " is some other kind of file"});
    EXPECT_THAT(succeed(text(line, "x.csv --resume --checkpoint '", name, " 2'")).err,
                HasSubstr("no checkpoint at " + name + " 2 yet"));
  }
}

TEST_F(Messages, LabelsThatLookLikeFieldsAreLeftAlone) {
  files_.write("s.csv", "x,kind,w\n0,a,1\n1,b stop.tolerance,0\n");
  expect_refusal("sower mixture --source x.csv --support s.csv --labels kind --prior w",
                 {"sower: class 'b stop.tolerance' has no mass"});
}

TEST_F(Messages, EveryFieldOfAMessageBecomesItsOption) {
  const std::string files = " --source x.csv --support y.csv ";
  expect_refusal("sower estimate" + files + "--block 8 --batch-size 4",
                 {"--block is 8 and --batch-size is 4"});
  expect_refusal("sower barycenter" + files + "--debiased --eta 1",
                 {"--eta is 1, but --debiased sets it to half of --epsilon"});
  expect_refusal("sower estimate" + files + "--checkpoint c --checkpoint-every -1",
                 {"--checkpoint-every is -1"});
  files_.write("t.csv", "1\ninf\n");
  expect_refusal("sower estimate" + files + "--product p.csv --times t.csv",
                 {"t.csv line 2, column 1 is inf"});
  files_.write("c.csv", "0,inf\n1,inf\n");
  expect_refusal("sower transport --cost-matrix c.csv", {"c.csv column 2 has every pair"});
}

TEST_F(Messages, WarningsNameOptionsAndTheReportKeepsTheLibrarysWords) {
  const std::string problem = " --source x.csv --support y.csv --epsilon 1e3 --report r.json";
  for (const std::string command : {"sower compare --methods sinkhorn", "sower estimate"}) {
    EXPECT_THAT(
        succeed(command + problem).err,
        testing::AllOf(HasSubstr("warning: --epsilon is 1000"), HasSubstr("try --epsilon 0")));
  }
  EXPECT_THAT(report().at("warnings").at(0).get<std::string>(),
              testing::StartsWith("epsilon is 1000"));
}

}  // namespace
}  // namespace sower::tests
