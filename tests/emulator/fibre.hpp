#pragma once

#include <array>
#include <cstddef>

#include <ucontext.h>

namespace sower::emulator {

/// What ThreadSanitizer takes for one thread.
class SanitizerThread {
 public:
  SanitizerThread();
  SanitizerThread(const SanitizerThread&) = delete;
  SanitizerThread& operator=(const SanitizerThread&) = delete;
  ~SanitizerThread();

  [[nodiscard]] void* handle() const { return handle_; }

 private:
  void* handle_ = nullptr;
};

/// A stack that the sanitizers know about. A switch implies no order between memory accesses.
class Fibre {
 public:
  /// `entry` never returns.
  explicit Fibre(void (*entry)());
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  /// The stack stays mapped: AddressSanitizer would hand its stale shadow to the next mapping.
  ~Fibre() = default;

  /// The calling OS thread's own stack.
  static Fibre* of_this_thread();

  /// While it is in no instrumented function.
  void run_as(const SanitizerThread& thread) { sanitizer_thread_ = thread.handle(); }

  /// Called on the running fibre.
  void switch_to(Fibre& next);

 private:
  Fibre() = default;
  static void begin();
  [[noreturn]] void enter();
  void arrive();

  ucontext_t context_{};
  std::array<void*, 5> registers_{};
  bool started_ = false;
  void (*entry_)() = nullptr;
  void* mapping_ = nullptr;
  const void* stack_ = nullptr;
  std::size_t stack_bytes_ = 0;
  Fibre* previous_ = nullptr;
  void* fake_stack_ = nullptr;
  void* sanitizer_thread_ = nullptr;
};

/// For ThreadSanitizer: all that came before publish(mark) happens before a later observe(mark).
void publish(void* mark);
void observe(void* mark);

}  // namespace sower::emulator
