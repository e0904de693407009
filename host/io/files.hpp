#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sower::io {

/// The whole file, unpacked if it is gzip. "-" is standard input. Throws InvalidInput.
std::string read_file(const std::string& path);

/// What messages call the file.
std::string file_name(const std::string& path);

enum class Format : std::uint8_t { table, npy, png, jpeg };

/// By the content, never by the name. Refuses well-known formats that sower does not read.
Format format_of(std::string_view bytes, const std::string& name);

}  // namespace sower::io
