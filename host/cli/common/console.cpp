#include "host/cli/common/console.hpp"

#include "host/core/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>

namespace sower::cli {

Console::Console(Verbosity verbosity)
    : quiet_(verbosity != Verbosity::full),
      silent_(verbosity == Verbosity::silent),
      on_terminal_(isatty(STDERR_FILENO) != 0) {}

void Console::note(const std::string& message) {
  if (quiet_) return;
  erase_bar();
  std::cerr << message << '\n';
}

void Console::warn(const std::string& message) {
  if (silent_) return;
  erase_bar();
  std::cerr << "warning: " << message << '\n';
}

void Console::show(const Progress& progress) {
  const bool known = std::isfinite(progress.error);
  if (known && first_error_ == 0) first_error_ = progress.error;
  // A terminal is redrawn smoothly. A log gets fewer lines the longer the run.
  constexpr double kRedrawSeconds = 0.1;
  constexpr double kLogShareOfElapsed = 0.25;
  constexpr double kShortestLogSeconds = 1;
  constexpr double kLongestLogSeconds = 60;
  const double interval = on_terminal_ ? kRedrawSeconds
                                       : std::clamp(kLogShareOfElapsed * last_shown_,
                                                    kShortestLogSeconds, kLongestLogSeconds);
  if (quiet_ || (progress.seconds < last_shown_ + interval && (bar_shown_ || !on_terminal_)))
    return;
  last_shown_ = progress.seconds;
  const std::string state =
      text(std::fixed, std::setprecision(1), progress.seconds, " s", std::scientific, "  ",
           static_cast<double>(progress.pair_evaluations), " pairs",
           known ? text(std::scientific, std::setprecision(1), "  error ", progress.error,
                        " (goal ", progress.tolerance, ")")
                 : "");
  if (!on_terminal_) {
    std::cerr << state << '\n';
    return;
  }
  // The error falls about geometrically, so the bar follows its logarithm.
  constexpr int kWidth = 20;
  // Keeps the divisor from 0 when the first error is already near the tolerance.
  constexpr double kLeastFall = 2;
  double done = 0;
  if (known) {
    done = progress.error <= progress.tolerance
               ? 1
               : std::log(first_error_ / progress.error) /
                     std::log(std::max(first_error_ / progress.tolerance, kLeastFall));
  }
  std::string bar(static_cast<std::size_t>(kWidth * std::clamp(done, 0.0, 1.0)), '#');
  bar.resize(kWidth, '-');
  std::cerr << "\r[" << bar << "] " << state << "\033[K" << std::flush;
  bar_shown_ = true;
}

void Console::end_progress() {
  erase_bar();
  last_shown_ = first_error_ = 0;
}

void Console::erase_bar() {
  if (bar_shown_) std::cerr << "\r\033[K" << std::flush;
  bar_shown_ = false;
}

}  // namespace sower::cli
