// The shortcuts for few chains: only some lanes of a group, and rows in blocks.
#include "hastings/model/rows.hpp"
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

TEST_CASE("one chain's rows are each summed once, in blocks or left over") {
  for (const int count : {1, 63, 64, 65, 1024, 2500}) {
    const hs::Rows rows{count,
                        [](double x, hs::Index i) { return x * static_cast<double>(i + 1); }};
    CHECK(rows(2.0) == count * (count + 1));
  }
}

}  // namespace caller_test
