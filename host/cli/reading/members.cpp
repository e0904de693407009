#include "host/cli/reading/members.hpp"

#include "host/cli/reading/labels.hpp"
#include "host/core/message.hpp"
#include "host/io/numbers.hpp"

#include <map>

namespace sower::cli {
namespace {

/// Two files may write one number in two ways.
std::string key_of_label(const std::string& label) {
  const double number = io::plain_number(label);
  return is_exact_label(number) ? io::number_text(number) : label;
}

[[noreturn]] void refuse_lone_label(const std::string& label, const LoadedMeasure& with,
                                    const LoadedMeasure& without) {
  refuse("--by: '", label, "' has points in ", with.file->name(), " and none in ",
         without.file->name(), "; each problem needs both, with its label spelt alike");
}

[[noreturn]] void refuse_alike_labels(const std::pair<std::string, std::string>& alike,
                                      const LoadedMeasure& in) {
  refuse("--by: ", in.file->name(), " has the labels '", alike.first, "' and '", alike.second,
         "'; spell them alike if they are one problem, and further apart if not");
}

}  // namespace

void find_member_columns(const std::string& column, LoadedMeasure& source, LoadedMeasure& support) {
  const InputFile& first = *source.file;
  if (first.image() != nullptr) refuse("--by: ", first.name(), " is a picture");
  const std::optional<std::size_t> found = find_column(first, column);
  if (!found)
    refuse("--by: ", first.name(), " has no column '", column, "'; ", available_columns(first));
  source.row_values = {source.file, {*found}, true};
  // Without names, a support that has the column is as wide as the source.
  const InputFile& second = *support.file;
  const bool by_name = !first.names().empty() && !second.names().empty();
  const std::optional<std::size_t> own =
      by_name ? find_column(second, first.names()[*found])
      : second.width() == first.width() && second.image() == nullptr ? found
                                                                     : std::nullopt;
  if (own) support.row_values = {support.file, {*own}, true};
}

std::vector<BatchMember> read_members(const LoadedMeasure& source, const LoadedMeasure& support) {
  const Labels labels = read_labels(source.row_values, rows_of_points(source));
  if (const auto alike = find_near_duplicates(labels.classes)) refuse_alike_labels(*alike, source);
  if (labels.merged) refuse_alike_labels(*labels.merged, source);
  std::vector<BatchMember> members;
  std::map<std::string, std::size_t> places;
  for (const std::string& label : labels.classes) {
    const auto [place, is_new] = places.emplace(key_of_label(label), members.size());
    if (!is_new) refuse_alike_labels({members[place->second].label, label}, source);
    members.push_back({label});
  }
  for (std::size_t point = 0; point < labels.positions.size(); ++point)
    members[labels.positions[point]].source.push_back(point);
  if (!support.row_values.file) return members;

  const std::vector<std::size_t> rows = rows_of_points(support);
  std::map<std::size_t, std::string> spellings;
  for (std::size_t point = 0; point < rows.size(); ++point) {
    const std::string label = support.row_values.text_at(rows[point]);
    const auto place = places.find(key_of_label(label));
    if (place == places.end()) refuse_lone_label(label, support, source);
    const std::string& first = spellings.emplace(place->second, label).first->second;
    if (first != label) refuse_alike_labels({first, label}, support);
    members[place->second].support.push_back(point);
  }
  for (const BatchMember& member : members) {
    if (member.support.empty()) refuse_lone_label(member.label, source, support);
  }
  return members;
}

Measure part_of(const Measure& whole, const std::vector<std::size_t>& points) {
  if (points.empty()) return whole;
  const auto rows_of = [&](const Matrix& matrix) {
    std::vector<double> values;
    for (const std::size_t point : points) {
      for (std::int64_t k = 0; k < matrix.columns(); ++k)
        values.push_back(matrix(static_cast<std::int64_t>(point), k));
    }
    return values;
  };
  std::vector<double> weights = rows_of(whole.weights.values());
  return {{rows_of(whole.points), whole.points.columns()},
          weights.empty() ? Weights() : Weights(std::move(weights))};
}

}  // namespace sower::cli
