// The default run needs no help, and says so only when it is right.
#include "support/exact.hpp"
#include "support/reference_posteriors.hpp"

namespace hs = hastings;
using Eigen::VectorXd;
using testing::check_moments;
using testing::Density;

namespace {

hs::Fit fit_from(const VectorXd& start, const Density& target, int seed, int chains = 16) {
  return hs::sample(target, start, {.chains = chains, .seed = seed});
}

/// A Gaussian random walk with steps of `gap`, stretched and shifted: x_j = mean_j + scale_j w_j.
void check_gaussian(const VectorXd& mean, const VectorXd& scale, double gap, int seed,
                    int chains = 16) {
  const hs::Index d = mean.size();
  const Density target = [&](const VectorXd& x) {
    const auto w = (x - mean).cwiseQuotient(scale);
    return -(w[0] * w[0] + ((w.tail(d - 1) - w.head(d - 1)) / gap).squaredNorm()) / 2;
  };
  const hs::Fit fit = fit_from(VectorXd::Zero(d), target, seed, chains);
  CAPTURE(d, gap, seed, chains);
  check_moments(fit, 0, mean[0], scale[0]);
  check_moments(fit, d - 1, mean[d - 1],
                scale[d - 1] * std::sqrt(1 + gap * gap * static_cast<double>(d - 1)));
  CHECK(fit.acceptance_rate() > 0.35);  // jumps are accepted only if the whole shape was learned
}

}  // namespace

TEST_CASE("scales from 1e-8 to 1e8") {
  for (const Eigen::Vector3d& sds :
       {Eigen::Vector3d{1e-6, 1, 1e7}, Eigen::Vector3d{1e8, 1e-8, 1e-8}}) {
    const hs::Fit fit = fit_from(
        VectorXd::Zero(3), [&](const VectorXd& x) { return hs::normal_lpdf(x, 0, sds); }, 1);
    for (hs::Index j = 0; j < 3; ++j) check_moments(fit, j, 0, sds[j]);
    CHECK((fit.sd().cwiseQuotient(sds).array() - 1).abs().maxCoeff() < 0.1);
  }
}

TEST_CASE("Gaussians of random scale, correlation and distance from the start") {
  hs::Stream<double> random(2);
  for (int trial = 0; trial < 24; ++trial) {
    VectorXd scale(2 + trial % 6);
    for (double& s : scale) s = std::pow(10, 16 * random.uniform() - 8);
    const VectorXd mean =
        std::pow(10, 4 * random.uniform()) * scale.cwiseProduct(random.normals(scale.size()));
    check_gaussian(mean, scale, std::pow(10, -5 * random.uniform()), trial,
                   trial % 4 == 0 ? 1 + trial / 4 : 16);
  }
}

TEST_CASE("forty correlated dimensions") {
  check_gaussian(VectorXd::Ones(40), VectorXd::Ones(40), 0.3, 3);
}

TEST_CASE("many dimensions keep their correlations only where those slow the walk") {
  const auto is_dropped = [](double correlation, bool only_one_pair) {
    Eigen::MatrixXd covariance =
        Eigen::MatrixXd::Constant(120, 120, only_one_pair ? 0 : correlation);
    covariance.diagonal().setOnes();
    covariance(1, 0) = correlation;
    const auto factor =
        hs::detail::Triangular::from_lower(hs::detail::cholesky(9 * covariance).value());
    const auto kept = hs::detail::without_weak_correlations(factor);
    if (kept.is_diagonal()) CHECK((kept.diagonal().array() - 3).abs().maxCoeff() < 1e-12);
    return kept.is_diagonal();
  };
  CHECK(is_dropped(0.02, false));
  CHECK(is_dropped(0.5, true));
  CHECK_FALSE(is_dropped(0.2, false));   // one long direction
  CHECK_FALSE(is_dropped(0.999, true));  // one narrow one

  // x[1] follows x[0] closely, among many that are independent.
  const Density target = [](const VectorXd& x) {
    return -(x[0] * x[0] + hs::square((x[1] - x[0]) / 0.02) + x.tail(108).squaredNorm()) / 2;
  };
  const hs::Fit fit = fit_from(VectorXd::Zero(110), target, 4);
  for (const hs::Index j : {0, 109}) check_moments(fit, j, 0, 1);
  CHECK(fit.warmup() + fit.draw_count() * fit.thin() < 400'000);
}

TEST_CASE("kinks, flat regions, steep walls and heavy tails, from far away or from a corner") {
  const auto check = [](const Density& target, double start, double mean, double sd) {
    const hs::Fit fit = fit_from(VectorXd::Constant(4, start), target, 4);
    for (hs::Index j = 0; j < 4; ++j) check_moments(fit, j, mean, sd);
  };
  check([](const VectorXd& x) { return hs::double_exponential_lpdf(x, 1e4, 1); }, 0, 1e4,
        std::sqrt(2));
  check([](const VectorXd& x) { return hs::uniform_lpdf(x, 0, 1200); }, 0, 600,
        1200 / std::sqrt(12));
  check([](const VectorXd& x) { return hs::gumbel_lpdf(x, 0, 1); }, -60, 0.5772157, 1.2825498);
  check([](const VectorXd& x) { return hs::student_t_lpdf(x, 10, 1e8, 1); }, 0, 1e8,
        std::sqrt(1.25));
}

TEST_CASE("dispersed chains find a second mode, and weigh it") {
  const Density target = [](const VectorXd& x) {
    return hs::log_mix(0.3, hs::normal_lpdf(x, 4, 1), hs::normal_lpdf(x, -4, 1));
  };
  check_moments(fit_from(VectorXd::Zero(3), target, 5), 0, -1.6, std::sqrt(17 - 1.6 * 1.6));
}

TEST_CASE("a learned walk is accepted at its optimal rate") {
  const Density target = [](const VectorXd& x) { return hs::normal_lpdf(x, 5, 0.01); };
  for (const int d : {1, 10}) {
    const hs::Fit fit =
        hs::sample(target, VectorXd::Zero(d), hs::Metropolis{hs::RandomWalk{}}, {.seed = 6});
    check_moments(fit, 0, 5, 0.01);
    CHECK(std::abs(fit.acceptance_rate() - (d == 1 ? 0.445 : 0.262)) < 0.05);
  }
}

TEST_CASE("a warm-up of any given length is spent exactly, and leaves a valid kernel") {
  const Density target = [](const VectorXd& x) { return hs::std_normal_lpdf(x); };
  for (const int warmup : {0, 1, 2, 7, 9, 33, 64, 100, 257, 3000}) {
    for (const int chains : {1, 3, 16}) {
      const hs::Fit fit = hs::sample(target, VectorXd::Zero(2),
                                     {.chains = chains, .warmup = warmup, .seed = warmup});
      CAPTURE(warmup, chains);
      CHECK(fit.warmup() == warmup);
      check_moments(fit, 1, 0, 1);
    }
  }
}

// Talts et al. (2018): a parameter drawn from the prior has a uniform rank among the posterior's
// draws.
TEST_CASE("simulation-based calibration of the default kernel") {
  constexpr int runs = 680;
  hs::Stream<double> random(7);
  Eigen::ArrayXXd counts = Eigen::ArrayXXd::Zero(17, 4);
  for (int run = 0; run < runs; ++run) {
    const Eigen::Vector3d truth{random.normal(), random.exponential(), random.uniform()};
    const VectorXd y = truth[0] + (truth[1] + truth[2]) * random.normals(4).array();
    const Density likelihood = [&](const VectorXd& p) {
      return hs::normal_lpdf(y, p[0], p[1] + p[2]);
    };
    const Density prior = [](const VectorXd& p) { return hs::std_normal_lpdf(p[0]) - p[1]; };
    const hs::Parameters start{
        {"mu", 0.0}, {"a", 1.0, hs::positive}, {"b", 0.5, hs::between(0, 1)}};
    const Eigen::MatrixXd draws =
        hs::sample(hs::Posterior{prior, likelihood}, start, {.draws = 1, .thin = 100, .seed = run})
            .draws();
    for (hs::Index j = 0; j < 3; ++j) ++counts((draws.col(j).array() < truth[j]).count(), j);
    int lower = 0;  // ranks of the likelihood catch a sampler that ignores the data
    for (const auto& draw : draws.rowwise())
      lower += likelihood(draw.transpose()) < likelihood(truth) ? 1 : 0;
    ++counts(lower, 3);
  }
  const double chi_square =
      ((counts - runs / 17.0).square() / (runs / 17.0)).colwise().sum().maxCoeff();
  CHECK(chi_square < 48);  // exceeded with probability 5e-5, on 16 degrees of freedom
}

#ifdef HASTINGS_REFERENCE_DIR
TEST_CASE("the reference posteriors converge under the defaults, and match") {
  for (const auto& [name, fit_model] : testing::reference_posteriors()) {
    const std::string folder = HASTINGS_REFERENCE_DIR "/posteriors/" + name;
    const hs::Fit fit = fit_model(testing::read_csv(folder + "/data.csv"), {.seed = 8});
    CAPTURE(name, fit);
    CHECK(fit.converged());
    CHECK(testing::worst_error(fit, testing::read_csv(folder + "/reference.csv")) < 4);
  }
}
#endif
