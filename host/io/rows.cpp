#include "host/io/rows.hpp"

#include "host/core/text.hpp"
#include "host/io/numbers.hpp"
#include "kernels/cpu/thread_pool.hpp"
#include "kernels/platform.hpp"

#include <algorithm>
#include <utility>

namespace sower::io {
namespace {

/// Whole lines of the text for one thread to read, and the rows of the result reserved for them.
struct Piece {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t first_row = 0;
  std::size_t most_rows = 0;
  /// How far it has been read.
  std::size_t position = 0;
  std::size_t next_row = 0;
  std::vector<CellCounts> columns{};
};

template <class Value>
std::unique_ptr<Value[]> uninitialised(std::size_t count) {
  auto values = std::make_unique_for_overwrite<Value[]>(count);
  platform::ask_for_huge_pages(values.get(), count * sizeof(Value));
  return values;
}

/// A line ends at a line feed, at a lone carriage return, or at the end of the text.
std::size_t count_lines(std::string_view text) {
  std::size_t lines = 1;
  for (std::size_t at = text.find('\n'); at < text.size() - 1; at = text.find('\n', at + 1))
    ++lines;
  for (std::size_t at = text.find('\r'); at < text.size() - 1; at = text.find('\r', at + 1)) {
    lines += text[at + 1] == '\n' ? 0 : 1;
  }
  return lines;
}

/// Each piece is read on the guess that it starts a record. They are then joined in order, and
/// one that began within a quoted cell is read again.
class RowReader {
 public:
  RowReader(std::string_view content, char delimiter, std::size_t width)
      : content_(content), delimiter_(delimiter), width_(width) {}

  Rows read(std::size_t start, const TableHints& hints) {
    std::vector<Piece> pieces = cut(start, hints.piece_bytes);
    kernels::cpu::ThreadPool pool(hints.threads);
    pool.run(std::ssize(pieces), [&](std::int64_t k) {
      const std::string_view own =
          content_.substr(pieces[k].begin, pieces[k].end - pieces[k].begin);
      pieces[k].most_rows = std::min(count_lines(own), own.size() / width_ + 1);
    });
    std::size_t room = 0;
    for (Piece& piece : pieces) {
      piece.first_row = piece.next_row = room;
      room += piece.most_rows;
    }
    rows_.starts = uninitialised<std::size_t>(room);
    rows_.values = uninitialised<double>(room * width_);
    pool.run(std::ssize(pieces), [&](std::int64_t k) { read_ordinary_rows(pieces[k]); });

    Piece whole{.position = start, .columns = std::vector<CellCounts>(width_)};
    for (const Piece& piece : pieces) {
      if (whole.position == piece.begin) append(piece, whole);
      whole.end = piece.end;
      while (whole.position < whole.end && !rows_.ragged_record) read_next(whole);
      if (rows_.ragged_record) break;
    }
    rows_.count = whole.next_row;
    rows_.columns = std::move(whole.columns);
    return std::move(rows_);
  }

 private:
  [[nodiscard]] std::vector<Piece> cut(std::size_t start, std::size_t bytes) const {
    std::vector<Piece> pieces;
    for (; start < content_.size(); start = pieces.back().end) {
      const std::size_t last = std::min(content_.find('\n', start + bytes), content_.size() - 1);
      pieces.push_back({.begin = start, .end = last + 1, .position = start});
    }
    return pieces;
  }

  /// Stops at a record whose meaning may depend on those around it.
  void read_ordinary_rows(Piece& shared) {
    Piece piece = shared;  // so that threads do not write to one cache line
    piece.columns.resize(width_);
    const bool ends_numbers = std::string_view(",;|\t ").find(delimiter_) != std::string_view::npos;
    Record record;
    for (bool only_numbers = true; piece.position < piece.end;) {
      if (only_numbers && ends_numbers && take_plain_numbers(piece)) continue;
      read_record(content_, delimiter_, piece.position, record);
      if (!fits(record) || record.is_blank() || record.starts_like_a_comment() ||
          (width_ > 1 && record.used() == 1)) {
        break;
      }
      only_numbers = take(record, piece);
    }
    shared = std::move(piece);
  }

  /// The usual line, in one pass over its bytes. Returns false, having taken nothing, for others.
  [[gnu::flatten]] bool take_plain_numbers(Piece& piece) {
    if (piece.next_row == piece.first_row + piece.most_rows) return false;
    const char* at = content_.data() + piece.position;
    const char* end = content_.data() + piece.end;
    double* values = &rows_.values[piece.next_row * width_];
    for (std::size_t k = 0; k < width_; ++k) {
      const bool last = k + 1 == width_;
      // Signs are unpredictable, so a branch on them would be slow.
      const int minus = at != end && *at == '-' ? 1 : 0;
      double size = NAN;
      at = fast_float::from_chars(at + minus, end, size).ptr;
      values[k] = size * (1 - 2 * minus);
      if (last && at != end && *at == '\r') ++at;
      const bool ends_well = at != end && *at == (last ? '\n' : delimiter_);
      if (!ends_well || std::isnan(size) || std::signbit(size)) return false;
      ++at;
    }
    for (CellCounts& counts : piece.columns) ++counts.numbers;
    rows_.starts[piece.next_row++] = std::exchange(piece.position, at - content_.data());
    return true;
  }

  /// Returns whether every cell was a plain number.
  bool take(const Record& record, Piece& piece) const {
    bool only_numbers = record.cells.size() == width_;
    for (std::size_t k = 0; k < width_; ++k) {
      const std::string_view cell = record.cells[k].raw;
      const double value = rows_.values[piece.next_row * width_ + k] = plain_number(cell);
      CellCounts& counts = piece.columns[k];
      only_numbers &= !std::isnan(value) && !record.cells[k].quoted;
      if (!std::isnan(value)) {
        ++counts.numbers;
      } else if (is_missing(cell)) {
        counts.marks += cell.empty() ? 0 : 1;
      } else {
        ++counts.texts;
        const bool starts_with_letter =
            (cell[0] >= 'a' && cell[0] <= 'z') || (cell[0] >= 'A' && cell[0] <= 'Z');
        counts.unusual_numbers = counts.unusual_numbers || (!starts_with_letter && is_number(cell));
      }
    }
    rows_.starts[piece.next_row++] = std::exchange(piece.position, record.end);
    return only_numbers;
  }

  void append(const Piece& piece, Piece& whole) const {
    const auto close_gap = [&](auto* values, std::size_t width) {
      if (whole.next_row == piece.first_row) return;
      std::copy(values + piece.first_row * width, values + piece.next_row * width,
                values + whole.next_row * width);
    };
    close_gap(rows_.starts.get(), 1);
    close_gap(rows_.values.get(), width_);
    whole.next_row += piece.next_row - piece.first_row;
    whole.position = piece.position;
    for (std::size_t k = 0; k < width_; ++k) {
      whole.columns[k].numbers += piece.columns[k].numbers;
      whole.columns[k].texts += piece.columns[k].texts;
      whole.columns[k].marks += piece.columns[k].marks;
      whole.columns[k].unusual_numbers |= piece.columns[k].unusual_numbers;
    }
  }

  void read_next(Piece& whole) {
    read_record(content_, delimiter_, whole.position, record_);
    if (record_.is_blank() || is_comment(record_) || take_footnote(record_)) {
      whole.position = end_of_blank_ = record_.end;
    } else if (fits(record_)) {
      take(record_, whole);
    } else {
      rows_.ragged_record = record_;
    }
  }

  [[nodiscard]] bool fits(const Record& record) const {
    return record.cells.size() >= width_ && record.used() <= width_;
  }

  /// A line that starts with # but has as many cells as a row is data, such as a colour code.
  [[nodiscard]] bool is_comment(const Record& record) const {
    const std::string_view first = record.cells[0].raw;
    return record.starts_like_a_comment() &&
           (record.cells.size() != width_ || (first.starts_with("# ") && width_ == 1) ||
            (first == "#" && delimiter_ == kBlanks));
  }

  /// A last line of words, under a blank one.
  bool take_footnote(const Record& record) {
    const std::string_view first = record.cells[0].raw;
    if (record.start != end_of_blank_ || record.starts_like_a_comment() || width_ == 1 ||
        record.used() > 1 || is_number(first) || is_missing(first) ||
        first.find(' ') == std::string_view::npos ||
        content_.find_first_not_of(" \t\r\n,;", record.end) != std::string_view::npos) {
      return false;
    }
    rows_.remarks.push_back(text("passed over the note on line ", line_at(content_, record.start)));
    return true;
  }

  std::string_view content_;
  char delimiter_;
  std::size_t width_;
  Rows rows_;
  Record record_;
  std::size_t end_of_blank_ = SIZE_MAX;
};

}  // namespace

Rows read_rows(std::string_view content, char delimiter, const Header& header,
               const TableHints& hints) {
  return RowReader(content, delimiter, header.width).read(header.data_start, hints);
}

}  // namespace sower::io
