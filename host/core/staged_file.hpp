#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sower {

/// A file's new content, on the disk beside it until commit() puts it in its place. Whatever fails,
/// and whenever the process dies, the path holds either its old content or all of the new.
class StagedFile {
 public:
  /// Throws Error.
  StagedFile(std::string path, std::string_view bytes);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  void commit();

  /// Throws InvalidInput if the path could not be written. Leaves nothing behind.
  static void check_writable(const std::string& path);

 private:
  std::string path_;
  std::filesystem::path target_;
  std::string temporary_;
  /// For a device or a pipe, which cannot be replaced.
  std::string unsent_;
};

}  // namespace sower
