// Targets that differ from the law of some exact draws, by an amount that can be made small.
#pragma once

#include <functional>

#include "evidence/models.hpp"

namespace testing {

inline Eigen::MatrixXd normal_draws(hs::Index rows, hs::Index columns, std::uint64_t seed = 1) {
  hs::Stream<double> stream(seed);
  Eigen::MatrixXd draws(rows, columns);
  for (double& x : draws.reshaped()) x = stream.normal();
  return draws;
}

/// A density in `d` dimensions whose integral is 1.
inline KnownModel normalised(std::string name, hs::Index d, const AnyDensity& density) {
  return {std::move(name), [](const auto& x) { return hs::uniform_lpdf(x, -500, 500); }, density,
          hs::Parameters{{"x", Eigen::VectorXd::Zero(d)}},
          -static_cast<double>(d) * std::log(1000)};
}

inline KnownModel normals_at(double mean, double sd, hs::Index d) {
  return normalised(hs::detail::message(d, " normals of mean ", mean, " and sd ", sd), d,
                    [=](const auto& x) { return hs::normal_lpdf(x, mean, sd); });
}

/// The target and the draws agree where `by` is 0, and differ plainly where it is 1.
struct Mismatch {
  std::string name;
  std::function<KnownModel(hs::Index d, double by)> target;
  std::function<Eigen::MatrixXd(hs::Index rows, hs::Index d, double by, std::uint64_t seed)> draws =
      [](auto rows, auto d, auto /*by*/, auto seed) { return normal_draws(rows, d, seed); };
};

inline std::vector<Mismatch> mismatches() {
  const auto with_shoulder = [](hs::Index d, double by) {
    return normalised("a shoulder", d, [=](const auto& x) {
      return hs::normal_lpdf(x, 0, 1) + hs::log1p(0.2 * by * (hs::exp(2 * x[0] - 2) - 1));
    });
  };
  const auto cut_normals = [](hs::Index rows, hs::Index d, double by, std::uint64_t seed) {
    Eigen::MatrixXd draws = normal_draws(rows, d, seed);
    hs::Stream<double> again(seed, 1);
    for (double& x : draws.col(0)) {
      while (hs::normal_lcdf(x, 0, 1) < std::log(0.3 * by)) x = again.normal();
    }
    return draws;
  };
  const auto bent = [](hs::Index d, double by) {
    return normalised("a bend", d, [=](const auto& x) {
      return hs::normal_lpdf(x, 0, 1) - hs::normal_lpdf(x[1], 0, 1) +
             hs::normal_lpdf(x[1], (1 + by) * x[0] * x[0], 1);
    });
  };
  const auto bent_normals = [](hs::Index rows, hs::Index d, double /*by*/, std::uint64_t seed) {
    Eigen::MatrixXd draws = normal_draws(rows, d, seed);
    draws.col(1) += draws.col(0).cwiseAbs2();
    return draws;
  };
  return {
      {"shifted", [](auto d, auto by) { return normals_at(by / std::sqrt(d), 1, d); }},
      {"wider", [](auto d, auto by) { return normals_at(0, 1 + 0.4 * by / std::sqrt(d), d); }},
      {"narrower", [](auto d, auto by) { return normals_at(0, 1 - 0.3 * by / std::sqrt(d), d); }},
      {"has a shoulder", with_shoulder},
      {"has a tail that they lack", [](auto d, auto /*by*/) { return normals_at(0, 1, d); },
       cut_normals},
      {"a banana that is bent more", bent, bent_normals}};
}

}  // namespace testing
