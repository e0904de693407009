#pragma once

// Every call that only Linux has. The rest of the library and the command needs only POSIX, and
// SOWER_POSIX_ONLY builds what another system would get.

#if defined(__linux__) && !defined(SOWER_POSIX_ONLY)
#define SOWER_LINUX
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <climits>
#include <memory>
#include <string>
#include <thread>

namespace sower::platform {

/// A batch system or a container may grant fewer than the machine has.
inline int usable_cores() {
#ifdef SOWER_LINUX
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  const auto all = static_cast<int>(std::thread::hardware_concurrency());
  return all > 0 ? all : 1;
}

/// Large arrays come fresh from the system, and faulting them in costs more than using them.
inline void ask_for_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef SOWER_LINUX
  constexpr std::size_t kHugePage = std::size_t{1} << 21U;
  if (bytes >= 2 * kHugePage && std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

/// The running program's file; empty where the system does not say.
inline std::string own_program() {
#ifdef SOWER_LINUX
  std::string path(PATH_MAX, '\0');
  const ssize_t length = readlink("/proc/self/exe", path.data(), path.size());
  if (length > 0) return path.substr(0, static_cast<std::size_t>(length));
#endif
  return {};
}

}  // namespace sower::platform
