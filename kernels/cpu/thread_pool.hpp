#pragma once

#include "kernels/common/portable.hpp"

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace sower::kernels::cpu {

/// Workers that belong to one solve. Unlike OpenMP's, they share no state with the caller's own
/// threading, and none is left between calls to break a fork.
class ThreadPool {
 public:
  /// 0 means every core that the process may use.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { dismiss(); }

  [[nodiscard]] int threads() const { return threads_; }

  /// Runs task(0 .. count - 1) in any order, on this thread too. Rethrows a task's exception.
  void run(Index count, const std::function<void(Index)>& task);

  /// Runs range(begin, end) over [0, count) in pieces of `grain`.
  template <class Range>
  void run_ranges(Index count, Index grain, const Range& range) {
    if (count <= grain) {
      range(Index{0}, count);
      return;
    }
    run(divide_up(count, grain),
        [&](Index piece) { range(piece * grain, lesser(count, (piece + 1) * grain)); });
  }

  template <class Element>
  void for_each(Index count, Index grain, const Element& element) {
    run_ranges(count, grain, [&](Index begin, Index end) {
      const Element local = element;  // so that stores cannot alias its pointers
      for (Index i = begin; i < end; ++i) local(i);
    });
  }

  /// Ends the workers. The next run() hires new ones.
  void dismiss();

 private:
  void hire(Index wanted);
  void serve(unsigned last_round);
  void take_tasks();

  int threads_;
  std::vector<std::thread> workers_;
  const std::function<void(Index)>* task_ = nullptr;  // null tells the workers to leave
  Index count_ = 0;
  std::atomic<Index> next_{0};
  std::atomic<unsigned> round_{0};
  std::atomic<unsigned> busy_{0};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

}  // namespace sower::kernels::cpu
