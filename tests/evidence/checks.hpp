// What the tests of the estimators ask of a verdict, and draws to try them on.
#pragma once

#include <sstream>
#include <string>

#include "evidence/other_models.hpp"
#include "support/catch.hpp"

namespace testing {

std::string printed(const auto& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

inline void check_right(const KnownModel& model, const hs::Evidence& z) {
  INFO(model.name << ", exactly " << model.log_z << ": " << z);
  CHECK(z.reliable());
  CHECK(std::abs(model.score(z)) < 4);
}

inline void check_refused(const hs::Evidence& z, const char* reason) {
  CHECK_FALSE(z.reliable());
  CHECK_ERROR(reason, z.log_z());
  CHECK_CONTAINS(printed(z), "NOT RELIABLE");
}

/// The estimators that should work on any model.
std::vector<hs::Evidence> estimates(const KnownModel& model, const auto& draws) {
  return {hs::evidence(model.target, draws),
          hs::bridge_sampling(model.target, draws, {.warp = false}),
          hs::importance_sampling(model.target, draws),
          hs::truncated_harmonic_mean(model.target, draws),
          hs::learnt_harmonic_mean(model.target, draws)};
}

inline const KnownModel two_modes{"two modes",
                                  [](const auto& x) { return hs::uniform_lpdf(x[0], -50, 50); },
                                  [](const auto& x) {
                                    return hs::log_mix(0.5, hs::normal_lpdf(x[0], -10, 1),
                                                       hs::normal_lpdf(x[0], 10, 1));
                                  },
                                  {{"x", 10.0}},
                                  -std::log(100)};

}  // namespace testing
