// The settings of a run.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <stop_token>
#include <vector>

#include "hastings/math/lanes.hpp"
#include "hastings/model/ranks.hpp"
#include "hastings/run/checkpoint.hpp"
#include "hastings/run/derived.hpp"
#include "hastings/run/progress.hpp"
#include "hastings/run/sink.hpp"

namespace hastings {

/// A setting that takes any type of number, such as `y.size()` or `1e6`, without narrowing it.
/// `sample` checks the value, and names the setting if it is wrong.
class Amount {
 public:
  constexpr Amount(detail::Arithmetic auto value) : value_(static_cast<double>(value)) {}
  constexpr operator double() const { return value_; }

 private:
  double value_;
};

/// For `Options::threads`.
inline constexpr Index all_cores = (std::numeric_limits<int>::max)();

struct Options {
  /// Unset: 16, which fills the lanes and lets R-hat be trusted.
  std::optional<Amount> chains = {};
  /// Steps per chain before draws are kept. Unset: as many as the tuning needs.
  std::optional<Amount> warmup = {};
  /// Kept draws per chain. Unset: until R-hat < 1.01 and bulk and tail ESS >= `min_ess`.
  std::optional<Amount> draws = {};
  /// Steps per kept draw. Where `draws` is unset, the fit may thin further to bound its memory.
  Amount thin = 1;
  Amount min_ess = 1000;
  /// Unset: fresh from the system. The fit records it.
  std::optional<std::uint64_t> seed = {};
  /// With more than one, the target is called from several threads at once.
  Amount threads = 1;
  /// A file to save the run to every few seconds. If it exists, the run carries on from there.
  Checkpoint checkpoint = {};

  /// Quantities that are summarised, and have to converge, like the parameters.
  std::vector<Derived> derived = {};
  /// Each is called with every kept draw.
  std::vector<AnySink> sinks = {};
  /// If false, only the sinks see the draws, and memory doesn't grow with them. It needs `draws`.
  bool keep_draws = true;
  /// Where `draws` is unset, the draws per chain at which the run gives up.
  /// Unset: a million, or 100 times `min_ess` if that is more.
  std::optional<Amount> max_draws = {};
  /// A run that could need more bytes than this is refused before it starts.
  Amount max_bytes = 16e9;

  /// Either of these ends the run early, with the draws so far.
  std::stop_token stop = {};
  Amount max_seconds = infinity;
  /// Called a few times a second on the caller's thread, and once at the end. Unset: a line on
  /// stderr, if that is a terminal.
  std::function<void(const Progress&)> progress = {};
  /// The processes to spread chains and bags over: see mpi.hpp.
  Ranks* ranks = nullptr;
};

}  // namespace hastings
