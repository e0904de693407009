#include "host/core/staged_file.hpp"

#include "host/core/text.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

namespace sower {
namespace {

namespace fs = std::filesystem;

/// Through symbolic links, even one whose target does not exist yet.
fs::path resolved(fs::path path) {
  std::error_code error;
  constexpr int kMostLinks = 40;  // as Linux follows
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

bool is_stream(const std::string& path) {
  std::error_code error;
  return fs::is_other(path, error) || path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
}

/// Returns a descriptor, or -1 with errno set.
int create_beside(const fs::path& target, std::string& name) {
  static std::atomic<unsigned> serial{0};
  while (true) {
    name = target.parent_path() / text(".sower-", getpid(), "-", serial++, ".tmp");
    const int descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

/// Closes the descriptor. Returns 0 or the error's number.
int send(int descriptor, std::string_view bytes, bool to_disk) {
  if (descriptor < 0) return errno;
  int error = 0;
  while (!bytes.empty() && error == 0) {
    const ssize_t sent = write(descriptor, bytes.data(), bytes.size());
    if (sent >= 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
    if (sent < 0 && errno != EINTR) error = errno;
  }
  if (error == 0 && to_disk && fsync(descriptor) != 0 && errno != EINVAL) error = errno;
  if (close(descriptor) != 0 && error == 0) error = errno;
  return error;
}

std::string failure(const std::string& path, int error) {
  return text("cannot write ", path, ": ", std::generic_category().message(error));
}

}  // namespace

StagedFile::StagedFile(std::string path, std::string_view bytes) : path_(std::move(path)) {
  if (is_stream(path_)) {
    unsent_ = bytes;
    return;
  }
  target_ = resolved(path_);
  const int descriptor = create_beside(target_, temporary_);
  struct stat old{};
  if (descriptor >= 0 && stat(target_.c_str(), &old) == 0) fchmod(descriptor, old.st_mode & 0777U);
  if (const int error = send(descriptor, bytes, true); error != 0) {
    if (descriptor >= 0) unlink(temporary_.c_str());
    throw Error(failure(path_, error));
  }
}

StagedFile::~StagedFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void StagedFile::commit() {
  int error = 0;
  if (target_.empty()) {
    // Opened afresh, standard output would have a position of its own in a file.
    error = send(path_ == "/dev/stdout" ? dup(STDOUT_FILENO)
                                        : open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC),
                 unsent_, false);
  } else if (rename(temporary_.c_str(), target_.c_str()) != 0) {
    error = errno;
  }
  if (error != 0) throw Error(failure(path_, error));
  temporary_.clear();
}

void StagedFile::check_writable(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored) || path.ends_with('/')) refuse(failure(path, EISDIR));
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(failure(path, errno));
  if (is_stream(path)) return;
  std::string probe;
  const int descriptor = create_beside(resolved(path), probe);
  if (descriptor < 0) refuse(failure(path, errno));
  close(descriptor);
  unlink(probe.c_str());
}

}  // namespace sower
