#include "tests/cli/command.hpp"

#include "host/io/npy.hpp"

#include <spawn.h>
#include <sys/wait.h>

namespace sower::tests {

void Command::SetUp() {
  files_.write("x.csv", "0\n1\n");
  files_.write("y.csv", "0\n1\n");
  files_.write("mu.csv", "0.8\n0.2\n");
}

pid_t Command::start(const std::string& line) const {
  std::string script =
      "cd '" + files_.path() + "'; exec >.out 2>.err; PATH='" SOWER_BIN "':$PATH; " + line;
  std::string shell = "sh";
  std::string option = "-c";
  const std::array<char*, 4> words{shell.data(), option.data(), script.data(), nullptr};
  pid_t process = 0;
  EXPECT_EQ(posix_spawn(&process, "/bin/sh", nullptr, nullptr, words.data(), environ), 0);
  return process;
}

Outcome Command::finish(pid_t process) const {
  int status = 0;
  waitpid(process, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), files_.read(".out"),
          files_.read(".err")};
}

Outcome Command::run(const std::string& line) const { return finish(start(line)); }

Outcome Command::succeed(const std::string& line) const {
  Outcome outcome = run(line);
  EXPECT_EQ(outcome.status, 0) << line << "\n" << outcome.err;
  return outcome;
}

void Command::expect_refusal(const std::string& line,
                             std::initializer_list<std::string> parts) const {
  const Outcome outcome = run(line);
  EXPECT_EQ(outcome.status, 2) << line;
  const std::string message =
      outcome.err.substr(std::min(outcome.err.find("sower: "), outcome.err.size()));
  for (const std::string& part : parts) EXPECT_THAT(message, testing::HasSubstr(part)) << line;
}

void Command::save(const std::string& name, const Matrix& matrix) const {
  const std::vector shape{static_cast<std::size_t>(matrix.rows()),
                          static_cast<std::size_t>(matrix.columns())};
  files_.write(
      name, io::write_npy({static_cast<const double*>(matrix.data()), shape[0] * shape[1]}, shape));
}

Table Command::load(const std::string& name) const {
  return rows_of(io::read_npy(files_.read(name), name));
}

std::vector<double> Command::load_vector(const std::string& name) const {
  std::vector<double> values;
  for (const std::vector<double>& row : load(name)) values.push_back(row.at(0));
  return values;
}

nlohmann::json Command::report(const std::string& name) const {
  return nlohmann::json::parse(files_.read(name));
}

}  // namespace sower::tests
