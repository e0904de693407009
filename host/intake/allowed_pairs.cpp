#include "host/intake/allowed_pairs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace sower {
namespace {

/// Dinic's algorithm, with a row's pairs taken a word at a time. Its first phase is a greedy plan,
/// and a phase reads each bit twice at most.
class MaximumFlow {
 public:
  MaximumFlow(const AllowedPairs& allowed, const std::vector<double>& row_masses,
              const std::vector<double>& column_masses)
      : allowed_(allowed),
        unsent_(in_units(row_masses)),
        room_(in_units(column_masses)),
        received_(room_.size()),
        order_(unsent_.size()) {
    std::vector<Index> choices(order_.size());
    for (Index i = 0; i < allowed.rows(); ++i) {
      for (const Word word : allowed.row(i)) choices[i] += std::popcount(word);
    }
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&choices](Index i) { return choices[i]; });
  }

  [[nodiscard]] double unsent() const {
    const Units total = std::accumulate(unsent_.begin(), unsent_.end(), Units{0});
    return std::ldexp(static_cast<double>(total), -kUnitBits);
  }

  /// Returns whether any path was left.
  bool run_phase() {
    if (!find_levels()) return false;
    next_word_.assign(unsent_.size(), 0);
    next_sender_.assign(room_.size(), 0);
    for (const Index i : order_) {
      while (unsent_[i] > 0 && find_path(i)) augment();
    }
    return true;
  }

  /// After the last phase, the rows' side of a minimum cut.
  [[nodiscard]] std::vector<bool> reached_rows() const {
    std::vector<bool> reached(level_.size());
    for (std::size_t i = 0; i < level_.size(); ++i) reached[i] = level_[i] != kNowhere;
    return reached;
  }

 private:
  using Word = AllowedPairs::Word;
  static constexpr Index kWordBits = AllowedPairs::kWordBits;
  /// Whole numbers, so that rounding leaves no crumbs to be sent for ever.
  using Units = std::int64_t;
  static constexpr int kUnitBits = 62;
  static constexpr Index kNowhere = -1;

  struct Shipment {
    Index row;
    Units amount;
  };
  struct Hop {
    Index row;
    Index column;
  };

  static std::vector<Units> in_units(const std::vector<double>& masses) {
    std::vector<Units> units(masses.size());
    std::ranges::transform(masses, units.begin(),
                           [](double mass) { return std::llround(std::ldexp(mass, kUnitBits)); });
    return units;
  }

  /// Breadth first from the rows with mass to send. Returns whether it met a column with room.
  bool find_levels() {
    level_.assign(unsent_.size(), kNowhere);
    open_.clear();
    std::vector<Index> rows;
    for (Index i = 0; i < allowed_.rows(); ++i) {
      if (unsent_[i] == 0) continue;
      level_[i] = 0;
      rows.push_back(i);
    }
    std::vector<Word> seen(allowed_.row(0).size());
    bool has_room = false;
    while (!rows.empty()) {
      std::vector<Word>& fresh = open_.emplace_back(seen.size());
      for (const Index i : rows)
        std::ranges::transform(fresh, allowed_.row(i), fresh.begin(), std::bit_or());
      rows.clear();
      for (Index w = 0; w < std::ssize(seen); ++w) {
        fresh[w] &= ~seen[w];
        seen[w] |= fresh[w];
        for (Word bits = fresh[w]; bits != 0; bits &= bits - 1) {
          const Index j = w * kWordBits + std::countr_zero(bits);
          has_room = has_room || room_[j] > 0;
          add_senders(j, rows);
        }
      }
    }
    return has_room;
  }

  void add_senders(Index column, std::vector<Index>& next_level) {
    std::erase_if(received_[column], [](const Shipment& one) { return one.amount == 0; });
    for (const Shipment& one : received_[column]) {
      if (level_[one.row] != kNowhere) continue;
      level_[one.row] = std::ssize(open_);
      next_level.push_back(one.row);
    }
  }

  Index next_column(Index row) {
    const std::span<const Word> pairs = allowed_.row(row);
    const std::vector<Word>& open = open_[level_[row]];
    for (Index& w = next_word_[row]; w < std::ssize(open); ++w) {
      if (const Word bits = pairs[w] & open[w]; bits != 0)
        return w * kWordBits + std::countr_zero(bits);
    }
    return kNowhere;
  }

  /// A row of that level which could send elsewhere what it sends to the column.
  Index next_sender(Index column, Index level) {
    const std::vector<Shipment>& senders = received_[column];
    for (Index& k = next_sender_[column]; k < std::ssize(senders); ++k) {
      if (senders[k].amount > 0 && level_[senders[k].row] == level) return senders[k].row;
    }
    return kNowhere;
  }

  /// Depth first, to a column with room. It closes the rows and columns that lead to none.
  bool find_path(Index start) {
    path_.assign(1, {start, kNowhere});
    while (!path_.empty()) {
      const Index row = path_.back().row;
      const Index column = path_.back().column = next_column(row);
      if (column == kNowhere) {
        level_[row] = kNowhere;
        path_.pop_back();
      } else if (room_[column] > 0) {
        return true;
      } else if (const Index sender = next_sender(column, level_[row] + 1); sender != kNowhere) {
        path_.push_back({sender, kNowhere});
      } else {
        open_[level_[row]][column / kWordBits] &= ~(Word{1} << (column % kWordBits));
      }
    }
    return false;
  }

  void augment() {
    const auto displaced = [this](const Hop& hop) -> Units& {
      return received_[hop.column][next_sender_[hop.column]].amount;
    };
    const auto inner = std::span(path_).first(path_.size() - 1);
    Units amount = std::min(unsent_[path_.front().row], room_[path_.back().column]);
    for (const Hop& hop : inner) amount = std::min(amount, displaced(hop));
    for (const Hop& hop : inner) displaced(hop) -= amount;
    unsent_[path_.front().row] -= amount;
    room_[path_.back().column] -= amount;
    for (const Hop& hop : path_) {
      std::vector<Shipment>& senders = received_[hop.column];
      const auto recent = std::span(senders).last(std::min(senders.size(), kSendersSearched));
      const auto known = std::ranges::find(recent, hop.row, &Shipment::row);
      if (known == recent.end()) {
        senders.push_back({hop.row, amount});
      } else {
        known->amount += amount;
      }
    }
  }

  /// A longer search would take quadratic time on a tall matrix, and a second entry does no harm.
  static constexpr std::size_t kSendersSearched = 32;

  const AllowedPairs& allowed_;
  std::vector<Units> unsent_;
  std::vector<Units> room_;
  std::vector<std::vector<Shipment>> received_;
  /// The rows with the fewest choices go first, which settles any nested pattern in one phase.
  std::vector<Index> order_;
  /// Of this phase: each row's level, and each level's columns that may still lead to room.
  std::vector<Index> level_;
  std::vector<std::vector<Word>> open_;
  std::vector<Index> next_word_;
  std::vector<Index> next_sender_;
  std::vector<Hop> path_;
};

}  // namespace

std::vector<bool> AllowedPairs::columns_reached_by(const std::vector<bool>& rows) const {
  std::vector<Word> joined(words_);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    if (rows[i]) std::ranges::transform(joined, row(i), joined.begin(), std::bit_or());
  }
  std::vector<bool> reached(columns_);
  for (Index j = 0; j < columns_; ++j)
    reached[j] = (joined[j / kWordBits] >> (j % kWordBits) & 1U) != 0;
  return reached;
}

void AllowedPairs::join(const Ranks& ranks) {
  if (!ranks.several()) return;
  // Ranks exchange doubles, and one holds half a word exactly.
  constexpr unsigned kHalf = 32;
  std::vector<double> halves;
  halves.reserve(2 * bits_.size());
  for (const Word word : bits_) {
    halves.push_back(static_cast<std::uint32_t>(word >> kHalf));
    halves.push_back(static_cast<std::uint32_t>(word));
  }
  bits_.clear();
  for (const std::vector<double>& part : ranks.gather(halves)) {
    for (std::size_t k = 0; k < part.size(); k += 2)
      bits_.push_back(static_cast<Word>(part[k]) << kHalf | static_cast<Word>(part[k + 1]));
  }
}

std::vector<bool> overloaded_rows(const AllowedPairs& allowed,
                                  const std::vector<double>& row_masses,
                                  const std::vector<double>& column_masses, double tolerance,
                                  Monitor& monitor) {
  MaximumFlow flow(allowed, row_masses, column_masses);
  while (flow.unsent() > tolerance) {
    if (!flow.run_phase()) return flow.reached_rows();
    monitor.poll();
  }
  return {};
}

}  // namespace sower
