// A group of few chains computes only some lanes, and fills in the rest.
#include "hastings/model/scorer.hpp"
#include "support/lanes.hpp"

namespace caller_test {

namespace hs = hastings;
using hs::detail::lane;

TEST_CASE("a group of any size is scored in every lane, with a plain call for each chain only") {
  int calls = 0;
  const auto prior = [&](double x) { return ++calls, x < 10.5 ? -x : -hs::infinity; };
  const auto likelihood = hs::vectorised([](const auto& x) { return hs::exp(x / 8) - x * x; });
  const hs::Posterior target{prior, likelihood};
  const hs::Parameters parameters{{"x", 0.0}};
  using Scorer = hs::detail::Scorer<decltype(target), hs::Lanes, hs::detail::ShapeOf<double>>;

  for (int chains = 1; chains <= hs::lane_count; ++chains) {
    CAPTURE(chains);
    Scorer scorer(target, parameters, chains);
    auto point = scorer.point_at(parameters.start());
    point.position[0] = testing::lanes_of([&](int i) { return std::min(i, chains - 1); });
    calls = 0;
    scorer.score(point);
    CHECK(calls == chains);
    for (int i = 0; i < hs::lane_count; ++i) {
      const double x = lane(point.position[0], i);
      testing::check_close(lane(point.log_density, i), prior(x) + likelihood(x));
    }
  }
}

}  // namespace caller_test
