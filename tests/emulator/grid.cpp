// Built without instrumentation, so that ThreadSanitizer sees only the order that CUDA promises:
// barriers within a block, and the start and end of a launch.

#include "tests/emulator/grid.hpp"

#include "tests/emulator/emulator.hpp"
#include "tests/emulator/fibre.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <random>
#include <thread>

#include <semaphore.h>

thread_local constinit uint3 threadIdx{};
thread_local constinit uint3 blockIdx{};
thread_local constinit dim3 blockDim;
thread_local constinit dim3 gridDim;

namespace sower::emulator {
namespace {

constexpr unsigned kWarp = 32;
/// ThreadSanitizer's every barrier takes time in the square of its threads. So a block's threads
/// share a few, by their number modulo one of these, drawn for each launch. Any two of a block's
/// threads differ modulo one of them, and those a power of two apart modulo both.
constexpr std::array<unsigned, 2> kSanitizerThreads{37, 41};

std::string_view barrierless_file;
bool without_atomics = false;

enum class State : std::uint8_t { ready, at_barrier, at_shuffle, done };

struct CudaThread {
  explicit CudaThread(void (*entry)()) : fibre(entry) {}

  Fibre fibre;
  State state = State::done;
  unsigned line = 0;
  bool vote = false;
  unsigned from_lane = 0;
  std::uint64_t offered = 0;
  std::uint64_t received = 0;
};

/// Runs one block after another on its OS thread, whose thread_local memory is their __shared__.
class Multiprocessor {  // NOLINT(bugprone-random-generator-seed): a failure must repeat
 public:
  /// Takes the blocks first, first + stride, and so on.
  bool run_blocks(dim3 grid_size, dim3 block_size, Kernel kernel, std::uint64_t first,
                  std::uint64_t stride) {
    active = this;
    scheduler_ = Fibre::of_this_thread();
    kernel_ = kernel;
    gridDim = grid_size;
    blockDim = block_size;
    size_ = block_size.x;
    while (threads_.size() < size_) threads_.emplace_back(serve);
    sanitizer_threads_.resize(kSanitizerThreads.back());
    const unsigned modulus = kSanitizerThreads.at(random_() % kSanitizerThreads.size());
    for (unsigned t = 0; t < size_; ++t) threads_[t].fibre.run_as(sanitizer_threads_[t % modulus]);
    const std::uint64_t plane = std::uint64_t{grid_size.x} * grid_size.y;
    for (std::uint64_t block = first; block < plane * grid_size.z; block += stride) {
      blockIdx = {static_cast<unsigned>(block % grid_size.x),
                  static_cast<unsigned>(block % plane / grid_size.x),
                  static_cast<unsigned>(block / plane)};
      if (!run_block()) {
        // They are stranded at a barrier, so what they did before it is all that they will do.
        for (char& mark : barrier_marks_) observe(&mark);
        threads_.clear();
        sanitizer_threads_.clear();
        return false;
      }
    }
    return true;
  }

  bool barrier(bool vote, unsigned line) {
    CudaThread& self = current();
    self.vote = vote;
    self.line = line;
    // Two marks in turn, so that a thread leaving one barrier learns nothing from those that have
    // already reached the next.
    char* mark = &barrier_marks_.at(barriers_passed_ % 2);
    publish(mark);
    yield(State::at_barrier);
    observe(mark);
    return any_vote_;
  }

  std::uint64_t shuffle(std::uint64_t bits, unsigned from_lane) {
    CudaThread& self = current();
    self.offered = bits;
    self.from_lane = from_lane % kWarp;
    yield(State::at_shuffle);
    return self.received;
  }

  static inline thread_local Multiprocessor* active = nullptr;

 private:
  static void serve() {
    while (true) {
      observe(&active->start_mark_);
      active->kernel_.run(active->kernel_.closure);
      publish(&active->end_mark_);
      active->yield(State::done);
    }
  }

  CudaThread& current() { return threads_[threadIdx.x]; }

  void yield(State state) {
    current().state = state;
    current().fibre.switch_to(*scheduler_);
  }

  bool run_block() {
    for (unsigned t = 0; t < size_; ++t) threads_[t].state = State::ready;
    publish(&start_mark_);
    do {
      for (unsigned t = 0; t < size_; ++t) {
        threadIdx.x = t;
        if (current().state == State::ready) scheduler_->switch_to(current().fibre);
      }
    } while (finish_shuffles() || finish_barrier());
    observe(&end_mark_);
    return all_in(State::done, 0, size_);
  }

  [[nodiscard]] bool all_in(State state, unsigned first, unsigned count) const {
    const auto begin = threads_.begin() + first;
    return std::all_of(begin, begin + count,
                       [state](const CudaThread& thread) { return thread.state == state; });
  }

  bool finish_shuffles() {
    bool any = false;
    for (unsigned first = 0; first + kWarp <= size_; first += kWarp) {
      if (!all_in(State::at_shuffle, first, kWarp)) continue;
      for (unsigned t = first; t < first + kWarp; ++t) {
        threads_[t].received = threads_[first + threads_[t].from_lane].offered;
        threads_[t].state = State::ready;
      }
      any = true;
    }
    return any;
  }

  bool finish_barrier() {
    if (!all_in(State::at_barrier, 0, size_)) return false;
    any_vote_ = false;
    for (unsigned t = 0; t < size_; ++t) {
      if (threads_[t].line != threads_[0].line) return false;
      any_vote_ |= threads_[t].vote;
      threads_[t].state = State::ready;
    }
    ++barriers_passed_;
    return true;
  }

  std::deque<CudaThread> threads_;
  std::deque<SanitizerThread> sanitizer_threads_;
  std::minstd_rand random_;
  Fibre* scheduler_ = nullptr;
  Kernel kernel_{};
  unsigned size_ = 0;
  unsigned barriers_passed_ = 0;
  bool any_vote_ = false;
  char start_mark_ = 0;
  char end_mark_ = 0;
  std::array<char, 2> barrier_marks_{};
};

/// POSIX semaphores, because ThreadSanitizer follows them even in uninstrumented code.
class Worker {
 public:
  Worker() {
    sem_init(&started_, 0, 0);
    sem_init(&finished_, 0, 0);
    std::thread([this] {
      while (true) {
        while (sem_wait(&started_) != 0) continue;
        succeeded_ = multiprocessor_.run_blocks(grid_size_, block_size_, kernel_, first_, 2);
        sem_post(&finished_);
      }
    }).detach();
  }

  void start(dim3 grid_size, dim3 block_size, Kernel kernel, std::uint64_t first) {
    grid_size_ = grid_size;
    block_size_ = block_size;
    kernel_ = kernel;
    first_ = first;
    sem_post(&started_);
  }

  bool finish() {
    while (sem_wait(&finished_) != 0) continue;
    return succeeded_;
  }

 private:
  Multiprocessor multiprocessor_;
  sem_t started_{};
  sem_t finished_{};
  dim3 grid_size_;
  dim3 block_size_;
  Kernel kernel_{};
  std::uint64_t first_ = 0;
  bool succeeded_ = true;
};

}  // namespace

bool run_grid(dim3 grid_size, dim3 block_size, Kernel kernel) {
  // Never destroyed, since their threads never end.
  static auto& workers = *new std::array<Worker, 2>;
  const bool shared = grid_size.x > 1 || grid_size.y > 1 || grid_size.z > 1;
  workers[0].start(grid_size, block_size, kernel, 0);
  if (shared) workers[1].start(grid_size, block_size, kernel, 1);
  const bool first = workers[0].finish();
  return (!shared || workers[1].finish()) && first;
}

bool barrier(bool vote, std::source_location where) {
  if (!barrierless_file.empty() &&
      std::string_view(where.file_name()).ends_with(barrierless_file)) {
    return vote;
  }
  return Multiprocessor::active->barrier(vote, where.line());
}

std::uint64_t shuffle(std::uint64_t bits, unsigned from_lane) {
  return Multiprocessor::active->shuffle(bits, from_lane);
}

bool atomics_removed() { return without_atomics; }
void remove_barriers_in(std::string_view file) { barrierless_file = file; }
void remove_atomics() { without_atomics = true; }

}  // namespace sower::emulator
