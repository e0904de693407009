#include "host/checkpoints/file_format.hpp"

#include "host/core/text.hpp"

#include <bit>

namespace sower {
namespace {

static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian");

constexpr std::uint64_t kVersion = 1;
constexpr std::size_t kWord = 8;

void append(std::string& bytes, std::uint64_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), kWord);
}

class Cursor {
 public:
  Cursor(std::string_view bytes, const std::string& path) : rest_(bytes), path_(path) {}

  std::string_view take(std::uint64_t count, std::size_t size) {
    if (count > rest_.size() / size) refuse(checkpoint_at(path_), " is cut short");
    const std::string_view taken = rest_.substr(0, count * size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::uint64_t take_word() {
    std::uint64_t word = 0;
    take(1, kWord).copy(reinterpret_cast<char*>(&word), kWord);
    return word;
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  const std::string& path_;
};

}  // namespace

std::uint64_t checksum_of(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

std::string encode_snapshot(const Snapshot& snapshot) {
  std::string body;
  append(body, snapshot.fingerprint);
  for (const auto& [name, values] : snapshot.records) {
    append(body, name.size());
    body += name;
    append(body, values.size());
    body.append(reinterpret_cast<const char*>(values.data()), kWord * values.size());
  }
  std::string bytes(kCheckpointMagic);
  append(bytes, kVersion);
  append(bytes, checksum_of(body));
  return bytes += body;
}

Snapshot decode_snapshot(std::string_view bytes, const std::string& path) {
  if (!bytes.starts_with(kCheckpointMagic))
    refuse(checkpoint_at(path), " is some other kind of file");
  Cursor cursor(bytes.substr(kCheckpointMagic.size()), path);
  if (const std::uint64_t version = cursor.take_word(); version != kVersion) {
    refuse(checkpoint_at(path), " has format version ", version, ", and this release reads up to ",
           kVersion);
  }
  if (const std::uint64_t checksum = cursor.take_word(); checksum != checksum_of(cursor.rest())) {
    refuse(checkpoint_at(path), " is damaged or cut short: its checksum is wrong");
  }
  Snapshot snapshot{cursor.take_word()};
  while (!cursor.rest().empty()) {
    std::vector<double>& values = snapshot.records[std::string(cursor.take(cursor.take_word(), 1))];
    const std::string_view stored = cursor.take(cursor.take_word(), kWord);
    values.resize(stored.size() / kWord);
    stored.copy(reinterpret_cast<char*>(values.data()), stored.size());
  }
  return snapshot;
}

}  // namespace sower
