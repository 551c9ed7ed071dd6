// Expressions and temporaries at each entry point, with results held in auto.
#include <vector>

#include "hastings/hastings.hpp"
#include "support/catch.hpp"

namespace hs = hastings;

namespace {

auto make_posterior() {
  const std::vector<double> y{1, 2, 3};
  const auto prior = [centre = std::vector<double>{0}](const Eigen::VectorXd& x) {
    return hs::normal_lpdf(x, centre[0], 1);
  };
  const auto likelihood = [y](const auto& x) { return hs::normal_lpdf(y, x[0], 1); };
  return hs::Posterior{prior, hs::vectorised(likelihood)};
}

auto make_options() {
  const std::vector<double> factor{2};
  hs::Options options{.chains = 21, .warmup = 300, .draws = 300, .seed = 1};
  options.derived = {{"twice", [factor](const Eigen::VectorXd& x) { return factor[0] * x; }}};
  options.sinks = {hs::RunningMoments{}};
  return options;
}

}  // namespace

TEST_CASE("nothing refers to a temporary") {
  const Eigen::MatrixXd M = Eigen::MatrixXd::Ones(5, 5) + Eigen::MatrixXd::Identity(5, 5);
  const Eigen::VectorXd v = Eigen::VectorXd::LinSpaced(5, 1, 5);
  const auto target = make_posterior();
  const hs::Parameters start{{"a", 2 * v.head(2), hs::ordered},
                             {"b", M.col(0).tail(3), hs::positive}};
  CHECK(start.start()[1] == 4);

  const auto fit = hs::sample(make_posterior(), (2 * v).eval(), make_options());
  const auto mean = hs::sample(target, 2 * v, make_options()).mean();
  const auto chains = hs::sample(target, M.col(0), make_options()).chains(0);
  CHECK(mean == fit.mean());
  CHECK(std::abs(chains.mean() - 1.5) < 4 * hs::mcse_mean(chains));
  CHECK(hs::rhat(2 * chains) == hs::rhat(chains));
  CHECK(hs::ess_bulk(chains.col(0)) > 0);

  for (const auto& walk : {hs::RandomWalk{0.5 * M}, hs::RandomWalk{0.5 * M.col(0)}}) {
    const auto kernel = hs::Metropolis{hs::RandomWalk{walk}};
    for (const auto& row :
         hs::sample(target, M.row(0).transpose(), kernel, make_options()).summary())
      CHECK(row.sd > 0);
  }
  for (const auto& warning : hs::sample(target, v, {.draws = 3, .seed = 1}).warnings())
    CHECK(!warning.empty());
}

TEST_CASE("the fit's own thinning stays in bounds") {
  const auto fit =
      hs::sample(make_posterior(), Eigen::VectorXd::Zero(1), hs::Metropolis{hs::RandomWalk{0.01}},
                 {.chains = 130, .warmup = 0, .seed = 2, .max_draws = 2500});
  CHECK(fit.thin() == 4);
  CHECK(fit.draws().allFinite());
}
