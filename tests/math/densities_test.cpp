// Log densities against R's answers, for every kind of argument.
#include "hastings/math/densities.hpp"

#include <array>
#include <vector>

#include "support/lanes.hpp"

namespace {

namespace hs = hastings;
using hs::Lanes;
using hs::detail::lane;
using testing::check_close;
using testing::inf;
using testing::lanes_of;

#define LAW(name) #name, [](const auto&... arguments) { return hs::name(arguments...); }

/// The arguments of a law, followed by its value.
template <std::size_t N>
using Case = std::array<double, N + 1>;

template <std::size_t N, class Law, std::size_t... K>
void check_cases(Law law, const std::vector<Case<N>>& cases, std::index_sequence<K...> /*all*/) {
  // Neighbouring lanes hold different cases, so that a leak between them shows.
  const auto case_of = [&](int i) { return cases[i % cases.size()]; };
  std::array<Lanes, N> mixed{};
  for (std::size_t k = 0; k < N; ++k) mixed[k] = lanes_of([&](int i) { return case_of(i)[k]; });
  const Lanes together = law(mixed[K]...);

  for (int i = 0; i < hs::lane_count; ++i) {
    const Case<N> c = case_of(i);
    CAPTURE(c);
    check_close(law(c[K]...), c[N]);
    check_close(lane(together, i), c[N]);
    const auto last_as_lanes =
        std::make_tuple(std::conditional_t<K + 1 == N, Lanes, double>(c[K])...);
    check_close(lane(std::apply(law, last_as_lanes), i), c[N]);
    // Sixteen entries share the lanes, and three are left over.
    check_close(law(std::vector(19, c[K])...) / 19, c[N]);
  }
  for (std::size_t k = 0; k < N; ++k) {
    Case<N> c = cases[0];
    c[k] = hs::not_a_number;
    CAPTURE(k);
    CHECK(std::isnan(law(c[K]...)));
  }
}

template <std::size_t N, class Law>
void check_law(const char* name, Law law, const std::vector<Case<N>>& cases) {
  INFO(name);
  check_cases<N>(law, cases, std::make_index_sequence<N>{});
}

}  // namespace

TEST_CASE("continuous laws agree with R, and are right at their edges") {
  check_law<1>(LAW(std_normal_lpdf),
               {{0.3, -0.963938533204673}, {-40, -800.918938533205}, {inf, -inf}});
  check_law<3>(LAW(normal_lpdf),
               {{1, -2, 3, -2.51755082187278}, {inf, 0, 1, -inf}, {1, 0, -1, NAN}, {1, 1, 0, NAN}});
  check_law<3>(LAW(lognormal_lpdf), {{1.5, -2, 3, -2.74447495144349},
                                     {0, 0, 1, -inf},
                                     {-1, 0, 1, -inf},
                                     {inf, 0, 1, -inf},
                                     {-1, 0, -1, NAN}});
  check_law<4>(LAW(student_t_lpdf), {{1, 3, -2, 1.5, -3.10094967850608},
                                     {2, 17, 0, 1, -2.83541781251342},
                                     {2, 100000000000000, 0, 1, -2.91893853320466},
                                     {inf, 3, 0, 1, -inf},
                                     {1, -3, 0, 1, NAN}});
  check_law<3>(LAW(cauchy_lpdf),
               {{1, -2, 4, -2.97731134959771}, {1e+100, 0, 1, -461.661748484659}, {1, 0, -1, NAN}});
  check_law<3>(LAW(double_exponential_lpdf),
               {{1, 2, 3, -2.12509280256139}, {-inf, 0, 1, -inf}, {1, 0, -1, NAN}});
  check_law<3>(
      LAW(logistic_lpdf),
      {{1, -2, 3, -2.72513566370456}, {-1000, 0, 1, -1000}, {inf, 0, 1, -inf}, {1, 0, -1, NAN}});
  check_law<3>(
      LAW(gumbel_lpdf),
      {{1, -2, 3, -2.46649172983955}, {-inf, 0, 1, -inf}, {inf, 0, 1, -inf}, {1, 0, -1, NAN}});
  check_law<2>(LAW(exponential_lpdf), {{2, 3, -4.90138771133189},
                                       {0, 3, 1.09861228866811},
                                       {-1, 3, -inf},
                                       {1, -1, NAN},
                                       {1, 0, NAN}});
  check_law<3>(LAW(gamma_lpdf), {{2, 3.5, 1.5, -1.04897777256864},
                                 {0, 1, 2, 0.693147180559945},
                                 {0, 2, 2, -inf},
                                 {0, 0.5, 2, inf},
                                 {-1, 1, 2, -inf},
                                 {inf, 2, 2, -inf},
                                 {1, -0.5, 2, NAN},
                                 {-1, 2, -1, NAN}});
  check_law<3>(
      LAW(inv_gamma_lpdf),
      {{2, 3.5, 1.5, -3.65100803648825}, {0, 1, 2, -inf}, {inf, 1, 2, -inf}, {1, 2, -1, NAN}});
  check_law<2>(
      LAW(chi_square_lpdf),
      {{2, 5, -1.97783005103286}, {0, 2, -0.693147180559945}, {-1, 2, -inf}, {1, -1, NAN}});
  check_law<3>(LAW(weibull_lpdf), {{2, 3.5, 1.5, -1.17056490130824},
                                   {0, 1, 2, -0.693147180559945},
                                   {0, 2, 2, -inf},
                                   {-1, 1, 2, -inf},
                                   {inf, 2, 2, -inf},
                                   {1, -1, 2, NAN}});
  check_law<3>(LAW(pareto_lpdf), {{3, 2, 1.5, -1.30134484272219},
                                  {2, 2, 1.5, -0.287682072451781},
                                  {1, 2, 1.5, -inf},
                                  {3, 2, -1, NAN}});
  check_law<3>(LAW(beta_lpdf), {{0.3, 2.5, 14, -0.00182568624795287},
                                {0, 1, 3, 1.09861228866811},
                                {1, 3, 1, 1.09861228866811},
                                {0, 2, 2, -inf},
                                {1, 2, 0.5, inf},
                                {1.5, 1, 1, -inf},
                                {0.5, -0.5, 1, NAN}});
  check_law<3>(LAW(uniform_lpdf), {{1, -1, 3, -1.38629436111989},
                                   {3, -1, 3, -1.38629436111989},
                                   {4, -1, 3, -inf},
                                   {1, 3, -1, NAN}});
}

TEST_CASE("discrete laws agree with R, and are right at their edges") {
  check_law<2>(LAW(bernoulli_lpmf), {{1, 0.3, -1.20397280432594},
                                     {0, 0.3, -0.356674943938732},
                                     {0, 0, 0},
                                     {1, 0, -inf},
                                     {1, 1, 0},
                                     {0, 1, -inf},
                                     {2, 0.3, -inf},
                                     {1, 1.5, NAN},
                                     {0, -0.5, NAN}});
  check_law<2>(LAW(bernoulli_logit_lpmf), {{1, 0.3, -0.554355244468527},
                                           {0, 0.3, -0.854355244468527},
                                           {0, 1000, -1000},
                                           {1, inf, 0},
                                           {1, -inf, -inf},
                                           {2, 0, -inf}});
  check_law<3>(LAW(binomial_lpmf), {{3, 10, 0.4, -1.53715981920235},
                                    {2, 1000000000000, 1e-12, -1.69314718055945},
                                    {0, 5, 0, 0},
                                    {5, 5, 1, 0},
                                    {0, 0, 0.5, 0},
                                    {1, 5, 0, -inf},
                                    {6, 5, 0.5, -inf},
                                    {1.5, 5, 0.5, -inf},
                                    {5, 5, 2, NAN},
                                    {1, -5, 0.5, NAN}});
  check_law<3>(
      LAW(binomial_logit_lpmf),
      {{13, 30, -0.4, -1.98945852642873}, {0, 5, -inf, 0}, {5, 5, inf, 0}, {-1, 5, 0, -inf}});
  check_law<4>(LAW(beta_binomial_lpmf), {{3, 10, 1.5, 12, -2.51827003535555},
                                         {0, 0, 1, 2, 0},
                                         {11, 10, 1, 2, -inf},
                                         {3, 10, -1, 2, NAN}});
  check_law<2>(LAW(poisson_lpmf), {{3, 2.5, -1.54288727360559},
                                   {0, 0, 0},
                                   {1, 0, -inf},
                                   {-1, 2, -inf},
                                   {0.5, 2, -inf},
                                   {1, inf, -inf},
                                   {0, -1, NAN}});
  check_law<2>(LAW(poisson_log_lpmf), {{30, 2.5, -11.8407303095336},
                                       {0, -inf, 0},
                                       {1, -inf, -inf},
                                       {1, inf, -inf},
                                       {1, 1000, -inf}});
  check_law<3>(LAW(neg_binomial_lpmf),
               {{3, 2.5, 0.7, -1.92877111277103}, {-1, 2, 1, -inf}, {1, 2, -1, NAN}});
  check_law<3>(LAW(neg_binomial_2_lpmf), {{3, 2.5, 0.7, -2.42901265051},
                                          {3, 2.5, 40, -1.57626323495248},
                                          {3, 2.5, 1e+15, -1.54288727360559},
                                          {0, 0, 2, -0},
                                          {1, 0, 2, -inf},
                                          {1, -1, 2, NAN},
                                          {1, 1, -2, NAN}});
  check_law<3>(
      LAW(neg_binomial_2_log_lpmf),
      {{3, 2.5, 0.7, -2.83094337981153}, {0, -inf, 2, -0}, {1, inf, 2, -inf}, {-1, 0, 2, -inf}});
}

TEST_CASE("tail probabilities agree with R") {
  check_law<3>(LAW(normal_lcdf), {{1, -2, 3, -0.17275377902345},
                                  {-29, 0, 1, -424.78741990973},
                                  {31, 0, 1, -2.6952500812005e-211},
                                  {-500, 0, 1, -125007.133550632},
                                  {inf, 0, 1, 0},
                                  {1, 0, -1, NAN}});
  check_law<3>(LAW(lognormal_lcdf),
               {{1.5, -2, 3, -0.23740482577827}, {0, 0, 1, -inf}, {-1, 0, 1, -inf}});
  check_law<2>(LAW(exponential_lcdf), {{2, 3, -0.00248182936895953},
                                       {1e-30, 3, -67.9789405011533},
                                       {-1, 3, -inf},
                                       {inf, 3, -0},
                                       {1, -1, NAN}});
  check_law<3>(LAW(weibull_lcdf), {{2, 3.5, 1.5, -0.0669520432527098},
                                   {1e-30, 2, 2, -139.541399940763},
                                   {-1, 2, 2, -inf},
                                   {1, -1, 2, NAN}});
  check_law<3>(LAW(normal_lccdf), {{1, -2, 3, -1.84102164500926},
                                   {-29, 0, 1, -3.28978526670438e-185},
                                   {31, 0, 1, -484.853963627179},
                                   {-500, 0, 1, -0},
                                   {inf, 0, 1, -inf},
                                   {1, 0, -1, NAN}});
  check_law<3>(LAW(lognormal_lccdf),
               {{1.5, -2, 3, -1.55434360712862}, {0, 0, 1, 0}, {-1, 0, 1, 0}});
  check_law<2>(LAW(exponential_lccdf),
               {{2, 3, -6}, {1e-30, 3, -3e-30}, {-1, 3, 0}, {inf, 3, -inf}, {1, -1, NAN}});
  check_law<3>(
      LAW(weibull_lccdf),
      {{2, 3.5, 1.5, -2.73706794282489}, {1e-30, 2, 2, -2.5e-61}, {-1, 2, 2, 0}, {1, -1, 2, NAN}});
}

TEST_CASE("any argument may be a vector, which gives the sum") {
  const Eigen::Vector3d y{0.5, -1, 2};
  const std::vector<int> counts{0, 3, 1};
  const Eigen::MatrixXd X{{1, 2}, {1, -1}, {1, 0.5}};
  hs::Vector<Lanes> b(2);
  b << lanes_of([](int i) { return 0.1 * i; }), lanes_of([](int i) { return 1 + 0.05 * i; });

  const Lanes normal = hs::normal_lpdf(y, X * b, b[1]);
  const Lanes poisson = hs::poisson_lpmf(counts, (X * b).array().exp());
  const Lanes binomial = hs::binomial_logit_lpmf(counts, 4, b[0]);
  for (int i = 0; i < hs::lane_count; ++i) {
    const Eigen::VectorXd c = testing::chain_of(b, i);
    Eigen::Array3d sums = Eigen::Array3d::Zero();
    for (int n = 0; n < 3; ++n) {
      const double eta = X.row(n).dot(c);
      sums += Eigen::Array3d{hs::normal_lpdf(y[n], eta, c[1]), hs::poisson_log_lpmf(counts[n], eta),
                             hs::binomial_logit_lpmf(counts[n], 4, c[0])};
    }
    check_close(lane(normal, i), sums[0]);
    check_close(hs::normal_lpdf(y.transpose(), X * c, c[1]), sums[0]);
    check_close(lane(poisson, i), sums[1]);
    check_close(lane(binomial, i), sums[2]);
  }
  CHECK(hs::normal_lpdf(Eigen::VectorXd(), 0, 1) == 0);
  CHECK_ERROR("normal_lpdf: the length of one vector (3) differs from that of another (2)",
              hs::normal_lpdf(y, 0, b));
  CHECK_ERROR("beta_lpdf: the length", hs::beta_lpdf(0.5, counts, y.head(2)));
}

TEST_CASE("a long vector of any kind gives the sum of its terms") {
  const Eigen::VectorXd y = Eigen::VectorXd::LinSpaced(37, 1, 5);
  const Eigen::MatrixXd table = y.transpose().replicate(2, 1);
  const Eigen::VectorXi counts = y.cast<int>();
  double normal = 0;
  double poisson = 0;
  for (int i = 0; i < y.size(); ++i) {
    normal += hs::normal_lpdf(y[i], 2 * y[i], y[i]);
    poisson += hs::poisson_lpmf(counts[i], y[i]);
  }
  check_close(hs::normal_lpdf(y, 2 * y, table.row(1)), normal);
  check_close(hs::poisson_lpmf(counts, y), poisson);
}

TEST_CASE("the Dirichlet law is a chain of betas") {
  const Eigen::Vector3d alpha{2, 0.5, 3};
  const Eigen::Vector3d theta{0.2, 0.3, 0.5};
  const double expected =
      hs::beta_lpdf(0.2, 2, 3.5) + hs::beta_lpdf(0.3 / 0.8, 0.5, 3) - std::log(0.8);
  check_close(hs::dirichlet_lpdf(theta, alpha), expected);
  check_close(lane(hs::dirichlet_lpdf(theta.cast<Lanes>(), alpha), 5), expected);
  check_close(lane(hs::dirichlet_lpdf(theta, alpha.cast<Lanes>()), 5), expected);
  check_close(hs::dirichlet_lpdf(Eigen::Vector3d{0, 0, 1}, Eigen::Vector3d::Ones()), std::log(2));
  CHECK(hs::dirichlet_lpdf(2 * theta, alpha) == -inf);
  CHECK(hs::dirichlet_lpdf(Eigen::Vector3d{-1, 1, 1}, alpha) == -inf);
  CHECK(std::isnan(hs::dirichlet_lpdf(theta, -alpha)));
  CHECK_ERROR("theta (3) differs from that of alpha (2)", hs::dirichlet_lpdf(theta, alpha.head(2)));
}

TEST_CASE("the multivariate normal with a triangle of twos is a random walk") {
  for (const hs::Index n : {1, 5, 200}) {
    const Eigen::MatrixXd L = Eigen::MatrixXd::Constant(n, n, 2);
    const Eigen::VectorXd y = Eigen::VectorXd::LinSpaced(n, 1, 9).array().sin();
    const Eigen::VectorXd mu = Eigen::VectorXd::Constant(n, 0.3);
    const double expected =
        hs::normal_lpdf(y[0], 0.3, 2) + hs::normal_lpdf(y.tail(n - 1), y.head(n - 1), 2);
    check_close(hs::multi_normal_cholesky_lpdf(y, mu, L), expected);
    check_close(lane(hs::multi_normal_cholesky_lpdf(y.cast<Lanes>(), mu, L), 3), expected);
    check_close(lane(hs::multi_normal_cholesky_lpdf(y, mu, L.cast<Lanes>()), 3), expected);
    CHECK(std::isnan(hs::multi_normal_cholesky_lpdf(y, mu, -L)));
    CHECK_ERROR("columns of L", hs::multi_normal_cholesky_lpdf(y, mu, L.leftCols(n - 1)));
  }
}

TEST_CASE("categories count from 1") {
  const Eigen::Vector3d theta{0.2, 0.3, 0.5};
  const Eigen::Vector3d beta = theta.array().log() + 1000;
  const std::vector<int> seen{1, 3, 3};
  check_close(hs::categorical_lpmf(1, theta), std::log(0.2));
  check_close(lane(hs::categorical_lpmf(seen, theta.cast<Lanes>()), 0), std::log(0.05));
  check_close(hs::categorical_logit_lpmf(2, beta), std::log(0.3));
  check_close(lane(hs::categorical_logit_lpmf(seen, beta.cast<Lanes>()), 0), std::log(0.05));
  for (const double outside : {0.0, 4.0, 1.5}) CHECK(hs::categorical_lpmf(outside, theta) == -inf);
  CHECK(std::isnan(hs::categorical_lpmf(1, 2 * theta)));
}
