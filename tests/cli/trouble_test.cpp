#include "tests/cli/command.hpp"

#include <csignal>
#include <thread>

namespace sower::tests {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::HasSubstr;

class Trouble : public Command {
 protected:
  void save_clouds(std::size_t points) const {
    const EstimateProblem problem = random_problem(points, points, 3, 1, 1);
    save("x.npy", problem.source.points);
    save("y.npy", problem.prior.points);
  }

  template <class Condition>
  static void wait_until(const Condition& condition) {
    for (int tries = 0; tries < 60000 && !condition(); ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  void expect_no_temporary_files() const {
    for (const auto& file : fs::directory_iterator(files_.path()))
      EXPECT_NE(file.path().extension(), ".tmp");
  }

  static constexpr const char* kClouds =
      "sower estimate --source x.npy --support y.npy --device cpu ";
};

TEST_F(Trouble, BadInputLeavesExistingOutputsAsTheyWere) {
  for (const char* name : {"nu.csv", "r.json"}) files_.write(name, "old");
  files_.write("mu.csv", "1\n-1\n");
  expect_refusal(kBaseCase + "--out nu.csv --report r.json"s, {"mu.csv line 2"});
  EXPECT_EQ(files_.read("nu.csv") + files_.read("r.json"), "oldold");
  expect_no_temporary_files();
}

TEST_F(Trouble, AnOutputThatCannotBeWrittenIsFoundBeforeTheSolve) {
  fs::create_directory(files_.path("folder.csv"));
  for (const auto& [options, cause] : {std::pair{"--out none/nu.csv", "cannot write none/nu.csv"},
                                       {"--checkpoint none/state", "none/state"},
                                       {"--out folder.csv", "Is a directory"},
                                       {"--out nu.xlsx", ".npy, .csv or .png"},
                                       {"--map m.png", "picture"},
                                       {"--plot p.pdf", ".png"},
                                       {"--out ./y.csv", "also an input"},
                                       {"--out a.csv --trace ./a.csv", "also --out"}}) {
    expect_refusal(kBaseCase + std::string(options), {cause});
    EXPECT_EQ(files_.read(".out"), "");
  }
}

TEST_F(Trouble, AFullDiskIsAnErrorThatLeavesTheOldFiles) {
  save_clouds(2000);
  for (const char* name : {"nu.npy", "m.csv"}) files_.write(name, "old");
  // 40 blocks hold the weights and not the map.
  const Outcome outcome = run("ulimit -f 40; "s + kClouds + "--out nu.npy --map m.csv");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write m.csv: File too large"));
  EXPECT_EQ(files_.read("m.csv"), "old");
  files_.write("nu.npy", "old");
  EXPECT_THAT(run("ulimit -f 8; "s + kClouds + "--out nu.npy --checkpoint state").err,
              testing::AllOf(HasSubstr("the solve goes on"), HasSubstr("cannot write nu.npy")));
  EXPECT_EQ(files_.read("nu.npy"), "old");
  expect_no_temporary_files();
}

TEST_F(Trouble, AnOutputKeepsItsLinkAndItsPermissions) {
  files_.write("real.npy", "old");
  fs::permissions(files_.path("real.npy"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real.npy", files_.path("link.npy"));
  succeed(kBaseCase + "--out link.npy"s);
  EXPECT_EQ(load_vector("real.npy").size(), 2U);
  EXPECT_EQ(fs::status(files_.path("real.npy")).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Trouble, ASignalEndsEveryMethodWithTheResultSoFar) {
  save_clouds(200000);
  for (const auto& [method, signal] :
       {std::pair{"sinkhorn", SIGINT}, {"sgd", SIGTERM}, {"multiscale", SIGINT}}) {
    files_.write(".err", "");
    const pid_t process =
        start("exec "s + kClouds +
              "--tolerance 1e-14 --out nu.npy --report r.json --map m.npy --method " + method);
    wait_until([&] { return files_.read(".err").find(" pairs") != std::string::npos; });
    kill(process, signal);
    const Outcome outcome = finish(process);
    EXPECT_EQ(outcome.status, 3) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("m.npy was not written"));
    EXPECT_EQ(report().at("status"), "cancelled");
    EXPECT_NEAR(l1_distance(load_vector("nu.npy"), std::vector<double>(200000)), 1, 1e-9);
  }
}

TEST_F(Trouble, SgdKilledAgainAndAgainEndsWithTheSameBits) {
  save_clouds(3000);
  const std::string line = kClouds + "--method sgd --tolerance 1e-9 --max-samples 4e6 --seed 3 "s;
  EXPECT_EQ(run(line + "--out whole.npy").status, 3);
  const std::string resuming =
      "exec " + line + "--checkpoint state --checkpoint-every 0.001 --resume --out resumed.npy";
  for (int death = 0; death < 6; ++death) {
    const std::string before = files_.read("state");
    const pid_t process = start(resuming);
    wait_until(
        [&] { return files_.read("state") != before || fs::exists(files_.path("resumed.npy")); });
    std::this_thread::sleep_for(std::chrono::milliseconds(7 * death));
    kill(process, death == 4 ? SIGTERM : SIGKILL);
    EXPECT_NE(finish(process).status, 2);
    fs::remove(files_.path("resumed.npy"));
  }
  EXPECT_EQ(run(resuming + " --threads 1").status, 3);
  EXPECT_TRUE(files_.read("resumed.npy") == files_.read("whole.npy"));
}

}  // namespace
}  // namespace sower::tests
