#include "host/cli/reading/input_file.hpp"

#include "host/core/text.hpp"
#include "host/io/files.hpp"
#include "host/io/npy.hpp"

#include <algorithm>

namespace sower::cli {

std::string array_place(const std::string& name, std::size_t row) {
  return text(name, " row ", row + 1, " (index ", row, ")");
}

InputFile::InputFile(const std::string& path, const io::TableHints& hints, ImageAs image_as)
    : InputFile(io::file_name(path), io::read_file(path), hints, image_as) {}

InputFile::InputFile(std::string name, std::string bytes, const io::TableHints& hints,
                     ImageAs image_as)
    : name_(std::move(name)) {
  switch (io::format_of(bytes, name_)) {
    case io::Format::table: table_.emplace(std::move(bytes), name_, hints); break;
    case io::Format::npy: array_ = io::read_npy(bytes, name_); break;
    case io::Format::png: image_ = io::read_png(bytes, name_); break;
    case io::Format::jpeg: image_ = io::read_jpeg(bytes, name_); break;
  }
  if (image_) take_pixels(*image_, image_as);
}

InputFile::InputFile(const std::string& path, const RankGroup& ranks) : name_(io::file_name(path)) {
  const io::NpyRows file(path);
  // A rank with an empty shard reads the first row. That gives it the width, and the values of a
  // file that is a single row of weights.
  const IndexRange part = ranks.shard_of(file.rows());
  first_row_ = part.size() > 0 ? part.begin : 0;
  array_ = file.read(first_row_, std::max<std::size_t>(part.size(), 1));
  all_rows_ = file.rows();
}

void InputFile::take_pixels(const io::Image& image, ImageAs image_as) {
  const bool colors = image_as == ImageAs::colors;
  const bool weighted = !colors || !image.is_opaque();
  const auto longest = static_cast<double>(std::max(image.width, image.height));
  std::vector<double> points;
  points.reserve(image.pixels() * (colors ? 3 : 2));
  for (std::size_t pixel = 0; pixel < image.pixels(); ++pixel) {
    const double red = image.level(pixel, 0);
    const double green = image.level(pixel, 1);
    const double blue = image.level(pixel, 2);
    double weight = image.level(pixel, 3);
    if (colors) {
      points.insert(points.end(), {red, green, blue});
    } else {
      const std::size_t row = pixel / image.width;
      points.push_back((static_cast<double>(pixel % image.width) + 0.5) / longest);
      points.push_back((static_cast<double>(row) + 0.5) / longest);
      // Rec. 709 luma, in a form that is exact for greys.
      constexpr double kRedShare = 0.2126;
      constexpr double kBlueShare = 0.0722;
      const double light = green + kRedShare * (red - green) + kBlueShare * (blue - green);
      weight *= image_as == ImageAs::density ? light : 1 - light;
    }
    if (weighted) pixel_weights_.push_back(weight);
  }
  array_ = Matrix(std::move(points), colors ? 3 : 2);
}

std::size_t InputFile::rows() const {
  return table_ ? table_->rows() : all_rows_.value_or(array_.rows());
}

std::size_t InputFile::width() const { return table_ ? table_->width() : array_.columns(); }

const std::vector<std::string>& InputFile::names() const {
  static const std::vector<std::string> none;
  return table_ ? table_->names() : none;
}

std::vector<std::size_t> InputFile::numeric_columns() const {
  std::vector<std::size_t> columns;
  for (std::size_t k = table_ && table_->has_row_names() ? 1 : 0; k < width(); ++k) {
    if (!table_ || table_->is_numeric(k)) columns.push_back(k);
  }
  return columns;
}

std::string InputFile::column_label(std::size_t column) const {
  return table_ ? table_->column_label(column) : text(column + 1);
}

std::string InputFile::column_labels(const std::vector<std::size_t>& columns) const {
  constexpr std::size_t kMostListed = 12;
  std::string list;
  for (std::size_t k = 0; k < std::min(columns.size(), kMostListed); ++k) {
    list += (k > 0 ? ", " : "") + column_label(columns[k]);
  }
  return columns.size() > kMostListed ? text(list, " and ", columns.size() - kMostListed, " more")
                                      : list;
}

std::string InputFile::place(std::size_t row) const {
  if (table_) return table_->place(row);
  if (image_) return text(name_, " pixel (", row % image_->width, ", ", row / image_->width, ")");
  return array_place(name_, row);
}

std::string InputFile::place(std::size_t row, std::size_t column) const {
  return text(place(row), ", column ", column_label(column));
}

}  // namespace sower::cli
