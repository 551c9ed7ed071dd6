// A pseudo-marginal step allocates nothing, whatever the estimator and the move.
#include "counter.hpp"
#include "support/catch.hpp"
#include "support/latent_models.hpp"

namespace {

using namespace testing;

template <class Likelihood, class Start, class Move>
std::int64_t allocations_in_steps(const Likelihood& likelihood, const Start& start, Move move) {
  const hs::Posterior target{[](const auto& /*theta*/) { return 0.0; }, likelihood};
  const hs::Parameters parameters = hs::detail::parameters_of(start);
  hs::detail::Scorer<decltype(target), double, hs::detail::ShapeOf<Start>> scorer(target,
                                                                                  parameters);
  auto point = scorer.point_at(parameters.unconstrain(parameters.start()));
  scorer.start(point, {.seed = 1});
  const hs::PseudoMarginal kernel{hs::RandomWalk{0.05}.for_dimension(parameters.size()), move};
  auto state = kernel.init(scorer, point);
  hs::Stream<double> stream(1, 0, 1, parameters.size());
  const std::int64_t before = allocations();
  for (int i = 0; i < 300; ++i) kernel.step(scorer, state, stream);
  const std::int64_t made = allocations() - before;
  CHECK(state.accepted > 0);
  return made;
}

TEST_CASE("a pseudo-marginal step allocates nothing") {
  const hs::CrankNicolson move{0.9};
  const RandomEffects model(20);
  const auto weight = hs::vectorised(
      [&](const Eigen::VectorXd& theta, hs::Index t, auto u) { return model(theta[0], t, u); });
  CHECK(allocations_in_steps(hs::ImportanceSampler{20, weight}, Eigen::Vector2d::Zero().eval(),
                             hs::BlockRefresh{4}) == 0);

  const hs::ParticleFilter scalar{model.y, [](const Eigen::VectorXd& a) { return Linear1{a[0]}; }};
  CHECK(allocations_in_steps(scalar.keeping_paths(7), hs::Parameters{{"a", 0.5, hs::between(0, 1)}},
                             move) == 0);
  const hs::ParticleFilter pairs{simulate(Linear2{0.4}.matrix(), 10, 1), on_lanes<Linear2>};
  CHECK(allocations_in_steps(pairs, 0.4, move) == 0);

  const auto mean = [](double theta, const Eigen::ArrayXd& u) { return theta + u.mean(); };
  CHECK(allocations_in_steps(hs::Estimator{5, mean}, 0.0, move) == 0);
  CHECK(allocations_in_steps(hs::Abc{0.0, 5, mean, hs::GaussianKernel{1}}, 0.0, move) == 0);
}

}  // namespace
