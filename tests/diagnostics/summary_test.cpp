// The summary, its table, the stopping rule and the complaints.
#include <cmath>
#include <iomanip>
#include <locale>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include <hastings/diagnostics/convergence.hpp>

#include "diagnostics/chains.hpp"
#include "support/catch.hpp"

namespace {

namespace hs = hastings;
using Eigen::MatrixXd;
using testing::mapped;

MatrixXd good_chains(std::uint64_t seed) { return testing::ChainMaker(seed).ar1(2000, 4, 0.2); }

std::string table_of(const hs::Summary& summary) {
  std::ostringstream out;
  out << summary;
  return out.str();
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  std::string do_grouping() const override { return "\3"; }
};

}  // namespace

TEST_CASE("a summary finds rows by position and by name", "[summary]") {
  const auto make = [] { return hs::summarise({"mu", "tau"}, {good_chains(1), good_chains(2)}); };
  const hs::Summary summary = make();
  CHECK(summary.size() == 2);
  CHECK(&summary["tau"] == &summary[1]);
  CHECK(make()["mu"].rhat == hs::rhat(good_chains(1)));
  STATIC_REQUIRE(std::is_same_v<decltype(make()["mu"]), hs::SummaryRow>);
  STATIC_REQUIRE(std::is_same_v<decltype(make()[0]), hs::SummaryRow>);
  std::string names;
  for (const auto& row : make()) names += row.name;
  CHECK(names == "mutau");
  CHECK_ERROR("\"nu\"; it has mu and tau", summary["nu"]);
  CHECK_ERROR("no row 2", summary[2]);
  CHECK_ERROR("no row -1", summary[-1]);
  CHECK_ERROR("2 names but 1 matrices", hs::summarise({"a", "b"}, {good_chains(1)}));
}

TEST_CASE("estimates end at the leading digit of their error", "[summary]") {
  const auto text = [](double x, double error) { return hs::detail::estimate_text(x, error, 0); };
  CHECK(text(1.23456, 0.02) == "1.23");
  CHECK(text(-0.004, 0.02) == "0.00");
  CHECK(text(-0.007, 0.02) == "-0.01");
  CHECK(text(9.996, 0.02) == "10.00");
  CHECK(text(12345.6, 300) == "12300");
  CHECK(text(1.23456e12, 3e9) == "1.235e+12");
  CHECK(text(1.23456e-12, 3e-14) == "1.23e-12");
  CHECK(text(1e9 + 0.00123, 2e-5) == "1000000000.00123");
  CHECK(text(0.1, hs::not_a_number) == "0.1");
  CHECK(hs::detail::rhat_text(1.0099) == "1.009");
  CHECK(hs::detail::rhat_text(0.9999) == "1.000");
}

TEST_CASE("the table is narrow and right at every scale", "[summary]") {
  for (int power = -12; power <= 13; ++power) {
    const double scale = power == 13 ? 1e-3 : std::pow(10.0, power);
    const double shift = power == 13 ? 1e9 : -3 * scale;
    const MatrixXd x = mapped(good_chains(3), [&](double v) { return shift + scale * v; });
    const hs::Summary summary = hs::summarise({"x", std::string(60, 'y')}, {x, x});
    const std::string table = table_of(summary);
    INFO(table);
    std::istringstream lines(table);
    for (std::string line; std::getline(lines, line);) CHECK(line.size() < 100);
    std::istringstream cells(table.substr(table.find("\nx") + 2));
    double mean = 0;
    double mcse = 0;
    double sd = 0;
    cells >> mean >> mcse >> sd;
    CHECK(std::abs(mean - summary[0].mean) <= 0.51 * summary[0].mcse_mean);
    CHECK(std::abs(mcse / summary[0].mcse_mean - 1) < 0.05);
    CHECK(std::abs(sd - summary[0].sd) <= 0.51 * summary[0].mcse_sd);
  }
}

TEST_CASE("the table ignores the stream's settings and leaves them alone", "[summary]") {
  const hs::Summary summary = hs::summarise({"x"}, {good_chains(4)});
  std::ostringstream out;
  out.imbue(std::locale(out.getloc(), new DecimalComma));
  out << std::hex << std::showpos << std::setprecision(2);
  const auto flags = out.flags();
  out << summary;
  CHECK(out.str() == table_of(summary));
  CHECK(out.flags() == flags);
  CHECK(out.precision() == 2);
}

TEST_CASE("a constant fails as a parameter and passes as a derived quantity", "[summary]") {
  const hs::Summary summary = hs::summarise({"c"}, {MatrixXd::Constant(500, 4, 0.1)});
  hs::SummaryRow row = summary[0];
  CHECK(row.mean == 0.1);
  CHECK(row.sd == 0);
  CHECK(std::isnan(row.rhat));
  CHECK(std::isnan(row.ess_bulk));
  CHECK_CONTAINS(table_of(summary), "c: constant");
  CHECK_FALSE(hs::meets_stopping_rule(row, 0));
  CHECK_CONTAINS(hs::complaints(summary, 0).at(0), "constant");
  row.derived = true;
  CHECK(hs::meets_stopping_rule(row, 1000));
  CHECK(hs::complaints(hs::Summary({row}), 1000).empty());
}

TEST_CASE("a draw that is not finite spoils only its own quantity", "[summary]") {
  for (const double bad : {hs::not_a_number, -hs::infinity}) {
    for (const hs::Index place : {0, 17, 50, 100}) {
      MatrixXd x = testing::ChainMaker(5).ar1(101, 4, 0);
      x(place, 3) = bad;
      const hs::Summary summary = hs::summarise({"bad", "good"}, {x, good_chains(6)});
      CHECK(summary[0].defect == hs::Defect::not_finite);
      CHECK(std::isnan(summary[0].q50));
      CHECK(std::isnan(hs::rhat(x)));
      CHECK(summary[1].ess_bulk == hs::ess_bulk(good_chains(6)));
      CHECK_CONTAINS(table_of(summary), "bad: not finite");
      CHECK(hs::complaints(summary, 100).size() == 1);
    }
  }
}

TEST_CASE("a frozen chain is named", "[summary]") {
  MatrixXd x = good_chains(7);
  x.col(2).setConstant(0.1);
  const hs::Summary summary = hs::summarise({"x"}, {x});
  CHECK_CONTAINS(table_of(summary), "x: chain 3 never moved");
  CHECK_CONTAINS(hs::complaints(summary, 100).at(0), "stuck in chain 3");
}

TEST_CASE("the stopping rule uses whichever tails ties leave defined", "[summary]") {
  const MatrixXd x = mapped(good_chains(8), [](double v) { return v > 0 ? 1.0 : 0.0; });
  const hs::Summary summary = hs::summarise({"coin"}, {x});
  hs::SummaryRow row = summary[0];
  CHECK(std::isnan(row.ess_tail));
  CHECK_CONTAINS(table_of(summary), "coin: ties");
  CHECK(hs::meets_stopping_rule(row, 1000));
  row.ess_q05 = 999;
  CHECK_FALSE(hs::meets_stopping_rule(row, 1000));
  row.ess_q05 = hs::not_a_number;
  CHECK(hs::meets_stopping_rule(row, 1000));
}

TEST_CASE("each kind of trouble gets one sentence, with the worst first", "[summary]") {
  std::vector<hs::SummaryRow> rows(5, hs::summarise({"a"}, {good_chains(9)})[0]);
  CHECK(hs::complaints(hs::Summary(rows), 1000).empty());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].name[0] = "abcde"[i];
    rows[i].rhat = 1.01 + 0.1 * static_cast<double>(i);
  }
  rows[1].ess_bulk = 999.9;
  rows[2].ess_tail = 12;
  const auto sentences = hs::complaints(hs::Summary(rows), 1000);
  REQUIRE(sentences.size() == 3);
  CHECK_CONTAINS(sentences[0], "e (1.410), d (1.310), c (1.210) and 2 more");
  CHECK_CONTAINS(sentences[1], "Bulk ESS is below 1000 for b (999)");
  CHECK_CONTAINS(sentences[2], "Tail ESS is below 1000 for c (12)");
}
