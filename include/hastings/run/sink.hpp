// Sinks: whatever wants to see the draws as they are made.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "hastings/math/eigen.hpp"
#include "hastings/math/message.hpp"
#include "hastings/math/spans.hpp"
#include "hastings/model/parameters.hpp"
#include "hastings/run/draw_store.hpp"

namespace hastings {

/// One kept draw. `values` is on the natural scale, and is valid only during the call.
struct Draw {
  Index chain;
  Index iteration;     ///< Among this chain's kept draws, from 0.
  double log_density;  ///< Of the free coordinates, so with their Jacobian.
  Eigen::Map<const Eigen::VectorXd> values;
};

/// What a sink is told before the first draw. It is valid only during that call.
struct RunInfo {
  const Parameters& parameters;
  Index chains;
  Index warmup;                ///< The steps of warm-up that each chain took.
  std::optional<Index> draws;  ///< Per chain. A run may stop short of them.
  Index thin;
  std::uint64_t seed;
};

/// Anything that can be called with a draw. Calls come from the thread that called `sample`,
/// iteration by iteration and chain by chain within each. A sink may also have these members:
/// `check_destination()`, called before warm-up so that it can refuse early; `begin(const
/// RunInfo&)`, called after warm-up; `flush()`, called every second or so; and `end()`, called
/// after the last draw unless the run throws.
template <class T>
concept Sink = std::invocable<T&, const Draw&>;

/// Refers to a named sink, so that its owner can read it afterwards, and owns a temporary one.
class AnySink {
 public:
  using List = detail::spans::Span<const AnySink>;

  template <class S>
  requires(!std::same_as<std::remove_cvref_t<S>, AnySink> && Sink<S>)
      // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it is constrained
      AnySink(S&& sink)
      : feed_(&feed_all<std::void_t<S>>) {
    if constexpr (std::is_lvalue_reference_v<S>) {
      send_ = [target = &sink](const Event& event) { deliver(*target, event); };
    } else if constexpr (std::copy_constructible<S>) {
      send_ = [own = std::forward<S>(sink)](const Event& event) mutable { deliver(own, event); };
    } else {
      send_ = [shared = std::make_shared<S>(std::forward<S>(sink))](const Event& event) {
        deliver(*shared, event);
      };
    }
  }

  void check_destination() const { send_({.call = Call::check}); }
  void begin(const RunInfo& info) const { send_({.info = &info, .call = Call::begin}); }
  void operator()(const Draw& draw) const { send_({.draw = &draw}); }
  void flush() const { send_({.call = Call::flush}); }
  void end() const { send_({.call = Call::end}); }

  /// Hands them every draw of a block whose last column is the log density.
  static void feed(List sinks, const detail::DrawBlock& block, Index first_iteration) {
    if (sinks.size > 0) sinks[0].feed_(sinks, block, first_iteration);
  }

 private:
  // Only a program that has a sink compiles this.
  template <class>
  static void feed_all(List sinks, const detail::DrawBlock& block, Index first_iteration) {
    const Index size = block.columns() - 1;
    std::vector<detail::MoveLog::Reader> readers(block.logs().begin(), block.logs().end());
    for (Index t = 0; t < block.draws(); ++t) {
      Index chain = 0;
      for (detail::MoveLog::Reader& reader : readers) {
        reader.next();
        for (Index c = 0; c < reader.current().cols(); ++c) {
          const double* values = &reader.current()(0, c);
          const Draw draw{chain++, first_iteration + t, values[size], {values, size}};
          for (const AnySink& sink : sinks) sink(draw);
        }
      }
    }
  }

  enum class Call { draw, check, begin, flush, end };

  struct Event {
    const Draw* draw = nullptr;
    const RunInfo* info = nullptr;
    Call call = Call::draw;
  };

  template <class S>
  static void deliver(S& sink, const Event& event) {
    if (event.draw != nullptr) return static_cast<void>(std::invoke(sink, *event.draw));
    if constexpr (requires { sink.check_destination(); }) {
      if (event.call == Call::check) sink.check_destination();
    }
    if constexpr (requires { sink.begin(*event.info); }) {
      if (event.call == Call::begin) sink.begin(*event.info);
    }
    if constexpr (requires { sink.flush(); }) {
      if (event.call == Call::flush) sink.flush();
    }
    if constexpr (requires { sink.end(); }) {
      if (event.call == Call::end) static_cast<void>(sink.end());
    }
  }

  template <class S>
  static void deliver(std::reference_wrapper<S>& sink, const Event& event) {
    deliver(sink.get(), event);
  }

  std::function<void(const Event&)> send_;
  void (*feed_)(List, const detail::DrawBlock&, Index);
};

/// A sink that keeps each parameter's mean and variance over all chains, in constant memory.
class RunningMoments {
 public:
  void operator()(const Draw& draw) {
    if (count_ == 0) {
      mean_ = detail::spans::filled(draw.values.size(), 0);
      squares_ = detail::spans::filled(draw.values.size(), 0);
    } else if (draw.values.size() != mean_.size()) {
      detail::fail("a RunningMoments that holds ", mean_.size(), " parameters was given ",
                   draw.values.size());
    }
    const double weight = 1 / static_cast<double>(++count_);
    for (Index j = 0; j < mean_.size(); ++j) {  // Welford's update
      const double value = draw.values.data()[j];
      const double gap = value - mean_[j];
      mean_[j] += gap * weight;
      squares_[j] += gap * (value - mean_[j]);
    }
  }

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] Eigen::VectorXd mean() const { return mean_; }
  [[nodiscard]] Eigen::VectorXd variance() const {
    Eigen::VectorXd result = squares_;
    for (double& x : detail::spans::all(result)) x /= static_cast<double>(count_ - 1);
    return result;
  }
  [[nodiscard]] Eigen::VectorXd sd() const {
    Eigen::VectorXd result = variance();
    for (double& x : detail::spans::all(result)) x = std::sqrt(x);
    return result;
  }

 private:
  std::int64_t count_ = 0;
  Eigen::VectorXd mean_;
  Eigen::VectorXd squares_;
};

}  // namespace hastings
