#include "host/io/numbers.hpp"

#include "host/io/utf8.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace sower::io {
namespace {

using namespace std::string_view_literals;

constexpr std::array kSpaces{" "sv,      "\t"sv,     "\u00A0"sv, "\u202F"sv,
                             "\u2009"sv, "\u200B"sv, "\uFEFF"sv};

/// Between thousands separators.
constexpr std::size_t kGroupDigits = 3;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool take(std::string_view& rest, std::string_view prefix) {
  const bool found = rest.starts_with(prefix);
  if (found) rest.remove_prefix(prefix.size());
  return found;
}

std::string_view take_digits(std::string_view& rest) {
  const std::string_view digits =
      rest.substr(0, std::ranges::find_if_not(rest, is_digit) - rest.begin());
  rest.remove_prefix(digits.size());
  return digits;
}

/// Appends the groups of three digits that follow a first group.
bool take_groups(std::string_view& rest, char decimal_mark, std::string& plain) {
  for (const std::string_view separator :
       {decimal_mark == '.' ? ","sv : "."sv, " "sv, "\u00A0"sv, "\u202F"sv, "'"sv, "\u2019"sv}) {
    if (!rest.starts_with(separator)) continue;
    while (take(rest, separator)) {
      const std::string_view group = take_digits(rest);
      if (group.size() != kGroupDigits) return false;
      plain += group;
    }
    break;
  }
  return true;
}

}  // namespace

double number_with(char decimal_mark, std::string_view cell) {
  std::string_view rest = trimmed(cell);
  std::string plain;
  if (take(rest, "-") || take(rest, "\u2212")) {
    plain = "-";
  } else {
    take(rest, "+");
  }
  const std::string_view first = take_digits(rest);
  plain += first;
  const bool may_group = !first.empty() && first.size() <= kGroupDigits && first.front() != '0';
  if (may_group && !take_groups(rest, decimal_mark, plain)) return NAN;
  if (take(rest, {&decimal_mark, 1})) {
    plain += '.';
    plain += take_digits(rest);
  }
  if (rest.find_first_of(".,") != std::string_view::npos) return NAN;
  // Fortran's exponent, which always has a sign.
  if (rest.starts_with("D+") || rest.starts_with("D-")) {
    plain += 'e';
    rest.remove_prefix(1);
  }
  if (first.empty() && rest.starts_with('-')) return NAN;
  return plain_number(plain += rest);
}

bool is_number(std::string_view cell) {
  return !std::isnan(number_with('.', cell)) || !std::isnan(number_with(',', cell));
}

bool is_missing(std::string_view cell) {
  constexpr std::array kMarks{""sv,     "na"sv,   "n/a"sv, "#n/a"sv, "<na>"sv, "nan"sv, "-nan"sv,
                              "null"sv, "none"sv, "-"sv,   "?"sv,    "."sv,    "\\n"sv};
  // Spares longer cells a copy in lower case.
  constexpr std::size_t kLongestMark = 4;
  cell = trimmed(cell);
  return cell.size() <= kLongestMark && std::ranges::find(kMarks, lower_case(cell)) != kMarks.end();
}

bool is_integer(std::string_view cell) {
  take(cell, "-");
  return !cell.empty() && std::ranges::all_of(cell, is_digit);
}

std::string_view trimmed(std::string_view cell) {
  const auto may_be_space = [](char c) { return c == ' ' || c == '\t' || !is_ascii(c); };
  for (std::size_t before = SIZE_MAX; !cell.empty() && cell.size() < before;) {
    before = cell.size();
    if (!may_be_space(cell.front()) && !may_be_space(cell.back())) break;
    for (const std::string_view space : kSpaces) {
      take(cell, space);
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  return cell;
}

std::string lower_case(std::string_view name) {
  std::string lower(name);
  for (std::size_t k = 0; k < lower.size(); ++k) {
    const auto byte = static_cast<unsigned char>(lower[k]);
    // À to Þ in UTF-8, without ×. Their small letters are as far on as those of ASCII.
    const bool accented_capital =
        k > 0 && lower[k - 1] == '\xC3' && byte >= 0x80 && byte <= 0x9E && byte != 0x97;
    if ((byte >= 'A' && byte <= 'Z') || accented_capital)
      lower[k] = static_cast<char>(byte + ('a' - 'A'));
  }
  return lower;
}

std::string number_text(double value) {
  // The longest double takes 24.
  constexpr std::size_t kRoom = 32;
  std::array<char, kRoom> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

}  // namespace sower::io
