// Subsets and multinomial weights against their laws, and the plain bag of little bootstraps.
#include <cmath>
#include <hastings/bootstrap/plain_blb.hpp>
#include <hastings/math/stream.hpp>
#include <numeric>
#include <set>
#include <vector>

#include "support/catch.hpp"

namespace hs = hastings;
using Eigen::VectorXd;
using hs::Index;
using hs::detail::Dice;

namespace {

/// Standard normals, each repeated so many times.
VectorXd repeated_normals(Index n, std::uint64_t seed, Index repeats = 1) {
  hs::Stream<double> stream(seed);
  VectorXd y(n);
  for (Index i = 0; i < n; ++i) y[i] = i % repeats == 0 ? stream.normal() : y[i - 1];
  return y;
}

auto weighted_mean_of(const VectorXd& y) {
  return [&y](const hs::WeightedRows& rows) {
    return rows.sum([&](Index i) { return y[i]; }) / rows.total_weight();
  };
}

/// How many standard errors a count of successes is from its mean.
double z_score(double count, double trials, double p) {
  return std::abs(count - trials * p) / std::sqrt(trials * p * (1 - p));
}

}  // namespace

TEST_CASE("Subsets hold whole blocks, each as often as the others") {
  const hs::detail::Units units{68, 10};
  for (const bool with_replacement : {true, false}) {
    hs::detail::SubsetDrawer drawer(units, 3, with_replacement);
    Dice dice(1, 0);
    VectorXd counts = VectorXd::Zero(7);
    double distinct = 0;
    bool are_whole = true;
    for (int trial = 0; trial < 20'000; ++trial) {
      std::set<Index> seen;
      for (const auto& [begin, end] : drawer(dice)) {
        are_whole = are_whole && begin % 10 == 0 && end == (begin == 60 ? 68 : begin + 10);
        ++counts[begin / 10];
        seen.insert(begin);
      }
      distinct += seen.size() == 3 ? 1 : 0;
    }
    CHECK(are_whole);
    for (const double count : counts) CHECK(z_score(count, 60'000, 1.0 / 7) < 4);
    CHECK((with_replacement ? z_score(distinct, 20'000, 30.0 / 49) < 4 : distinct == 20'000));
  }
}

TEST_CASE("A bag reaches rows beyond 2^32, and can hold every row") {
  Dice dice(2, 0);
  const auto far = hs::detail::draw_bag({Index{1} << 40, 1}, 1001, dice);
  CHECK(std::abs(std::ldexp(static_cast<double>(far[500].begin), -40) - 0.5) < 4 * 0.016);
  Index next = 0;
  for (const auto& range : hs::detail::draw_bag({50, 1}, 50, dice)) CHECK(range.begin == next++);
}

TEST_CASE("Multinomial counts have the right total, mean and variance") {
  constexpr int repeats = 4000;
  for (const auto& [trials, cells] :
       std::vector<std::pair<Index, Index>>{{3, 3}, {40, 40}, {1000, 7}, {1'000'000, 30}}) {
    const hs::detail::Multinomial multinomial(trials, cells);
    const auto n = static_cast<double>(trials);
    const double p = 1 / static_cast<double>(cells);
    Dice dice(3, trials);
    std::vector<double> counts;
    bool totals_hold = true;
    double sum = 0;
    Eigen::ArrayXd squares(repeats);
    for (double& square : squares) {
      multinomial(dice, counts);
      totals_hold = totals_hold && std::accumulate(counts.begin(), counts.end(), 0.0) == n;
      sum += counts.back();
      square = std::pow(counts.front() - n * p, 2);
    }
    CHECK(totals_hold);
    CHECK(z_score(sum, n * repeats, p) < 4);
    const double error = std::sqrt((squares - squares.mean()).square().mean() / repeats);
    CHECK(std::abs(squares.mean() - n * p * (1 - p)) < 4 * error);
  }
}

TEST_CASE("BLB gives the standard errors and intervals of two moments, around the full estimate") {
  const VectorXd y = repeated_normals(40'000, 4);
  const auto moments = [&](const hs::WeightedRows& rows) {
    Eigen::Vector2d sums = Eigen::Vector2d::Zero();
    rows.for_each(
        [&](Index i, double weight) { sums += weight * Eigen::Vector2d(y[i], y[i] * y[i]); });
    return (sums / 40'000).eval();
  };
  const auto result =
      hs::bag_of_little_bootstraps(y.size(), moments, {.bags = 20, .replicates = 100, .seed = 4});
  CHECK(result.bags == 20);
  CHECK(result.replicates == 2000);
  CHECK(result.bag_size == 1666);
  CHECK(std::abs(result.estimate[0] - y.mean()) < 1e-12);
  for (const int j : {0, 1}) {
    // 2000 replicates give an sd to 1.6% and a 2.5% quantile to 0.06 sd; the bags add a little.
    const double exact = std::sqrt((j + 1) / 40'000.0);
    CHECK(std::abs(result.std_error[j] / exact - 1) < 4 * 0.02);
    CHECK(std::abs((result.upper[j] - result.estimate[j]) / exact - 1.96) < 4 * 0.07);
    CHECK(std::abs((result.estimate[j] - result.lower[j]) / exact - 1.96) < 4 * 0.07);
  }
}

TEST_CASE("BLB's intervals cover when it stops by itself, and a tighter tolerance runs longer") {
  constexpr int sets = 400;
  double covered = 0;
  for (int seed = 0; seed < sets; ++seed) {
    const VectorXd y = repeated_normals(2000, static_cast<std::uint64_t>(seed));
    const auto result = hs::bag_of_little_bootstraps(y.size(), weighted_mean_of(y), {.seed = seed});
    covered += result.is_steady && result.lower[0] < 0 && result.upper[0] > 0 ? 1 : 0;
  }
  CHECK(z_score(covered, sets, 0.95) < 4);

  const VectorXd y = repeated_normals(2000, 5);
  const auto run = [&](double tolerance) {
    return hs::bag_of_little_bootstraps(y.size(), weighted_mean_of(y),
                                        {.tolerance = tolerance, .seed = 5});
  };
  CHECK(run(0.005).replicates > 2 * run(0.05).replicates);
  CHECK_FALSE(run(1e-9).is_steady);

  // Every bag misses an event that never happens, and an interval of no width is no answer.
  const VectorXd none = VectorXd::Zero(2000);
  CHECK_FALSE(hs::bag_of_little_bootstraps(2000, weighted_mean_of(none), {.seed = 5}).is_steady);
}

TEST_CASE("Resampling blocks allows for rows that are alike") {
  const VectorXd y = repeated_normals(100'000, 6, 25);
  const auto error = [&](int block_size) {
    const hs::BlbOptions options{
        .bags = 20, .replicates = 100, .block_size = block_size, .seed = 6};
    return hs::bag_of_little_bootstraps(y.size(), weighted_mean_of(y), options).std_error[0];
  };
  CHECK(std::abs(error(25) * std::sqrt(4000) - 1) < 4 * 0.022);
  CHECK(std::abs(error(1) * std::sqrt(100'000) - 1) < 4 * 0.022);
}

TEST_CASE("BLB gives the same bytes on any threads, and refuses bad input by name") {
  const VectorXd y = repeated_normals(3000, 7);
  const auto run = [&](const hs::BlbOptions& options, Index n = 3000) {
    return hs::bag_of_little_bootstraps(n, weighted_mean_of(y), options);
  };
  const hs::BlbResult alone = run({.seed = 7});
  const hs::BlbResult shared = run({.seed = 7, .threads = 3});
  CHECK(alone.upper == shared.upper);
  CHECK(alone.replicates == shared.replicates);
  CHECK(alone.upper != run({.seed = 8}).upper);

  CHECK_ERROR("at least 2 rows", run({}, 1));
  CHECK_ERROR("bags is 0", run({.bags = 0}));
  CHECK_ERROR("replicates is 1", run({.replicates = 1}));
  CHECK_ERROR("exponent is 0", run({.exponent = 0}));
  CHECK_ERROR("level is 95", run({.level = 95}));
  CHECK_ERROR("tolerance is 0", run({.tolerance = 0}));
  CHECK_ERROR("threads is 0", run({.threads = 0}));
  const auto first_row = [](const hs::WeightedRows& rows) {
    return 1 / rows.sum([](Index i) { return i == 0 ? 1 : 0; });
  };
  CHECK_ERROR("NaN or infinite for a bag", hs::bag_of_little_bootstraps(3000, first_row));
}
