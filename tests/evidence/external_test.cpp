// The evidence from draws that another sampler made.
#include "evidence/checks.hpp"

namespace hs = hastings;

using Eigen::MatrixXd;
using hs::Index;
using testing::check_right;
using testing::KnownModel;
using testing::normal_draws;

TEST_CASE("errors allow for autocorrelation", "[evidence]") {
  const auto target = [](double x) { return hs::logistic_lpdf(x, 0, 1); };
  constexpr int runs = 100;
  double squares[2] = {};
  for (int run = 0; run < runs; ++run) {
    MatrixXd draws = normal_draws(8000, 1, run);
    for (Index i = 1; i < draws.size(); ++i)
      draws(i) = 0.9 * draws(i - 1) + std::sqrt(0.19) * draws(i);
    const hs::ExternalDraws chain{draws.unaryExpr([](double z) { return hs::logit(hs::Phi(z)); })};
    int k = 0;
    for (const auto& z :
         {hs::evidence(target, chain), hs::truncated_harmonic_mean(target, chain)}) {
      squares[k++] += hs::square(z.log_z() / z.std_error());
    }
  }
  for (const double sum : squares) CHECK(std::abs(sum - runs) < 4 * std::sqrt(2 * runs));
}

TEST_CASE("with no target, an ellipsoid across a valley is not trusted", "[evidence]") {
  hs::ExternalDraws external{.draws = normal_draws(8000, 1), .chains = 4};
  external.log_density.resize(8000);
  for (hs::Index i = 0; i < 8000; ++i) {
    external.log_density[i] = hs::std_normal_lpdf(external.draws(i, 0)) - std::numbers::ln2;
    external.draws(i, 0) += i % 2 == 0 ? 20 : -20;
  }
  CHECK_FALSE(hs::truncated_harmonic_mean(external).reliable());
  const hs::Evidence learnt = hs::evidence(external);
  CHECK(std::abs(learnt.log_z()) < 4 * learnt.std_error());
}

TEST_CASE("draws and log densities from another sampler are enough", "[evidence]") {
  // theta ~ Exp(1), and a likelihood of exp(-theta / 5).
  const KnownModel model{"external", testing::flat(), testing::flat(), {}, -std::log(1.2)};
  hs::Stream<double> stream(1);
  hs::ExternalDraws external{.draws = MatrixXd(8000, 1), .chains = 4};
  for (double& x : external.draws.reshaped()) x = stream.exponential() / 1.2;
  external.log_likelihood = -external.draws / 5;
  external.log_density = external.log_likelihood - external.draws;
  for (int declared = 0; declared < 2; ++declared) {
    check_right(model, hs::evidence(external));
    check_right(model, hs::truncated_harmonic_mean(external));
    check_right(model, hs::harmonic_mean(external));
    external.parameters = {{"theta", 1.0, hs::positive}};
  }

  external.log_likelihood[7] = hs::not_a_number;
  CHECK_ERROR("log_likelihood[7] is nan", hs::harmonic_mean(external));
  external.log_density.resize(0);
  CHECK_ERROR("log_density has 0 values", hs::evidence(external));
  external.draws(5) = -1;
  CHECK_ERROR("theta is -1 in row 5", hs::evidence(external));
  external.chains = 3;
  CHECK_ERROR("chains is 3", hs::evidence(external));
}

TEST_CASE("repeated draws are evaluated once", "[evidence]") {
  const MatrixXd distinct = normal_draws(1000, 1);
  MatrixXd draws(4000, 1);
  for (Index i = 0; i < draws.size(); ++i) draws(i) = distinct(i / 4);
  int calls = 0;
  const auto target = [&](double x) { return ++calls, -x * x / 2; };
  CHECK(hs::evidence(target, hs::ExternalDraws{draws}, {.proposals = 101}).reliable());
  CHECK(calls == 2 * (500 + 101));
}
