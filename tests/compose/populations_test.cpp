// Tempering and ensembles.
#include <array>
#include <functional>
#include <vector>

#include "hastings/compose.hpp"
#include "support/exact.hpp"
#include "support/resume.hpp"

namespace hs = hastings;
using testing::check_mean;
using testing::check_moments;
using testing::Density;
using Values = Eigen::VectorXd;

namespace {

/// A vectorised target whose type doesn't depend on the model.
struct AnyModel {
  template <class Function>
  explicit AnyModel(Function function) : plain(function), on_lanes(function) {}

  double operator()(const Values& x) const { return plain(x); }
  hs::Lanes operator()(const Eigen::VectorX<hs::Lanes>& x) const { return on_lanes(x); }

  Density plain;
  std::function<hs::Lanes(const Eigen::VectorX<hs::Lanes>&)> on_lanes;
};

auto any_model(auto function) { return hs::vectorised(AnyModel(function)); }

using AnyPosterior = hs::Posterior<hs::Vectorised<AnyModel>, hs::Vectorised<AnyModel>>;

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

const auto wide_prior = any_model([](const auto& x) { return hs::normal_lpdf(x, 0, 8); });

/// Masses of 0.1, 0.3 and 0.6 at -5, 5 and 0 in every coordinate, so that Z is 1.
AnyPosterior three_modes(std::array<double, 3> sds) {
  return {wide_prior, any_model([=](const auto& x) {
            return hs::log_sum_exp(hs::log_sum_exp(std::log(0.1) + hs::normal_lpdf(x, -5, sds[0]),
                                                   std::log(0.3) + hs::normal_lpdf(x, 5, sds[1])),
                                   std::log(0.6) + hs::normal_lpdf(x, 0, sds[2])) -
                   hs::normal_lpdf(x, 0, 8);
          })};
}

const hs::Parameters one_normal{{"x", 0.0}};
const std::function<double(hs::Stream<double>&)> draw_normal = [](auto& s) { return s.normal(); };

// An AR(1) series of correlation 0.9, whose sds run over 16 powers of ten.
const auto stretched_series = any_model([](const auto& x) {
  auto lp = -x[0] * x[0] * 1e16 / 2;
  for (int j = 1; j < 5; ++j) {
    lp -= hs::square((x[j] - 0.9e4 * x[j - 1]) * std::pow(1e4, 2 - j)) / 0.38;
  }
  return lp;
});

/// Makes one move only, so that one type of ensemble serves for all.
struct EitherMove {
  enum Kind { stretch, evolution, uncorrected } kind;

  auto propose(const auto& from, const auto& a, const auto& b, auto& to, auto& stream) const {
    if (kind == evolution) return hs::DifferentialEvolution().propose(from, a, b, to, stream);
    return hs::Stretch().propose(from, a, b, to, stream) * (kind == stretch ? 1.0 : 0.0);
  }
};

auto ensemble(EitherMove::Kind kind = EitherMove::stretch) {
  return hs::Ensemble{EitherMove{kind}, EitherMove{kind}};
}

}  // namespace

TEST_CASE("tempering switches the labels of two exponentials, and finds their evidence") {
  std::vector<double> y;
  for (const double rate : {1.0, 10.0}) {
    for (int i = 0; i < 100; ++i) y.push_back(-std::log1p(-(i + 0.5) / 100) / rate);
  }
  const hs::Parameters start{{"w", Eigen::Vector2d{0.5, 0.5}, hs::simplex},
                             {"rate", Eigen::Vector2d{1, 10}, hs::positive}};
  const auto prior = any_model([](const auto& p) { return hs::lognormal_lpdf(p.tail(2), 0, 2); });
  const auto likelihood = any_model([&](const auto& p) {
    const auto first = hs::log(p[0] * p[2]);
    const auto second = hs::log(p[1] * p[3]);
    auto lp = hs::zero_like(p);
    for (const double v : y) lp += hs::log_sum_exp(first - p[2] * v, second - p[3] * v);
    return lp;
  });
  const hs::Fit fit = temper({prior, likelihood}, start)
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
  const hs::Fit fit =
      hs::sample(hs::Posterior{prior, likelihood}, hs::Parameters{{"x", 1.0, hs::positive}, {"y", 0.0}},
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
