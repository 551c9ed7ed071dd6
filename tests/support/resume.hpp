// Checks that a run which is cut and resumed gives what an unbroken one gives.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <random>
#include <sstream>
#include <stop_token>
#include <string>

#include "hastings/sample.hpp"
#include "support/catch.hpp"

namespace testing {

/// A fresh folder, which is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder()
      : path_(std::filesystem::temp_directory_path() /
              ("hastings-" + std::to_string(std::random_device()()))) {
    std::filesystem::create_directory(path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// A target calls `count()` at each evaluation, which asks the run to stop at the chosen one.
struct Calls {
  std::atomic<std::int64_t> made = 0;
  std::int64_t stop_at = -1;
  std::stop_source source;

  void count() {
    if (++made == stop_at) source.request_stop();
  }

  /// Starts counting anew, and gives the token for the next run.
  std::stop_token restart(std::int64_t last = -1) {
    made = 0;
    stop_at = last;
    source = {};
    return source.get_token();
  }
};

inline std::string text_of(const hastings::Fit& fit) {
  std::ostringstream out;
  out << fit;
  return out.str();
}

inline void check_same_fit(const hastings::Fit& fit, const hastings::Fit& expected) {
  REQUIRE(fit.draw_count() == expected.draw_count());
  CHECK((fit.draws().array() == expected.draws().array()).all());
  CHECK(fit.acceptance_rate() == expected.acceptance_rate());
  CHECK(text_of(fit) == text_of(expected));
}

/// `run(options)` samples a target that counts its evaluations in `calls`. The run is stopped in
/// warm-up, resumed and stopped after a third of `options.draws`, and resumed to the end. Warm-up
/// has to take some thousands of evaluations, since a stop is noticed within about a thousand.
template <class Run>
void check_resumes(Calls& calls, hastings::Options options, const Run& run) {
  calls.restart();
  const hastings::Fit unbroken = run(options);
  const std::int64_t all_calls = calls.made;
  const double draws = options.draws.value_or(0);
  REQUIRE(draws >= 3);

  options.draws = 1;
  calls.restart();
  run(options);
  const std::int64_t warmup_calls = calls.made;

  const TemporaryFolder folder;
  options.checkpoint = folder / "run";
  options.draws = std::floor(draws / 3);
  options.stop = calls.restart(warmup_calls / 2);
  CHECK(run(options).was_stopped());
  std::int64_t spent = calls.made;

  options.seed = {};
  options.stop = calls.restart();
  CHECK_FALSE(run(options).was_stopped());
  spent += calls.made;

  options.draws = draws;
  options.threads = 2;
  options.stop = calls.restart();
  check_same_fit(run(options), unbroken);
  spent += calls.made;
  // Little is computed twice.
  CHECK(spent < all_calls + warmup_calls / 4);
}

}  // namespace testing
