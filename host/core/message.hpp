#pragma once

// Errors and warnings that keep the fields they name as data, so that each interface can spell
// those in its own way without reading the text.

#include <sower/errors.hpp>

#include <concepts>
#include <functional>
#include <locale>
#include <memory>
#include <sstream>
#include <string_view>
#include <utility>
#include <vector>

namespace sower {

/// Plain words, or a field.
struct MessagePart {
  /// As the library writes it.
  std::string text;
  std::optional<Field> field{};
  /// For "field = value"; otherwise empty.
  std::string value{};
};

/// Names a field in a Message: FieldName("source").member("points").at(2, 0).
class FieldName {
 public:
  explicit FieldName(const std::string& name) : FieldName(name, name) {}
  /// For a sentence that calls the field by other words than its name.
  FieldName(std::string name, std::string words)
      : field_{std::move(name)}, text_(std::move(words)) {}

  /// name.member
  [[nodiscard]] FieldName member(const std::string& name) const {
    FieldName longer = followed_by("." + name);
    longer.field_.name += "." + name;
    return longer;
  }
  /// name[k], in a list of measures.
  [[nodiscard]] FieldName item(std::int64_t k) const { return with(&Field::item, "[", k, "]"); }
  /// name[i]
  [[nodiscard]] FieldName at(std::int64_t i) const { return with(&Field::row, "[", i, "]"); }
  /// name(i, j)
  [[nodiscard]] FieldName at(std::int64_t i, std::int64_t j) const {
    return with(&Field::row, "(", i, ", ").with(&Field::column, "", j, ")");
  }
  /// name row i
  [[nodiscard]] FieldName row(std::int64_t i) const { return with(&Field::row, " row ", i, ""); }
  /// name column j
  [[nodiscard]] FieldName column(std::int64_t j) const {
    return with(&Field::column, " column ", j, "");
  }
  /// The same field and indices, in other words.
  [[nodiscard]] FieldName called(std::string words) const {
    FieldName renamed = *this;
    renamed.text_ = std::move(words);
    return renamed;
  }
  /// name = value
  [[nodiscard]] MessagePart set_to(const std::string& value) const {
    return {text_ + " = " + value, field_, value};
  }

  [[nodiscard]] const std::string& name() const { return field_.name; }
  [[nodiscard]] MessagePart part() const { return {text_, field_}; }

 private:
  [[nodiscard]] FieldName followed_by(const std::string& words) const {
    return called(text_ + words);
  }
  [[nodiscard]] FieldName with(std::optional<std::int64_t> Field::* which, const char* before,
                               std::int64_t index, const char* after) const {
    FieldName longer = followed_by(std::string(before) + std::to_string(index) + after);
    longer.field_.*which = index;
    return longer;
  }

  Field field_;
  std::string text_;
};

/// The text of an error or a warning. The first field that it names is the one at fault.
struct Message {
  Message() = default;

  /// From FieldNames, other Messages, and anything that a stream can write. Plain text converts by
  /// itself.
  template <class... Pieces>
  explicit(sizeof...(Pieces) > 1 || !(std::convertible_to<const Pieces&, std::string_view> && ...))
      Message(const Pieces&... pieces) {
    std::ostringstream words;
    words.imbue(std::locale::classic());
    (add(words, pieces), ...);
    end_words(words);
  }

  [[nodiscard]] std::string str() const {
    std::string whole = rank ? "rank " + std::to_string(*rank) + ": " : "";
    for (const MessagePart& part : parts) whole += part.text;
    return whole;
  }

  [[nodiscard]] Message found_by(std::optional<int> other_rank) const {
    Message relayed = *this;
    relayed.rank = other_rank;
    return relayed;
  }

  std::vector<MessagePart> parts;
  /// Set if another rank found the fault. The indices then count within that rank's shard.
  std::optional<int> rank;

 private:
  template <class Piece>
  void add(std::ostringstream& words, const Piece& piece) {
    words << piece;
  }
  void add(std::ostringstream& words, const MessagePart& part) {
    end_words(words);
    parts.push_back(part);
  }
  void add(std::ostringstream& words, const FieldName& name) { add(words, name.part()); }
  void add(std::ostringstream& words, const Message& other) {
    for (const MessagePart& part : other.parts) add(words, part);
  }
  void end_words(std::ostringstream& words) {
    if (!words.view().empty()) parts.push_back({words.str()});
    words.str("");
  }
};

/// An exception that holds its Message.
class SOWER_API MessageHolder {
 public:
  virtual ~MessageHolder() = default;
  [[nodiscard]] virtual const Message& message() const = 0;
};

/// One of the public exceptions, with the parts of its what().
template <class Base>
class SOWER_API WithMessage : public Base, public MessageHolder {
 public:
  explicit WithMessage(const Message& message)
      : Base(message.str()), message_(std::make_shared<const Message>(message)) {}

  [[nodiscard]] const Message& message() const override { return *message_; }

 private:
  /// Shared, since copying an exception must not throw.
  std::shared_ptr<const Message> message_;
};

/// Plain words for an exception that holds no Message.
inline Message message_of(const std::exception& error) {
  const auto* holder = dynamic_cast<const MessageHolder*>(&error);
  return holder != nullptr ? holder->message() : Message(error.what());
}

/// Throws InvalidInput, with a Message of these pieces.
template <class... Pieces>
[[noreturn]] void refuse(const Pieces&... pieces) {
  throw WithMessage<InvalidInput>(Message(pieces...));
}

/// Takes a warning.
using Warn = std::function<void(const Message&)>;

/// An Options::on_warning that wants each warning's parts. See pass_warning().
struct SOWER_API WarningListener {
  Warn warn;

  void operator()(const std::string& words) const { warn(words); }
};

/// Calls an Options::on_warning, if there is one. A WarningListener gets the whole Message, and any
/// other callable gets its text.
inline void pass_warning(const std::function<void(const std::string&)>& on_warning,
                         const Message& warning) {
  if (const auto* listener = on_warning.target<WarningListener>()) {
    listener->warn(warning);
  } else if (on_warning) {
    on_warning(warning.str());
  }
}

}  // namespace sower
