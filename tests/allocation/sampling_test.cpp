// No transition allocates, and a streaming run's memory doesn't grow.
#include <malloc.h>

#include <utility>

#include "allocation/counter.hpp"
#include "hastings/hastings.hpp"
#include "support/catch.hpp"

namespace hs = hastings;

namespace {

const Eigen::MatrixXd X = Eigen::MatrixXd::NullaryExpr(
    30, 3, [](hs::Index i, hs::Index j) { return std::cos(static_cast<double>(i * j)) + 1; });
const Eigen::VectorXd y =
    Eigen::VectorXd::NullaryExpr(30, [](hs::Index i) { return i % 3 == 0 ? 1.0 : 0.0; });

const auto regressions = hs::vectorised([](const auto& b) {
  return hs::bernoulli_logit_glm_lpmf(y, X, b.head(3)) + hs::poisson_log_glm_lpmf(y, X, b.head(3)) +
         hs::normal_id_glm_lpdf(y, X, b.head(3), 2.0);
});

double dynamic_prior(const Eigen::VectorXd& x) { return hs::normal_lpdf(x, 0, 1); }

template <class Start>
void check_no_allocation(const Start& start) {
  // Counts the calls of the prior that come after an allocation, so each burst counts once.
  std::int64_t bursts = 0;
  std::int64_t seen = 0;
  const auto prior = [&](const Eigen::VectorXd& x) {
    bursts += std::exchange(seen, testing::allocations()) != testing::allocations() ? 1 : 0;
    return dynamic_prior(x);
  };
  const auto bursts_in = [&](int warmup, int draws) {
    bursts = 0;
    // 17 chains are one group on lanes and one lone chain.
    hs::sample(hs::Posterior{prior, regressions}, start,
               {.chains = 17, .warmup = warmup, .draws = draws, .seed = 1});
    return bursts;
  };
  CHECK(bursts_in(1000, 10'000) == bursts_in(1000, 1));
  // Warm-up allocates between its rounds, once for each group.
  CHECK(bursts_in(20'000, 1) < 60);
}

}  // namespace

TEST_CASE("no allocation per transition at fixed size, even for a callable declared on VectorXd") {
  check_no_allocation(Eigen::Vector3d::Zero());
}

TEST_CASE("no allocation per transition at dynamic size, under every constraint") {
  const hs::Parameters start{{"a", 0.0},
                             {"b", 1.0, hs::positive},
                             {"c", 0.5, hs::between(0, 1)},
                             {"d", Eigen::Vector2d{0, 1}, hs::ordered},
                             {"e", Eigen::Vector2d{0.5, 0.5}, hs::simplex}};
  check_no_allocation(start);
}

TEST_CASE("a streaming run takes constant memory") {
  const auto bytes_in_use_at_end = [](int draws) {
    hs::RunningMoments moments;
    std::size_t bytes = 0;
    const auto measure = [&](const hs::Draw& draw) {
      if (draw.iteration == draws - 1) bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
    };
    hs::sample(dynamic_prior, Eigen::VectorXd::Zero(1),
               {.draws = draws, .seed = 1, .sinks = {moments, measure}, .keep_draws = false});
    REQUIRE(moments.count() == 16 * draws);
    return static_cast<double>(bytes);
  };
  const double short_run = bytes_in_use_at_end(50'000);
  CHECK(short_run > 0);
  CHECK(bytes_in_use_at_end(1'000'000) < short_run + 100'000);  // the draws would take 128 MB
}
