// The integral of a prior, against closed forms.
#include <functional>
#include <hastings/hastings.hpp>
#include <numbers>

#include "evidence/models.hpp"
#include "support/catch.hpp"

namespace hs = hastings;

namespace {

using Eigen::VectorXd;
using hs::Index;
using Prior = std::function<double(const VectorXd&)>;
constexpr double pi = std::numbers::pi;
constexpr double ln2 = std::numbers::ln2;

/// Values that are all different, as a draw's are.
VectorXd spread(Index size, double from = -0.7, double to = 1.3) {
  return VectorXd::LinSpaced(size, from, to);
}

void check(const char* name, const Prior& prior, const hs::Parameters& at, double exact = 0,
           double largest_error = 1e-3) {
  INFO(name);
  const auto found = testing::prior_integral(prior, at);
  CHECK(found.doubts.empty());
  CHECK(std::abs(found.value - exact) <= 4 * found.error + 1e-9);
  CHECK(found.error < largest_error);
}

void check_improper(const char* name, const Prior& prior, const hs::Parameters& at) {
  INFO(name);
  const auto found = testing::prior_integral(prior, at);
  CHECK_CONTAINS(found.doubts.empty() ? "" : found.doubts[0], "improper");
}

double flat(const VectorXd& /*x*/) { return 0; }
double within(bool is_inside, double value = 0) { return is_inside ? value : -hs::infinity; }

hs::Parameters hierarchy(Index groups) {
  return {{"mu", 0.4}, {"tau", 0.8, hs::positive}, {"theta", spread(groups)}};
}
double hyperprior(const VectorXd& x) {
  return hs::normal_lpdf(x[0], 0, 5) + hs::cauchy_lpdf(x[1], 0, 5);
}
auto groups(const VectorXd& x) { return x.tail(x.size() - 2); }

}  // namespace

TEST_CASE("independent priors of any width, tail and bound are integrated", "[evidence]") {
  const hs::Parameters one{{"x", 0.3}};
  const hs::Parameters scale{{"x", 0.3, hs::positive}};
  const hs::Parameters many{{"x", spread(100)}};
  for (const double sd : {1e-8, 1.0, 1e12}) {
    check(
        "normal", [&](auto& x) { return -hs::square(x[0] / sd) / 2; }, {{"x", 0.3 * sd}},
        std::log(sd * std::sqrt(2 * pi)), 1e-6);
  }
  check(
      "far", [](auto& x) { return hs::normal_lpdf(x[0], 1000, 2); }, one);
  check(
      "wide", [](auto& x) { return hs::normal_lpdf(x, 0, 1e6); }, many, 0, 1e-5);
  check(
      "Cauchy", [](auto& x) { return hs::cauchy_lpdf(x, 0, 2.5); }, many, 0, 1e-5);
  check(
      "Laplace", [](auto& x) { return hs::double_exponential_lpdf(x, 1, 3); }, many);
  check(
      "box", [](auto& x) { return hs::uniform_lpdf(x, -10, 10); }, many);
  check(
      "t(0.05)", [](auto& x) { return hs::student_t_lpdf(x, 0.05, 0, 1); }, one);
  check(
      "half-Cauchy", [](auto& x) { return hs::cauchy_lpdf(x, 0, 5); }, scale, -ln2);
  check(
      "vague gamma", [](auto& x) { return hs::gamma_lpdf(x, 0.001, 0.001); }, scale);
  check(
      "vague inverse gamma", [](auto& x) { return hs::inv_gamma_lpdf(x, 0.001, 0.001); }, scale);
  check(
      "pole at an edge", [](auto& x) { return hs::gamma_lpdf(x, 0.5, 1); }, one);
  check("U-shaped", [](auto& x) { return hs::beta_lpdf(x, 0.1, 0.1); },
        {{"p", 0.3, hs::between(0, 1)}});
  check("flat", flat, {{"x", 3.0, hs::between(2, 5)}}, std::log(3));
  check("simplex", flat, {{"w", Eigen::Vector4d{0.1, 0.2, 0.3, 0.4}, hs::simplex}}, -std::log(6));
  const auto mixture = [](double mean, double sd) {
    return [=](const VectorXd& x) {
      return hs::log_mix(0.5, hs::normal_lpdf(x[0], 0, 1), hs::normal_lpdf(x[0], mean, sd));
    };
  };
  check("two modes", mixture(100, 1), one);
  check("spike", mixture(0, 1e-6), one);
  check("slab", mixture(0, 1e6), one);
}

TEST_CASE("hierarchical priors are integrated, up to 100 dimensions", "[evidence]") {
  const auto normal = [](auto& x) {
    return hyperprior(x) + hs::normal_lpdf(groups(x), x[0], x[1]);
  };
  for (const Index size : {1, 8, 98}) check("normal", normal, hierarchy(size), -ln2);
  const auto student = [](auto& x) {
    return hyperprior(x) + hs::student_t_lpdf(groups(x), 3, x[0], x[1]);
  };
  check("Student", student, hierarchy(8), -ln2);
  check("scale bounded by -inf",
        [](auto& x) {
          return hs::cauchy_lpdf(x[0], 0, 5) + hs::uniform_lpdf(x[1], 0, 100) +
                 hs::normal_lpdf(groups(x), x[0], x[1]);
        },
        {{"mu", 0.4}, {"tau", 0.8}, {"theta", spread(8)}});
  check(
      "vague precision",
      [](auto& x) {
        return hs::normal_lpdf(x[0], 0, 1000) + hs::gamma_lpdf(x[1], 0.001, 0.001) +
               hs::normal_lpdf(groups(x), x[0], 1 / std::sqrt(x[1]));
      },
      hierarchy(20));
  check(
      "random walk",
      [](auto& x) {
        return hyperprior(x) + hs::normal_lpdf(x[2], x[0], 1) +
               hs::normal_lpdf(x.tail(97), x.segment(2, 97), x[1]);
      },
      hierarchy(98), -ln2);
  check("normal-gamma",
        [](auto& x) {
          return hs::gamma_lpdf(x[2], 3, 180000) +
                 hs::normal_lpdf(x[0], 3000, 4 / std::sqrt(x[2])) +
                 hs::normal_lpdf(x[1], 185, 0.4 / std::sqrt(x[2]));
        },
        {{"alpha", 2990.0}, {"beta", 180.0}, {"tau", 1e-5, hs::positive}});
  check(
      "gamma rates",
      [](auto& x) {
        return hs::exponential_lpdf(x[0], 1) + hs::gamma_lpdf(x[1], 0.1, 1) +
               hs::gamma_lpdf(groups(x), x[0], x[1]);
      },
      {{"x", spread(12, 0.5, 2), hs::positive}}, 0, 0.01);
  check(
      "horseshoe",
      [](auto& x) {
        return hs::cauchy_lpdf(x.head(11), 0, 1) +
               hs::normal_lpdf(x.tail(10), 0, x[0] * x.segment(1, 10));
      },
      {{"scales", spread(11, 0.5, 2), hs::positive}, {"beta", spread(10)}}, -11 * ln2);
  check(
      "correlated", [](auto& x) { return -(x.squaredNorm() + hs::square(x.sum())) / 2; },
      {{"x", spread(100)}}, 50 * std::log(2 * pi) - std::log(101) / 2);
}

TEST_CASE("ties among hundreds of parameters are found", "[evidence]") {
  const auto two_ties = [](auto& x) {
    return hs::cauchy_lpdf(x.segment(1, 149), 0, 1) + hs::cauchy_lpdf(x.segment(151, 148), 0, 2) +
           hs::normal_lpdf(x[0], 0, 1) + hs::normal_lpdf(x[299], x[0], 0.1) +
           hs::normal_lpdf(x[150], x[70], 3);
  };
  check("two ties", two_ties, {{"x", spread(300)}});
  const auto normal = [](auto& x) {
    return hyperprior(x) + hs::normal_lpdf(groups(x), x[0], x[1]);
  };
  check("groups", normal, hierarchy(140), -ln2);
}

TEST_CASE("priors without such parts are integrated by sampling", "[evidence]") {
  check(
      "ordered", [](auto& x) { return hs::normal_lpdf(x, 0, 10); }, {{"x", spread(3), hs::ordered}},
      -std::log(6), 0.01);
  check(
      "triangle", [](auto& x) { return within(0 < x[0] && x[0] < x[1] && x[1] < 1); },
      {{"a", 0.2}, {"b", 0.7}}, -ln2, 0.01);
  check(
      "ball", [](auto& x) { return within(x.norm() < 10); }, {{"x", spread(3)}},
      std::log(4000 * pi / 3), 0.01);
  check(
      "multivariate Cauchy", [](auto& x) { return -3 * std::log1p(x.squaredNorm()); },
      {{"x", spread(5)}}, 3 * std::log(pi) - ln2, 0.03);
}

TEST_CASE("improper priors are found out", "[evidence]") {
  const hs::Parameters scale{{"x", 0.3, hs::positive}};
  check_improper("flat", flat, {{"x", spread(100)}});
  check_improper("flat on a half line", flat, scale);
  check_improper("flat by -inf", [](auto& x) { return within(x[0] > 0); }, {{"x", 0.3}});
  const auto jeffreys = [](auto& x) { return -std::log(x[0]); };
  check_improper("1 / x", jeffreys, scale);
  check_improper("1 / x, unconstrained", jeffreys, {{"x", 0.3}});
  check_improper(
      "one slow tail", [](auto& x) { return -std::log1p(x[0]); }, scale);
  check_improper(
      "pole", [](auto& x) { return -std::log(x[0]) - x[0]; }, scale);
  check_improper("pole by -inf", [](auto& x) { return -std::log(x[0] - 1) - x[0]; }, {{"x", 1.3}});
  check_improper("Haldane", [](auto& x) { return -std::log(x[0] * (1 - x[0])); },
                 {{"p", 0.3, hs::between(0, 1)}});
  check_improper("differences only",
                 [](auto& x) { return hs::normal_lpdf(x.tail(99), x.head(99), 0.3); },
                 {{"x", spread(100)}});
  check_improper(
      "flat mean", [](auto& x) { return -x[1] + hs::normal_lpdf(groups(x), x[0], x[1]); },
      hierarchy(98));
  check_improper(
      "flat scale", [](auto& x) { return -x[0] * x[0] + hs::normal_lpdf(groups(x), x[0], x[1]); },
      hierarchy(98));
  check_improper(
      "flat mean, Cauchy groups",
      [](auto& x) { return -x[1] + hs::cauchy_lpdf(groups(x), x[0], x[1]); }, hierarchy(8));
  check_improper("strip", [](auto& x) { return within(std::abs(x[0] - x[1]) < 3); },
                 {{"x", spread(2)}});
  check_improper("multivariate slow tail",
                 [](auto& x) { return -1.5 * std::log1p(x.squaredNorm()); }, {{"x", spread(3)}});
}

TEST_CASE("ties that no pair of parameters shows are integrated too", "[evidence]") {
  // The Irwin-Hall law gives P(sum < 4) = 504046 / 10!.
  check(
      "a bound on a sum", [](auto& x) { return within(x.sum() < 4); },
      {{"p", spread(10, 0.05, 0.15), hs::between(0, 1)}}, std::log(504046.0 / 3628800), 0.05);
  check(
      "any one positive", [](auto& x) { return within(x.maxCoeff() > 0, hs::std_normal_lpdf(x)); },
      {{"x", spread(3, 0.8, 1.2)}}, std::log(7.0 / 8), 0.05);
  const Prior spike_and_slab = [](auto& x) {
    return hs::exponential_lpdf(x[1], 0.2) +
           hs::double_exponential_lpdf(x[2], 0, x[0] == 1 ? x[1] : 0.3);
  };
  check("a switch that is off", spike_and_slab,
        {{"g", 0, hs::integer(0, 1)}, {"tau", 1.0, hs::positive}, {"b", 0.1}}, ln2, 0.05);
}
