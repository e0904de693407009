#include "host/cli/team.hpp"

#include <sower/detail/communicator.hpp>

#include <algorithm>

namespace sower::cli {

bool Team::several() const { return communicator_ && communicator_->size() > 1; }

bool Team::leads() const { return !several() || communicator_->rank() == 0; }

Part Team::part_of(std::size_t count) const {
  if (!several()) return {0, count};
  const auto size = static_cast<std::size_t>(communicator_->size());
  const auto rank = static_cast<std::size_t>(communicator_->rank());
  // Rounded up, so that the first rank has something whenever any has.
  return {(rank * count + size - 1) / size, ((rank + 1) * count + size - 1) / size};
}

void Team::together(const std::function<void()>& work) const {
  if (!several()) {
    work();
    return;
  }
  // Nothing; or the message, then whether it is second-hand, then whether it is of bad input.
  std::vector<double> outcome;
  try {
    work();
  } catch (const std::exception& error) {
    const std::string_view message =
        dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
    outcome.assign(message.begin(), message.end());
    outcome.push_back(is_second_hand(message) ? 1 : 0);
    outcome.push_back(dynamic_cast<const InvalidInput*>(&error) != nullptr ? 1 : 0);
  }
  const auto all = communicator_->gather(outcome);
  const auto& first = *std::ranges::min_element(
      all, {}, [](const auto& theirs) { return theirs.empty() ? 2 : theirs[theirs.size() - 2]; });
  if (first.empty()) return;
  std::string message;
  for (std::size_t k = 0; k + 2 < first.size(); ++k) message += static_cast<char>(first[k]);
  if (first.back() > 0) throw InvalidInput(message);
  throw Error(message);
}

double Team::sum(double value) const {
  if (several()) communicator_->add({&value, 1});
  return value;
}

Matrix Team::join_rows(const std::function<Matrix()>& own) const {
  Matrix rows;
  together([&] { rows = own(); });
  if (!several()) return rows;
  std::vector<double> joined;
  for (const auto& part : communicator_->gather(
           std::span(static_cast<const double*>(rows.data()), rows.rows() * rows.columns()))) {
    joined.insert(joined.end(), part.begin(), part.end());
  }
  return {std::move(joined), rows.columns()};
}

}  // namespace sower::cli
