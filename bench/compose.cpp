// The stretch move in ns per walker step, and what composing kernels costs.
#include <algorithm>

#include "measure.hpp"

namespace {

using namespace workloads;
using Ten = Eigen::Matrix<double, 10, 1>;

const auto ar10 = hs::vectorised([](const auto& x) {
  return -x[0] * x[0] / 2 -
         (x.template tail<9>() - 0.9 * x.template head<9>()).squaredNorm() * (0.5 / 0.19);
});

/// CPU ns per step of each of 16 chains, for the whole call.
double time_steps(const auto& target, const auto& start, const auto& kernel, hs::Index steps,
                  hs::Index thin) {
  const double begin = cpu_seconds();
  benchmark::DoNotOptimize(hs::sample(
      target, start, kernel, {.warmup = 0, .draws = steps / thin, .thin = thin, .seed = 1}));
  return 1e9 * (cpu_seconds() - begin) / static_cast<double>(16 * steps);
}

void add(const char* name, const auto& measure) { add_measure(name, 16, measure); }

/// Every draw is kept, as emcee keeps them.
template <class Start>
double time_stretch(const auto& target, hs::Index steps) {
  // Walkers start in the bulk, since more accepted moves cost more to store.
  const Eigen::MatrixXd draws =
      hs::sample(target, Start::Zero().eval(), {.draws = 16, .thin = 64, .seed = 1}).draws();
  return time_steps(target, Start::Zero().eval(), hs::Ensemble{}.starting_at(draws), steps, 1);
}

/// What a user would write in place of a block: a step in five of the ten coordinates.
struct HalfWalk {
  static constexpr bool symmetric = true;
  static constexpr bool vectorised = true;
  static constexpr bool skip_drift_check = true;

  hs::Index first;

  void propose(const auto& /*from*/, auto& to, auto& stream) const {
    for (hs::Index j = first; j < first + 5; ++j) to[j] += 0.25 * stream.normal();
  }
};

/// The time of a composed kernel's step over that of the steps of `a` and `b` that it makes. Draws
/// are thinned, so that storing them, which a cycle does once for all its parts, hides nothing.
double overhead(const auto& whole, double share_of_each, const auto& a, const auto& b) {
  double least[3] = {hs::infinity, hs::infinity, hs::infinity};
  for (int round = 0; round < 15; ++round) {
    const auto note = [](double& best, const auto& kernel) {
      best = std::min(best, time_steps(ar10, Ten::Zero().eval(), kernel, 1 << 16, 1 << 10));
    };
    note(least[0], whole);
    note(least[1], a);
    note(least[2], b);
  }
  return least[0] / (share_of_each * (least[1] + least[2]));
}

const bool registered = [] {
  add("stretch-ar10/vectorised", [] { return time_stretch<Ten>(ar10, 1 << 16); });
  add("stretch-pima/glm", [] { return time_stretch<PimaVector>(pima_glm(), 1 << 13); });

  const hs::Metropolis small{hs::RandomWalk{0.1}};
  const hs::Metropolis large{hs::RandomWalk{0.25}};
  add("composed/cycle", [=] { return overhead(hs::Cycle{small, large}, 1, small, large); });
  add("composed/mixture", [=] { return overhead(hs::Mixture{small, large}, 0.5, small, large); });
  add("composed/blocks", [=] {
    const hs::Cycle blocks{hs::Block{{"x[1]", "x[2]", "x[3]", "x[4]", "x[5]"}, large},
                           hs::Block{{"x[6]", "x[7]", "x[8]", "x[9]", "x[10]"}, large}};
    return overhead(blocks, 1, hs::Metropolis{HalfWalk{0}}, hs::Metropolis{HalfWalk{5}});
  });
  return true;
}();

}  // namespace
