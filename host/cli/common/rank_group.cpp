#include "host/cli/common/rank_group.hpp"

#include "host/core/message.hpp"

#include <sower/detail/communicator.hpp>

#include <algorithm>

namespace sower::cli {
namespace {

/// Where each part of an outcome is. Ranks exchange only doubles.
constexpr std::size_t kFinding = 0;
constexpr std::size_t kIsBadInput = 1;
constexpr std::size_t kText = 2;

/// The lowest finding is reported, since a rank that found a fault can say which line it is on.
constexpr double kFoundHere = 0;
constexpr double kFoundElsewhere = 1;
constexpr double kNoFault = 2;

std::vector<double> outcome_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    return outcome_of([] { throw Error("out of memory"); });
  } catch (const std::exception& error) {
    std::vector<double> outcome(kText);
    outcome[kFinding] = message_of(error).rank ? kFoundElsewhere : kFoundHere;
    outcome[kIsBadInput] = dynamic_cast<const InvalidInput*>(&error) != nullptr ? 1 : 0;
    std::ranges::copy(std::string_view(error.what()), std::back_inserter(outcome));
    return outcome;
  }
  return {kNoFault};
}

}  // namespace

bool RankGroup::several() const { return communicator_ && communicator_->size() > 1; }

bool RankGroup::is_root() const { return !several() || communicator_->rank() == 0; }

IndexRange RankGroup::shard_of(std::size_t count) const {
  if (!several()) return {0, count};
  const auto size = static_cast<std::size_t>(communicator_->size());
  const auto rank = static_cast<std::size_t>(communicator_->rank());
  // Rounded up, so that the first rank has something whenever any has.
  return {(rank * count + size - 1) / size, ((rank + 1) * count + size - 1) / size};
}

void RankGroup::run_on_all(const std::function<void()>& work) const {
  if (!several()) {
    work();
    return;
  }
  const auto all = communicator_->gather(outcome_of(work));
  const std::vector<double>& first =
      *std::ranges::min_element(all, {}, [](const auto& outcome) { return outcome[kFinding]; });
  if (first[kFinding] == kNoFault) return;
  std::string message;
  for (std::size_t k = kText; k < first.size(); ++k) message += static_cast<char>(first[k]);
  if (first[kIsBadInput] > 0) throw InvalidInput(message);
  throw Error(message);
}

double RankGroup::sum(double value) const {
  if (several()) communicator_->add({&value, 1});
  return value;
}

Matrix RankGroup::gather_rows(const std::function<Matrix()>& own) const {
  Matrix rows;
  run_on_all([&] { rows = own(); });
  if (!several()) return rows;
  std::vector<double> joined;
  for (const auto& part : communicator_->gather(
           std::span(static_cast<const double*>(rows.data()), rows.rows() * rows.columns()))) {
    joined.insert(joined.end(), part.begin(), part.end());
  }
  return {std::move(joined), rows.columns()};
}

}  // namespace sower::cli
