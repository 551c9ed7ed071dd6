// How far a run has come, and the line that shows it on a terminal.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

#include "hastings/diagnostics/text.hpp"
#include "hastings/math/message.hpp"

namespace hastings {

/// A figure that is not known yet is NaN.
struct Progress {
  enum class Phase { warm_up, sampling, finished };

  Phase phase = Phase::warm_up;
  /// Since the call began.
  double seconds = 0;
  /// Per chain.
  Index draws = 0;
  /// Where `draws` is unset, these two look ahead only to the next check of convergence.
  double fraction = not_a_number;
  double seconds_left = not_a_number;
  double acceptance_rate = not_a_number;
  /// An estimate of the least bulk ESS among the parameters.
  double ess = not_a_number;
};

namespace detail {

inline std::string duration_text(double seconds) {
  const auto whole = static_cast<Index>(std::fmin(std::round(seconds), 1e12));
  if (whole < 100) return message(whole, " s");
  if (whole < 3600) return message(whole / 60, " min ", whole % 60, " s");
  if (whole < 360'000) return message(whole / 3600, " h ", whole / 60 % 60, " min");
  return message(whole / 86'400, " days");
}

/// At most 79 characters.
inline std::string progress_text(const Progress& progress) {
  constexpr int width = 20;
  const bool is_unknown = std::isnan(progress.fraction);  // then a marker goes to and fro
  const int first =
      is_unknown ? std::abs(static_cast<int>(std::fmod(5 * progress.seconds, 2 * (width - 3))) -
                            (width - 3))
                 : 0;
  const int end =
      is_unknown ? first + 3 : static_cast<int>(width * std::clamp(progress.fraction, 0.0, 1.0));
  char bar[width + 1] = {};
  for (int i = 0; i < width; ++i) bar[i] = i >= first && i < end ? '#' : '-';
  std::string text =
      message(progress.phase == Progress::Phase::warm_up ? "warm-up" : "sampling", " [", bar, "]");
  if (!std::isnan(progress.acceptance_rate)) {
    append(text, message("  accept ", fixed_text(progress.acceptance_rate, 2)));
  }
  if (progress.ess < 1e15)
    append(text, message("  ESS ~", static_cast<Index>(std::round(progress.ess))));
  const bool has_end = !std::isnan(progress.seconds_left);
  append(text, message("  ", duration_text(has_end ? progress.seconds_left : progress.seconds),
                       has_end ? " left" : " so far"));
  return message(std::string_view(text).substr(0, 79));
}

/// Rewrites one line of stderr once a run has taken a second, and leaves nothing behind.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void show(const Progress& progress) {
    if (progress.seconds < 1 || progress.phase == Progress::Phase::finished) return erase();
    const std::string text = progress_text(progress);
    width_ = (std::max)(width_, text.size());
    std::fprintf(stderr, "\r%-*s", static_cast<int>(width_), text.c_str());
  }

  void erase() {
    if (width_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(width_), "");
    width_ = 0;
  }

 private:
  std::size_t width_ = 0;
};

}  // namespace detail
}  // namespace hastings
