#pragma once

#include <sower/sower.hpp>

#include <functional>

namespace sower::cli {

/// A run of rows, or of inputs.
struct Part {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// The ranks that run one command. The first of them alone prints and writes.
class Team {
 public:
  explicit Team(Communicator communicator = {}) : communicator_(std::move(communicator)) {}

  [[nodiscard]] bool several() const;
  [[nodiscard]] bool leads() const;
  [[nodiscard]] Part part_of(std::size_t count) const;

  // Every rank makes each of these calls.

  /// If `work` throws on any rank, every rank throws the message of the first that found the fault.
  void together(const std::function<void()>& work) const;
  [[nodiscard]] double sum(double value) const;
  /// Each rank's rows of doubles, one after another.
  [[nodiscard]] Matrix join_rows(const std::function<Matrix()>& own) const;

 private:
  Communicator communicator_;
};

}  // namespace sower::cli
