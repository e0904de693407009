#include "kernels/cpu/thread_pool.hpp"

#include "kernels/platform.hpp"

#include <chrono>
#include <system_error>
#include <utility>

namespace sower::kernels::cpu {
namespace {

/// Polls for a moment first: the next round is usually nearer than a sleep and a wake-up.
unsigned await_change(const std::atomic<unsigned>& value, unsigned seen) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (value.load() == seen && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
  }
  value.wait(seen);
  return value.load();
}

}  // namespace

ThreadPool::ThreadPool(int threads) : threads_(threads > 0 ? threads : platform::usable_cores()) {}

void ThreadPool::run(Index count, const std::function<void(Index)>& task) {
  if (count <= 1 || threads_ == 1) {
    for (Index i = 0; i < count; ++i) task(i);
    return;
  }
  hire(lesser(count, Index{threads_}) - 1);
  task_ = &task;
  count_ = count;
  next_ = 0;
  busy_ = static_cast<unsigned>(workers_.size());
  ++round_;
  round_.notify_all();
  take_tasks();
  for (unsigned busy = busy_; busy != 0;) busy = await_change(busy_, busy);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::dismiss() {
  if (workers_.empty()) return;
  task_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
  workers_.clear();
}

void ThreadPool::hire(Index wanted) {
  try {
    while (std::ssize(workers_) < wanted) {
      workers_.emplace_back([this, round = round_.load()] { serve(round); });
    }
  } catch (const std::system_error&) {
    // The system grants no more threads. Results do not depend on how many there are.
    threads_ = static_cast<int>(workers_.size()) + 1;
  }
}

void ThreadPool::serve(unsigned last_round) {
  while (true) {
    last_round = await_change(round_, last_round);
    if (task_ == nullptr) return;
    take_tasks();
    if (--busy_ == 0) busy_.notify_one();
  }
}

void ThreadPool::take_tasks() {
  try {
    for (Index i = next_++; i < count_; i = next_++) (*task_)(i);
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    failure_ = std::current_exception();
    next_ = count_;
  }
}

}  // namespace sower::kernels::cpu
