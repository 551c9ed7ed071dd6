// Shares numbered tasks among threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

#include "hastings/math/eigen.hpp"

namespace hastings::detail {

class Threads {
 public:
  explicit Threads(Index count) : count_(count) {}

  /// Whether a task has thrown, so that long ones can end early.
  [[nodiscard]] bool is_cancelled() const { return cancelled_.load(std::memory_order_relaxed); }

  /// Runs `task(0)` to `task(tasks - 1)`, on the caller's thread among others. The first exception
  /// is thrown again once all threads have been joined.
  void for_each(Index tasks, const std::function<void(Index)>& task) {
    std::atomic<Index> next = 0;
    std::exception_ptr error;
    const auto work = [&] {
      try {
        for (Index i = next++; i < tasks && !is_cancelled(); i = next++) task(i);
      } catch (...) {
        if (!cancelled_.exchange(true)) error = std::current_exception();
      }
    };
    {
      std::vector<JoinedThread> helpers(static_cast<std::size_t>((std::min)(count_, tasks) - 1));
      for (JoinedThread& helper : helpers) helper.thread = std::thread(work);
      work();
    }
    if (error) std::rethrow_exception(error);
  }

 private:
  struct JoinedThread {
    std::thread thread;
    ~JoinedThread() {
      if (thread.joinable()) thread.join();
    }
  };

  Index count_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace hastings::detail
