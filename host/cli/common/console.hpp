#pragma once

#include <sower/summary.hpp>

#include <string>

namespace sower::cli {

enum class Verbosity : std::uint8_t { full, warnings, silent };

/// Standard error: notes, warnings, and progress as a bar on a terminal or as lines elsewhere.
class Console {
 public:
  explicit Console(Verbosity verbosity);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { erase_bar(); }

  void note(const std::string& message);
  /// Printed even when quiet.
  void warn(const std::string& message);
  void show(const Progress& progress);
  void end_progress();

 private:
  void erase_bar();

  bool quiet_;
  bool silent_;
  bool on_terminal_;
  bool bar_shown_ = false;
  double last_shown_ = 0;
  double first_error_ = 0;
};

}  // namespace sower::cli
