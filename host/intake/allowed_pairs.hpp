#pragma once

// Whether the allowed pairs can carry one measure to another: a maximum flow.

#include "host/core/monitor.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace sower {

/// One bit a pair.
class AllowedPairs {
 public:
  using Word = std::uint64_t;
  static constexpr Index kWordBits = 64;

  /// With none allowed.
  AllowedPairs(Index rows, Index columns)
      : columns_(columns), words_(kernels::divide_up(columns, kWordBits)), bits_(rows * words_) {}

  /// For a pair that is not yet allowed.
  void set(Index row, Index column, bool allowed) {
    bits_[row * words_ + column / kWordBits] |= static_cast<Word>(allowed) << (column % kWordBits);
  }

  [[nodiscard]] Index rows() const { return std::ssize(bits_) / words_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] std::span<const Word> row(Index i) const {
    return std::span(bits_).subspan(i * words_, words_);
  }
  /// Whether each column has an allowed pair with one of these rows.
  [[nodiscard]] std::vector<bool> columns_reached_by(const std::vector<bool>& rows) const;
  /// Appends the other ranks' rows, in the ranks' order.
  void join(const Ranks& ranks);

 private:
  Index columns_;
  Index words_;
  std::vector<Word> bits_;
};

/// The rows whose mass most exceeds that of the columns which they reach; Hall's theorem says that
/// a plan exists unless there are some. Empty if the excess is at most `tolerance`. Each side's
/// masses sum to 1. It polls the monitor.
std::vector<bool> overloaded_rows(const AllowedPairs& allowed,
                                  const std::vector<double>& row_masses,
                                  const std::vector<double>& column_masses, double tolerance,
                                  Monitor& monitor);

}  // namespace sower
