// Rows, and both tall-data kernels: right where they can be, and not converged where they can't.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <numeric>
#include <sstream>
#include <vector>

#include "support/catch.hpp"
#include "support/regressions.hpp"

namespace hs = hastings;
using Eigen::VectorXd;
using hs::Index;
using testing::Family;
using testing::Regression;

#define FOR_BOTH_KERNELS(name) \
  TEMPLATE_TEST_CASE(name, "", hs::BootstrapMetropolis, hs::LittleBootstraps)

namespace {

std::vector<double> normals(Index n, std::uint64_t seed) {
  hs::Stream<double> stream(seed);
  std::vector<double> y(static_cast<std::size_t>(n));
  for (double& value : y) value = stream.normal();
  return y;
}

double mean_of(const std::vector<double>& y) {
  return std::accumulate(y.begin(), y.end(), 0.0) / static_cast<double>(y.size());
}

/// One parameter, in plain functions.
auto scalar_model(const std::vector<double>& y, std::function<double(double, double)> density,
                  double prior_sd = 100) {
  const auto row = [&y, density = std::move(density)](double x, std::size_t i) {
    return density(x, y[i]);
  };
  return hs::Posterior{[=](double x) { return -x * x / (2 * prior_sd * prior_sd); },
                       hs::Rows{y.size(), row}};
}

double unit_normal(double mu, double y) { return -(y - mu) * (y - mu) / 2; }

std::string warnings_of(const hs::Fit& fit) {
  std::string text;
  for (const std::string& warning : fit.warnings()) text += warning;
  return text;
}

void check_accuracy(const hs::Fit& fit, const testing::Moments& exact) {
  INFO(fit);
  CHECK(fit.converged());
  CHECK(exact.mean_error(fit.mean()) < 0.1);
  CHECK(exact.sd_error(fit.sd()) < 0.1);
  CHECK(exact.sd_error(fit.report<hs::BootstrapReport>().rescaled_sd) < 0.15);
}

testing::Moments scalar_moments(double mean, double sd) {
  return {VectorXd::Constant(1, mean), VectorXd::Constant(1, sd)};
}

Regression sorted_by_outcome(Regression data) {
  std::vector<Index> order(static_cast<std::size_t>(data.y.size()));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return data.y[a] < data.y[b]; });
  const Regression unsorted = data;
  Index i = 0;
  for (const Index from : order) {
    data.X.row(i) = unsorted.X.row(from);
    data.y[i++] = unsorted.y[from];
  }
  return data;
}

}  // namespace

TEST_CASE("Rows sum their function over 64-bit indices, and refuse a count that isn't one") {
  const auto index = [](double x, Index i) { return x * static_cast<double>(i); };
  for (const int n : {1, 1023, 1024, 1025, 5000}) CHECK(hs::Rows{n, index}(2.0) == n * (n - 1.0));
  const hs::Rows many{1e10, index};
  CHECK(many.sum(1.0, many.size() - 2, many.size()) == 2e10 - 3);
  CHECK_ERROR("number of rows is 0", hs::Rows{0, index});
  CHECK_ERROR("number of rows is -3", hs::Rows{-3, index});
  CHECK_ERROR("number of rows is 2.5", hs::Rows{2.5, index});
}

TEST_CASE("With no kernel named, Rows are sampled exactly") {
  const std::vector<double> y = normals(20, 1);
  const hs::Fit fit = hs::sample(scalar_model(y, unit_normal, 0.5), 0.0, {.seed = 1});
  const hs::SummaryRow row = fit.summary()[0];
  CHECK(fit.converged());
  CHECK_FALSE(fit.is_approximate());
  CHECK(std::abs(row.mean - mean_of(y) * 20 / 24) < 4 * row.mcse_mean);
  CHECK(std::abs(row.sd - 1 / std::sqrt(24)) < 4 * row.mcse_sd);
}

TEST_CASE("50 subsets of 1000 give a normal mean's sd, and raw draws ten times as wide") {
  const std::vector<double> y = normals(100'000, 2);
  const auto row =
      hs::vectorised([&](const auto& mu, std::size_t i) { return hs::normal_lpdf(y[i], mu, 1); });
  const hs::Posterior target{[](double /*mu*/) { return 0.0; }, hs::Rows{y.size(), row}};
  for (const bool with_replacement : {true, false}) {
    const hs::BootstrapMetropolis kernel{50, 1000, with_replacement};
    const hs::Fit fit = hs::sample(target, 0.0, kernel, {.seed = 2});
    check_accuracy(fit, scalar_moments(mean_of(y), std::sqrt(1e-5)));
    const auto report = fit.report<hs::BootstrapReport>();
    const hs::Statistics raw = hs::statistics(report.raw_draws.reshaped(fit.draw_count(), 16));
    CHECK(std::abs(raw.sd - std::sqrt(1e-3)) < 4 * raw.mcse_sd);
    CHECK(report.subsets == 50);
    CHECK(report.subset_size == 1000);
  }
}

TEST_CASE("The penalty removes the width that noise adds, and the MCSE allows for shared noise") {
  const std::vector<double> y = normals(20'000, 3);
  const auto run = [&](bool penalty) {
    const hs::BootstrapMetropolis kernel{.subsets = 1, .subset_size = 100, .penalty = penalty};
    return hs::sample(scalar_model(y, unit_normal), 0.0, kernel, {.draws = 6000, .seed = 3});
  };
  const hs::Fit fit = run(true);
  const hs::SummaryRow row = fit.summary()[0];
  const double sd = 1 / std::sqrt(20'000);
  CHECK(std::abs(fit.report<hs::BootstrapReport>().rescaled_sd[0] - sd) < 4 * row.mcse_sd);
  CHECK(row.mcse_mean > 1.3 * hs::mcse_mean(fit.chains(0)));
  CHECK(run(false).report<hs::BootstrapReport>().rescaled_sd[0] - sd > 4 * row.mcse_sd);
}

FOR_BOTH_KERNELS("Regressions match the full posterior, shuffled or sorted by outcome") {
  for (const Family family : {Family::normal, Family::logistic, Family::poisson}) {
    const Regression data(family, 100'000, 3, 4);
    const Regression sorted = sorted_by_outcome(data);
    const testing::Moments exact = data.exact();
    check_accuracy(hs::sample(data.posterior(), data.start(), TestType{}, {.seed = 4}), exact);
    check_accuracy(hs::sample(sorted.posterior(), data.start(), TestType{}, {.seed = 5}), exact);
  }
}

FOR_BOTH_KERNELS("A trend in time is found from rows, and from blocks with a short last one") {
  Regression data(Family::normal, 100'003, 2, 6);
  for (Index i = 0; i < data.y.size(); ++i) {
    const double time = 1e-5 * static_cast<double>(i);
    data.y[i] += data.truth[1] * (time - data.X(i, 1));
    data.X(i, 1) = time;
  }
  for (const int block_size : {1, 10}) {
    const TestType kernel{.block_size = block_size};
    check_accuracy(hs::sample(data.posterior(), data.start(), kernel, {.seed = 6}), data.exact());
  }
}

FOR_BOTH_KERNELS("A prior as strong as the data counts once") {
  const std::vector<double> y = normals(20'000, 7);
  const auto target = scalar_model(
      y, [](double mu, double value) { return unit_normal(mu, value + 1); }, 1 / std::sqrt(20'000));
  const hs::Fit fit = hs::sample(target, 0.0, TestType{}, {.seed = 7});
  check_accuracy(fit, scalar_moments((mean_of(y) + 1) / 2, 1 / std::sqrt(40'000)));
}

FOR_BOTH_KERNELS("Constrained parameters match their conjugate posteriors") {
  constexpr Index n = 60'000;
  // Row i is in category 0, 1, 1, 2, 2, 2 in turn, and has waited for 0.25 or 0.75.
  const auto row = hs::vectorised([](const auto& p, Index i) {
    const Index category = i % 6 == 0 ? 0 : i % 6 < 3 ? 1 : 2;
    return hs::log(p[1 + category]) + hs::exponential_lpdf(i % 2 == 0 ? 0.25 : 0.75, p[0]);
  });
  const hs::Posterior target{[](const VectorXd& p) { return -p[0]; }, hs::Rows{n, row}};
  const hs::Parameters start{{"rate", 1.0, hs::positive},
                             {"share", Eigen::Vector3d::Constant(1.0 / 3), hs::simplex}};
  const Eigen::Array3d share = (n / 6.0 * Eigen::Array3d(1, 2, 3) + 1) / (n + 3);
  testing::Moments exact{VectorXd(4), VectorXd(4)};
  exact.mean << (n + 1) / (n / 2.0 + 1), share;
  exact.sd << std::sqrt(n + 1) / (n / 2.0 + 1), (share * (1 - share) / (n + 4)).sqrt();
  check_accuracy(hs::sample(target, start, TestType{}, {.seed = 8}), exact);
}

FOR_BOTH_KERNELS("Subsets grow to suit a rare outcome") {
  const Regression data(Family::logistic, 400'000, 2, 9, -7);
  const hs::Fit fit = hs::sample(data.posterior(), data.start(), TestType{}, {.seed = 9});
  check_accuracy(fit, data.exact());
  CHECK(fit.report<hs::BootstrapReport>().subset_size >= 4000);  // 1000 rows hold 1.5 events
}

TEST_CASE("Multinomial weights add the sampling variance, which a wrong model misses") {
  for (const double noise : {1.0, 3.0}) {
    Regression data(Family::normal, 30'000, 1, 10, 0);
    data.y *= noise;
    const hs::LittleBootstraps kernel{.weights = hs::BagWeights::multinomial};
    const hs::Fit fit = hs::sample(data.posterior(), data.start(), kernel, {.seed = 10});
    const hs::SummaryRow row = fit.summary()[0];
    INFO(fit);
    CHECK(fit.converged());
    CHECK(data.exact().mean_error(fit.mean()) < 0.1);
    CHECK(std::abs(row.sd - std::sqrt((1 + noise * noise) / 30'000)) < 4 * row.mcse_sd);
  }
}

FOR_BOTH_KERNELS("The fit is not converged where the approximation fails") {
  const hs::Options options{.seed = 11};
  SECTION("few rows") {
    const std::vector<double> y = normals(200, 11);
    CHECK_CONTAINS(warnings_of(hs::sample(scalar_model(y, unit_normal), 0.0, TestType{}, options)),
                   "at least 10000 rows");
  }
  SECTION("a predictor that 12 rows have") {
    Regression data(Family::logistic, 100'000, 3, 12);
    data.X.col(2).setZero();
    data.X.col(2).head(12).setOnes();
    CHECK_FALSE(hs::sample(data.posterior(), data.start(), TestType{}, options).converged());
  }
  SECTION("a skewed posterior, which every subset shows alike") {
    const std::vector<double> y(10'000, 4e-4);
    const auto events = [](double x, double count) { return count * (x - std::exp(x)); };
    CHECK_FALSE(hs::sample(scalar_model(y, events), 0.0, TestType{}, options).converged());
  }
  SECTION("two modes") {
    const std::vector<double> y = normals(10'000, 13);
    const auto mirrored = [](double x, double value) { return unit_normal(x * x, value + 4); };
    CHECK_FALSE(hs::sample(scalar_model(y, mirrored), 0.0, TestType{}, options).converged());
  }
  SECTION("an edge that the largest row sets") {
    std::vector<double> y = normals(10'000, 14);
    for (double& value : y) value = hs::Phi(value);
    const auto uniform = [](double x, double value) { return hs::uniform_lpdf(value, -1e-9, x); };
    CHECK_FALSE(hs::sample(scalar_model(y, uniform), 2.0, TestType{}, options).converged());
  }
}

TEST_CASE("The check measures a log-gamma posterior's skewness") {
  const std::vector<double> y(10'000, 25e-4);
  const auto events = [](double x, double count) { return count * (x - std::exp(x)); };
  const hs::Fit fit = hs::sample(scalar_model(y, events), 0.0, hs::LittleBootstraps{}, {.seed = 1});
  CHECK(std::abs(fit.report<hs::BootstrapReport>().check.skewness - 0.2) < 0.01);
  CHECK_CONTAINS(warnings_of(fit), "skewed by 0.2");
}

TEST_CASE("Where the posterior is slightly skewed, recentring finds its mean and correlations") {
  // The intercept's mean leaves its mode mostly through the other coefficients' widths.
  const Regression data(Family::poisson, 100'000, 8, 19, -5.5);
  const hs::Fit fit =
      hs::sample(data.posterior(), data.start(), hs::LittleBootstraps{}, {.seed = 19});
  CHECK(data.exact().mean_error(fit.mean()) < 0.04);
  CHECK(data.exact().sd_error(fit.sd()) < 0.02);
}

FOR_BOTH_KERNELS("Without recentring, the fit says how far off it is") {
  const Regression data(Family::logistic, 100'000, 4, 15);
  const hs::Fit fit =
      hs::sample(data.posterior(), data.start(), TestType{.recentre = false}, {.seed = 15});
  const auto report = fit.report<hs::BootstrapReport>();
  CHECK(fit.mean().isApprox(report.rescaled_mean, 1e-12));
  CHECK_CONTAINS(warnings_of(fit), "sds from the mode");
  for (Index j = 0; j < 4; ++j) {
    CHECK(std::abs(fit.mean()[j] - data.exact().mean[j]) < 4 * fit.summary()[j].mcse_mean);
  }
}

FOR_BOTH_KERNELS("Options hold, and threads change no byte") {
  const Regression data(Family::normal, 50'000, 2, 16);
  for (const int chains : {3, 18}) {
    hs::RunningMoments moments;
    hs::Options options{.chains = chains, .draws = 37, .thin = 2, .seed = 16};
    options.derived.emplace_back("sum", [](const VectorXd& b) { return b.sum(); });
    const hs::Fit alone = hs::sample(data.posterior(), data.start(), TestType{}, options);
    options.threads = 3;
    options.sinks.emplace_back(moments);
    const hs::Fit shared = hs::sample(data.posterior(), data.start(), TestType{}, options);
    CHECK(alone.draws() == shared.draws());
    CHECK(alone.draws().rows() == 37 * chains);
    CHECK(alone.thin() == 2);
    CHECK(alone.chains("sum").isApprox(alone.chains(0) + alone.chains(1)));
    CHECK(moments.count() == 37 * chains);
    CHECK(moments.mean().isApprox(alone.mean(), 1e-12));
  }
}

FOR_BOTH_KERNELS("A hint of where the rows are stored changes no byte, and has to fit them") {
  const Regression data(Family::normal, 10'000, 2, 20);
  const Eigen::MatrixXd by_column = data.X;
  const auto plain = data.posterior();
  const auto& rows = plain.likelihood;
  const hs::Posterior hinted{plain.log_prior,
                             rows.stored_in(data.X, data.y, by_column, normals(30'000, 20))};
  const hs::Options options{.draws = 50, .seed = 20};
  CHECK(hs::sample(hinted, data.start(), TestType{}, options).draws() ==
        hs::sample(plain, data.start(), TestType{}, options).draws());
  CHECK_ERROR("matrix of 2 rows, for 10000", rows.stored_in(data.X.transpose()));
  CHECK_ERROR("7 elements", rows.stored_in(normals(7, 20)));
}

TEST_CASE("The fit says that it is approximate, and how many rows it read") {
  std::atomic<std::int64_t> calls = 0;
  const std::vector<double> y = normals(20'000, 17);
  const auto row = hs::vectorised([&](const auto& mu, std::size_t i) {
    ++calls;
    return hs::normal_lpdf(y[i], mu, 1);
  });
  const hs::Posterior target{[](double /*mu*/) { return 0.0; }, hs::Rows{y.size(), row}};
  const hs::Fit fit = hs::sample(target, 0.0, hs::LittleBootstraps{}, {.seed = 17});
  CHECK(fit.is_approximate());
  CHECK(fit.report<hs::BootstrapReport>().rows_read == calls);
  std::ostringstream text;
  text << fit;
  CHECK_CONTAINS(text.str(), "Approximate: little bootstraps on 10 bags of 2000 rows");
  CHECK_CONTAINS(text.str(), std::to_string(calls) + " rows");
}

TEST_CASE("NaNs are counted, and bad settings and starts are refused by name") {
  const std::vector<double> y = normals(10'000, 18);
  const auto target = scalar_model(
      y, [](double mu, double value) { return mu > 0.1 ? NAN : unit_normal(mu, value); });
  const auto run = [&](const auto& kernel, double start = 0) {
    return hs::sample(target, start, kernel, {.draws = 200, .seed = 18});
  };
  CHECK_CONTAINS(warnings_of(run(hs::BootstrapMetropolis{})), "was NaN at");
  CHECK_ERROR("NaN at the start, x = 1", run(hs::BootstrapMetropolis{}, 1));
  CHECK_ERROR("NaN at the start, x = 1", run(hs::LittleBootstraps{}, 1));
  CHECK_ERROR("subsets is 0", run(hs::BootstrapMetropolis{.subsets = 0}));
  CHECK_ERROR("subset_size is 10001", run(hs::BootstrapMetropolis{.subset_size = 10'001}));
  CHECK_ERROR("block_size is 0", run(hs::BootstrapMetropolis{.block_size = 0}));
  CHECK_ERROR("at least 2 rows or blocks", run(hs::BootstrapMetropolis{.block_size = 10'000}));
  CHECK_ERROR("bags is 1.5", run(hs::LittleBootstraps{.bags = 1.5}));
  CHECK_ERROR("exponent is 1.1", run(hs::LittleBootstraps{.exponent = 1.1}));

  const Regression data(Family::normal, 10'000, 1, 18);
  const hs::Parameters whole{{"k", 0.0, hs::integer()}};
  CHECK_ERROR("discrete parameters", hs::sample(data.posterior(), whole, hs::LittleBootstraps{}));
}
