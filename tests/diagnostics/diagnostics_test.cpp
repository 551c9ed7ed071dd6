// The diagnostics against the R package posterior, their definitions, and exact answers.
#include <cmath>
#include <string>
#include <vector>

#include <hastings/diagnostics/diagnostics.hpp>

#include "diagnostics/chains.hpp"
#include "diagnostics/naive.hpp"
#include "support/catch.hpp"
#include "support/csv.hpp"

namespace {

namespace hs = hastings;
namespace naive = testing::naive;
using Eigen::MatrixXd;
using hs::Index;
using testing::ChainMaker;
using testing::mapped;

void check_close(const char* what, double actual, double expected, double tolerance = 1e-9) {
  CAPTURE(what, actual, expected, actual - expected);
  CHECK((std::isnan(expected) ? std::isnan(actual)
                              : std::abs(actual - expected) <= tolerance * std::abs(expected)));
}

void check_golden_cases(const std::string& folder, std::size_t count) {
  const testing::Csv expected = testing::read_csv(folder + "/expected.csv");
  REQUIRE(expected.rows.size() == count);
  hs::detail::StatisticsWorkspace workspace;
  for (std::size_t row = 0; row < count; ++row) {
    const std::string file = "/" + expected.cell(row, "case") + ".csv";
    CAPTURE(file);
    const MatrixXd x = testing::read_csv(folder + file).matrix();
    const hs::Statistics s = workspace(x);
    const auto check = [&](const std::string& name, double shared, double alone) {
      // Below 12 draws, posterior's ESS is half their number whatever they are.
      const bool undefined = x.rows() < 12 && name.find('_') != std::string::npos;
      const double value = undefined ? hs::not_a_number : expected.number(row, name);
      check_close(name.c_str(), shared, value);
      check_close(name.c_str(), alone, value);
    };
    check_close("mean", s.mean, expected.number(row, "mean"));
    check_close("sd", s.sd, expected.number(row, "sd"));
    check("q05", s.q05, hs::quantile(x, 0.05));
    check("q50", s.q50, hs::quantile(x, 0.5));
    check("q95", s.q95, hs::quantile(x, 0.95));
    check("rhat", s.rhat, hs::rhat(x));
    check("ess_bulk", s.ess_bulk, hs::ess_bulk(x));
    check("ess_tail", s.ess_tail, hs::ess_tail(x));
    check("ess_mean", s.ess_mean, hs::ess_mean(x));
    check("mcse_mean", s.mcse_mean, hs::mcse_mean(x));
    check("mcse_sd", s.mcse_sd, hs::mcse_sd(x));
  }
}

void check_against_naive(const hs::Statistics& s, const MatrixXd& x) {
  check_close("rhat", s.rhat, naive::rhat(x));
  check_close("ess_bulk", s.ess_bulk, naive::ess(naive::scores(naive::split(x))));
  check_close("ess_mean", s.ess_mean, naive::ess(naive::split(x)));
  check_close("ess_q05", s.ess_q05, naive::ess_quantile(x, 0.05));
  check_close("ess_q95", s.ess_q95, naive::ess_quantile(x, 0.95));
  check_close("q05", s.q05, naive::quantile(x, 0.05));
  check_close("q50", s.q50, naive::quantile(x, 0.5));
}

}  // namespace

TEST_CASE("diagnostics equal those of the R package posterior", "[diagnostics]") {
  check_golden_cases(HASTINGS_SOURCE_DIR "/tests/diagnostics/data", 5);
#ifdef HASTINGS_REFERENCE_DIR
  check_golden_cases(HASTINGS_REFERENCE_DIR "/diagnostics", 15);
#endif
}

TEST_CASE("the MCSE of quantiles equals that of posterior 1.4.0", "[diagnostics]") {
  const std::string folder = HASTINGS_SOURCE_DIR "/tests/diagnostics/data/";
  const hs::Statistics s = hs::statistics(testing::read_csv(folder + "odd_length.csv").matrix());
  check_close("5%", s.mcse_q05, 0.0567935842436131);
  check_close("50%", s.mcse_q50, 0.0421872617940251);
  check_close("95%", s.mcse_q95, 0.0647817710498657);
  const MatrixXd tied = testing::read_csv(folder + "tied.csv").matrix();
  check_close("tied", hs::mcse_quantile(tied, 0.95), 0.1204192915972568);
}

TEST_CASE("diagnostics follow their definitions at any size, with ties and heavy tails",
          "[diagnostics]") {
  ChainMaker maker(2);
  hs::detail::StatisticsWorkspace workspace;
  for (int trial = 0; trial < 150; ++trial) {
    const auto length = static_cast<Index>(30 + 400 * maker.uniform());
    const double phi = 1.8 * maker.uniform() - 0.82;
    MatrixXd x = maker.ar1(length, 1 + trial % 4, phi, trial % 3 == 0 ? 1 : 0.4);
    if (trial % 5 == 1) x = mapped(x, [](double v) { return std::round(2 * v); });
    if (trial % 5 == 2) x = mapped(x, [](double v) { return std::exp(40 * v); });
    if (trial % 5 == 3) x = mapped(x, [](double v) { return v < 0 ? 0 : v * v * v; });
    CAPTURE(trial, length, phi);
    check_against_naive(workspace(x), x);
  }
}

TEST_CASE("chains that don't mix get the same answers through the Fourier transform",
          "[diagnostics]") {
  MatrixXd x = ChainMaker(3).ar1(16'501, 2, 0.9, 0.5);
  for (Index i = 0; i < x.rows(); ++i) x(i, 1) += 3;
  const hs::Statistics s = hs::statistics(x);
  CHECK(s.ess_bulk < 10);
  check_against_naive(s, x);
}

TEST_CASE("long chains are sorted exactly", "[diagnostics]") {
  const MatrixXd x = mapped(ChainMaker(4).ar1(70'000, 4, 0), [](double v) { return 1 / v; });
  hs::detail::SortedDraws sorted;
  REQUIRE(sorted.assign(x));
  Index rank = 0;
  Index wrong = 0;
  for (const double value : naive::sorted(x)) wrong += sorted.order_statistic(rank++) != value;
  CHECK(wrong == 0);
}

TEST_CASE("diagnostics don't depend on the scale of the draws", "[diagnostics]") {
  // An odd count, since rounding decides whether two central draws tie when folded.
  const MatrixXd x = ChainMaker(5).ar1(401, 3, 0.5, 0.6);
  const hs::Statistics unit = hs::statistics(x);
  for (const double scale : {1e-305, 1e-300, 1e-160, 1e-17, 1e100, 1e300, 4e307}) {
    CAPTURE(scale);
    const hs::Statistics s = hs::statistics(scale * x);
    check_close("rhat", s.rhat, unit.rhat);
    check_close("ess_bulk", s.ess_bulk, unit.ess_bulk);
    check_close("ess_tail", s.ess_tail, unit.ess_tail);
    check_close("mean", s.mean / scale, unit.mean);
    check_close("sd", s.sd / scale, unit.sd);
    check_close("mcse_mean", s.mcse_mean / scale, unit.mcse_mean);
    check_close("mcse_sd", s.mcse_sd / scale, unit.mcse_sd);
    check_close("mcse_q95", s.mcse_q95 / scale, unit.mcse_q95);
  }
}

TEST_CASE("any dense expression is a matrix of chains", "[diagnostics]") {
  const MatrixXd x = ChainMaker(6).ar1(60, 4, 0.5);
  const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_row = x;
  CHECK(hs::rhat(2 * x) == hs::rhat(x));
  CHECK(hs::rhat(by_row) == hs::rhat(x));
  CHECK(hs::rhat(x.array()) == hs::rhat(x));
  CHECK(hs::rhat(x.col(1)) == hs::rhat(by_row.col(1)));
  CHECK(hs::rhat(x.topRows(41)) == hs::rhat(MatrixXd(x.topRows(41))));
  CHECK(hs::quantile(x.row(2), 0.3) == hs::quantile(MatrixXd(x.row(2)), 0.3));
  CHECK(hs::quantile(by_row.row(2), 0.3) == hs::quantile(x.row(2), 0.3));
  CHECK(hs::mcse_quantile(2 * x, 0.5) == 2 * hs::statistics(x).mcse_q50);
  STATIC_REQUIRE(!hs::ChainMatrix<Eigen::MatrixXf>);
  STATIC_REQUIRE(!hs::ChainMatrix<std::vector<double>>);
  CHECK_ERROR("between 0 and 1", hs::quantile(x, 1.5));
  CHECK_ERROR("between 0 and 1", hs::mcse_quantile(x, hs::not_a_number));
}

TEST_CASE("the MCSE of a quantile is its error over repeated runs", "[diagnostics]") {
  ChainMaker maker(7);
  constexpr int runs = 400;
  double squares = 0;
  for (int run = 0; run < runs; ++run) {
    const hs::Statistics s = hs::statistics(maker.ar1(1000, 4, 0.5));
    squares += std::pow(s.q50 / s.mcse_q50, 2);
  }
  CHECK(std::abs(squares / runs - 1) < 4 * std::sqrt(2.0 / runs));
}

TEST_CASE("beta quantiles invert the binomial distribution function", "[diagnostics]") {
  for (const int a : {1, 2, 7, 51, 400}) {
    for (const int b : {1, 3, 20, 951}) {
      for (const double p : {0.1586553, 0.8413447}) {
        const double x = hs::detail::beta_quantile(p, a, b);
        const int n = a + b - 1;
        double log_term = n * std::log1p(-x);
        double fewer = 0;
        for (int k = 0; k < a; ++k) {
          fewer += std::exp(log_term);
          log_term += std::log((n - k) * x / ((k + 1) * (1 - x)));
        }
        CAPTURE(a, b);
        check_close("probability", 1 - fewer, p);
      }
    }
  }
}

TEST_CASE("the normal quantile inverts erfc", "[diagnostics]") {
  for (int step = 1; step <= 370; ++step) {
    const double z = -0.1 * step;
    check_close("z", hs::normal_quantile(std::erfc(-z / std::sqrt(2.0)) / 2), z, 1e-14);
  }
  CHECK(hs::normal_quantile(1 - 0x1p-10) == -hs::normal_quantile(0x1p-10));
  CHECK(hs::normal_quantile(0.5) == 0);
  CHECK(hs::normal_quantile(0) == -hs::infinity);
  CHECK(hs::normal_quantile(1) == hs::infinity);
  for (const double p : {-0.1, 1.1, hs::not_a_number}) CHECK(std::isnan(hs::normal_quantile(p)));
}

TEST_CASE("ties share a rank", "[diagnostics]") {
  ChainMaker maker(8);
  const auto bernoulli = [&](double) { return maker.uniform() < 0.1 ? 1.0 : 0.0; };
  CHECK(hs::rhat(mapped(MatrixXd::Zero(96, 8), bernoulli)) < 1.05);
}

TEST_CASE("antithetic chains have more effective draws than draws", "[diagnostics]") {
  const MatrixXd x = ChainMaker(9).ar1(100'000, 1, -0.3);
  check_close("ess_mean", hs::ess_mean(x) / 1e5, 1.3 / 0.7, 0.1);
  check_close("ess_bulk", hs::ess_bulk(x) / 1e5, 1.3 / 0.7, 0.1);
}

TEST_CASE("R-hat notices a ramp and frozen chains, and survives folding", "[diagnostics]") {
  CHECK(hs::rhat(Eigen::VectorXd::LinSpaced(100, 1, 100)) > 1.5);
  MatrixXd x(100, 2);
  for (Index i = 0; i < x.size(); ++i) x(i) = i < 100 ? 0.1 : 0.3;
  CHECK(hs::rhat(x) == hs::infinity);
  for (Index i = 0; i < x.size(); ++i) x(i) = static_cast<double>(i % 2);
  check_close("balanced", hs::rhat(x), std::sqrt(49.0 / 50));
}

TEST_CASE("a chain is stuck only if chance can't explain it", "[diagnostics]") {
  ChainMaker maker(10);
  MatrixXd x = maker.ar1(500, 4, 0.5, 0.2);
  x.col(2).setConstant(0.25);
  CHECK(hs::statistics(x).stuck_chains == std::vector<Index>{2});
  x = mapped(maker.ar1(500, 4, 0), [](double v) { return v > 0 ? 1.0 : 0.0; });
  x.col(0).setZero();
  x.col(3).setOnes();
  CHECK(hs::statistics(x).stuck_chains == std::vector<Index>{0, 3});

  int quiet_chains = 0;
  for (int trial = 0; trial < 200; ++trial) {
    x = mapped(maker.ar1(400, 16, trial % 2 == 0 ? 0 : 0.98),
               [](double v) { return v > 2.5 ? 1.0 : 0.0; });
    quiet_chains += x.col(0).sum() == 0;
    CHECK(hs::statistics(x).stuck_chains.empty());
  }
  CHECK(quiet_chains > 20);
}
