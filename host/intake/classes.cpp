#include "host/intake/classes.hpp"

#include "host/core/text.hpp"
#include "host/intake/given_arrays.hpp"

#include <algorithm>

namespace sower {
namespace {

using Entries = std::vector<SparseEntry>;

template <class Label>
Entries entries_of(const std::vector<Label>& labels, const Given& /*given*/, const Vec& weights,
                   std::vector<std::string>& names) {
  if (std::ssize(labels) != weights.size()) {
    refuse(FieldName("components"), " has ", labels.size(),
           " labels; it needs one for each of the ", weights.size(), " support points");
  }
  if constexpr (std::is_same_v<Label, std::string>) {
    const auto missing = std::ranges::find(labels, "");
    if (missing != labels.end()) {
      refuse(FieldName("components").at(missing - labels.begin()),
             " is empty; every support point needs a label");
    }
  }
  std::vector<Label> distinct = labels;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  for (const Label& label : distinct) names.push_back(text(label));
  const std::vector<double> masses = weights.to_host();
  Entries entries;
  for (Id j = 0; j < weights.size(); ++j) {
    const auto position = std::ranges::lower_bound(distinct, labels[j]) - distinct.begin();
    if (masses[j] > 0) entries.push_back({j, static_cast<Id>(position), masses[j]});
  }
  return entries;
}

Entries entries_of(const Matrix& matrix, const Given& given, const Vec& weights,
                   std::vector<std::string>& names) {
  if (matrix.rows() != weights.size() || matrix.columns() == 0 || matrix.columns() > kMostPoints) {
    refuse(FieldName("components"), " is ", matrix.rows(), " x ", matrix.columns(),
           "; it needs a row for each of the ", weights.size(),
           " support points, and a column for each component");
  }
  if (given.support.weights.values().columns() > 0) {
    refuse(FieldName("support.weights"),
           " cannot be used with a matrix of components, whose columns are the "
           "weights");
  }
  const DeviceMatrix values(weights.backend(), matrix, FieldName("components"));
  values.check_range(0, 1e290, "a weight must be finite and not negative");
  const std::vector<double> masses = values.widened().to_host();
  for (Id l = 0; l < matrix.columns(); ++l) names.push_back(text(l));
  Entries entries;
  for (Index entry = 0; entry < std::ssize(masses); ++entry) {
    if (masses[entry] == 0) continue;
    entries.push_back({static_cast<Id>(entry / matrix.columns()),
                       static_cast<Id>(entry % matrix.columns()), masses[entry]});
  }
  return entries;
}

}  // namespace

Classes take_classes(const Given& given, const Vec& support_weights) {
  Classes classes;
  Entries entries = std::visit(
      [&](const auto& components) {
        return entries_of(components, given, support_weights, classes.names);
      },
      given.components);
  const Index count = std::ssize(classes.names);
  std::vector<double> totals(count);
  for (const SparseEntry& entry : entries) totals[entry.column] += entry.value;
  if (const auto empty = std::ranges::find(totals, 0); empty != totals.end()) {
    const Index position = empty - totals.begin();
    refuse(
        FieldName("components").column(position).called("class '" + classes.names[position] + "'"),
        " has no mass; at least one of its weights must be positive");
  }
  for (SparseEntry& entry : entries) entry.value /= totals[entry.column];
  std::erase_if(entries, [](const SparseEntry& entry) { return entry.value == 0; });

  const Matrix& prior = given.class_prior.values();
  if (is_given(prior) && prior.rows() != count) {
    refuse(FieldName("class_prior"), " has ", prior.rows(),
           " values; it needs one for each of the ", count, " classes");
  }
  TakenWeights taken =
      take_weights(support_weights.backend(), given.class_prior, count, FieldName("class_prior"));
  classes.log_prior_total = taken.log_total;
  classes.mixing = std::make_shared<Mixing>(std::move(entries), support_weights.size(),
                                            std::move(taken.weights));
  return classes;
}

}  // namespace sower
