#include "host/core/message.hpp"

namespace sower {

std::optional<Field> InvalidInput::field() const {
  Message message = message_of(*this);
  for (MessagePart& part : message.parts) {
    if (!part.field) continue;
    part.field->rank = message.rank;
    return std::move(part.field);
  }
  return std::nullopt;
}

}  // namespace sower
