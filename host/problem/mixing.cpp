#include "host/problem/mixing.hpp"

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

/// In order of row, with one entry a place.
std::vector<SparseEntry> consolidated(std::vector<SparseEntry> entries) {
  const auto place = [](const SparseEntry& entry) { return std::pair(entry.row, entry.column); };
  if (!std::ranges::is_sorted(entries, {}, place)) std::ranges::stable_sort(entries, {}, place);
  std::vector<SparseEntry> merged;
  for (const SparseEntry& entry : entries) {
    if (!merged.empty() && place(merged.back()) == place(entry)) {
      merged.back().value += entry.value;
    } else {
      merged.push_back(entry);
    }
  }
  return merged;
}

std::vector<SparseEntry> transposed(std::vector<SparseEntry> entries) {
  for (SparseEntry& entry : entries) std::swap(entry.row, entry.column);
  return entries;
}

std::vector<SparseEntry> with_rows_normalised(std::vector<SparseEntry> entries, Index rows) {
  std::vector<double> totals(rows);
  for (const SparseEntry& entry : entries) totals[entry.row] += entry.value;
  for (SparseEntry& entry : entries) entry.value /= totals[entry.row];
  return entries;
}

}  // namespace

Mixing::Mixing(std::vector<SparseEntry> entries, Index points, Vec prior, bool layered, Ranks ranks)
    : entries_(consolidated(std::move(entries))),
      layered_(layered),
      ranks_(std::move(ranks)),
      prior_(std::move(prior)),
      log_prior_(logarithm(prior_)),
      spread_(prior_.backend(), points, entries_),
      collect_(prior_.backend(), prior_.size(), transposed(entries_)),
      lift_(prior_.backend(), points, with_rows_normalised(entries_, points)),
      disjoint_(std::ranges::adjacent_find(entries_, {}, &SparseEntry::row) == entries_.end()) {}

std::shared_ptr<const Mixing> Mixing::of_layers(const std::vector<double>& theta, Vec prior,
                                                const Ranks& ranks) {
  std::vector<SparseEntry> entries;
  entries.reserve(theta.size() * prior.size());
  for (const double share : theta) {
    for (Id j = 0; j < prior.size(); ++j) {
      entries.push_back({static_cast<Id>(entries.size()), j, share});
    }
  }
  const Index points = std::ssize(entries);
  return std::make_shared<Mixing>(std::move(entries), points, std::move(prior), true, ranks);
}

std::shared_ptr<const Mixing> Mixing::moved(std::span<const Id> places, Index points) const {
  std::vector<SparseEntry> entries = entries_;
  for (SparseEntry& entry : entries) entry.row = places[entry.row];
  return std::make_shared<Mixing>(std::move(entries), points, prior_.clone(), layered_, ranks_);
}

}  // namespace sower
