// Shares numbered tasks among threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <utility>

#include "hastings/math/eigen.hpp"
#include "hastings/math/function_ref.hpp"

namespace hastings::detail {

/// Gives a variable another value for as long as this lives.
template <class T>
class Replaced {
 public:
  Replaced(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  Replaced(const Replaced&) = delete;
  Replaced& operator=(const Replaced&) = delete;
  ~Replaced() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

class Threads;

/// Takes over the outermost calls of `Threads::for_each` on the thread of a watched run.
class StageRunner {
 public:
  virtual void run_stage(Threads& threads, Index tasks, const FunctionRef<void(Index)>& task) = 0;

 protected:
  ~StageRunner() = default;
};

inline thread_local StageRunner* current_stage_runner = nullptr;

class Threads {
 public:
  using Task = FunctionRef<void(Index)>;

  explicit Threads(Index count) : count_(count) {}

  /// Whether a task has thrown, so that long ones can end early.
  [[nodiscard]] bool is_cancelled() const { return cancelled_.load(std::memory_order_relaxed); }

  /// Runs `task(0)` to `task(tasks - 1)`, on the caller's thread among others. The first exception
  /// is thrown again once all threads have been joined.
  void for_each(Index tasks, const Task& task) {
    StageRunner* const runner = current_stage_runner;
    const Replaced<StageRunner*> inside(current_stage_runner, nullptr);
    runner != nullptr ? runner->run_stage(*this, tasks, task) : run(tasks, task);
  }

  /// The same, unseen by any `StageRunner`.
  [[gnu::noinline]] void run(Index tasks, const Task& task) {
    if (tasks == 0) return;
    std::atomic<Index> next = 0;
    std::exception_ptr error;
    const auto work = [&] {
      try {
        for (Index i = next++; i < tasks && !is_cancelled(); i = next++) task(i);
      } catch (...) {
        if (!cancelled_.exchange(true)) error = std::current_exception();
      }
    };
    run_on((std::min)(count_, tasks), work);
    if (error) std::rethrow_exception(error);
  }

 private:
  struct JoinedThread {
    std::thread thread;
    ~JoinedThread() { thread.join(); }
  };

  static void run_on(Index threads, FunctionRef<void()> work) {
    if (threads == 1) return work();
    const JoinedThread helper{std::thread(work)};
    run_on(threads - 1, work);
  }

  Index count_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace hastings::detail
