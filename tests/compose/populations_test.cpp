// Tempering and ensembles.
#include <array>
#include <functional>

#include "compose/models.hpp"
#include "support/exact.hpp"
#include "support/resume.hpp"

namespace hs = hastings;
using namespace testing;
using Values = Eigen::VectorXd;

namespace {

hs::Fit temper(const AnyPosterior& posterior, const hs::Parameters& start,
               const hs::Options& options = {.seed = 1}, const hs::Tempering<>& kernel = {}) {
  return hs::sample(posterior, start, kernel, options);
}

void check_evidence(const hs::Fit& fit, double exact, double precision) {
  const auto report = fit.report<hs::TemperingReport>();
  CAPTURE(report.log_z, report.log_z_error);
  CHECK(report.doubts_on_evidence().empty());
  CHECK(std::abs(report.log_z - exact) < 4.5 * report.log_z_error);
  CHECK(report.log_z_error < precision);
}

const hs::Parameters one_normal{{"x", 0.0}};
const std::function<double(hs::Stream<double>&)> draw_normal = [](auto& s) { return s.normal(); };

}  // namespace

TEST_CASE("tempering switches the labels of two exponentials, and finds their evidence") {
  const hs::Parameters& start = exponentials_start;
  const hs::Fit fit = temper(two_exponentials(), start)
                          .with_derived("sorted", hs::relabelled(start, "rate", "rate"))
                          .with_derived("weight", hs::relabelled(start, "w", "rate"));
  CHECK(fit.converged());
  check_mean(fit.chains("rate[1]"), 5.4716, 0.15);
  check_mean(fit.chains("rate[2]"), 5.4716, 0.15);
  check_mean(fit.chains("sorted[1]"), 1.0025, 0.005);
  check_mean(fit.chains("sorted[2]"), 9.9408, 0.07);
  check_mean(fit.chains("weight[1]"), 0.4981, 0.003);
  check_evidence(fit, -45.5881, 0.06);
}

TEST_CASE("tempering weighs separated modes of unequal width, from the lightest") {
  const hs::Index size = GENERATE(1, 2, 5, 10);
  const auto sds = GENERATE(std::array{0.6, 0.3, 0.45}, std::array{0.3, 0.6, 0.45});
  CAPTURE(size, sds[0]);
  const hs::Fit fit = temper(three_modes(sds), {{"x", Values::Constant(size, -5)}});
  CHECK(fit.converged());
  check_mean(fit.chains(0).array() < -2.5, 0.1, 0.012);
  check_mean(fit.chains(0).array() > 2.5, 0.3, 0.018);
  check_evidence(fit, 0, 0.08);
}

TEST_CASE("the ladder measures the barrier between two normals") {
  // From N(0, 8^2) to N(0, 0.008^2) it is (2 / pi) log 1000, which finite gaps underrate a little.
  const auto likelihood = any_model([](const auto& x) { return hs::normal_lpdf(x, 0, 0.008); });
  const hs::Fit fit = temper({wide_prior, likelihood}, one_normal);
  const auto report = fit.report<hs::TemperingReport>();
  CHECK(std::abs(report.rejection_rates.sum() / 4.398 - 0.97) < 0.06);
  CHECK(report.rejection_rates.maxCoeff() - report.rejection_rates.minCoeff() < 0.15);
  check_evidence(fit, hs::normal_lpdf(0.0, 0, 8), 0.06);
}

TEST_CASE("a likelihood that is 0 on much of the prior keeps its evidence") {
  const auto positive_part =
      any_model([](const auto& x) { return hs::select(x[0] > 8, 0.0, -hs::infinity); });
  const hs::Fit fit = temper({wide_prior, positive_part}, {{"x", 9.0}});
  check_mean(fit.chains(0), 8 * 1.525135, 0.12);
  check_evidence(fit, std::log(0.158655), 0.06);
}

TEST_CASE("a run without round trips has not converged") {
  const auto needle = any_model([](const auto& x) { return hs::normal_lpdf(x, 0, 1e-9); });
  const hs::Fit fit = temper({wide_prior, needle}, one_normal, {.draws = 3000, .seed = 1},
                             hs::Tempering{}.with_ladder({0, 1}));
  CHECK(fit.summary()[0].rhat < 1.01);
  CHECK_FALSE(fit.converged());
  CHECK_CONTAINS(testing::all_warnings(fit), "made 0 round trips");
  CHECK_FALSE(fit.report<hs::TemperingReport>().doubts_on_evidence().empty());
}

TEST_CASE("tempering refuses an improper prior and a bad ladder") {
  const auto flat = any_model([](const auto& x) { return hs::zero_like(x); });
  CHECK_ERROR("needs a proper prior", temper({flat, wide_prior}, one_normal));
  CHECK_ERROR("up to exactly 1", hs::Tempering{}.with_ladder({0, 0.5}));
  CHECK_ERROR("0.2 follows 0.5", hs::Tempering{}.with_ladder({0, 0.5, 0.2, 1}));
}

TEST_CASE("tempering spares the Hastings term, and keeps Gibbs draws to the posterior itself") {
  const Density prior = [](const Values& p) { return hs::normal_lpdf(p[1], 0, 1); };
  const Density likelihood = [](const Values& p) {
    return hs::gamma_lpdf(p[0], 3, 1) + hs::normal_lpdf(p[1], 3, std::sqrt(0.5));
  };
  const auto exact = [](const Values& /*p*/, auto& s) { return 2 + s.normal() / std::sqrt(3); };
  const hs::Cycle kernel{hs::Block{"x", hs::Metropolis{hs::MultiplicativeWalk{1}}},
                         hs::Gibbs{"y", exact}};
  const hs::Fit fit = hs::sample(
      hs::Posterior{prior, likelihood}, hs::Parameters{{"x", 1.0, hs::positive}, {"y", 0.0}},
      hs::Tempering{kernel}.with_ladder({0.5, 1}), {.draws = 10'000, .seed = 1});
  check_moments(fit, 0, 3, std::sqrt(3));
  check_moments(fit, 1, 2, 1 / std::sqrt(3));
  // The standard errors at the power 0.5 are about 0.015 and 0.003.
  const Eigen::MatrixXd means = fit.report<hs::TemperingReport>().means;
  CHECK(std::abs(means(0, 0) - 4) < 0.08);
  CHECK(std::abs(means(1, 0) - 1.5) < 0.02);
}

TEST_CASE("ensembles sample a target of any scales and correlations") {
  const auto kind = GENERATE(EitherMove::stretch, EitherMove::evolution);
  const hs::Fit fit = hs::sample(stretched_series, Values::Zero(5), ensemble(kind), {.seed = 1});
  for (int j = 0; j < 5; ++j) check_moments(fit, j, 0, std::pow(1e4, j - 2));
  check_mean(fit.chains(2).array() * fit.chains(3).array() / 1e4, 0.9, 0.05);
}

TEST_CASE("ensembles and tempering pass the invariance check, unless they are broken") {
  const auto normal = any_model([](const auto& x) { return -x.squaredNorm() / 2; });
  const auto draw = [](auto& s) { return Values(s.normals(3)); };
  const auto passes = [&](EitherMove::Kind kind) {
    return hs::check_invariance(normal, Values::Zero(3), ensemble(kind), draw).passed();
  };
  CHECK(passes(EitherMove::stretch));
  CHECK(passes(EitherMove::evolution));
  CHECK_FALSE(passes(EitherMove::uncorrected));

  const auto rest = any_model([](const auto& x) { return -x[0] * x[0] * 63 / 128; });
  const AnyPosterior posterior{wide_prior, rest};
  CHECK(hs::check_invariance(posterior, one_normal, hs::Tempering{}, draw_normal).passed());
}

TEST_CASE("a degenerate ensemble is an error that names the coordinate") {
  const auto run = [](const auto& kernel, const hs::Options& options = {}) {
    return hs::sample(stretched_series, Values::Zero(5), kernel, options);
  };
  hs::Stream<double> stream(1);
  Eigen::MatrixXd rows = stream.normals(50).reshaped(10, 5);
  rows.col(3) = 2 * rows.col(0) - rows.col(1);
  CHECK_ERROR("x[4] is a linear function", run(ensemble().starting_at(rows)));
  rows.col(2).setConstant(7);
  CHECK_ERROR("x[3] has one value in all 10 walkers", run(ensemble().starting_at(rows)));
  CHECK_ERROR("5 walkers can't explore x[4]", run(ensemble().with_walkers(5)));
  CHECK_ERROR("has 2.5 walkers", ensemble().with_walkers(2.5));
  CHECK_ERROR("max_bytes", run(ensemble().with_walkers(1e6), {.max_bytes = 1e9}));

  const auto on_a_line =
      any_model([](const auto& x) { return hs::select(x[1] == 0, -x[0] * x[0], -hs::infinity); });
  CHECK_ERROR("degenerate", hs::sample(on_a_line, Values::Zero(2), ensemble()));
}

TEST_CASE("an ensemble that started in a corner of its support can be extended") {
  const auto corner = any_model([](const auto& x) { return hs::exponential_lpdf(x, 1); });
  const testing::TemporaryFolder folder;
  for (const int draws : {10, 20}) {
    const hs::Options options{.chains = 4, .draws = draws, .seed = 1, .checkpoint = folder / "run"};
    CHECK(hs::sample(corner, Values::Zero(8), ensemble(), options).draw_count() == draws);
  }
}

TEST_CASE("ensembles and tempering resume with the same bytes") {
  testing::Calls calls;
  const auto counted = any_model([&](const auto& x) { return calls.count(), -x.squaredNorm(); });
  const hs::Options options{.chains = 17, .warmup = 1500, .draws = 1000, .seed = 1};
  testing::check_resumes(calls, options, [&](const hs::Options& these) {
    return hs::sample(counted, Values::Zero(2), ensemble(), these);
  });
  testing::check_resumes(calls, options, [&](const hs::Options& these) {
    return temper({wide_prior, counted}, {{"x", Values::Zero(4)}}, these);
  });
}
