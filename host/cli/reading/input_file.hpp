#pragma once

#include "host/cli/common/arguments.hpp"
#include "host/io/image.hpp"
#include "host/io/table.hpp"

#include <memory>

namespace sower::cli {

/// "a.npy row 8 (index 7)"
std::string array_place(const std::string& name, std::size_t row);

/// A table, an array or a picture, seen alike as rows and columns. They count from 0.
class InputFile {
 public:
  InputFile(const std::string& path, const io::TableHints& hints, ImageAs image_as);
  InputFile(std::string name, std::string bytes, const io::TableHints& hints, ImageAs image_as);

  /// Only this rank's part of an NPY file. Rows keep their numbers.
  InputFile(const std::string& path, const RankGroup& ranks);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t rows() const;
  [[nodiscard]] std::size_t width() const;
  /// Empty unless it is a table with a header.
  [[nodiscard]] const std::vector<std::string>& names() const;
  /// Those that hold numbers, without a column of row names.
  [[nodiscard]] std::vector<std::size_t> numeric_columns() const;

  /// NaN where the value is missing.
  [[nodiscard]] double number(std::size_t row, std::size_t column) const {
    return table_ ? table_->number(row, column)
                  : array_(static_cast<std::int64_t>(row - first_row_),
                           static_cast<std::int64_t>(column));
  }

  [[nodiscard]] std::string column_label(std::size_t column) const;
  [[nodiscard]] std::string column_labels(const std::vector<std::size_t>& columns) const;
  [[nodiscard]] std::string place(std::size_t row) const;
  [[nodiscard]] std::string place(std::size_t row, std::size_t column) const;

  /// Null unless the file is of that kind.
  [[nodiscard]] const io::Table* table() const { return table_ ? &*table_ : nullptr; }
  [[nodiscard]] const io::Image* image() const { return image_ ? &*image_ : nullptr; }
  /// The rows that are held.
  [[nodiscard]] IndexRange held() const {
    return {first_row_, first_row_ + (table_ ? rows() : array_.rows())};
  }
  /// Empty for a table. For a picture: its colours, or its pixels' positions.
  [[nodiscard]] const Matrix& array() const { return array_; }
  /// A picture's own weights, unless they are uniform.
  [[nodiscard]] const std::vector<double>& pixel_weights() const { return pixel_weights_; }

 private:
  void take_pixels(const io::Image& image, ImageAs image_as);

  std::string name_;
  std::optional<io::Table> table_;
  std::optional<io::Image> image_;
  Matrix array_;
  std::size_t first_row_ = 0;
  std::optional<std::size_t> all_rows_;
  std::vector<double> pixel_weights_;
};

using FileHandle = std::shared_ptr<const InputFile>;

}  // namespace sower::cli
