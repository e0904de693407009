#pragma once

#include <string>

namespace sower::io {

/// From UTF-8, UTF-16 with its byte-order mark, or Windows-1252. Refuses anything else. The result
/// has no mark.
std::string to_utf8(std::string bytes, const std::string& name);

}  // namespace sower::io
