#include "tests/fuzz/readers.hpp"

#include "host/checkpoints/file_format.hpp"
#include "host/io/files.hpp"
#include "host/io/image.hpp"
#include "host/io/npy.hpp"
#include "host/io/table.hpp"

#include <sower/errors.hpp>

namespace sower::tests {
namespace {

void expect_same(const io::Table& whole, const io::Table& pieced) {
  bool same = whole.rows() == pieced.rows() && whole.remarks() == pieced.remarks();
  for (std::size_t row = 0; same && row < whole.rows(); ++row) {
    same = whole.cells(row) == pieced.cells(row);
    for (std::size_t k = 0; k < whole.width(); ++k) {
      const double value = whole.peek(row, k);
      same &= whole.is_numeric(k) == pieced.is_numeric(k) &&
              (std::isnan(value) ? std::isnan(pieced.peek(row, k)) : value == pieced.peek(row, k));
    }
  }
  if (!same) throw std::logic_error("the pieces changed a table");
}

void use_table(std::string_view bytes) {
  // The length picks the hints, so that a seed is a plain file.
  io::TableHints hints;
  if (bytes.size() % 7 == 1) hints.header = bytes.size() % 2 == 0;
  if (bytes.size() % 11 == 1) hints.decimal_mark = ',';
  if (bytes.size() % 13 == 1) hints.delimiter = io::kBlanks;
  const io::Table table(std::string(bytes), "input", hints);
  hints.threads = 1;
  hints.piece_bytes = bytes.size() % 17;
  expect_same(table, io::Table(std::string(bytes), "input", hints));
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.cells(row).size() != table.width()) throw std::logic_error("a ragged table");
    for (std::size_t k = 0; k < table.width(); ++k) {
      if (table.is_numeric(k)) static_cast<void>(table.number(row, k));
    }
  }
}

/// With its checksum mended, which a fuzzer could never do.
void use_checkpoint(std::string bytes) {
  if (bytes.size() >= 24) {
    const std::uint64_t checksum = checksum_of(std::string_view(bytes).substr(24));
    bytes.replace(16, 8, reinterpret_cast<const char*>(&checksum), 8);
  }
  decode_snapshot(bytes, "input");
}

}  // namespace

bool try_readers(std::string_view bytes) {
  try {
    if (bytes.starts_with(kCheckpointMagic)) {
      use_checkpoint(std::string(bytes));
      return true;
    }
    switch (io::format_of(bytes, "input")) {
      case io::Format::table: use_table(bytes); break;
      case io::Format::npy: io::read_npy(bytes, "input"); break;
      case io::Format::png: io::read_png(bytes, "input"); break;
      case io::Format::jpeg: io::read_jpeg(bytes, "input"); break;
    }
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

}  // namespace sower::tests

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  sower::tests::try_readers({data, size});
  return 0;
}
