#include "tests/fuzz/readers.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/scratch.hpp"

namespace sower::tests {
namespace {

TEST(Fuzzing, EveryKeptInputAndEveryPrefixOfItIsReadOrRefused) {
  int accepted = 0;
  for (const char* folder : {"fuzz", "images", "checkpoints"}) {
    for (const auto& file : std::filesystem::directory_iterator(data_file(folder))) {
      const std::string bytes = bytes_of(file);
      for (std::size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_NO_THROW(try_readers(bytes.substr(0, size))) << file << " cut to " << size;
      }
      accepted += try_readers(bytes) ? 1 : 0;
    }
  }
  EXPECT_GE(accepted, 15);
}

}  // namespace
}  // namespace sower::tests
