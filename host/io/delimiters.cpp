#include "host/io/delimiters.hpp"

#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace sower::io {
namespace {

constexpr std::size_t kOpeningRecords = 200;
constexpr std::size_t kOpeningBytes = std::size_t{1} << 20U;

struct Reading {
  Opening opening;
  /// Within cells that are numbers, in records of the usual size.
  std::size_t digits = 0;
  std::size_t usual_records = 0;
};

std::size_t digits_in_numbers(const Record& record) {
  std::size_t digits = 0;
  for (const Cell& cell : record.cells) {
    if (!is_number(cell.raw)) continue;
    digits += std::max<std::size_t>(
        1, std::ranges::count_if(cell.raw, [](char c) { return c >= '0' && c <= '9'; }));
  }
  return digits;
}

Reading read_with(std::string_view content, char delimiter, std::size_t start) {
  Reading reading;
  reading.opening.delimiter = delimiter;
  std::vector<Record>& records = reading.opening.records;
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> by_size;
  for (Record record{.end = start, .cells = {}};
       record.end < content.size() && records.size() < kOpeningRecords &&
       (record.end < kOpeningBytes || records.size() < 8);) {
    read_record(content, delimiter, record.end, record);
    if (record.is_blank()) continue;
    auto& [digits, count] = by_size[record.cells.size()];
    if (!record.starts_like_a_comment()) digits += digits_in_numbers(record);
    ++count;
    records.push_back(record);
  }
  for (const auto& [size, tally] : by_size) {
    if (tally < std::pair(reading.digits, reading.usual_records)) continue;
    std::tie(reading.digits, reading.usual_records) = tally;
    reading.opening.usual_size = size;
  }
  return reading;
}

/// Lines such as 12,5 are two integers or one decimal. Returns whether they are decimals.
bool commas_are_decimal(Opening& by_commas, std::string_view content, const std::string& name) {
  const Record* above = nullptr;
  const Record* whole = nullptr;
  std::size_t pairs = 0;
  bool leading_zero = false;
  bool trailing_zero = false;
  bool below_one = true;
  for (const Record& record : by_commas.records) {
    const std::string_view first = record.cells.front().raw;
    const std::string_view last = record.cells.back().raw;
    if (!is_number(first)) {
      if (pairs == 0 && whole == nullptr && !record.starts_like_a_comment()) above = &record;
    } else if (record.cells.size() == 1) {
      whole = &record;
    } else {
      if (!is_number(
              content.substr(record.start, last.data() + last.size() - &content[record.start]))) {
        return false;
      }
      ++pairs;
      leading_zero |= last.size() > 1 && last.front() == '0' && is_integer(last);
      trailing_zero |= !is_integer(last) || last.back() == '0';
      below_one &= first == "0";
    }
  }
  if (pairs == 0) return false;
  if (above != nullptr) return above->cells.size() == 1;
  if (leading_zero && !(whole == nullptr && trailing_zero && !below_one)) return true;
  const std::string_view advice =
      "pass --decimal comma for one column, or --delimiter comma for two";
  if (whole != nullptr || leading_zero || (below_one && !trailing_zero && pairs >= 8)) {
    const Record& shown = whole != nullptr ? *whole : by_commas.records.front();
    refuse(name, " line ", line_at(content, shown.start), " has ", shown.cells.size(),
           " cells, and the file's commas could be delimiters or decimal marks; ", advice);
  }
  if (!trailing_zero && pairs >= 20) {
    by_commas.remarks.push_back(text("read as two columns of integers; ", advice));
  }
  return false;
}

}  // namespace

Opening read_opening(std::string_view content, const std::string& name, const TableHints& hints) {
  std::optional<char> given = hints.delimiter;
  std::size_t start = 0;
  // Excel's own way of naming the delimiter.
  if (content.starts_with("sep=") && content.find_first_of("\r\n") == 5) {
    given = given.value_or(content[4]);
    start = 5;
  }
  if (given) return read_with(content, *given, start).opening;

  // The reading that explains the most digits wins; then one that splits; then the earlier one.
  const auto merit = [](const Reading& reading) {
    const bool splits = reading.opening.usual_size > 1;
    const bool by_blanks = reading.opening.delimiter == kBlanks;
    return std::pair(reading.digits, splits && (reading.digits > 0 || !by_blanks));
  };
  const Reading by_tabs = read_with(content, '\t', 0);
  Reading by_commas = read_with(content, ',', 0);
  Reading best = by_tabs;
  for (const char delimiter : {';', '|', ',', kBlanks}) {
    Reading reading = delimiter == ',' ? by_commas : read_with(content, delimiter, 0);
    if (merit(reading) > merit(best)) best = std::move(reading);
  }
  if (best.opening.usual_size > 1 && best.opening.delimiter != ',') return best.opening;
  const bool one_column = by_commas.opening.usual_size <= 2 && hints.decimal_mark == ',' &&
                          by_tabs.digits >= best.digits;
  if (one_column || commas_are_decimal(by_commas.opening, content, name)) return by_tabs.opening;
  return by_commas.opening;
}

}  // namespace sower::io
