// Metropolis-Hastings against exact answers, on the faults that users have met in other samplers.
#include <numbers>

#include "support/exact.hpp"

namespace hs = hastings;
using testing::check_mean;
using testing::check_moments;
using testing::Density;
using testing::ScalarDensity;

namespace {

const ScalarDensity normal = [](double x) { return -x * x / 2; };
const Density gamma3 = [](const Eigen::VectorXd& x) {
  return hs::gamma_lpdf(std::abs(x[0]), 3, 1);
};

struct Multiplicative {
  template <class Position, class Stream>
  double propose(const Position& from, Position& to, Stream& stream) const {
    const double z = stream.normal();
    to = from * std::exp(z);
    return z;
  }
};

}  // namespace

TEST_CASE("a given step has the exact acceptance rate") {
  for (const double sd : {0.25, 2.4, 10.0}) {
    const hs::Fit fit =
        hs::sample(normal, 0.0, hs::Metropolis{hs::RandomWalk{sd}}, {.draws = 20'000, .seed = 1});
    const Eigen::ArrayXXd x = fit.chains(0);
    const auto moved = x.topRows(19'999) != x.bottomRows(19'999);
    check_mean(moved, 2 / std::numbers::pi * std::atan(2 / sd), 0.002);
    CHECK(std::abs(fit.acceptance_rate() - moved.cast<double>().mean()) < 1e-4);
    check_moments(fit, 0, 0, 1);
  }
}

TEST_CASE("given sds and covariances are those of the steps") {
  const Density flat = [](const Eigen::VectorXd&) { return 0.0; };
  const Eigen::VectorXd sds = Eigen::VectorXd::LinSpaced(6, 0.5, 3);
  const Eigen::MatrixXd dense =
      0.5 * sds.lazyProduct(sds.transpose()) + Eigen::MatrixXd::Identity(6, 6);
  const Eigen::MatrixXd diagonal = sds.cwiseAbs2().asDiagonal();
  for (const auto& [walk, covariance] :
       {std::pair{hs::RandomWalk{sds}, diagonal}, {hs::RandomWalk{dense}, dense}}) {
    const hs::Fit fit = hs::sample(flat, Eigen::VectorXd::Zero(6), hs::Metropolis{walk},
                                   {.warmup = 0, .draws = 2001, .seed = 2});
    const auto steps = [&](hs::Index j) -> Eigen::ArrayXXd {
      return fit.chains(j).bottomRows(2000) - fit.chains(j).topRows(2000);
    };
    for (hs::Index i = 0; i < 6; ++i) {
      for (hs::Index j = 0; j <= i; ++j) check_mean(steps(i) * steps(j), covariance(i, j), 0.1);
    }
  }
}

TEST_CASE("bad steps are refused") {
  using M = Eigen::Matrix2d;
  CHECK_ERROR("sd is 0", hs::RandomWalk{0});
  CHECK_ERROR("sd is -1", hs::RandomWalk{Eigen::Vector2d{1, -1}});
  CHECK_ERROR("NaN", hs::RandomWalk{M{{1, hs::not_a_number}, {hs::not_a_number, 1}}});
  CHECK_ERROR("not symmetric", hs::RandomWalk{M{{1, 0}, {0.5, 1}}});
  CHECK_ERROR("not positive definite", hs::RandomWalk{M{{1, 2}, {2, 1}}});
  CHECK_ERROR("2 x 3", hs::RandomWalk{Eigen::MatrixXd::Ones(2, 3)});
  CHECK_ERROR("steps for 2 coordinates, but the start has 1",
              hs::sample(normal, 0.0, hs::Metropolis{hs::RandomWalk{Eigen::Vector2d{1, 1}}}));
  CHECK_FALSE(hs::detail::cholesky(M{{1, 0}, {hs::not_a_number, 1}}));
}

TEST_CASE("NaNs are rejected, counted and reported") {
  const auto target =
      hs::vectorised([](auto x) { return hs::select(x > 1, hs::not_a_number, -x * x / 2); });
  std::int64_t nans = 0;
  double first = 0;
  const ScalarDensity counting = [&](double x) {
    if (x > 1 && nans++ == 0) first = x;
    return target(x);
  };
  const hs::Options options{.chains = 5, .warmup = 0, .draws = 1000, .seed = 3};
  const hs::Fit plain = hs::sample(counting, 0.0, options);
  CHECK(plain.nan_count() == nans);
  CHECK(hs::sample(target, 0.0, options).nan_count() == nans);  // spare lanes don't count
  CHECK_CONTAINS(testing::all_warnings(plain), hs::detail::message("first at x = ", first));

  const hs::Fit fit = hs::sample(target, 0.0, {.min_ess = 20'000, .seed = 3});
  check_mean(fit.chains(0), -0.2876, 0.01);
  CHECK(fit.converged());
  CHECK_CONTAINS(testing::all_warnings(fit), "NaN");
}

TEST_CASE("a log density of +inf is an error that names the point") {
  const ScalarDensity target = [](double x) {
    return x >= 2 && x < 2.1 ? hs::infinity : -x * x / 2;
  };
  CHECK_ERROR("+inf at x = 2.0", hs::sample(target, 0.0, {.seed = 4}));
}

TEST_CASE("an impossible start is an error before sampling") {
  int calls = 0;
  const ScalarDensity exponential = [&](double x) { return ++calls, hs::exponential_lpdf(x, 1); };
  CHECK_ERROR("-inf at the start, x = -1", hs::sample(exponential, -1.0));
  CHECK_ERROR("x starts at nan", hs::sample(exponential, hs::not_a_number));
  CHECK(calls == 1);
  const ScalarDensity root = [](double x) { return -std::sqrt(x); };
  CHECK_ERROR("NaN at the start, x = -1", hs::sample(root, -1.0));
  CHECK_ERROR("no parameters", hs::sample(gamma3, hs::Parameters{}));
}

TEST_CASE("steps beyond the support are rejected, not redrawn or reflected") {
  const ScalarDensity interval = [](double x) { return hs::uniform_lpdf(x, 0, 1); };
  const hs::Options options{.draws = 20'000, .seed = 5};
  const hs::Fit line = hs::sample(interval, 0.5, hs::Metropolis{hs::RandomWalk{0.2}}, options);
  check_mean(line.chains(0).array() < 0.1, 0.1, 0.002);

  const Density square = [](const Eigen::VectorXd& x) { return hs::uniform_lpdf(x, 0, 1); };
  const hs::RandomWalk correlated{0.1 * Eigen::Matrix2d{{1, 0.9}, {0.9, 1}}};
  const hs::Fit fit =
      hs::sample(square, Eigen::VectorXd::Constant(2, 0.5), hs::Metropolis{correlated}, options);
  check_mean(12 * (fit.chains(0).array() - 0.5) * (fit.chains(1).array() - 0.5), 0, 0.02);
}

TEST_CASE("every constraint gets its Jacobian") {
  const hs::Options options{.min_ess = 10'000, .seed = 6};
  const auto fit = [&](const Density& target, const hs::Parameters& start) {
    return hs::sample(target, start, options);
  };
  const Density flat = [](const Eigen::VectorXd&) { return 0.0; };
  check_moments(fit(gamma3, {{"x", 1.0, hs::positive}}), 0, 3, std::sqrt(3));
  check_moments(fit(gamma3, {{"x", -1.0, hs::below(0)}}), 0, -3, std::sqrt(3));
  check_moments(fit(flat, {{"x", 3.0, hs::between(2, 5)}}), 0, 3.5, std::sqrt(0.75));

  const hs::Fit sorted = fit([](const Eigen::VectorXd& x) { return hs::std_normal_lpdf(x); },
                             {{"x", Eigen::Vector2d{0, 1}, hs::ordered}});
  check_moments(sorted, 1, std::numbers::inv_sqrtpi, std::sqrt(1 - std::numbers::inv_pi));

  const Eigen::Vector4d alpha{0.5, 1, 2.5, 6};
  const hs::Fit shares = fit([&](const Eigen::VectorXd& x) { return hs::dirichlet_lpdf(x, alpha); },
                             {{"x", Eigen::Vector4d::Constant(0.25), hs::simplex}});
  for (hs::Index j = 0; j < 4; ++j)
    check_moments(shares, j, alpha[j] / 10, std::sqrt(alpha[j] * (10 - alpha[j]) / 1100));
}

TEST_CASE("a proposal's Hastings correction is used") {
  const hs::Fit fit =
      hs::sample(gamma3, Eigen::VectorXd::Ones(1), hs::Metropolis{Multiplicative{}}, {.seed = 7});
  check_moments(fit, 0, 3, std::sqrt(3));
}

TEST_CASE("the likelihood has no say where the prior rules a point out") {
  const auto prior = hs::vectorised([](auto p) { return hs::beta_lpdf(p, 2, 2); });
  int outside = 0;
  const ScalarDensity plain = [&](double p) {
    return outside += p <= 0 || p >= 1 ? 1 : 0, 10 * std::log1p(-p);
  };
  const auto on_lanes =
      hs::vectorised([](auto p) { return hs::select(p < 0, hs::infinity, 10 * hs::log1p(-p)); });
  for (const hs::Fit& fit :
       {hs::sample(hs::Posterior{prior, plain}, 0.5, {.chains = 17, .seed = 8}),
        hs::sample(hs::Posterior{prior, on_lanes}, 0.5, {.seed = 8})}) {
    check_moments(fit, 0, 1.0 / 7, std::sqrt(24.0 / (14 * 14 * 15)));
    CHECK(fit.nan_count() == 0);
  }
  CHECK(outside == 0);
}

TEST_CASE("each lane is the scalar chain, through warm-up, jumps and constraints") {
  const auto density = [](const auto& x) {
    auto lp = hs::gamma_lpdf(x[0], 3, 1);
    for (hs::Index j = 1; j < x.size(); ++j) lp += hs::normal_lpdf(x[j], x[j - 1], 1);
    return lp;
  };
  const hs::Parameters start{{"scale", 1.0, hs::positive}, {"x", Eigen::VectorXd::Zero(5)}};
  for (const int chains : {16, 18, 21}) {  // full lanes; two lone chains more; lanes to spare
    const hs::Options options{.chains = chains, .warmup = 1000, .draws = 500, .seed = 9};
    const hs::Fit lanes = hs::sample(hs::vectorised(density), start, options);
    const hs::Fit scalars = hs::sample(Density(density), start, options);
    CHECK(lanes.acceptance_rate() == scalars.acceptance_rate());
    CHECK(lanes.acceptance_rate() > 0.4);  // so there were jumps
    CHECK((lanes.draws() - scalars.draws()).cwiseAbs().maxCoeff() < 1e-8);
  }
}
