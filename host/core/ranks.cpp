#include "host/core/ranks.hpp"

#include "host/core/text.hpp"

#include <sower/detail/communicator.hpp>

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

/// The last value of each rank's message.
enum class News : std::uint8_t { well, interrupted, invalid_input, device_error, failed };

std::vector<double> with_news(News news, std::vector<double> values) {
  values.push_back(static_cast<double>(news));
  return values;
}

// Ranks exchange only doubles, so a Message goes as one for each byte, length and index.

constexpr double kAbsent = -1;

void append(std::vector<double>& values, const std::string& words) {
  values.push_back(static_cast<double>(words.size()));
  values.insert(values.end(), words.begin(), words.end());
}

std::vector<double> encode(const Message& message) {
  std::vector<double> values;
  for (const MessagePart& part : message.parts) {
    const Field field = part.field.value_or(Field());
    for (const std::string& words : {part.text, part.value, field.name}) append(values, words);
    for (const std::optional<std::int64_t>& index : {field.item, field.row, field.column})
      values.push_back(index ? static_cast<double>(*index) : kAbsent);
  }
  return values;
}

Message decode(const std::vector<double>& values) {
  std::size_t next = 0;
  const auto words = [&] {
    std::string read(static_cast<std::size_t>(values.at(next++)), ' ');
    for (char& letter : read) letter = static_cast<char>(values.at(next++));
    return read;
  };
  const auto index = [&] {
    const double read = values.at(next++);
    return read == kAbsent ? std::nullopt : std::optional(static_cast<std::int64_t>(read));
  };
  Message message;
  while (next < values.size()) {
    MessagePart& part = message.parts.emplace_back();
    part.text = words();
    part.value = words();
    // Braces evaluate from left to right.
    Field field{words(), index(), index(), index()};
    if (!field.name.empty()) part.field = std::move(field);
  }
  return message;
}

}  // namespace

struct Ranks::State {
  Communicator communicator;
  std::vector<double> shares;
  /// Whether the exception in flight is one that every rank already knows of.
  bool failure_is_known = false;

  /// Throws the first failure of another rank. An interruption yields to a failure.
  std::vector<std::vector<double>> exchange(News news, std::vector<double> values) {
    auto all = communicator->gather(with_news(news, std::move(values)));
    std::optional<Status> interruption;
    for (std::size_t r = 0; r < all.size(); ++r) {
      const auto theirs = static_cast<News>(all[r].back());
      all[r].pop_back();
      if (theirs == News::interrupted && !interruption)
        interruption = static_cast<Status>(all[r][0]);
      if (theirs <= News::interrupted || news > News::interrupted) continue;
      failure_is_known = true;
      const Message message = decode(all[r]).found_by(static_cast<int>(r));
      if (theirs == News::invalid_input) throw WithMessage<InvalidInput>(message);
      if (theirs == News::device_error) throw WithMessage<DeviceError>(message);
      throw WithMessage<Error>(message);
    }
    if (interruption && news <= News::interrupted) throw Interrupted(*interruption);
    return all;
  }
};

Ranks::Ranks(const Communicator& communicator) {
  if (communicator && communicator->size() > 1)
    state_ = std::make_shared<State>(State{communicator, {}});
}

int Ranks::rank() const { return several() ? state_->communicator->rank() : 0; }

int Ranks::size() const { return several() ? state_->communicator->size() : 1; }

double Ranks::share() const { return several() ? state_->shares.at(rank()) : 1; }

double Ranks::set_shares(double log_total, double least) const {
  if (!several()) return log_total;
  std::vector<double> shares = concatenate({&log_total, 1});
  kernels::LogSum whole;
  for (const double part : shares)
    whole = kernels::LogSum::join(whole, {std::max(part, -DBL_MAX), std::isinf(part) ? 0.0 : 1.0});
  for (double& part : shares)
    part = std::isinf(part) ? least : std::max(least, std::exp(part - whole.value()));
  state_->shares = std::move(shares);
  return whole.value();
}

std::vector<std::vector<double>> Ranks::gather(std::span<const double> values) const {
  std::vector<double> own(values.begin(), values.end());
  return several() ? state_->exchange(News::well, std::move(own)) : std::vector(1, own);
}

std::vector<double> Ranks::concatenate(std::span<const double> values) const {
  std::vector<double> joined;
  for (const std::vector<double>& part : gather(values))
    joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

double Ranks::sum(double value) const {
  if (!several()) return value;
  const std::vector<double> all = concatenate({&value, 1});
  return std::accumulate(all.begin(), all.end(), 0.0);
}

double Ranks::sum_before(double value) const {
  const std::vector<double> all = concatenate({&value, 1});
  return std::accumulate(all.begin(), all.begin() + rank(), 0.0);
}

double Ranks::max(double value) const {
  if (!several()) return value;
  double highest = -kInfinity;
  for (const double part : concatenate({&value, 1}))
    highest = part > highest || std::isnan(part) ? part : highest;
  return highest;
}

double Ranks::mean(double value) const { return sum(share() > 0 ? share() * value : 0); }

double Ranks::root_mean_square(double value) const {
  return several() ? std::sqrt(mean(value * value)) : value;
}

std::vector<double> Ranks::mean(std::vector<double> values) const {
  if (!several()) return values;
  for (double& value : values) value = share() > 0 ? share() * value : 0;
  meet(std::ssize(values));
  state_->communicator->add(values);
  return values;
}

Vec Ranks::mean(Vec values) const {
  return several() ? Vec::from_host(values.backend(), mean(values.to_host())) : std::move(values);
}

Vec Ranks::join_softmins(Vec softmin, double epsilon) const {
  if (!several()) return softmin;
  std::vector<double> logs = combine({{-1 / epsilon, softmin}}, std::log(share())).to_host();
  meet(std::ssize(logs));
  state_->communicator->add_logs(logs);
  return combine({{-epsilon, Vec::from_host(softmin.backend(), logs)}});
}

void Ranks::interrupt(Status status) const {
  if (several()) state_->exchange(News::interrupted, {static_cast<double>(status)});
  throw Interrupted(status);
}

void Ranks::meet(Index count) const {
  if (!several()) return;
  const auto all = state_->exchange(News::well, {static_cast<double>(count), 0});
  if (std::ranges::count(all, all[0]) == size()) return;
  throw Error(
      "the ranks have fallen out of step; give them all the same options, support and kind of "
      "device");
}

void Ranks::announce_failure() const {
  if (!several() || std::exchange(state_->failure_is_known, false)) return;
  News news = News::failed;
  Message message = "an exception of unknown type";
  try {
    throw;
  } catch (const std::exception& error) {
    message = message_of(error);
    if (dynamic_cast<const InvalidInput*>(&error) != nullptr) news = News::invalid_input;
    if (dynamic_cast<const DeviceError*>(&error) != nullptr) news = News::device_error;
  } catch (...) {  // NOLINT(bugprone-empty-catch): the defaults describe it
  }
  state_->exchange(news, encode(message));
}

}  // namespace sower
