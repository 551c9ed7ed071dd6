// Lanes, their use inside Eigen, and the elementary functions against long double's.
#include "hastings/math/elementary.hpp"

#include <cfloat>
#include <list>
#include <random>
#include <vector>

#include "support/lanes.hpp"

namespace {

namespace hs = hastings;
using hs::Lanes;
using hs::detail::lane;
using testing::chain_of;
using testing::check_close;
using testing::lanes_of;

using testing::inf;

std::vector<double> edges() {
  std::vector<double> result;
  for (const double x : {0.0,        DBL_TRUE_MIN,
                         1e-310,     DBL_MIN,
                         1e-17,      0.49999999999999994,
                         0.5,        1 - DBL_EPSILON / 2,
                         1.0,        1 + DBL_EPSILON,
                         1.5,        std::numbers::pi / 2,
                         2.0,        2.5,
                         3.0,        std::numbers::pi,
                         8.0,        709.78,
                         709.79,     745.1,
                         745.2,      1e6,
                         1e7,        0x1p52 - 0.5,
                         0x1p52 + 1, 0x1p53,
                         1e22,       DBL_MAX,
                         inf,        hs::not_a_number}) {
    result.insert(result.end(), {x, -x});
  }
  return result;
}

/// The edges, then numbers of every size, near 1, and between `low` and `high`.
std::vector<double> arguments(double low, double high) {
  std::mt19937_64 engine(1);
  const auto uniform = [&] { return static_cast<double>(engine() >> 11) * 0x1p-53; };
  std::vector<double> result = edges();
  for (int i = 0; i < 20'000; ++i) {
    const double sign = i % 2 == 0 ? 1 : -1;
    result.insert(result.end(),
                  {sign * std::exp2(2098 * uniform() - 1074), sign * std::exp2(20 * uniform() - 10),
                   1 + sign * std::exp2(-50 * uniform()), low + (high - low) * uniform()});
  }
  return result;
}

/// The error in units of the last place. A wrong sign, infinity or NaN is infinitely wrong.
double ulps(double actual, long double exact) {
  const auto rounded = static_cast<double>(exact);
  if (std::isnan(rounded) || std::isnan(actual))
    return std::isnan(rounded) == std::isnan(actual) ? 0 : inf;
  if (std::signbit(actual) != std::signbit(rounded)) return inf;
  if (actual == rounded) return 0;
  if (std::isinf(rounded)) return inf;
  const double unit = std::fmax(
      std::ldexp(DBL_EPSILON, std::ilogb(std::fmax(std::abs(rounded), DBL_MIN))), DBL_TRUE_MIN);
  return static_cast<double>(std::abs(actual - exact) / unit);
}

using OnLanes = Lanes (*)(const Lanes&);
using Exact = long double (*)(long double);

void sweep(const char* name, OnLanes function, Exact exact, double limit, double low, double high) {
  const std::vector<double> xs = arguments(low, high);
  double worst = 0;
  double worst_at = 0;
  int leaks = 0;
  for (std::size_t first = 0; first + hs::lane_count <= xs.size(); first += hs::lane_count) {
    const Lanes results = function(Lanes::load(&xs[first]));
    for (int i = 0; i < hs::lane_count; ++i) {
      const double x = xs[first + i];
      const double error = ulps(lane(results, i), exact(x));
      if (error > worst) worst_at = x;
      worst = std::fmax(worst, error);
      if (first < 1000 && ulps(lane(function(x), i), lane(results, i)) != 0) ++leaks;
    }
  }
  CAPTURE(name, worst_at);
  // Where long double is just double, the reference has errors of its own.
  CHECK(worst <= (LDBL_MANT_DIG > DBL_MANT_DIG ? limit : 2 * limit + 2));
  CHECK(leaks == 0);
}

#define SWEEP_AGAINST(name, exact, ...)                  \
  sweep(                                                 \
      #name, [](const Lanes& x) { return hs::name(x); }, \
      [](long double x) -> long double { return exact; }, __VA_ARGS__)
#define SWEEP_DOUBLES(name, exact, ...)                                                            \
  sweep(                                                                                           \
      #name, [](const Lanes& x) { return lanes_of([&](int i) { return hs::name(lane(x, i)); }); }, \
      [](long double x) -> long double { return exact; }, __VA_ARGS__)
#define SWEEP(name, ...) SWEEP_AGAINST(name, std::name(x), __VA_ARGS__)

/// Checks that generic code gives each lane what it gives that chain's doubles.
template <int Size, class Function>
void check_generic(Function function) {
  hs::Vector<Lanes, Size> x(4);
  for (int j = 0; j < 4; ++j) x[j] = lanes_of([&](int i) { return 1.5 + std::sin(5 * i + j); });
  const Lanes together = function(x);
  for (int i = 0; i < hs::lane_count; ++i) {
    check_close(lane(together, i), function(hs::Vector<double, Size>(chain_of(x, i))));
  }
}

}  // namespace

TEST_CASE("lanes compute, compare and select like doubles") {
  const std::vector<double> values = edges();
  for (const double b : values) {
    for (std::size_t first = 0; first < values.size(); first += hs::lane_count) {
      const Lanes x = lanes_of([&](int i) { return values[(first + i) % values.size()]; });
      const auto same = [&](auto function, double limit = 0) {
        const Lanes results = function(x, Lanes(b));
        for (int i = 0; i < hs::lane_count; ++i) {
          CAPTURE(lane(x, i), b, lane(results, i));
          CHECK(ulps(lane(results, i), function(lane(x, i), b)) <= limit);
        }
      };
      same([](auto u, auto v) { return -(u + v) / (u - v); });
      same([](auto u, auto v) { return u *= v; });
      same([](auto u, auto v) { return hs::select(u < v || u == v, u, 2); });
      same([](auto u, auto v) { return hs::select(!(u >= v) && u != v, 1, v); });
      same([](auto u, auto v) {
        return hs::select(hs::isnan(u), 1, hs::select(hs::isinf(v), 2, 3));
      });
      same([](auto u, auto v) { return hs::select(hs::isfinite(u), u, v); });
      same([](auto u, auto v) { return hs::fmin(u, v) + 0.0; });  // either zero may come out
      same([](auto u, auto v) { return hs::fmax(u, v) + 0.0; });
      same([](auto u, auto v) { return hs::copysign(u, v); });
      same([](auto u, auto v) { return hs::atan2(u, v); });
      same([](auto u, auto v) { return hs::hypot(u, v); });
      same([](auto u, auto v) { return hs::pow(u, v); }, 2);
      same([&](auto u, auto /*v*/) { return hs::pow(u, b); }, 2);
    }
  }
  const hs::Mask high = lanes_of([](int i) { return i; }) > 13;
  CHECK(high.bits() == 0xc000);
  CHECK((hs::any(high) && !hs::all(high) && hs::all(high || !high) && !hs::any(high && false)));
}

TEMPLATE_TEST_CASE_SIG("Eigen works on lanes", "", ((int Size), Size), 4, Eigen::Dynamic) {
  const Eigen::MatrixXd X{{1, 2, 0, -1}, {0.5, 0, 1, 1}, {-1, 0.25, 0.5, 0}};
  const Eigen::Vector4d w{1, -2, 3, 0.5};
  check_generic<Size>(
      [&](const auto& x) { return x.dot(x) - x.squaredNorm() / 3 + x.sum() * x.prod(); });
  check_generic<Size>([&](const auto& x) { return x.norm() - x.mean() + x.segment(1, 2).sum(); });
  check_generic<Size>([&](const auto& x) { return x.dot(w) + 2 * w.dot(x) + X.row(1).dot(x); });
  check_generic<Size>([&](const auto& x) { return (X * x - w.head(3)).squaredNorm(); });
  check_generic<Size>(
      [&](const auto& x) { return (2 * x - w * x[0] + x / 3.0).cwiseProduct(w).sum(); });
  check_generic<Size>([&](const auto& x) {
    const auto a = x.array();
    return (a.exp() + a.log() * a.square() - (1 - a).abs() + a.sqrt() / a.log1p() +
            a.tanh() * a.sin() + a.inverse() + a.pow(1.5))
        .sum();
  });
  check_generic<Size>([&](const auto& x) {
    const auto kept = hs::exp((X * x).eval());  // outlives its argument
    return kept.dot(hs::inv_logit(X * x)) +
           (hs::log(x.array()) * hs::pow(w.array().abs(), x[0])).sum();
  });
  check_generic<Size>([&](const auto& x) { return hs::log_sum_exp(X * x); });
}

TEST_CASE("functions of lanes are within a few ulp, and right at every edge") {
  SWEEP(exp, 1.5, -750, 715);
  SWEEP(expm1, 3, -2, 2);
  SWEEP(log, 1.5, 0, 3);
  SWEEP(log1p, 2, -1, 3);
  SWEEP(log2, 3, 0, 3);
  SWEEP(log10, 3, 0, 3);
  SWEEP(sqrt, 0.51, 0, 3);
  SWEEP(sin, 3, -1e6, 1e6);
  SWEEP(cos, 3, -10, 10);
  SWEEP(tanh, 3, -2, 2);
  SWEEP(lgamma, 8, 0, 10);
  SWEEP(atan, 2, -2, 2);
  SWEEP(abs, 0, -9, 9);
  SWEEP(floor, 0, -9, 9);
  SWEEP(ceil, 0, -9, 9);
  SWEEP(round, 0, -9, 9);
  SWEEP(trunc, 0, -9, 9);
  SWEEP_AGAINST(log1p_exp, x > 50 ? x : std::log1p(std::exp(x)), 3, -40, 40);
  SWEEP_AGAINST(inv_logit, x < -50 ? std::exp(x) : 1 / (1 + std::exp(-x)), 3, -9, 9);
  SWEEP_AGAINST(logit,
                std::abs(x - 0.5) < 0.25 ? 2 * std::atanh(2 * x - 1) : std::log(x) - std::log1p(-x),
                4, 0, 1);
  SWEEP_AGAINST(log1m_exp, x > -1 ? std::log(-std::expm1(x)) : std::log1p(-std::exp(x)), 4, -3, 0);
  sweep(
      "pow(x, 2001)", [](const Lanes& x) { return hs::pow(x, 2001); },
      [](long double x) { return std::pow(x, 2001.0L); }, 2, -1.43, 1.43);
  sweep(
      "pow(0.7, x)", [](const Lanes& x) { return hs::pow(0.7, x); },
      [](long double x) { return std::pow(static_cast<long double>(0.7), x); }, 2, -2000, 2100);
}

TEST_CASE("functions of doubles are as precise, in a loop that the compiler may vectorise") {
  SWEEP_DOUBLES(exp, std::exp(x), 1.5, -750, 715);
  SWEEP_DOUBLES(log, std::log(x), 1.5, 0, 3);
  SWEEP_DOUBLES(log1p_exp, x > 50 ? x : std::log1p(std::exp(x)), 3, -40, 40);
  SWEEP_DOUBLES(inv_logit, x < -50 ? std::exp(x) : 1 / (1 + std::exp(-x)), 3, -9, 9);
  STATIC_REQUIRE(std::same_as<decltype(hs::exp(1)), double>);
  STATIC_REQUIRE(std::same_as<decltype(hs::log(1.0F)), float>);
  STATIC_REQUIRE(std::same_as<decltype(hs::exp(1.0L)), long double>);
}

TEST_CASE("the exp of a term in a sum loses no more than rounding its argument would") {
  namespace packet = hs::detail::packet;
  double worst = 0;
  for (const double x : arguments(-750, 709)) {
    const double value = packet::exp_for_sum(packet::broadcast(x))[0];
    const double error = ulps(value, std::exp(static_cast<long double>(x)));
    if (x > 709.79) {
      REQUIRE(!std::isfinite(value));
    } else if (error != 0) {
      worst = std::fmax(worst, error / (2 + std::fmin(std::abs(x), 750) / 3));
    }
  }
  CHECK(worst <= 1);
}

TEST_CASE("expanding a register undoes compressing it") {
  namespace simd = hs::detail::simd;
  const auto values = simd::iota<double>() + 1.0;
  for (unsigned chosen = 0; chosen < 512; ++chosen) {
    double packed[2 * simd::size<double>]{};
    simd::compress(values, chosen, packed);
    const auto result = simd::expand(-values, chosen, packed);
    for (int i = 0; i < simd::size<double>; ++i) {
      REQUIRE(result[i] == (((chosen >> i) & 1U) != 0 ? values[i] : -values[i]));
    }
  }
}

TEST_CASE("exp works in single precision") {
  for (int i = -11000; i < 9000; ++i) {
    const float x = 0.01F * static_cast<float>(i);
    const float actual = hs::exp(hs::BasicLanes<float>(x)).array()[3];
    const float expected = std::exp(x);
    REQUIRE((actual == expected ||
             std::abs(actual - expected) <= 2 * FLT_EPSILON * expected + FLT_TRUE_MIN));
  }
}

TEST_CASE("functions of plain vectors are right at the edges, where Eigen's are not") {
  const std::vector<double> values = edges();
  const Eigen::Map<const Eigen::ArrayXd> x(values.data(), std::ssize(values));
  const Eigen::ArrayXd exps = hs::exp(x);
  const Eigen::ArrayXd logs = hs::log(x);
  for (hs::Index i = 0; i < x.size(); ++i) {
    CHECK(ulps(exps[i], std::exp(x[i])) <= 2);
    CHECK(ulps(logs[i], std::log(x[i])) <= 2);
  }
  CHECK(hs::sqrt(Eigen::Vector2i{4, 9}) == Eigen::Vector2d{2, 3});
}

TEST_CASE("unqualified calls are not ambiguous") {
  using namespace hastings;
  CHECK(exp(0.0) + exp(0) + exp(0.0F) + log(1) + log(1.0L) == 3);
  using std::exp;
  using std::lgamma;
  using std::pow;
  CHECK(exp(0.0) + exp(0) + log(1.0F) + pow(2, 3) + abs(-1) + lgamma(1) + lgamma(2.0) == 11);
  CHECK(all(exp(Lanes(0)) + pow(Lanes(2), 3) + pow(1.0, Lanes(3)) + fmax(Lanes(0), 1) == 11));
  CHECK(log(Eigen::Array2d::Ones()).sum() + sqrt(Eigen::Vector2d::Ones()).sum() == 2);
}

TEST_CASE("log_sum_exp neither overflows nor loses infinities") {
  const std::vector<std::array<double, 3>> cases{{0, std::log(3), std::log(4)},
                                                 {1000, 1000, 1000 + std::log(2)},
                                                 {-1000, -2000, -1000},
                                                 {-inf, 2, 2},
                                                 {-inf, -inf, -inf},
                                                 {inf, 2, inf},
                                                 {inf, inf, inf},
                                                 {inf, -inf, inf},
                                                 {NAN, 2, NAN},
                                                 {NAN, inf, NAN},
                                                 {NAN, -inf, NAN}};
  for (const auto& [a, b, expected] : cases) {
    check_close(hs::log_sum_exp(a, b), expected);
    check_close(lane(hs::log_sum_exp(Lanes(b), a), 0), expected);
    check_close(hs::log_sum_exp(Eigen::Vector2d{a, b}), expected);
    check_close(hs::log_sum_exp(std::list{b, a}), expected);
    check_close(lane(hs::log_sum_exp(std::vector<Lanes>{a, b}), 0), expected);
  }
  CHECK(hs::log_sum_exp(Eigen::VectorXd()) == -inf);
  check_close(hs::log_mix(0.25, std::log(2), std::log(4)), std::log(3.5));
  CHECK(hs::log_mix(0, 5, -1) == -1);
  CHECK(hs::log_mix(1, 5, -inf) == 5);
}

TEST_CASE("lbeta, lchoose and Phi match closed forms") {
  for (const double a : {1e-8, 0.5, 3.0, 7.99, 8.0, 40.0, 1e15}) {
    check_close(hs::lbeta(a, 2), -std::log(a * (a + 1)));
    check_close(lane(hs::lbeta(2, Lanes(a)), 0), -std::log(a * (a + 1)));
  }
  check_close(hs::lchoose(52, 5), std::log(2598960));
  check_close(lane(hs::lchoose(Lanes(1e15), 1e15 - 1), 0), std::log(1e15));
  CHECK((hs::lchoose(20, 0) == 0 && hs::lchoose(5, 5) == 0 && hs::lchoose(5, 6) == -inf));
  CHECK((hs::lbeta(0, 1) == inf && hs::lbeta(inf, 1) == -inf && std::isnan(hs::lbeta(-0.5, 1))));
  check_close(lane(hs::Phi(Lanes(1.959963984540054)), 0), 0.975);
}
