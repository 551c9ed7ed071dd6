// Posteriors whose shape the subsets' chains can't learn by themselves.
#include <cmath>

#include "support/catch.hpp"
#include "support/regressions.hpp"

namespace hs = hastings;
using hs::Index;
using testing::Family;
using testing::Regression;

namespace {

void check_shape(const hs::Fit& fit, const testing::Moments& exact) {
  INFO(fit);
  CHECK(fit.converged());
  CHECK(exact.mean_error(fit.mean()) < 0.1);
  CHECK(exact.sd_error(fit.sd()) < 0.1);
}

}  // namespace

TEMPLATE_TEST_CASE("Predictors that are nearly collinear, on scales far apart, do no harm", "",
                   hs::BootstrapMetropolis, hs::LittleBootstraps) {
  const Regression plain(Family::normal, 100'000, 8, 8);
  // Column j becomes the first predictor plus a thousandth of its own, in other units.
  Eigen::MatrixXd mixing = Eigen::MatrixXd::Identity(8, 8);
  for (Index j = 2; j < 8; ++j) {
    mixing.col(j) =
        std::pow(10, j % 4) * (5 * mixing.col(0) + mixing.col(1) + 1e-3 * mixing.col(j));
  }
  Regression data = plain;
  data.X = plain.X * mixing;
  check_shape(hs::sample(data.posterior(), data.start(), TestType{}, {.seed = 8}), data.exact());
}

TEST_CASE("One row that subsets miss can narrow the posterior across their axes") {
  Regression data(Family::normal, 200'000, 5, 11, 0);
  data.y -= data.X.lazyProduct(data.truth);
  data.X.col(4).swap(data.X.col(0));  // the intercept comes last
  data.X.leftCols(4).array() += 200;
  data.X.row(5).head(4).setZero();
  const testing::Moments exact = data.exact();
  for (int seed = 1; seed <= 6; ++seed) {  // the random directions of the check often miss it
    check_shape(hs::sample(data.posterior(), data.start(), hs::LittleBootstraps{}, {.seed = seed}),
                exact);
  }
}
