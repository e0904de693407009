#pragma once

// The bytes of a checkpoint, as docs/checkpoints.md describes them.

#include "host/core/message.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sower {

struct Snapshot {
  std::uint64_t fingerprint = 0;
  std::map<std::string, std::vector<double>, std::less<>> records{};
};

inline constexpr std::string_view kCheckpointMagic = "SOWERCKP";

/// FNV-1a
std::uint64_t checksum_of(std::string_view bytes);

std::string encode_snapshot(const Snapshot& snapshot);
/// Throws InvalidInput, naming `path`.
Snapshot decode_snapshot(std::string_view bytes, const std::string& path);

/// How a refusal names the file.
inline FieldName checkpoint_at(const std::string& path) {
  return {"checkpoint.path", "the checkpoint " + path};
}

}  // namespace sower
