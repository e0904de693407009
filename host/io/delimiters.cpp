#include "host/io/delimiters.hpp"

#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace sower::io {
namespace {

/// Enough to get past any title, and quick to read once for each delimiter. Very long lines end the
/// preview at its bytes, but not before its fewest records.
constexpr std::size_t kPreviewRecords = 200;
constexpr std::size_t kPreviewBytes = std::size_t{1} << 20U;
constexpr std::size_t kFewestPreviewRecords = 8;

/// The preview under one choice of delimiter.
struct Candidate {
  Preview preview;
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

Candidate read_with(std::string_view content, char delimiter, std::size_t start) {
  Candidate candidate;
  candidate.preview.delimiter = delimiter;
  std::vector<Record>& records = candidate.preview.records;
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> by_size;
  for (Record record{.end = start, .cells = {}};
       record.end < content.size() && records.size() < kPreviewRecords &&
       (record.end < kPreviewBytes || records.size() < kFewestPreviewRecords);) {
    read_record(content, delimiter, record.end, record);
    if (record.is_blank()) continue;
    auto& [digits, count] = by_size[record.cells.size()];
    if (!record.starts_like_a_comment()) digits += digits_in_numbers(record);
    ++count;
    records.push_back(record);
  }
  for (const auto& [size, tally] : by_size) {
    if (tally < std::pair(candidate.digits, candidate.usual_records)) continue;
    std::tie(candidate.digits, candidate.usual_records) = tally;
    candidate.preview.usual_size = size;
  }
  return candidate;
}

/// Lines such as 12,5 are two integers or one decimal. Returns whether they are decimals.
bool commas_are_decimal(Preview& by_commas, std::string_view content, const std::string& name) {
  // Programs write no trailing zeros in a decimal, but a tenth of all integers end in one. With
  // none
  // in this many lines, 0,5 and the like are refused, and other pairs get a warning.
  constexpr std::size_t kPairsToRefuse = 8;
  constexpr std::size_t kPairsToWarn = 20;
  const Record* header = nullptr;
  const Record* lone_number = nullptr;
  std::size_t pairs = 0;
  bool leading_zero = false;
  bool trailing_zero = false;
  bool below_one = true;
  for (const Record& record : by_commas.records) {
    const std::string_view first = record.cells.front().raw;
    const std::string_view last = record.cells.back().raw;
    if (!is_number(first)) {
      if (pairs == 0 && lone_number == nullptr && !record.starts_like_a_comment()) header = &record;
    } else if (record.cells.size() == 1) {
      lone_number = &record;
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
  if (header != nullptr) return header->cells.size() == 1;
  if (leading_zero && !(lone_number == nullptr && trailing_zero && !below_one)) return true;
  const std::string_view advice =
      "pass --decimal comma for one column, or --delimiter comma for two";
  if (lone_number != nullptr || leading_zero ||
      (below_one && !trailing_zero && pairs >= kPairsToRefuse)) {
    const Record& shown = lone_number != nullptr ? *lone_number : by_commas.records.front();
    refuse(name, " line ", line_at(content, shown.start), " has ", shown.cells.size(),
           " cells, and the file's commas could be delimiters or decimal marks; ", advice);
  }
  if (!trailing_zero && pairs >= kPairsToWarn) {
    by_commas.remarks.push_back(text("read as two columns of integers; ", advice));
  }
  return false;
}

}  // namespace

Preview read_preview(std::string_view content, const std::string& name, const TableHints& hints) {
  std::optional<char> given = hints.delimiter;
  std::size_t start = 0;
  // Excel's own way of naming the delimiter.
  constexpr std::string_view kSep = "sep=";
  if (content.starts_with(kSep) && content.find_first_of("\r\n") == kSep.size() + 1) {
    given = given.value_or(content[kSep.size()]);
    start = kSep.size() + 1;
  }
  if (given) return read_with(content, *given, start).preview;

  // The delimiter that puts the most digits into numbers wins. A tie goes to one that gives several
  // columns, and then to the one tried first.
  const auto score = [](const Candidate& candidate) {
    const bool splits = candidate.preview.usual_size > 1;
    const bool by_blanks = candidate.preview.delimiter == kBlanks;
    return std::pair(candidate.digits, splits && (candidate.digits > 0 || !by_blanks));
  };
  const Candidate by_tabs = read_with(content, '\t', 0);
  Candidate by_commas = read_with(content, ',', 0);
  Candidate best = by_tabs;
  for (const char delimiter : {';', '|', ',', kBlanks}) {
    Candidate candidate = delimiter == ',' ? by_commas : read_with(content, delimiter, 0);
    if (score(candidate) > score(best)) best = std::move(candidate);
  }
  if (best.preview.usual_size > 1 && best.preview.delimiter != ',') return best.preview;
  const bool one_column = by_commas.preview.usual_size <= 2 && hints.decimal_mark == ',' &&
                          by_tabs.digits >= best.digits;
  if (one_column || commas_are_decimal(by_commas.preview, content, name)) return by_tabs.preview;
  return by_commas.preview;
}

}  // namespace sower::io
