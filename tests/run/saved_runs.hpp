// A small model, and the files and processes, for the tests of checkpoints.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "hastings/math/densities.hpp"
#include "support/exact.hpp"
#include "support/resume.hpp"

namespace saved_runs {

namespace hs = hastings;
namespace fs = std::filesystem;
using testing::check_same_fit;

/// A normal mean and scale. Its 18 chains fill one group of lanes, and leave two alone.
struct Model {
  testing::Calls* calls = nullptr;
  double y = 1.5;
  std::chrono::microseconds pause{0};

  auto operator()(const auto& p) const {
    if (calls != nullptr) calls->count();
    std::this_thread::sleep_for(pause);
    return hs::normal_lpdf(p[0], 0, 3) + hs::gamma_lpdf(p[1], 5, 5) +
           hs::normal_lpdf(y, p[0], p[1]);
  }
};

inline const hs::Parameters start{{"mu", 0.0}, {"sigma", 1.0, hs::positive}};

inline hs::Fit run(const hs::Options& options, const Model& model = {},
                   const hs::Parameters& from = start) {
  return hs::sample(hs::vectorised(model), from, options);
}

inline hs::Options with(hs::Options options, const fs::path& path) {
  options.checkpoint = path;
  return options;
}

inline std::string contents(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void write(const fs::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

/// Starts `work` in a new process, which exits with what that returns.
template <class Work>
pid_t spawn(const Work& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    _exit(work());
  } catch (...) {
    _exit(99);
  }
}

inline int status_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

inline const hs::Options tiny{.chains = 1, .warmup = 60, .draws = 5, .seed = 4};

}  // namespace saved_runs
