// What the tests of output share: one target type, and whole files as text.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>

#include "hastings/output.hpp"
#include "support/resume.hpp"

namespace testing {

using LogDensity = std::function<double(const Eigen::VectorXd&)>;

inline double std_normal(const Eigen::VectorXd& x) { return -x.squaredNorm() / 2; }

/// `hastings::sample`, compiled once for all these tests.
inline hastings::Fit run(const LogDensity& target, const hastings::Parameters& start,
                         const hastings::Options& options) {
  return hastings::sample(target, start, options);
}

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline void write_file(const std::filesystem::path& path, const std::string& text) {
  std::ofstream(path, std::ios::binary) << text;
}

}  // namespace testing
