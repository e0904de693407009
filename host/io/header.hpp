#pragma once

// Telling a table's title and header from its data.

#include "host/io/delimiters.hpp"

namespace sower::io {

struct Header {
  std::size_t width = 0;
  /// One for each column, or none.
  std::vector<std::string> names;
  /// Whether the first column holds R's or pandas' row names.
  bool has_row_names = false;
  std::size_t data_start = 0;
  std::vector<std::string> remarks;
};

/// The preview must hold a record. Throws InvalidInput where a first row could be names or data.
Header find_header(std::string_view content, const Preview& preview, const std::string& name,
                   std::optional<bool> has_header);

}  // namespace sower::io
