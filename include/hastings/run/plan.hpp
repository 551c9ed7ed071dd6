// Checks a run's options, and settles those that were left unset.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>
#include <thread>

#include "hastings/math/message.hpp"
#include "hastings/run/options.hpp"

namespace hastings::detail {

struct Plan {
  Plan(const Options& options, Index columns, Index default_chains)
      : chains(whole("chains", options.chains.value_or(default_chains), 1, max_chains)),
        thin(whole("thin", options.thin, 1)),
        threads(whole("threads", options.threads, 1)),
        min_ess(options.min_ess),
        max_bytes(options.max_bytes),
        max_seconds(options.max_seconds),
        seed(options.seed ? *options.seed : fresh_seed()) {
    if (!(min_ess >= 0 && min_ess <= 1e12))
      fail("min_ess is ", min_ess, ", but must be from 0 to 1e12");
    if (!(max_seconds >= 0)) fail("max_seconds is ", max_seconds, ", but must not be negative");
    if (options.warmup) warmup = whole("warmup", *options.warmup, 0);
    if (options.draws) draws = whole("draws", *options.draws, 1);
    max_draws =
        whole("max_draws", options.max_draws.value_or(std::fmax(1e6, std::ceil(100 * min_ess))), 1);
    if (threads == all_cores) threads = (std::max)(1U, std::thread::hardware_concurrency());
    if (!options.keep_draws && !draws) {
      fail("keep_draws = false needs draws to be set, since the stopping rule reads the draws");
    }
    if (!options.keep_draws && !options.derived.empty()) {
      fail("derived quantities need keep_draws = true; a sink can compute them without it");
    }

    // Enough that thinning costs the stopping rule nothing, and no more than 256 MB unless that
    // needs it.
    const auto n = static_cast<double>(chains);
    const double total =
        std::fmax(16 * min_ess, std::fmin(0x1p17, 0x1p25 / static_cast<double>(columns)));
    max_stored = 2 * static_cast<Index>(std::fmax(512, total / n / 2));
    check_size(options, static_cast<double>(columns));
  }

  static constexpr double max_chains = 1e6;
  static constexpr double max_transitions = 0x1p62;

  Index chains;
  std::optional<Index> warmup;
  std::optional<Index> draws;
  Index thin;
  Index threads;
  double min_ess;
  double max_bytes;
  double max_seconds;
  std::uint64_t seed;
  Index max_draws = 0;
  /// Where `draws` is unset, the draws per chain at which the fit drops every other one. It is
  /// even.
  Index max_stored = 0;

 private:
  static Index whole(const char* name, double value, double least, double most = 1e15) {
    if (!(value >= least && value <= most && value == std::floor(value))) {
      fail(name, " is ", value, ", but must be a whole number from ", least, " to ", most);
    }
    return static_cast<Index>(value);
  }

  static std::uint64_t fresh_seed() {
    std::random_device device;
    const std::uint64_t high = device();
    return (high << 32) | device();
  }

  void check_size(const Options& options, double columns) const {
    const auto n = static_cast<double>(chains);
    const double steps = static_cast<double>(draws.value_or(max_draws)) * static_cast<double>(thin);
    if (n * steps > max_transitions) {
      fail("chains x draws x thin is ", n * steps, ", beyond the limit of 2^62 transitions");
    }
    const double kept =
        options.keep_draws ? static_cast<double>(draws.value_or(2 * max_stored)) : 0;
    const double working = warmup == 0 ? 8 : 256;  // points, noise and a window of warm-up
    const double bytes = n * (8 * columns * (kept + working) + 8192);
    if (!(bytes <= options.max_bytes)) {
      fail(chains, " chains of ", kept, " draws of ", columns, " parameters need up to ", bytes,
           " bytes, and max_bytes is ", double{options.max_bytes},
           ". Ask for fewer chains or draws, thin them, stream them to a sink with keep_draws = "
           "false, "
           "or raise max_bytes");
    }
  }
};

}  // namespace hastings::detail
