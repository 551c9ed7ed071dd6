// Simulated chains for the tests of the diagnostics.
#pragma once

#include <cmath>
#include <cstdint>

#include <hastings/math/eigen.hpp>
#include <hastings/math/normal_quantile.hpp>

namespace testing {

/// Seeded chains that are the same with every standard library.
class ChainMaker {
 public:
  explicit ChainMaker(std::uint64_t seed) : state_(seed) {}

  /// SplitMix64, mapped into (0, 1).
  double uniform() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return (static_cast<double>((z ^ (z >> 31)) >> 12) + 0.5) * 0x1p-52;
  }

  double normal() { return hastings::normal_quantile(uniform()); }

  /// Standard normal AR(1) chains that take each step with probability `acceptance`.
  Eigen::MatrixXd ar1(Eigen::Index length, Eigen::Index chains, double phi, double acceptance = 1) {
    Eigen::MatrixXd x(length, chains);
    for (Eigen::Index j = 0; j < chains; ++j) {
      double value = normal();
      for (Eigen::Index i = 0; i < length; ++i) {
        if (uniform() < acceptance) value = phi * value + std::sqrt(1 - phi * phi) * normal();
        x(i, j) = value;
      }
    }
    return x;
  }

 private:
  std::uint64_t state_;
};

template <class Function>
Eigen::MatrixXd mapped(Eigen::MatrixXd x, const Function& function) {
  for (Eigen::Index i = 0; i < x.size(); ++i) x(i) = function(x(i));
  return x;
}

}  // namespace testing
