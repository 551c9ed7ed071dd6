// The estimators by themselves, their parts, and the variates that models make from normals.
#include <algorithm>
#include <functional>
#include <list>
#include <vector>

#include "support/catch.hpp"
#include "support/latent_models.hpp"

namespace {

using namespace testing;
using hs::Index;
using hs::infinity;
constexpr double missing = hs::not_a_number;

/// How many standard errors the mean of estimate / exact is from 1.
template <class Likelihood>
double bias(const Likelihood& likelihood, Index draws, double theta, double log_exact,
            Index repeats) {
  hs::FreshEstimates<Likelihood, double> fresh(likelihood, draws, 1);
  Eigen::ArrayXd ratios(repeats);
  for (double& ratio : ratios) ratio = std::exp(fresh(theta) - log_exact);
  const double error = std::sqrt((ratios - ratios.mean()).square().mean() / repeats);
  REQUIRE(error < 0.03);
  return std::abs(ratios.mean() - 1) / error;
}

TEST_CASE("the filter is unbiased, with or without missing observations") {
  Eigen::VectorXd y{{0.5, -0.3, 1.2, 2.0, 0.7}};
  CHECK(std::abs(kalman(Linear1{0.9}.matrix(), y).log_likelihood + 7.647581) < 1e-6);
  CHECK(bias(hs::ParticleFilter{y, on_lanes<Linear1>}, 10, 0.9, -7.647581, 100'000) < 4);
  CHECK(bias(hs::ParticleFilter{y, on_lanes<Linear1>}, 1, 0.9, -7.647581, 100'000) < 4);
  y[0] = y[2] = missing;
  CHECK(bias(hs::ParticleFilter{y, on_lanes<Linear1>}, 10, 0.9, -5.114044, 100'000) < 4);
  y.setConstant(missing);
  CHECK(hs::ParticleFilter{y, on_lanes<Linear1>}.run(0.9, 10, 1).log_likelihood == 0);

  Eigen::MatrixXd pairs = simulate(Linear2{0.4}.matrix(), 8, 1);
  pairs.row(3).setConstant(missing);
  const double exact = kalman(Linear2{0.4}.matrix(), pairs).log_likelihood;
  CHECK(bias(hs::ParticleFilter{pairs, on_lanes<Linear2>}, 50, 0.4, exact, 20'000) < 4);
}

TEST_CASE("filtered means are the Kalman filter's") {
  Eigen::MatrixXd y = simulate(Linear2{0.4}.matrix(), 10, 2);
  y.row(4).setConstant(missing);
  const hs::ParticleFilter filter{y, on_lanes<Linear2>};
  const Eigen::ArrayXXd exact = kalman(Linear2{0.4}.matrix(), y).means;
  Eigen::ArrayXXd sum = 0 * exact;
  Eigen::ArrayXXd squares = sum;
  for (int seed = 0; seed < 40; ++seed) {
    const Eigen::ArrayXXd error = filter.run(0.4, 5000, seed).means.array() - exact;
    sum += error;
    squares += error.square();
  }
  CHECK((sum.abs() / squares.sqrt()).maxCoeff() < 4);
  CHECK(squares.maxCoeff() / 40 < 0.01);
}

TEST_CASE("plain and vectorised models give the same estimates") {
  const auto y = simulate(Linear2{0.4}.matrix(), 12, 3);
  const hs::ParticleFilter plain{y.rowwise(), [](double a) { return Linear2{a}; }};
  const hs::ParticleFilter on_sixteen{y, on_lanes<Linear2>};
  const RandomEffects model(9);
  const hs::ImportanceSampler plain_sampler{9, model};
  const hs::ImportanceSampler lane_sampler{9, hs::vectorised(model)};
  const auto first = []<class L>(const L& sampler, Index n) {
    return hs::FreshEstimates<L, double>(sampler, n, 5)(0.3);
  };
  for (Index n = 1; n <= 35; ++n) {
    CHECK(std::abs(plain.run(0.4, n, n).log_likelihood - on_sixteen.run(0.4, n, n).log_likelihood) <
          1e-9);
    CHECK(std::abs(first(plain_sampler, n) - first(lane_sampler, n)) < 1e-9);
  }
}

/// Its state is the previous observation, and it rules out any that is more than 1 from that.
struct Echo {
  static double initial(double /*u*/) { return 0; }
  static double transition(Index /*t*/, double /*x*/, double /*u*/, double y) { return y; }
  static double log_observation(Index /*t*/, double x, double y) {
    if (std::abs(y - x) > 1) return -infinity;
    return std::log(0.5);
  }
};

TEST_CASE("a transition sees the previous observation, and an impossible one gives 0") {
  const std::list<int> y{1, 2, 1'000'000, 3};
  const hs::Filtered result = hs::ParticleFilter{y, [](double) { return Echo{}; }}.run(0, 5, 1);
  CHECK(result.means(1) == 1);
  CHECK(std::isnan(result.means(2)));
  CHECK(result.log_likelihood == -infinity);
  CHECK(result.zero_at == 2);
}

TEST_CASE("importance sampling and ABC are unbiased") {
  const RandomEffects model(3);
  const double exact = model.log_likelihood(0.2);
  CHECK(bias(model.posterior().likelihood, 5, 0.2, exact, 50'000) < 4);
  const auto of_two = hs::vectorised([&](double theta, Index t, const auto& u) {
    return model(theta, t, 0.6 * u[0] + 0.8 * u[1]) + (t == 0 ? -2000 : 1500);
  });
  CHECK(bias(hs::ImportanceSampler{3, hs::with_normals<2>(of_two)}, 21, 0.2, exact + 1000, 20'000) <
        4);

  const auto shifted = [](double theta, const Eigen::ArrayXd& u) { return theta + u[0]; };
  CHECK(bias(hs::Abc{1.0, 1, shifted, hs::GaussianKernel{0.5}}, 3, 0.2,
             hs::normal_lpdf(1.0, 0.2, std::sqrt(1.25)), 50'000) < 4);
  const auto pair = [](double, const Eigen::ArrayXd& u) { return Eigen::Vector2d(u); };
  CHECK(bias(hs::Abc{Eigen::Vector2d::Zero(), 2, pair, hs::HardKernel{0.5}}, 3, 0,
             std::log(-std::expm1(-0.125) / (std::numbers::pi / 4)), 50'000) < 4);
  CHECK_ERROR("returned 2 summaries, but 1",
              bias(hs::Abc{0.0, 2, pair, hs::HardKernel{1}}, 1, 0, 0, 1));
}

TEST_CASE("weights of -inf and NaN are exactly 0, and are never chosen") {
  for (Index n = 1; n <= 20; ++n) {
    for (const double bad : {-infinity, missing}) {
      hs::detail::Weights weights(n);
      CHECK_FALSE(weights.weigh<hs::Lanes>(7, [&](Index) { return hs::Lanes(bad); }));
      CHECK(weights.estimate().log_value == -infinity);
      CHECK(weights.estimate().nan_weights == (std::isnan(bad) ? n : 0));
      if (n == 1) continue;

      weights.restart();
      CHECK(weights.weigh<double>(0, [&](Index i) { return i == n / 2 ? bad : -3.0; }));
      CHECK(weights.values()[n / 2] == 0);
      CHECK(weights.estimate().nan_weights == (std::isnan(bad) ? 1 : 0));
      CHECK(std::abs(weights.estimate().log_value + 3 - std::log(1 - 1.0 / n)) < 1e-14);
      hs::detail::Resampler resampler(n);
      resampler.sort_by_value(Eigen::ArrayXd::Zero(32).eval().data());
      resampler.resample(weights.values(), 0.5);
      CHECK(std::ranges::count(resampler.ancestors(), n / 2) == 0);
    }
  }
}

TEST_CASE("resampling is systematic over the sorted particles, at any offset") {
  hs::Stream<double> stream(1);
  for (const Index n : {1, 2, 10, 12, 17, 48, 100, 129, 1000}) {
    for (const double offset : {0.0, 0.3, 1 - 0x1p-53, 1.0}) {
      const Eigen::ArrayXd x = 1e9 + stream.normals(n + 16).array();
      Eigen::ArrayXd weights = n <= 12 ? Eigen::ArrayXd::Constant(n, 0.1).eval()
                                       : stream.normals(n).array().max(0).eval();
      if (n > 10) {
        weights = (x.head(n) == x.head(n).minCoeff() || x.head(n) == x.head(n).maxCoeff())
                      .select(0.0, weights);
      }
      hs::detail::Resampler resampler(n);
      resampler.sort_by_value(x.data());
      resampler.resample(weights.data(), offset);
      Eigen::ArrayXd counts = Eigen::ArrayXd::Zero(n);
      double last = -infinity;
      for (const int ancestor : resampler.ancestors()) {
        REQUIRE((ancestor >= 0 && ancestor < n && weights[ancestor] > 0));
        REQUIRE(x[ancestor] > std::exchange(last, x[ancestor]) - 1e-3);  // keys drop low bits
        ++counts[ancestor];
      }
      CHECK((counts - weights * n / weights.sum()).abs().maxCoeff() < 1);
    }
  }
}

TEST_CASE("the network sorts every length") {
  hs::Stream<double> stream(2);
  for (Index n = 16; n <= 1100; n += 16) {
    Eigen::ArrayXi keys = (stream.normals(n) * (n % 32 == 0 ? 3 : 1e8)).cast<int>();
    Eigen::ArrayXi expected = keys;
    std::sort(expected.begin(), expected.end());
    hs::detail::sort_keys(keys.data(), n);
    CHECK((keys == expected).all());
  }
}

TEST_CASE("the Hilbert curve visits every cell, each next to the last") {
  using hs::detail::Keys;
  std::vector<Eigen::Array3i> cells(512, Eigen::Array3i::Constant(-9));
  for (int i = 0; i < 512; ++i) {
    const Eigen::Array3i cell{i % 8, i / 8 % 8, i / 64};
    cells.at(hs::detail::hilbert_index<3>({Keys{} + cell[0], Keys{} + cell[1], Keys{} + cell[2]},
                                          3)[0]) = cell;
  }
  for (std::size_t i = 1; i < 512; ++i) REQUIRE((cells[i] - cells[i - 1]).abs().sum() == 1);
}

/// Whether k is the quantile of Phi(u) among the counts up to `last`.
bool is_quantile(double k, double u, double last, const std::function<double(double)>& log_mass) {
  double beyond = 0;
  const double way = u > 0 ? 1 : -1;
  for (double i = k + way; i >= 0 && i <= last; i += way) beyond += std::exp(log_mass(i));
  const double tail = hs::Phi(-std::abs(u));
  return beyond <= tail * (1 + 1e-6) && tail <= (beyond + std::exp(log_mass(k))) * (1 + 1e-6);
}

TEST_CASE("variates are the quantiles of their normals") {
  for (double u = -7.03; u < 7; u += 0.37) {
    INFO(u);
    for (const double mean : {0.0, 1e-40, 0.3, 7.0, 49.0, 51.0, 900.0}) {
      CHECK(is_quantile(hs::to_poisson(u, mean), u, 2000,
                        [&](double k) { return hs::poisson_lpmf(k, mean); }));
    }
    for (const double n : {0, 1, 9, 150, 2000}) {
      for (const double p : {0.0, 1e-5, 0.3, 0.5, 0.9, 1.0}) {
        CHECK(is_quantile(hs::to_binomial(u, n, p), u, n,
                          [&](double k) { return hs::binomial_lpmf(k, n, p); }));
      }
    }
    // Either side of the switch to an expansion.
    CHECK(hs::to_poisson(u, 1e6) == hs::to_poisson(u, 1e6 + 1e-6));
    CHECK(std::abs(hs::to_gamma(u, 1e7, 1) - hs::to_gamma(u, 1e7 + 1e-6, 1)) < 0.01);

    CHECK(std::abs(hs::to_gamma(u, 1, 3) / hs::to_exponential(u, 3) - 1) < 1e-11);
    CHECK(std::abs(std::erfc(std::sqrt(hs::to_gamma(u, 0.5, 1))) / hs::Phi(-u) - 1) < 1e-10);
    for (const int shape : {3, 40, 900}) {  // a gamma's tails are sums of Poisson masses
      const double x = hs::to_gamma(u, shape, 1);
      double tail = 0;
      for (int k = u > 0 ? 0 : shape; k < (u > 0 ? shape : 2000); ++k) {
        tail += std::exp(hs::poisson_lpmf(k, x));
      }
      CHECK(std::abs(tail / hs::Phi(-std::abs(u)) - 1) < 1e-9);
    }
    CHECK(hs::to_gamma(u, 1e-3, 1) <= hs::to_gamma(u + 0.37, 1e-3, 1));
    CHECK(std::abs(-std::expm1(-hs::to_exponential(u, 1)) / hs::to_uniform(u) - 1) < 1e-12);
    CHECK(hs::all(hs::to_binomial(hs::Lanes(u), 150, 0.3) == hs::to_binomial(u, 150, 0.3)));
  }
  CHECK((hs::to_uniform(-50) > 0 && hs::to_uniform(50) < 1));
  for (const double bad :
       {hs::to_poisson(0, -1), hs::to_binomial(0, 2.5, 0.5), hs::to_gamma(0, 0, 1),
        hs::to_binomial(0, 2, 1.5), hs::to_exponential(0, 0), hs::to_poisson(missing, 1)}) {
    CHECK(std::isnan(bad));
  }
}

TEST_CASE("moves keep the auxiliaries standard normal, with the stated correlation") {
  constexpr Index n = 100'003;
  hs::AuxiliaryNoise noise(1);
  hs::Auxiliaries from(n);
  hs::Auxiliaries to(n);
  noise.fill(from.data(), n);
  const auto u = Eigen::ArrayXf::Map(from.data(), n);
  const auto v = Eigen::ArrayXf::Map(to.data(), n);
  const double error = 4 * std::sqrt(2.0 / n);
  for (const double rho : {0.0, 0.8}) {
    hs::CrankNicolson::from_sigma(std::sqrt(1 - rho * rho)).propose(from, to, noise);
    CHECK(std::abs(v.square().mean() - 1) < error);
    CHECK(std::abs((u * v).mean() - rho) < error);
  }
  int fresh = 0;
  for (int i = 0; i < 400; ++i) {
    hs::CrankNicolson{0.99}.with_fresh_share(0.25).propose(from, to, noise);
    fresh += (u * v).mean() < 0.5 ? 1 : 0;
  }
  CHECK(std::abs(fresh - 100) < 4 * std::sqrt(75.0));

  Eigen::ArrayXi changes = Eigen::ArrayXi::Zero(n);
  for (int i = 0; i < 100; ++i) {
    hs::BlockRefresh{7}.propose(from, to, noise);
    CHECK(std::abs((u != v).count() - n / 7) <= 1);
    changes += (u != v).cast<int>();
  }
  CHECK(changes.minCoeff() > 0);
}

TEST_CASE("bad settings are refused by name") {
  const RandomEffects model(3);
  for (const double rho : {1.0, 1 - 1e-12, -0.1, missing}) {
    CHECK_ERROR("rho is", hs::CrankNicolson{rho});
  }
  CHECK_ERROR("sigma_u is 0", hs::CrankNicolson::from_sigma(0));
  CHECK_ERROR("fresh share is 2", hs::CrankNicolson{}.with_fresh_share(2));
  CHECK_ERROR("0 blocks", hs::BlockRefresh{0});
  CHECK_ERROR("number of units is 0", hs::ImportanceSampler{0, model});
  CHECK_ERROR("number of draws is -1", hs::ImportanceSampler{3, model, -1});
  CHECK_ERROR("no observations", hs::ParticleFilter{std::vector<double>{}, on_lanes<Linear1>});
  CHECK_ERROR("particles is 0", hs::ParticleFilter{model.y, on_lanes<Linear1>}.run(0.5, 0, 1));
  CHECK_ERROR("radius is 0", hs::HardKernel{0});
}

}  // namespace
