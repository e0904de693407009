#include "host/cli/reading/column_choice.hpp"

#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>

namespace sower::cli {
namespace {

using Words = std::initializer_list<std::string_view>;

const Words kLatitude{"lat", "latitude"};
const Words kLongitude{"lon", "lng", "long", "longitude"};
const Words kWeight{"weight", "weights", "w",           "count",     "counts", "mass",      "n",
                    "prior",  "prob",    "probability", "frequency", "freq",   "population"};

std::string name_of(const InputFile& file, std::size_t column) {
  return file.names().empty() ? "" : io::lower_case(file.names()[column]);
}

bool is_named(const InputFile& file, std::size_t column, Words words) {
  return std::ranges::find(words, name_of(file, column)) != words.end();
}

Columns named(const InputFile& file, Columns columns, Words words) {
  std::erase_if(columns, [&](std::size_t k) { return !is_named(file, k, words); });
  return columns;
}

bool named_like_an_id(const InputFile& file, std::size_t column) {
  const std::string name = name_of(file, column);
  const std::string_view last_word = std::string_view(name).substr(name.find_last_of(" _.-") + 1);
  const Words ids{"id", "index", "idx", "number", "no", "nr", "key", "code", "#"};
  const bool camel_case = !name.empty() && (file.names()[column].ends_with("Id") ||
                                            file.names()[column].ends_with("ID"));
  return camel_case || name.empty() != file.names().empty() ||
         std::ranges::find(ids, last_word) != ids.end() ||
         is_named(file, column, {"case", "row", "obs", "no.", "nr."});
}

/// Whether the column holds integers that count up by one. The first numeric column of a long table
/// need only rise, if the next column holds fractions.
bool counts_like_an_id(const InputFile& file, std::size_t column, const Columns& numeric) {
  const io::Table& table = *file.table();
  // In fewer rows, coordinates often rise by chance. Named tables are likelier to have an id.
  constexpr std::size_t kFewestRows = 8;
  constexpr std::size_t kFewestRowsWithHeader = 3;
  const std::size_t fewest = file.names().empty() ? kFewestRows : kFewestRowsWithHeader;
  if (table.rows() < fewest || is_named(file, column, {"x", "y", "z"})) return false;
  bool by_one = true;
  for (std::size_t row = 1; row < table.rows(); ++row) {
    const double value = table.peek(row, column);
    const double step = value - table.peek(row - 1, column);
    if (!(step > 0) || value != std::floor(value) || step != std::floor(step)) return false;
    by_one &= step == 1;
  }
  const double neighbour = table.peek(0, numeric[1]);
  return by_one || (column == numeric[0] && table.rows() >= kFewestRows &&
                    neighbour != std::floor(neighbour));
}

/// Such as 5% or $12, which the user means as a number and the table reader sees as text.
bool is_number_with_unit(std::string_view cell) {
  return std::ranges::any_of(Words{"%", "$", "€", "£", "¥", "°"}, [cell](std::string_view sign) {
    return (cell.starts_with(sign) && io::is_number(cell.substr(sign.size()))) ||
           (cell.ends_with(sign) && io::is_number(cell.substr(0, cell.size() - sign.size())));
  });
}

void refuse_numbers_with_units(const io::Table& table, const std::string& option) {
  const std::vector<std::string> cells = table.cells(0);
  for (std::size_t k = 0; k < cells.size(); ++k) {
    if (table.is_numeric(k) || !is_number_with_unit(cells[k])) continue;
    refuse(
        table.place(0, k), " is '", cells[k],
        "'; format that column as plain numbers, or leave it out by naming the coordinates with ",
        option);
  }
}

Columns obvious_columns(const ColumnRequest& request, const std::string& option, bool geographic) {
  const InputFile& file = request.file;
  if (file.table() != nullptr) refuse_numbers_with_units(*file.table(), option);
  Columns numeric = file.numeric_columns();
  for (const std::size_t k : request.taken) std::erase(numeric, k);
  if (numeric.empty()) {
    // Reading a cell of text throws a more helpful refusal, which names its line.
    if (request.taken.empty()) static_cast<void>(file.number(file.rows() - 1, file.width() - 1));
    refuse(file.name(), " has no column of numbers to use as coordinates");
  }
  if (file.table() == nullptr || numeric.size() == 1) return numeric;

  const Columns latitudes = named(file, numeric, kLatitude);
  const Columns longitudes = named(file, numeric, kLongitude);
  const bool has_places = latitudes.size() == 1 && longitudes.size() == 1;
  if (geographic && has_places) return {latitudes[0], longitudes[0]};
  const auto ask = [&](const std::string& doubt) {
    refuse(file.name(), ": ", doubt, "; name the coordinates with ", option,
           ". The candidates are ", file.column_labels(numeric));
  };
  for (const std::size_t k : numeric) {
    if (named_like_an_id(file, k) || counts_like_an_id(file, k, numeric)) {
      ask(text("column ", file.column_label(k), " looks like an id"));
    }
    if (is_named(file, k, kWeight))
      ask(text("column ", file.column_label(k), " looks like weights"));
  }
  const std::size_t conventional = has_places ? 2 : named(file, numeric, {"x", "y", "z"}).size();
  if (conventional >= 2 && conventional < numeric.size()) {
    ask("some of its numeric columns are named like coordinates and some are not");
  }
  if (geographic && !file.names().empty() && latitudes.empty() && longitudes.empty()) {
    ask("haversine needs the latitude first, and no column has that name");
  }
  return numeric;
}

/// The support's columns in the order of the source's names, if they are the same names.
std::optional<Columns> match_by_name(const InputFile& source, const Columns& wanted,
                                     const InputFile& support, Columns offered) {
  Columns matched;
  for (const std::size_t column : wanted) {
    const auto match = std::ranges::find_if(
        offered, [&](std::size_t k) { return name_of(support, k) == name_of(source, column); });
    if (match == offered.end()) return std::nullopt;
    matched.push_back(*match);
    offered.erase(match);
  }
  return offered.empty() ? std::optional(matched) : std::nullopt;
}

bool has_names_in(const std::string& list) {
  return list.find_first_not_of("0123456789,- ") != std::string::npos;
}

}  // namespace

Columns choose_coordinates(const ColumnRequest& request, const std::string& option,
                           bool geographic) {
  const InputFile& file = request.file;
  Columns columns = request.list.empty() ? obvious_columns(request, option, geographic)
                                         : listed_columns(file, request.list, option);
  if (geographic && columns.size() == 2 &&
      (is_named(file, columns[0], kLongitude) || is_named(file, columns[1], kLatitude))) {
    refuse(file.name(), ": haversine takes the latitude first, and the columns are ",
           file.column_labels(columns), "; give them to ", option, " the other way round");
  }
  return columns;
}

std::pair<Columns, Columns> choose_coordinates(const ColumnRequest& source,
                                               const ColumnRequest& support, bool geographic) {
  const bool both_named = !source.file.names().empty() && !support.file.names().empty();
  // Names that --columns gives cannot apply to a file without any.
  const bool only_for_support = source.file.names().empty() && !support.file.names().empty() &&
                                support.list.empty() && has_names_in(source.list);
  const bool shared =
      support.list.empty() && (!support.file.names().empty() || !has_names_in(source.list));
  const std::string none;
  const Columns first = choose_coordinates(
      {source.file, only_for_support ? none : source.list, source.taken}, "--columns", geographic);
  const Columns second = choose_coordinates(
      {support.file, shared ? source.list : support.list, support.taken},
      shared && !source.list.empty() ? "--columns (or --support-columns)" : "--support-columns",
      geographic);
  if (!both_named || !support.list.empty() || geographic) return {first, second};
  if (const auto matched = match_by_name(source.file, first, support.file, second))
    return {first, *matched};
  if (!source.list.empty() || (first.size() == 1 && second.size() == 1)) return {first, second};
  refuse("the files disagree", first.size() != second.size() ? " in dimension" : "", ": ",
         source.file.name(), " has the numeric columns ", source.file.column_labels(first),
         ", and ", support.file.name(), " has ", support.file.column_labels(second),
         "; name the coordinates with --columns and --support-columns");
}

std::size_t choose_weights(const InputFile& file, const std::string& option) {
  const Columns numeric = file.numeric_columns();
  if (numeric.size() == 1) return numeric[0];
  if (const Columns likely = named(file, numeric, kWeight); likely.size() == 1) return likely[0];
  if (numeric.empty()) return file.width() - 1;  // whose first cell will be refused
  refuse(option, ": ", file.name(), " has several numeric columns; name one as ", file.name(),
         ":COLUMN. The candidates are ", file.column_labels(numeric));
}

}  // namespace sower::cli
