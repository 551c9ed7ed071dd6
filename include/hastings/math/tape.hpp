// Records what costly evaluations gave, so that the same work can be done again without them.
//
// A run is deterministic apart from the time that its target takes. So a resumed warm-up, or
// another rank, repeats the library's own arithmetic and takes the target's values from a tape. No
// kernel has to know: each task of `Threads::for_each` gets a `Track`, and evaluations go through
// `taped`.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "hastings/math/archive.hpp"

namespace hastings::detail {

/// Whether two log densities differ by no more than another build's rounding, which may be that of
/// far larger terms that cancel.
inline bool is_same_density(double a, double b) {
  return a == b || std::abs(a - b) <= 1e-6 + 1e-12 * std::fmin(std::abs(a), std::abs(b)) ||
         (std::isnan(a) && std::isnan(b));
}

/// Refuses what was saved unless the model still gives it.
inline void check_same_density(double saved, double now) {
  if (is_same_density(saved, now)) return;
  refuse("the model or its data have changed: a point that had the log density ", saved,
         " now has ", now);
}

/// One task's evaluations in order, each as a key of its point and then its values.
class Track {
 public:
  Track() = default;
  Track(const Track&) = delete;
  Track& operator=(const Track&) = delete;

  std::string entries;
  /// The bytes of `entries` that have been replayed or recorded.
  std::size_t played = 0;
  /// How many of them a checkpoint already holds.
  std::size_t saved = 0;
  bool is_recording = false;
  /// This many entries are computed again and compared, to notice a changed model.
  int to_verify = 0;
  /// The evaluations that may pass before the next `look_up`. Only a track that neither records nor
  /// replays lets any pass.
  std::int64_t unwatched = 0;

  /// The recorded values, or null if the caller has to compute and `record` them.
  [[gnu::noinline]] const char* look_up(std::uint32_t key, std::size_t bytes) {
    if (entries.size() - played >= sizeof key + bytes &&
        std::memcmp(entries.data() + played, &key, sizeof key) == 0) {
      played += sizeof key + bytes;
      if (to_verify == 0) return entries.data() + played - bytes;
      is_verifying_ = true;
      return nullptr;
    }
    entries.resize(played);  // what follows belongs to a run that went another way
    saved = (std::min)(saved, played);
    if (!is_recording || --until_pulse_ <= 0) {
      until_pulse_ = pulse();
      if (!is_recording) unwatched = until_pulse_;
    }
    key_ = key;
    return nullptr;
  }

  [[gnu::noinline]] void record(const void* values, std::size_t bytes) {
    if (std::exchange(is_verifying_, false)) {
      --to_verify;
      verify(entries.data() + played - bytes, static_cast<const char*>(values), bytes);
    } else if (is_recording) {
      entries.append(reinterpret_cast<const char*>(&key_), sizeof key_);
      entries.append(static_cast<const char*>(values), bytes);
      played = entries.size();
    }
  }

 protected:
  ~Track() = default;

  /// Called between evaluations, on the task's thread. Returns how many may pass before the next.
  virtual std::int64_t pulse() = 0;

 private:
  static void verify(const char* before, const char* now, std::size_t bytes) {
    for (std::size_t at = 0; at < bytes; at += sizeof(double)) {
      double pair[2];
      std::memcpy(&pair[0], before + at, sizeof(double));
      std::memcpy(&pair[1], now + at, sizeof(double));
      check_same_density(pair[0], pair[1]);
    }
  }

  std::int64_t until_pulse_ = 0;
  std::uint32_t key_ = 0;
  bool is_verifying_ = false;
};

/// The track of the task that this thread is running, if anything watches it.
inline thread_local Track* current_track = nullptr;

[[gnu::noinline]] inline std::uint32_t key_of_bytes(const void* data, std::size_t bytes) {
  std::uint64_t key = 0;
  for (std::size_t at = 0; at < bytes; at += sizeof key) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(data) + at, sizeof word);
    key = (std::rotl(key, 29) ^ word) * 0x9e3779b97f4a7c15U;
  }
  return static_cast<std::uint32_t>(key >> 32);
}

/// Tells one point, or one matrix of points, from another.
template <class Points>
HASTINGS_INLINE std::uint32_t key_of(const Points& points) {
  // A small point is copied: its address escaping would keep it out of registers.
  constexpr bool is_small = Points::SizeAtCompileTime != Eigen::Dynamic && sizeof(Points) <= 32;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
  const std::conditional_t<is_small, Points, const Points&> x = points;
  return key_of_bytes(x.data(), static_cast<std::size_t>(x.size()) * sizeof(*x.data()));
}

/// Takes the thread's track if it wants to see this evaluation. Evaluations inside that one find
/// none, so `taped` calls can nest.
HASTINGS_INLINE Track* take_track() {
  Track* const track = current_track;
  if (track == nullptr || --track->unwatched >= 0) [[likely]] {
    return nullptr;
  }
  current_track = nullptr;
  return track;
}

/// `compute()`, or what it gave when this evaluation was recorded. The result is a `double`,
/// `Lanes`, or a struct of those. `points` is the Eigen vector or matrix that is being evaluated.
/// Whatever else `compute` changes stays unchanged in a replay. It may throw to end the run.
template <class Points, class Compute>
HASTINGS_IN_STEP auto taped(const Points& points, const Compute& compute) {
  using Value = decltype(compute());
  Track* const track = take_track();
  if (track != nullptr) [[unlikely]] {
    if (const char* recorded = track->look_up(key_of(points), sizeof(Value))) {
      current_track = track;
      Value value;
      std::memcpy(static_cast<void*>(&value), recorded, sizeof value);
      return value;
    }
  }
  Value value = compute();
  if (track != nullptr) [[unlikely]] {
    // A value that outlived the call would keep the target's running sum out of registers.
    Value copy = value;
    track->record(&copy, sizeof copy);
    asm("" : "+m"(copy));
    value = copy;
    current_track = track;
  }
  return value;
}

/// The same for a `compute()` that fills `values`.
template <class Points, class Compute>
void taped(const Points& points, std::span<double> values, const Compute& compute) {
  Track* const track = take_track();
  if (const char* recorded =
          track ? track->look_up(key_of(points), values.size_bytes()) : nullptr) {
    std::memcpy(values.data(), recorded, values.size_bytes());
  } else {
    compute();
    if (track != nullptr) track->record(values.data(), values.size_bytes());
  }
  if (track != nullptr) current_track = track;
}

}  // namespace hastings::detail
