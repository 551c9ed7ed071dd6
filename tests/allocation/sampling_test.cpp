// No transition allocates, and a streaming run's memory doesn't grow.
#include "allocation/counter.hpp"
#include "hastings/hastings.hpp"
#include "support/catch.hpp"

namespace hs = hastings;

namespace {

/// What `run(length)` allocates beyond `run(length / 100)`.
template <class Run>
std::int64_t extra(std::int64_t (*counter)(), int length, const Run& run) {
  const std::int64_t start = counter();
  run(length / 100);
  const std::int64_t middle = counter();
  run(length);
  return (counter() - middle) - (middle - start);
}

template <class Target, class Start>
void check_no_allocation(const Target& target, const Start& start) {
  // 17 chains are a group on lanes and a lone chain, where the target is vectorised.
  CHECK(extra(testing::allocations, 10'000, [&](int draws) {
          hs::sample(target, start, {.chains = 17, .warmup = 1000, .draws = draws, .seed = 1});
        }) == 0);
  // Warm-up allocates for each window, and a hundred times the steps make seven more of those.
  CHECK(extra(testing::allocations, 50'000, [&](int warmup) {
          hs::sample(target, start, {.chains = 2, .warmup = warmup, .draws = 1, .seed = 1});
        }) < 1000);
}

const Eigen::MatrixXd X = Eigen::MatrixXd::NullaryExpr(
    30, 3, [](hs::Index i, hs::Index j) { return std::cos(static_cast<double>(i * j)) + 1; });
const Eigen::VectorXd y =
    Eigen::VectorXd::NullaryExpr(30, [](hs::Index i) { return i % 3 == 0 ? 1.0 : 0.0; });

const auto regressions = hs::vectorised([](const auto& b) {
  return hs::bernoulli_logit_glm_lpmf(y, X, b.head(3)) + hs::poisson_log_glm_lpmf(y, X, b.head(3)) +
         hs::normal_id_glm_lpdf(y, X, b.head(3), 2.0);
});

double dynamic_prior(const Eigen::VectorXd& x) { return hs::normal_lpdf(x, 0, 1); }

}  // namespace

TEST_CASE("no allocation per transition at fixed size, even for a callable declared on VectorXd") {
  check_no_allocation(hs::Posterior{dynamic_prior, regressions}, Eigen::Vector3d::Zero());
}

TEST_CASE("no allocation per transition at dynamic size, under every constraint") {
  const hs::Parameters start{{"a", 0.0},
                             {"b", 1.0, hs::positive},
                             {"c", 0.5, hs::between(0, 1)},
                             {"d", Eigen::Vector2d{0, 1}, hs::ordered},
                             {"e", Eigen::Vector2d{0.5, 0.5}, hs::simplex}};
  check_no_allocation(hs::Posterior{dynamic_prior, regressions}, start);
}

TEST_CASE("a streaming run takes constant memory") {
  // Past the first blocks, each only allocates a reader, so all that is ever asked for stays small.
  const auto run = [](int draws) {
    hs::RunningMoments moments;
    hs::sample(dynamic_prior, Eigen::VectorXd::Zero(1),
               {.chains = 1, .draws = draws, .seed = 1, .sinks = {moments}, .keep_draws = false});
    REQUIRE(moments.count() == draws);
  };
  CHECK(extra(testing::allocated_bytes, 20'000'000, run) < 20'000);
}
