#include "host/io/header.hpp"

#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>
#include <span>

namespace sower::io {
namespace {

bool is_text(const Cell& cell) { return !is_number(cell.raw) && !is_missing(cell.raw); }

bool counts_up(std::span<const Cell> cells) {
  for (std::size_t k = 0; k < cells.size(); ++k) {
    const double expected = plain_number(cells[0].raw) + static_cast<double>(k);
    if (!is_integer(cells[k].raw) || plain_number(cells[k].raw) != expected) return false;
  }
  return !cells.empty();
}

class HeaderFinder {
 public:
  HeaderFinder(std::string_view content, const Preview& preview, const std::string& name)
      : content_(content), preview_(preview), records_(preview.records), name_(name) {
    for (const Record& record : records_) {
      if (record.cells.size() != preview.usual_size) continue;
      typical_rows_.push_back(&record);
      width_ = std::max(width_, record.used());
    }
    // Only the later half judges the columns, since it holds neither the title nor the header.
    typical_rows_.erase(typical_rows_.begin(),
                        typical_rows_.begin() + std::ssize(typical_rows_) / 2);
    for (std::size_t k = 0; k < width_; ++k) {
      const auto numbers =
          std::ranges::count_if(typical_rows_, [k](auto* r) { return is_number(r->cells[k].raw); });
      const auto texts =
          std::ranges::count_if(typical_rows_, [k](auto* r) { return is_text(r->cells[k]); });
      if (numbers > 0 && numbers >= texts) numeric_.push_back(k);
    }
  }

  Header find(std::optional<bool> has_header) {
    const auto fits_and_is_full = [this](const Record& r) {
      return fits(r) && (width_ == 1 || r.used() > 1);
    };
    std::size_t first = first_where([this](const Record& r) { return is_data(r); });
    if (first == records_.size()) first = first_where(fits_and_is_full) % records_.size();
    // A damaged row must not pass for a title.
    first = std::min(first, first_where([this](const Record& r) { return resembles_data(r); }));

    if (has_header == false) {
      const auto is_row = [&](const Record& r) {
        return fits_and_is_full(r) && !r.starts_like_a_comment();
      };
      return finish(std::nullopt, std::min(first, first_where(is_row)));
    }
    std::optional<std::size_t> names;
    for (std::size_t r = first; r-- > 0;) {
      const bool could_be = holds_names(uncommented(records_[r]));
      // Of two adjacent rows of text the first is the header, and the second a fault to report.
      const bool stacked = could_be && !is_title_of_one_column(r) &&
                           !records_[r].starts_like_a_comment() &&
                           records_[r].end == records_[r + 1].start && fits(records_[r]) &&
                           records_[r].used() == records_[r + 1].used();
      if (names && !stacked) break;
      if (could_be) names = r;
    }
    if (names) return finish(names, past_comments(*names + 1, first));
    const bool only_a_header =
        records_.size() == 1 && std::ranges::all_of(records_[0].cells, is_text);
    if (has_header == true || only_a_header || starts_like_pandas(records_[first]))
      return finish(first, first + 1);
    Header header = finish(std::nullopt, first);
    check_numbered_columns(first, header);
    return header;
  }

 private:
  template <class Test>
  [[nodiscard]] std::size_t first_where(const Test& test) const {
    return std::ranges::find_if(records_, test) - records_.begin();
  }

  [[nodiscard]] std::size_t past_comments(std::size_t from, std::size_t limit) const {
    while (from < limit && records_[from].starts_like_a_comment()) ++from;
    return from;
  }

  [[nodiscard]] bool fits(const Record& record) const {
    return record.cells.size() >= width_ && record.used() <= width_;
  }

  [[nodiscard]] bool is_data(const Record& record) const {
    // In one column, "" is a missing value; or the blank row between a title and the header.
    const bool above_text = &record != &records_.back() && is_text((&record)[1].cells[0]);
    return fits(record) &&
           std::ranges::none_of(numeric_,
                                [&](std::size_t k) { return is_text(record.cells[k]); }) &&
           std::ranges::any_of(numeric_,
                               [&](std::size_t k) {
                                 return !record.cells[k].raw.empty() ||
                                        (width_ == 1 && !above_text);
                               }) &&
           !is_caption(record);
  }

  /// A line such as "Year:,2024" above the table, which would otherwise pass for a row.
  [[nodiscard]] bool is_caption(const Record& record) const {
    return record.cells[0].raw.ends_with(':') && &record != &records_.back();
  }

  [[nodiscard]] bool resembles_data(const Record& record) const {
    if (record.starts_like_a_comment() || is_caption(record)) return false;
    // Over one column, a line of several cells is a title such as Exported,2024.
    if (width_ == 1 && record.cells.size() > 1 && is_text(record.cells[0])) return false;
    const auto numbers =
        std::ranges::count_if(record.cells, [](const Cell& c) { return is_number(c.raw); });
    const auto texts = std::ranges::count_if(record.cells, is_text);
    const auto text_columns = static_cast<std::ptrdiff_t>(width_ - numeric_.size());
    // One number with a typo in it, such as 1.2.3 or 1O, is data and not a name.
    const bool mistyped = width_ == 1 && fits(record) &&
                          record.cells[0].raw.find(' ') == std::string_view::npos &&
                          is_number(record.cells[0].raw.substr(0, 1));
    return mistyped || (numbers > 0 && numbers >= texts - text_columns);
  }

  /// In one column a title is as wide as the header, so only their wording tells them apart.
  [[nodiscard]] bool is_title_of_one_column(std::size_t r) const {
    return width_ == 1 && records_[r].cells[0].raw.find(' ') != std::string_view::npos &&
           std::ranges::all_of(records_[r + 1].cells[0].raw,
                               [](char c) { return c == '_' || c == ' ' || c >= 'A'; });
  }

  /// NumPy writes its header as a comment.
  [[nodiscard]] Record uncommented(Record record) const {
    if (record.starts_like_a_comment() && record.cells[0].raw.size() > 1) {
      record.cells[0].raw.remove_prefix(1);
    } else if (record.starts_like_a_comment() && preview_.delimiter == kBlanks &&
               record.cells.size() > 1) {
      record.cells.erase(record.cells.begin());
    }
    return record;
  }

  /// R's write.table gives its row names no heading, so its header is one cell short.
  [[nodiscard]] bool is_short_header(const Record& record) const {
    if (record.cells.size() + 1 != width_) return false;
    std::vector<Cell> firsts;
    firsts.reserve(typical_rows_.size());
    for (const Record* row : typical_rows_) firsts.push_back(row->cells[0]);
    const bool named = firsts[0].quoted || is_text(firsts[0]);
    return record.cells[0].quoted
               ? named || counts_up(firsts)
               : width_ > 2 && (named || (firsts.size() > 1 && counts_up(firsts)));
  }

  [[nodiscard]] bool holds_names(const Record& record) const {
    if (is_short_header(record)) return record.used() == record.cells.size();
    const bool enough =
        record.cells.size() >= width_ && record.used() >= std::min<std::size_t>(width_, 2);
    if (enough && record.used() > width_) {
      // Extra names may be for columns whose first cells are empty. Split at spaces, though, any
      // long title would look like that.
      return preview_.delimiter != kBlanks && width_ > 1;
    }
    return enough && std::ranges::all_of(numeric_, [&](std::size_t k) {
             return k == 0 || !record.cells[k].raw.empty();
           });
  }

  /// An empty corner, then 0, 1, 2 and so on or the name of a column of text.
  [[nodiscard]] bool starts_like_pandas(const Record& record) const {
    if (width_ < 2 || !fits(record) || !record.cells[0].raw.empty()) return false;
    const std::span<const Cell> rest(&record.cells[1], width_ - 1);
    return (rest[0].raw == "0" && counts_up(rest)) || std::ranges::all_of(rest, is_text);
  }

  /// Refuses or warns of a first row of consecutive integers above nothing but fractions. They may
  /// be
  /// names: pandas' defaults, or years.
  void check_numbered_columns(std::size_t first, Header& header) const {
    // In fewer, a single row of integers is likely to be chance.
    constexpr std::size_t kFewestRecords = 6;
    if (!fits(records_[first]) || records_.size() - first < kFewestRecords) return;
    std::vector<Cell> top;
    top.reserve(numeric_.size());
    for (const std::size_t k : numeric_) top.push_back(records_[first].cells[k]);
    const bool fractions_below =
        std::all_of(records_.begin() + static_cast<std::ptrdiff_t>(first) + 1, records_.end(),
                    [&](const Record& r) {
                      return fits(r) && std::ranges::none_of(numeric_, [&](std::size_t k) {
                               return is_integer(r.cells[k].raw);
                             });
                    });
    if (!counts_up(top) || !fractions_below) return;
    const std::string line = text("line ", line_at(content_, records_[first].start));
    if (top.size() > 1) {
      refuse(name_, " ", line, " counts up from ", top[0].raw,
             ", so it could be column names or data; pass --header yes or --header no");
    }
    if (top[0].raw == "0")
      header.remarks.push_back(line +
                               " is read as data; if it is pandas' column name, pass --header yes");
  }

  [[nodiscard]] Header finish(std::optional<std::size_t> names, std::size_t first) const {
    Header header;
    header.width = width_;
    header.data_start = first < records_.size() ? records_[first].start : records_.back().end;
    if (const std::size_t titles = names.value_or(first); titles > 0) {
      header.remarks.push_back(
          text("passed over ", titles, titles == 1 ? " line" : " lines", " above the table"));
    }
    if (!names) return header;
    const Record record = uncommented(records_[*names]);
    if (is_short_header(record)) header.names.emplace_back();
    for (const Cell& cell : record.cells) header.names.push_back(cell.text());
    header.width = std::max(width_, record.used());
    header.names.resize(header.width);
    const std::string corner = lower_case(header.names[0]);
    header.has_row_names = header.width > 1 && (corner.empty() || corner == "rownames" ||
                                                corner == "row.names" || corner == "unnamed: 0");
    return header;
  }

  std::string_view content_;
  const Preview& preview_;
  const std::vector<Record>& records_;
  const std::string& name_;
  std::vector<const Record*> typical_rows_;
  std::size_t width_ = 1;
  std::vector<std::size_t> numeric_;
};

}  // namespace

Header find_header(std::string_view content, const Preview& preview, const std::string& name,
                   std::optional<bool> has_header) {
  return HeaderFinder(content, preview, name).find(has_header);
}

}  // namespace sower::io
