// The models that the peers are timed on, and the clocks that they are timed by.
#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <ctime>
#include <hastings/hastings.hpp>

#include "../examples/pima_data.hpp"

namespace hs = hastings;

namespace workloads {

inline double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

inline double wall_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline const PimaData& pima_data() {
  static const PimaData data = read_pima();
  return data;
}

inline auto pima_glm() {
  return hs::vectorised([&data = pima_data()](const auto& b) {
    return hs::bernoulli_logit_glm_lpmf(data.y, data.X, b) - b.squaredNorm() / 200;
  });
}

inline auto pima_rows() {
  return hs::vectorised([&data = pima_data()](const auto& b) {
    auto lp = -b.squaredNorm() / 200;
    for (hs::Index i = 0; i < data.y.size(); ++i) {
      const auto eta = data.X.row(i).dot(b);
      lp += data.y[i] * eta - hs::log1p_exp(eta);
    }
    return lp;
  });
}

using PimaVector = Eigen::Matrix<double, 8, 1>;

}  // namespace workloads
