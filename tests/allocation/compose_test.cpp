// No step of a composed kernel, an ensemble or a ladder allocates.
#include <utility>

#include "allocation/counter.hpp"
#include "compose/toolbox.hpp"

namespace hs = hastings;
using testing::Noise;
using testing::Values;

namespace {

std::int64_t noticed = 0;
std::int64_t last_seen = 0;

/// Counts the calls that come after an allocation, so each burst counts once.
const testing::Density watched = [](const Values& x) {
  noticed += std::exchange(last_seen, testing::allocations()) != testing::allocations() ? 1 : 0;
  return -x.squaredNorm() / 2;
};

const hs::Parameters three{{"a", 1.0}, {"b", Eigen::Vector2d{1, 2}, hs::positive}};

void check_no_allocation(const auto& target, const hs::Parameters& from, const auto& kernel) {
  const auto bursts_in = [&](int warmup, int draws) {
    noticed = 0;
    hs::sample(target, from, kernel, {.chains = 2, .warmup = warmup, .draws = draws, .seed = 1});
    return noticed;
  };
  // A short run might end before a screened candidate reaches the target.
  CHECK(bursts_in(1000, 5000) == bursts_in(1000, 100));
  // Warm-up allocates between its windows, for each rung.
  CHECK(bursts_in(10'000, 1) < 500);
}

}  // namespace

TEST_CASE("no allocation per step of any proposal, block, Gibbs draw or screen") {
  testing::Toolbox tools(three);
  tools.step = [](const Values& /*from*/, Values& to, Noise& stream) { to[0] += stream.normal(); };
  tools.step_density = [](const Values& /*to*/, const Values& /*from*/) { return 0.0; };
  tools.value = [](Noise& stream) { return stream.normal(); };
  tools.value_density = [](double x) { return -x * x / 2; };
  tools.surrogate = [](const Values& x) { return -x.squaredNorm() / 3; };
  tools.conditional = [](const Values& /*x*/, Noise& stream) { return stream.normal(); };
  const int tool = GENERATE(range(0, int{testing::Toolbox::count}));
  CAPTURE(tool);
  check_no_allocation(watched, three, tools.only(static_cast<testing::Toolbox::Tool>(tool)));
}

TEST_CASE("no allocation per step of an ensemble") {
  check_no_allocation(watched, three, hs::Ensemble{hs::Stretch{}, hs::DifferentialEvolution{}});
}

TEST_CASE("no allocation per scan of a ladder, with a discrete parameter") {
  hs::Parameters mixed = three;
  mixed.add({"k", 0, hs::integer(-20, 20)});
  check_no_allocation(hs::Posterior{watched, watched}, mixed, hs::Tempering{});
}
