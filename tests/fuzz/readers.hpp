#pragma once

#include <string_view>

namespace sower::tests {

/// Reads any bytes as the command would, and uses all that they hold. Returns whether they were
/// accepted; only a refusal is caught.
bool try_readers(std::string_view bytes);

}  // namespace sower::tests
