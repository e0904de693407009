#pragma once

namespace sower::io {

/// In UTF-8, every byte of a longer character has its top bit set.
inline bool is_ascii(char byte) { return (static_cast<unsigned char>(byte) & 0x80U) == 0; }

/// In UTF-8, each byte of a character after its first starts with the bits 10.
inline bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

}  // namespace sower::io
