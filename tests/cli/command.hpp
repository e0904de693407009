#pragma once

#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/scratch.hpp"

#include <nlohmann/json.hpp>

namespace sower::tests {

struct Outcome {
  int status = -1;
  std::string out;
  std::string err;
};

/// Runs the real `sower` through the shell, in a scratch folder that holds the base case as
/// x.csv, y.csv and mu.csv.
class Command : public testing::Test {
 protected:
  static constexpr const char* kBaseCase =
      "sower estimate --source x.csv --support y.csv --source-weights mu.csv --epsilon 0.5 --eta "
      "1 ";

  void SetUp() override;

  [[nodiscard]] Outcome run(const std::string& line) const;
  /// Returns the shell's process, which is the command's own if the line starts with exec.
  [[nodiscard]] pid_t start(const std::string& line) const;
  [[nodiscard]] Outcome finish(pid_t process) const;

  /// The outcome of a line that must exit 0.
  Outcome succeed(const std::string& line) const;  // NOLINT(modernize-use-nodiscard)
  /// It must exit 2, with all of `parts` in its message.
  void expect_refusal(const std::string& line, std::initializer_list<std::string> parts) const;

  void save(const std::string& name, const Matrix& matrix) const;
  [[nodiscard]] Table load(const std::string& name) const;
  [[nodiscard]] std::vector<double> load_vector(const std::string& name) const;
  [[nodiscard]] nlohmann::json report(const std::string& name = "r.json") const;

  Scratch files_;
};

}  // namespace sower::tests
