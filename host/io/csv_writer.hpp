#pragma once

#include <string>
#include <string_view>

namespace sower::io {

/// Commas, decimal points and UTF-8, whatever the input was.
class CsvWriter {
 public:
  /// Text that a spreadsheet would run as a formula gets an apostrophe in front.
  void add_text(std::string_view text);
  void add_number(double value);
  void end_row();

  /// With a byte-order mark if it is not ASCII, or Excel would misread it.
  [[nodiscard]] std::string finish() &&;

 private:
  void begin_cell();

  std::string bytes_;
  bool row_begun_ = false;
};

}  // namespace sower::io
