#pragma once

#include <string>

namespace sower::io {

/// From UTF-8, UTF-16 or Windows-1252, without any byte-order mark. Refuses what is not text.
std::string to_utf8(std::string bytes, const std::string& name);

}  // namespace sower::io
