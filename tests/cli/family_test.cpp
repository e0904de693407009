#include "host/io/image.hpp"
#include "host/io/table.hpp"
#include "tests/cli/command.hpp"

namespace sower::tests {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Family : public Command {
 protected:
  [[nodiscard]] io::Table table(const std::string& name) const { return {files_.read(name), name}; }

  /// One lit pixel.
  void save_dot(const std::string& name, std::size_t row, std::size_t column) const {
    io::Image image = io::blank_image(20, 16);
    for (std::size_t entry = 0; entry < 3 * image.pixels(); ++entry)
      image.set_level(entry / 3, entry % 3, entry / 3 == row * 20 + column ? 1 : 0);
    files_.write(name, io::write_png(image));
  }
};

TEST_F(Family, PicturesInAndAPictureOut) {
  save_dot("a.png", 2, 2);
  save_dot("b.png", 10, 18);
  succeed(
      "sower barycenter --source a.png b.png --theta 3,1 --epsilon 0.002 --debiased --out c.png "
      "--plot p.png --report r.json");
  const io::Image image = io::read_png(files_.read("c.png"), "c.png");
  EXPECT_EQ(image.width, 20U);
  EXPECT_EQ(image.level(4 * 20 + 6, 0), 1);
  EXPECT_EQ(report().at("eta"), 0.001);
}

TEST_F(Family, AChosenSupportIsWrittenWithItsWeights) {
  files_.write("a.csv", "x,y\n0,0\n0,1\n");
  files_.write("b.csv", "Y,X\n0,2\n1,2\n");
  const std::string line = "sower barycenter --source a.csv --source b.csv --epsilon 0.02 ";
  succeed(line + "--out nu.csv --out-support s.npy --input 2 --map m.npy --plot p.png");
  EXPECT_THAT(table("nu.csv").names(), ElementsAre("x", "y", "weight"));
  EXPECT_EQ(table("nu.csv").rows(), load("s.npy").size());
  EXPECT_NEAR(load("m.npy")[0][0], 1, 1e-3);
  EXPECT_THAT(succeed(line + "--out nu.npy").err, HasSubstr("--out-support"));
  expect_refusal(line + "--theta 1,2,3", {"--theta has 3", "2 sources"});
  expect_refusal(line + "--source-weights x", {"--source-weights is given 1 times"});
  expect_refusal(line + "--map m.csv", {"--input"});
  expect_refusal(line + "--source x.csv", {"x.csv", "dimension"});
}

TEST_F(Family, ASigmaForEachRowAndThePosterior) {
  files_.write("d.csv", "school,est,se\nA,1.5,1\nB,2.5,2\nC,NA,1\nD,9.5,0.5\nE,4.1,NA\n");
  const std::string line = "sower deconvolve --source d.csv --drop-missing --sigma ";
  succeed(line + "se --report r.json --posterior p.csv --out nu.csv --plot p.png");
  const Deconvolution expected = deconvolve({{{{1.5}, {2.5}, {9.5}}}, Matrix{{1.0}, {2.0}, {0.5}}});
  EXPECT_NEAR(report().at("log_likelihood"), expected.log_likelihood(), 1e-9);
  EXPECT_EQ(report().at("error_kind"), "objective_gap");
  EXPECT_THAT(table("p.csv").names(), ElementsAre("school", "mean_est", "sd_est"));
  EXPECT_EQ(table("p.csv").cells(2)[0], "D");
  EXPECT_NEAR(table("p.csv").number(2, 1), expected.posterior().means(2, 0), 1e-9);
  succeed(line + "1,2 --columns est,se --eta 0,0.5");
  expect_refusal(line + "-1 --columns est", {"--sigma is -1"});
  expect_refusal(line + "1,2,3,4,5,6 --columns est", {"--sigma is 1 x 6"});
  expect_refusal("sower deconvolve --source x.csv", {"--sigma"});
  files_.write("d.csv", "est,se\n1.5,1\n2.5,-2\n");
  expect_refusal(line + "se", {"d.csv line 3", "column 'se'", "-2"});
}

TEST_F(Family, CountsArePredictedWithTheirOwnExposures) {
  files_.write("d.csv", "town;cases;years\nA;0;2\nB;7;1,5\nC;1;4\nD;12;2\nE;0;1\n");
  files_.write("new.csv", "Years,place,Cases\n3,F,2\n1,G,9\n");
  const std::string line = "sower deconvolve --source d.csv --exposure years ";
  succeed(line +
          "--report r.json --plot p.png --posterior p.csv --predict new.csv --quantiles 0.9 "
          "--tails 1");
  const Deconvolution fit =
      deconvolve({.source = {Matrix(std::vector{0.0, 7.0, 1.0, 12.0, 0.0}, 1)},
                  .noise = Poisson{Matrix(std::vector{2.0, 1.5, 4.0, 2.0, 1.0}, 1)}});
  const Prediction expected = fit.predict({{2.0}, {9.0}}, Poisson{Matrix{{3.0}, {1.0}}});
  EXPECT_NEAR(report().at("log_likelihood"), fit.log_likelihood(), 1e-9);
  const auto found = table("p.csv");
  EXPECT_THAT(found.names(), ElementsAre("place", "mean_cases", "sd_cases", "q0.9_cases",
                                         "below_1_cases", "above_1_cases", "log_likelihood"));
  EXPECT_NEAR(found.number(0, 1), expected.means()(0, 0), 1e-9);
  EXPECT_NEAR(found.number(1, 3), expected.quantiles(0.9)(1, 0), 1e-9);
  EXPECT_NEAR(found.number(0, 5), expected.above(1)(0, 0), 1e-9);
  EXPECT_NEAR(found.number(1, 6), expected.log_likelihoods()[1], 1e-9);

  EXPECT_THAT(succeed(line + "--eta cv --folds 3 --report r.json --plot p.png").out,
              HasSubstr("chosen"));
  EXPECT_EQ(report().at("cv_curve").at(0).at("eta"), 0);
  files_.write("new.csv", "cases,years\n2,1\n3,-1\n");
  expect_refusal(line + "--posterior p.csv --predict new.csv", {"new.csv line 3", "-1"});
  expect_refusal(line + "--sigma 1", {"--sigma", "--exposure", "one kind"});
  expect_refusal(line + "--noise binomial", {"takes no --exposure"});
  expect_refusal("sower deconvolve --source d.csv --columns cases --trials 10",
                 {"d.csv line 5", "--trials is 10", "more successes"});
  expect_refusal("sower deconvolve --source d.csv --columns years --noise poisson",
                 {"d.csv line 3", "1.5", "whole number"});
}

TEST_F(Family, APathWithNoSupportListsTheGridAndTheAtoms) {
  files_.write("d.csv", "v\n0\n0.5\n4\n");
  for (const std::string etas : {"0,0.5", "0.5,0.2,0"}) {
    succeed("sower deconvolve --source d.csv --sigma 1 --out w.npy --out-support y.npy --eta " +
            etas);
    const Table weights = load("w.npy");
    const Table points = load("y.npy");
    const std::vector<double>& atoms = etas[1] == ',' ? weights.front() : weights.back();
    ASSERT_EQ(atoms.size(), points.size());
    EXPECT_EQ(std::ranges::count(atoms, 0.0), std::ssize(atoms) - 2);
    EXPECT_NEAR(points[std::ranges::max_element(atoms) - atoms.begin()][0], 0.25, 0.01);
  }
}

TEST_F(Family, ACovarianceIsMatchedByName) {
  files_.write("d.csv", "u,v\n0,0\n1,3\n5,1\n");
  files_.write("s.csv", ",v,u\nu,0.5,1\nv,4,0.5\n");
  files_.write("rows.csv", "1,0.5,0.5,4\n1,0.5,0.5,4\n1,0.5,0.5,4\n");
  const std::string line = "sower deconvolve --source d.csv --report r.json --covariance ";
  const double expected = deconvolve({.source = {{{0.0, 0.0}, {1.0, 3.0}, {5.0, 1.0}}},
                                      .noise = Covariance{{{1.0, 0.5}, {0.5, 4.0}}}})
                              .log_likelihood();
  for (const std::string given : {"s.csv --plot p.png", "1,0.5,0.5,4", "rows.csv"}) {
    succeed(line + given);
    EXPECT_NEAR(report().at("log_likelihood"), expected, 1e-7) << given;
  }
  files_.write("rows.csv", "1,0,0,1\n1,3,3,4\n1,0,0,1\n");
  expect_refusal(line + "rows.csv", {"rows.csv line 2", "not positive definite"});
}

TEST_F(Family, AMatrixOfLikelihoods) {
  files_.write("l.csv", "gene,null,effect\na,1,0\nb,2,0\nc,0,1\n");
  files_.write("new.csv", "gene,effect,null\nd,3,0\n");
  const std::string line = "sower deconvolve --likelihoods l.csv ";
  succeed(line + "--out w.csv --predict new.csv --posterior p.csv --plot p.png");
  EXPECT_EQ(table("w.csv").cells(1)[0], "effect");
  EXPECT_NEAR(table("w.csv").number(1, 1), 1.0 / 3, 1e-9);
  EXPECT_THAT(table("p.csv").names(), ElementsAre("gene", "log_likelihood"));
  EXPECT_NEAR(table("p.csv").number(0, 1), 0, 1e-9);
  files_.write("l.csv", "gene,null,effect\na,1,0\nb,0,0\n");
  expect_refusal(line, {"l.csv line 3", "none can explain", "--log-likelihoods"});
}

TEST_F(Family, LabelsAsPeopleHaveThem) {
  files_.write("a.csv", "v\n0.1\n0.2\n0.0\n5.1\n");
  files_.write("b.csv", "v\n0.0\n5.0\n0.2\n");
  const std::string line =
      "sower mixture --source a.csv --support b.csv --epsilon 0.1 --report r.json --out w.csv "
      "--labels l.csv ";
  for (const char* labels : {"T cell\nB cell\nT cell\n", "kind\nT cell\nB cell\nT cell\n",
                             ",kind\nAA-1,T cell\nAC-1,B cell\nAG-1,T cell\n"}) {
    files_.write("l.csv", labels);
    succeed(line + "--assignments z.csv --plot p.png");
    EXPECT_EQ(report().at("classes"), nlohmann::json({"B cell", "T cell"})) << labels;
    EXPECT_THAT(files_.read("w.csv"), StartsWith("label,weight\nB cell,0.25"));
    EXPECT_EQ(table("z.csv").cells(3)[0], "B cell");
  }
  files_.write("l.csv", "\"\",\"x\"\n\"1\",10\n\"2\",9\n\"3\",10.0\n");
  succeed(line);
  EXPECT_EQ(report().at("classes"), nlohmann::json({"9", "10"}));
  files_.write("l.csv", "CD4+\nCD4-\nCD4+\n");
  EXPECT_THAT(succeed(line).err, testing::Not(HasSubstr("two classes")));
  files_.write("l.csv", "cat\ndog\nCat.\n");
  EXPECT_THAT(succeed(line).err, HasSubstr("'Cat.' and 'cat' count as two classes"));
  files_.write("l.csv", "a\nb\na\nb\n");
  expect_refusal(line, {"4 labels", "3 points"});
  files_.write("b.csv", "v,kind\n0.0,1\n5.0,\n0.2,2\n");
  expect_refusal("sower mixture --source a.csv --support b.csv --labels kind",
                 {"b.csv line 3", "column 'kind'", "missing"});
  succeed(
      "sower mixture --source a.csv --support b.csv --labels kind --drop-missing --class-prior "
      "1,2");
  files_.write("m.csv", "near,far\n1,0\n0,1\n1,0\n");
  EXPECT_THAT(succeed("sower mixture --source a.csv --support b.csv --columns v --components m.csv "
                      "--epsilon 0.1")
                  .out,
              HasSubstr("0.7500  near"));
}

TEST_F(Family, ThePlanInEachForm) {
  succeed(
      kBaseCase +
      "--plan p.npy --product t.npy --times y.csv --source-gradient g.csv --support-gradient h.npy"s);
  EXPECT_LE(l1_distance(load("p.npy"), {{0.638303, 0.161697}, {0.013485, 0.186515}}), 2e-5);
  EXPECT_LE(l1_distance(load_vector("t.npy"), {0.161697, 0.186515}), 2e-5);
  EXPECT_THAT(table("g.csv").names(), ElementsAre("d_x1", "d_weight"));
  EXPECT_NEAR(table("g.csv").number(0, 0), -2 * 0.161697, 2e-5);
  EXPECT_NEAR(load("h.npy")[0][0], -2 * 0.013485, 2e-5);
  succeed(kBaseCase + "--plan p.mtx --threshold 0.1 --product t.npy --transposed-times y.csv"s);
  EXPECT_THAT(files_.read("p.mtx"),
              StartsWith("%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 0.638"));
  EXPECT_LE(l1_distance(load_vector("t.npy"), {0.013485, 0.186515}), 2e-5);
  succeed(kBaseCase + "--plan p.csv --top 1"s);
  EXPECT_THAT(files_.read("p.csv"), HasSubstr("\n2,2,0.1865"));
  files_.write("new.csv", "1\n0.5\n0\n");
  succeed(kBaseCase + "--plan p.csv --samples 50 --map m.npy --map-points new.csv"s);
  EXPECT_EQ(table("p.csv").rows(), 50U);
  EXPECT_NEAR(load("m.npy")[2][0], 0.202121, 1e-5);
  expect_refusal(kBaseCase + "--top 1"s, {"--plan"});
  expect_refusal(kBaseCase + "--product t.npy --times new.csv"s, {"new.csv has 3 rows"});
}

TEST_F(Family, PartnersAndTheChoiceOfShortCuts) {
  files_.write("far.csv", "40\n-40\n");
  succeed(kBaseCase + "--partners p.csv --map-points far.csv --approximate-plan"s);
  EXPECT_EQ(files_.read("p.csv"), "source_row,support_row\n1,2\n2,1\n");
  succeed(kBaseCase + "--partners p.csv --exact-plan --seed 3"s);
  EXPECT_EQ(table("p.csv").rows(), 2U);
  expect_refusal(kBaseCase + "--exact-plan --approximate-plan"s, {"only one of --exact-plan"});
  expect_refusal(kBaseCase + "--map-points far.csv"s, {"--map FILE or --partners FILE"});
  save("x.npy", Table{{0.0}, {1.0}});
  const std::string stream = "sower estimate --source x.npy --support y.csv --stream 2 ";
  expect_refusal(stream + "--partners p.csv", {"--map-points"});
  succeed(stream + "--partners p.csv --map-points far.csv");
  EXPECT_EQ(files_.read("p.csv"), "source_row,support_row\n1,2\n2,1\n");
}

TEST_F(Family, TheDivergenceAndAFreeSupport) {
  succeed(
      "sower transport --source x.csv --support y.csv --epsilon 0.5 --divergence --report r.json");
  EXPECT_NEAR(report().at("divergence"), 0, 1e-10);
  files_.write("one.csv", "name,x\nstart,7.5\n");
  succeed(
      "sower estimate --source x.csv --source-weights mu.csv --support one.csv --epsilon 1 "
      "--free-support --out nu.csv");
  EXPECT_THAT(table("nu.csv").names(), ElementsAre("name", "x", "weight"));
  EXPECT_NEAR(table("nu.csv").number(0, 1), 0.2, 1e-2);
}

TEST_F(Family, AStreamGivesWhatTheWholeFileGives) {
  const EstimateProblem problem = random_problem(1000, 30, 2, 0.05, 0.1);
  save("a.npy", problem.source.points);
  save("b.npy", problem.prior.points);
  const std::string line =
      "sower estimate --source a.npy --support b.npy --epsilon 0.05 --tolerance 1e-10 ";
  succeed(line + "--out whole.npy");
  succeed(line + "--stream 300 --out nu.npy --report r.json --map m.npy --map-points b.npy");
  EXPECT_LE(l1_distance(load_vector("nu.npy"), load_vector("whole.npy")), 3e-5);
  EXPECT_EQ(report().at("method"), "stream");
  Table spoilt = rows_of(problem.source.points);
  spoilt[700][1] = NAN;
  save("a.npy", spoilt);
  expect_refusal(line + "--stream 300", {"a.npy row 701", "column 2"});
  expect_refusal("sower estimate --source x.csv --support y.csv --stream 5", {"NPY", "x.csv"});
}

}  // namespace
}  // namespace sower::tests
