#pragma once

#include "host/core/message.hpp"

#include <locale>
#include <sstream>
#include <string>

namespace sower {

/// The parts written one after another, whatever the process's locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  (stream << ... << parts);
  return stream.str();
}

}  // namespace sower
