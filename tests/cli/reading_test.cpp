#include "tests/cli/command.hpp"

namespace sower::tests {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

class Reading : public Command {
 protected:
  /// The base case along the first of two axes.
  void expect_base_case(const std::string& source, const std::string& support,
                        const std::string& options) const {
    files_.write("a.csv", source);
    files_.write("b.csv", support);
    succeed("sower estimate --source a.csv --support b.csv --epsilon 0.5 --eta 1 --report r.json " +
            options);
    EXPECT_NEAR(report().at("objective"), 0.3191384969, 1e-8) << source << support;
  }

  void expect_refused(const std::string& source, const std::string& support,
                      const std::string& options, std::initializer_list<std::string> parts) const {
    files_.write("a.csv", source);
    files_.write("b.csv", support);
    expect_refusal("sower estimate --source a.csv --support b.csv " + options, parts);
  }
};

TEST_F(Reading, ColumnsAreMatchedByNameInAnyOrderAndCase) {
  const std::string weights = "--source-weights mu.csv ";
  expect_base_case("u,v\n0,5\n1,5\n", "name,V,U\np,5,0\nq,5,1\n", weights);
  expect_base_case("u,v,t\n0,5,9\n1,5,3\n", "V;U\n5;0\n5;1\n", weights + "--columns u,V");
  expect_base_case("u,v\n0,5\n1,5\n", "v,u\n5,0\n5,1\n", weights + "--columns 1-2");
  expect_base_case("t,u,v\n9,0,5\n3,1,5\n", "0 5\n1 5\n", weights + "--columns u,v");
  expect_base_case("9,0,5\n3,1,5\n", "p,q\n5,0\n5,1\n",
                   weights + "--columns 2,3 --support-columns q,p");
  expect_base_case("speed\n0\n1\n", "grid\n0\n1\n", weights);
  EXPECT_THAT(files_.read(".err"),
              HasSubstr("source: a.csv, 2 points, column 'speed', weights from mu.csv"));
}

TEST_F(Reading, WeightsFromAColumnAFileOrARow) {
  expect_base_case("u,Pop\n0,400\n1,100\n", "u\n0\n1\n", "--source-weights pop");
  expect_base_case("4 0\n1 1\n", "0\n1\n", "--source-weights 1");
  files_.write("w.csv", "name,old,new\np,1,4\nq,1,1\n");
  expect_base_case("name,u\np,0\nq,1\n", "u\n0\n1\n", "--source-weights w.csv:new");
  expect_refused("name,u\nq,1\np,0\n", "u\n0\n1\n", "--source-weights w.csv:new",
                 {"w.csv line 2", "same order"});
  expect_refused("0\n1\n", "0\n1\n", "--prior w.csv", {"w.csv:COLUMN", "'old', 'new'"});
  expect_refused("u\n0\n1\n", "u\n0\n1\n", "--prior size",
                 {"--prior 'size'", "nor a column", "'u'"});
  files_.write("row.csv", "0.8,0.2\n");
  expect_base_case("0\n1\n", "0\n1\n", "--source-weights row.csv");
}

TEST_F(Reading, DoubtAboutTheCoordinatesIsAQuestion) {
  const std::string plain = "x,y\n0,5\n1,5\n";
  expect_refused("case,x,y\n7,0,5\n3,1,5\n", plain, "",
                 {"'case' looks like an id", "--columns", "'case', 'x', 'y'"});
  expect_refused(plain, "pump,x,y\n1,0,5\n2,1,5\n3,2,5\n", "",
                 {"'pump' looks like an id", "--support-columns"});
  expect_refused(plain, "x,y,weight\n0,5,1\n1,5,3\n", "", {"'weight' looks like weights"});
  expect_refused("x,y,age\n0,5,30\n1,5,20\n", plain, "", {"--columns", "'age'"});
  expect_refused("a,b\n0,5%\n1,6%\n", "a,b\n0,5%\n1,6%\n", "", {"'b'", "'5%'", "--columns"});
  expect_refused(plain, "a,b\n0,5\n1,5\n", "", {"disagree", "'x', 'y'", "'a', 'b'", "--columns"});
  expect_refused(plain, plain, "--columns x,z", {"no column 'z'", "'x', 'y'"});
  expect_refused(plain, plain, "--columns 0,1", {"no column '0'", "from 1"});
  expect_refused(plain, plain, "--columns x,1", {"twice"});
}

TEST_F(Reading, HaversineFindsItsColumns) {
  files_.write("a.csv", "city,Longitude,Latitude,pop\r\n\"Quito, EC\",90,0,5\r\n");
  files_.write("b.csv", "lat,lon\n60,90\n");
  succeed("sower transport --source a.csv --support b.csv --cost haversine --report r.json");
  EXPECT_NEAR(report().at("objective"), 6371.0088 * M_PI / 3, 1e-6);
  expect_refusal(
      "sower transport --source a.csv --support a.csv --cost haversine --columns "
      "longitude,latitude",
      {"latitude first"});
}

TEST_F(Reading, MissingValuesAreNamedOrDroppedOnRequest) {
  const std::string source = "name,u,n\np,0,4\nq,NA,9\nr,1,1\ns,3,\n";
  const std::string support = "u\n0\nNA\n1\n";
  expect_refused(source, support, "--source-weights n",
                 {"a.csv line 3", "column 'u'", "--drop-missing"});
  expect_base_case(source, support, "--source-weights n --drop-missing --out nu.npy --map m.csv");
  EXPECT_THAT(files_.read(".err"), HasSubstr("left out 2 of 4 rows"));
  EXPECT_LE(l1_distance(load_vector("nu.npy"), {0.65178846, 0, 0.34821154}), 1e-5);
  EXPECT_THAT(files_.read("m.csv"),
              testing::MatchesRegex("name,u\np,0.2021[0-9]*\nr,0.9325[0-9]*\n"));
  expect_refused("u,n\nNA,1\n0,-1\n", support, "--source-weights n --drop-missing",
                 {"a.csv line 3", "is -1"});
}

TEST_F(Reading, CsvOutputCarriesTheSupportsColumns) {
  expect_base_case("u\n0\n1\n", "zip;Name;u;Weight\n007;=A1;0,0;2\n010;\"B; \xE9\";1,0;2\n",
                   "--source-weights mu.csv --columns u --prior weight --out nu.csv");
  EXPECT_THAT(files_.read("nu.csv"),
              testing::MatchesRegex("\xEF\xBB\xBFzip,Name,u,input_Weight,weight\n007,'=A1,0,2,0."
                                    "6517[0-9]*\n010,\"B; é\",1,2,0.3482[0-9]*\n"));
}

TEST_F(Reading, StandardInputAndGzip) {
  succeed(
      "gzip -c x.csv | sower estimate --source - --support - --source-weights mu.csv --epsilon 0.5 "
      "--eta 1 --quiet --out /dev/stdout");
  EXPECT_THAT(files_.read(".out"), testing::StartsWith("x1,weight\n0,0.6517"));
}

TEST_F(Reading, ACostMatrixWithNames) {
  files_.write("c.csv", ",left,right\np,0,1\nq,1,0\n");
  succeed(
      "sower estimate --cost-matrix c.csv --source-weights mu.csv --support y.csv --epsilon 0.5 "
      "--eta 1 --map m.npy");
  EXPECT_LE(l1_distance(load_vector("m.npy"), {0.202121, 0.932574}), 1e-5);
}

TEST_F(Reading, BadInputNamesTheFileAndRowOrTheOption) {
  const std::string two = "0\n1\n";
  expect_refused("0\nnan\n", two, "", {"a.csv line 2", "NaN"});
  expect_refused(two, "u\n0\n-inf\n", "", {"b.csv line 3", "column 'u' is -inf"});
  expect_refused("0,0\n1,1\n", two, "", {"a.csv has dimension 2", "b.csv has dimension 1"});
  expect_refused("", two, "", {"a.csv", "no points"});
  expect_refused(two, two, "--cost cosine", {"a.csv line 1", "zero vector"});
  for (const auto& [weights, cause] : {std::pair{"1\n-2\n", "w.csv line 2 is -2"},
                                       {"0\n0\n", "(w.csv) sum to zero"},
                                       {"1\n2\n3\n", "w.csv has 3 weights"}}) {
    files_.write("w.csv", weights);
    expect_refused(two, two, "--prior w.csv", {"--prior", cause});
  }
  for (const auto& [options, cause] : {std::pair{"--epsilon 0", "--epsilon is 0"},
                                       {"--epsilon 1,5", "--epsilon is '1,5'"},
                                       {"--eta -1", "--eta is -1"},
                                       {"--epsilon 1 --eta 1 --step inverse", "--step is inverse"},
                                       {"--max-seconds -1", "--max-seconds is -1"},
                                       {"--max-iterations 2.5", "--max-iterations"},
                                       {"--threads -1", "--threads is -1"},
                                       {"--memory-budget -1", "--memory-budget is -1"},
                                       {"--memory-budget 4GB", "--memory-budget"},
                                       {"--seed -1", "--seed"},
                                       {"--method newton", "--method is 'newton'"},
                                       {"--device gpu", "--device"},
                                       {"--bogus", "--bogus"},
                                       {"--resume", "--checkpoint"}}) {
    expect_refused(two, two, options, {cause});
  }
  save("n.npy", {{0, 1}, {2, NAN}});
  expect_refusal("sower estimate --source n.npy --support n.npy",
                 {"n.npy row 2 (index 1), column 2"});
  files_.write("c.csv", "0,1\ninf,inf\n");
  expect_refusal("sower estimate --cost-matrix c.csv", {"c.csv line 2 has every pair forbidden"});
  expect_refusal("sower estimate --cost-matrix n.npy", {"n.npy row 2 (index 1), column 2 is nan"});
  expect_refusal("sower estimate --source x.csv", {"--support is missing"});
  expect_refusal("sower", {"estimate"});
  EXPECT_EQ(run(kBaseCase + "--device cuda:99"s).status, 1);
}

TEST_F(Reading, NamesMatchSigmasToCoordinatesAndWeightsToCosts) {
  files_.write("p.csv", "u,v\n0,0\n1,2\n2,1\n");
  files_.write("s.csv", "v,u\n3,0.5\n");
  const auto line = "sower deconvolve --source p.csv --support p.csv --out - --sigma "s;
  EXPECT_EQ(run(line + "s.csv").out, run(line + "0.5,3").out);
  files_.write("c.csv", ",p,q\na,0,1\nb,1,0\n");
  files_.write("w.csv", "name,weight\nq,1\np,3\n");
  expect_refusal("sower transport --cost-matrix c.csv --prior w.csv", {"'q'", "same order"});
}

}  // namespace
}  // namespace sower::tests
