// A composed kernel on lanes, with a lone chain beside them.
#include <atomic>

#include "hastings/compose.hpp"
#include "support/exact.hpp"
#include "support/resume.hpp"

namespace hs = hastings;
using testing::check_mean;
using testing::check_moments;

namespace on_lanes {
namespace {

testing::Calls calls;
std::atomic<int> calls_on_lanes = 0;

const hs::Parameters start{{"precision", 1.0, hs::positive},
                           {"z", Eigen::Vector2d{1, 1}},
                           {"k", 0, hs::integer(0, 2)},
                           {"w", Eigen::Vector3d{0.2, 0.3, 0.5}, hs::simplex}};

// precision ~ Gamma(5, 4), z ~ N(0, 1 / precision), P(k) = (k + 1) / 6, w ~ Dirichlet(2, 1, 1).
const auto target = hs::vectorised([](const auto& p) {
  calls.count();
  if (std::is_same_v<std::decay_t<decltype(p[0])>, hs::Lanes>) ++calls_on_lanes;
  return 5 * hs::log(p[0]) - p[0] * (4 + (p[1] * p[1] + p[2] * p[2]) / 2) +
         hs::log((p[3] + 1) * p[4]);
});

hs::Fit run(const hs::Options& options) {
  const auto precision = hs::vectorised([](const auto& p, auto& stream) {
    return hs::gamma_rng(6, 4 + (p[1] * p[1] + p[2] * p[2]) / 2, stream);
  });
  const hs::Symmetric flip{hs::vectorised([](const auto& x, auto& /*stream*/) { return -x; })};
  const hs::PreconditionedCrankNicolson shrink(0.8, Eigen::Vector2d::Zero(), Eigen::Vector2d{2, 2});
  const hs::Mixture for_z{{3, 1, 2},
                          hs::Metropolis{shrink},
                          hs::Block{"z[2]", hs::Metropolis{flip}},
                          hs::Metropolis{hs::StudentWalk{3, 1}}};
  const hs::Cycle kernel{hs::Gibbs{"precision", precision}, hs::Block{"z", for_z},
                         hs::Mixture{{1, 3}, hs::Block{"k"}, hs::Block{{"w", "k"}}}};
  return hs::sample(target, start, kernel, options);
}

/// Its sds are powers of two, so that no build rounds its steps in another way.
struct PairWalk {
  static constexpr bool symmetric = true;
  static constexpr bool vectorised = true;

  void propose(const auto& /*from*/, auto& to, auto& stream) const {
    to[0] += 2 * stream.normal();
    to[1] += 0.5 * stream.normal();
  }
};

}  // namespace

TEST_CASE("nested blocks, mixtures and Gibbs draws run on lanes") {
  const hs::Fit fit = run({.chains = 17, .min_ess = 5000, .seed = 1});
  CHECK(calls_on_lanes > 1000);
  check_moments(fit, 0, 1.25, std::sqrt(5) / 4);
  check_moments(fit, 1, 0, 1);
  check_moments(fit, 2, 0, 1);
  check_mean(fit.chains("k"), 4.0 / 3, 0.01);
  check_moments(fit, 4, 0.5, std::sqrt(0.05));
}

TEST_CASE("a block with given steps makes the draws of a walk in those coordinates") {
  const auto normal = hs::vectorised([](const auto& x) { return -x.squaredNorm() / 2; });
  const auto cycle_of = [&](const auto& walk) {
    const hs::Cycle kernel{hs::Block{{"x[3]", "x[1]"}, hs::Metropolis{walk}},
                           hs::Block{{"x[2]", "x[4]"}, hs::Metropolis{walk}}};
    return hs::sample(normal, Eigen::Vector4d::Zero().eval(), kernel,
                      {.chains = 17, .warmup = 0, .draws = 2000, .seed = 1});
  };
  const hs::Fit fit = cycle_of(hs::RandomWalk{Eigen::Vector2d{2, 0.5}});
  CHECK(fit.draws() == cycle_of(PairWalk{}).draws());
  for (hs::Index j = 0; j < 4; ++j) check_mean(fit.chains(j).array().square(), 1, 0.1);
}

TEST_CASE("a composed kernel on lanes resumes with the same bytes, on other threads") {
  testing::check_resumes(calls, {.chains = 17, .warmup = 3000, .draws = 300, .seed = 1}, run);
}

}  // namespace on_lanes
