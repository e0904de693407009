#include "host/io/records.hpp"

#include "host/io/numbers.hpp"

#include <algorithm>
#include <cstring>

namespace sower::io {
namespace {

class Scanner {
 public:
  Scanner(std::string_view text, char delimiter, std::size_t start)
      : begin_(text.data()),
        at_(begin_ + start),
        end_(begin_ + text.size()),
        delimiter_(delimiter),
        other_delimiter_(delimiter == kBlanks ? '\t' : delimiter) {}

  Cell take_cell() {
    at_ = past_spaces(at_);
    if (at_ < end_ && *at_ == '"') {
      if (const char* close = closing_quote()) {
        const Cell cell{{at_ + 1, close}, true};
        at_ = delimiter_ == kBlanks ? close + 1 : past_spaces(close + 1);
        return cell;
      }
    }
    const char* first = at_;
    const char* last = first;
    while (!ends_cell(last)) ++last;
    at_ = last;
    while (last > first && is_space(last[-1])) --last;
    return {{first, last}};
  }

  /// Steps over what follows a cell, and returns whether the record goes on.
  bool take_delimiter() {
    if (delimiter_ == kBlanks) at_ = past_spaces(at_);
    if (at_ < end_ && *at_ != '\n' && *at_ != '\r') {
      if (delimiter_ != kBlanks) ++at_;
      return true;
    }
    if (at_ < end_ && *at_ == '\r') ++at_;
    if (at_ < end_ && *at_ == '\n') ++at_;
    return false;
  }

  [[nodiscard]] std::size_t position() const { return static_cast<std::size_t>(at_ - begin_); }

 private:
  [[nodiscard]] bool is_space(char c) const {
    return c == ' ' || (c == '\t' && delimiter_ != '\t');
  }

  [[nodiscard]] const char* past_spaces(const char* at) const {
    while (at < end_ && is_space(*at)) ++at;
    return at;
  }

  [[nodiscard]] bool ends_cell(const char* at) const {
    return at == end_ || *at == delimiter_ || *at == other_delimiter_ || *at == '\n' || *at == '\r';
  }

  [[nodiscard]] const char* closing_quote() const {
    for (const char* from = at_ + 1; from < end_;) {
      const auto* quote = static_cast<const char*>(std::memchr(from, '"', end_ - from));
      if (quote == nullptr) break;
      if (quote + 1 == end_ || quote[1] != '"') {
        return ends_cell(quote + 1) || ends_cell(past_spaces(quote + 1)) ? quote : nullptr;
      }
      from = quote + 2;
    }
    return nullptr;
  }

  const char* begin_;
  const char* at_;
  const char* end_;
  char delimiter_;
  char other_delimiter_;
};

}  // namespace

std::string Cell::text() const {
  std::string result;
  const std::string_view inner = trimmed(raw);
  for (std::size_t k = 0; k < inner.size(); ++k) {
    result += inner[k];
    if (quoted && inner[k] == '"') ++k;
  }
  return result;
}

std::size_t Record::used() const {
  std::size_t count = cells.size();
  while (count > 0 && trimmed(cells[count - 1].raw).empty()) --count;
  return count;
}

bool Record::is_blank() const { return used() == 0 && !(cells.size() == 1 && cells[0].quoted); }

bool Record::starts_like_a_comment() const {
  return !cells[0].quoted && cells[0].raw.starts_with('#') && !is_missing(cells[0].raw) &&
         !cells[0].raw.ends_with('!');  // a spreadsheet's errors, such as #DIV/0!
}

void read_record(std::string_view text, char delimiter, std::size_t start, Record& record) {
  Scanner scanner(text, delimiter, start);
  record.cells.clear();
  do {
    record.cells.push_back(scanner.take_cell());
  } while (scanner.take_delimiter());
  record.start = start;
  record.end = scanner.position();
}

std::size_t line_at(std::string_view text, std::size_t position) {
  const std::string_view before = text.substr(0, position);
  return 1 + std::max(std::ranges::count(before, '\n'), text.find('\n') == std::string_view::npos
                                                            ? std::ranges::count(before, '\r')
                                                            : 0);
}

}  // namespace sower::io
