#include "tests/emulator/fibre.hpp"

#include <sanitizer/common_interface_defs.h>
#include <sanitizer/tsan_interface.h>
#include <sys/mman.h>

#include <new>
#include <utility>

// Null unless that sanitizer's runtime is linked, so one object serves both.
#pragma weak __tsan_acquire
#pragma weak __tsan_release
#pragma weak __tsan_create_fiber
#pragma weak __tsan_destroy_fiber
#pragma weak __tsan_get_current_fiber
#pragma weak __tsan_switch_to_fiber
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

namespace sower::emulator {
namespace {

constexpr std::size_t kStackBytes = std::size_t{256} << 10U;
thread_local Fibre* starting = nullptr;

}  // namespace

SanitizerThread::SanitizerThread() {
  if (__tsan_create_fiber != nullptr) handle_ = __tsan_create_fiber(0);
}

SanitizerThread::~SanitizerThread() {
  if (handle_ != nullptr) __tsan_destroy_fiber(handle_);
}

Fibre::Fibre(void (*entry)())
    : entry_(entry),
      mapping_(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)),
      stack_(mapping_),
      stack_bytes_(kStackBytes) {
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  getcontext(&context_);
  context_.uc_stack = {.ss_sp = mapping_, .ss_flags = 0, .ss_size = kStackBytes};
  makecontext(&context_, begin, 0);
}

Fibre* Fibre::of_this_thread() {
  thread_local Fibre own;
  if (__tsan_get_current_fiber != nullptr) own.sanitizer_thread_ = __tsan_get_current_fiber();
  return &own;
}

void Fibre::switch_to(Fibre& next) {
  next.previous_ = this;
  starting = &next;
  if (__sanitizer_start_switch_fiber != nullptr) {
    __sanitizer_start_switch_fiber(&fake_stack_, next.stack_, next.stack_bytes_);
  }
  if (__tsan_switch_to_fiber != nullptr) {
    __tsan_switch_to_fiber(next.sanitizer_thread_, __tsan_switch_to_fiber_no_sync);
  }
  if (__builtin_setjmp(registers_.data()) == 0) next.enter();
  arrive();
}

/// The compiler's own jump, since swapcontext spends most of its time on the signal mask.
__attribute__((noinline)) void Fibre::enter() {
  if (entry_ != nullptr && !std::exchange(started_, true)) setcontext(&context_);
  __builtin_longjmp(registers_.data(), 1);
}

void Fibre::begin() {
  starting->arrive();
  starting->entry_();
}

void Fibre::arrive() {
  if (__sanitizer_finish_switch_fiber == nullptr) return;
  __sanitizer_finish_switch_fiber(fake_stack_, &previous_->stack_, &previous_->stack_bytes_);
}

void publish(void* mark) {
  if (__tsan_release != nullptr) __tsan_release(mark);
}

void observe(void* mark) {
  if (__tsan_acquire != nullptr) __tsan_acquire(mark);
}

}  // namespace sower::emulator
