// The HTML report, and the numbers behind its plots.
#include <random>

#include "io/files.hpp"

namespace hs = hastings;
using testing::run;
using testing::std_normal;

namespace {

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::string from_heading(const std::string& html, const std::string& heading) {
  return html.substr(html.find("<h2>" + heading));
}

/// What must hold of any page.
void check_page(const std::string& html) {
  CHECK(html.size() < 2'000'000);
  CHECK(html.ends_with("</html>\n"));
  for (const char* part : {"<script", "src=", "url(", "//", "{}", "nan", "922337203685"}) {
    INFO(part);
    CHECK(occurrences(html, part) == 0);
  }
  CHECK(occurrences(html, "href=") == occurrences(html, "<section class='quantity'"));
  CHECK(occurrences(html, "<svg") == occurrences(html, "</svg>"));
}

Eigen::MatrixXd autoregression(hs::Index draws, hs::Index chains, double phi) {
  hs::Stream<double> stream(1);
  Eigen::MatrixXd x(draws, chains);
  double last = 0;
  for (double& draw : x.reshaped()) draw = last = phi * last + stream.normal();
  return x;
}

}  // namespace

TEST_CASE("a report has the verdict, the summary, four plots of each quantity, and pairs") {
  const hs::Fit fit = run(std_normal, {{"mu", 0.0}, {"z", Eigen::Vector2d::Zero()}}, {.seed = 1});
  const std::string html = hs::html_report(fit);
  check_page(html);
  CHECK(html.find("<h2>Converged</h2>") < html.find("<h2>Summary"));
  CHECK(html.find("<h2>Summary") < html.find("<svg"));
  for (const std::string plot : {"trace", "density", "ranks", "autocorrelation"}) {
    CHECK(occurrences(html, "aria-label='" + plot) == 3);
  }
  CHECK(occurrences(html, "aria-label='pairs") == 1);
  CHECK(occurrences(html, "class='bad'") == 0);
  CHECK(occurrences(html, "<td>" + hs::detail::ess_text(fit.summary()["z[2]"].ess_bulk)) >= 1);

  const std::string chosen = hs::html_report(fit, {.plots = {"z"}, .pairs = {"z[2]", "mu"}});
  check_page(chosen);
  CHECK(occurrences(chosen, "aria-label='trace") == 2);
  CHECK(occurrences(from_heading(chosen, "Pairs"), "z[1]") == 0);
  CHECK_ERROR("plots names m,", hs::html_report(fit, {.plots = {"m"}}));
  CHECK_ERROR("pairs must name 2 to 6", hs::html_report(fit, {.pairs = {"mu", "mu"}}));

  const testing::TemporaryFolder folder;
  hs::write_report(fit, folder / "r.html");
  CHECK_THROWS(hs::write_report(fit, folder / "r.html", {.plots = {"m"}}));
  CHECK((testing::read_file(folder / "r.html") == html));
  CHECK_ERROR("/dev/full: No space left", hs::write_report(fit, "/dev/full"));
  CHECK_ERROR("no/r.html: No such file", hs::write_report(fit, folder / "no/r.html"));
}

TEST_CASE("a failed fit's warnings come first, and its names stay text") {
  const std::string name = "<b>&\"";
  const hs::Fit fit = run(std_normal, {{name, 0.0}, {"'{}</svg>", 0.0}}, {.draws = 20, .seed = 1});
  const std::string html = hs::html_report(fit, {.title = name});
  CHECK(html.find("<h2>Not converged") < html.find("<li>"));
  CHECK(html.rfind("<li>") < html.find("<h2>Summary"));
  CHECK(occurrences(html, "<li>") == std::ssize(fit.warnings()));
  CHECK(occurrences(html, "<td class='bad'>") >= 4);
  CHECK(occurrences(html, "<b>") == 0);
  CHECK(occurrences(html, "<svg") == occurrences(html, "</svg>"));
  CHECK(occurrences(html, "&lt;b&gt;&amp;&#34;") >= 7);
  CHECK(occurrences(html, "<h3>&#39;{}&lt;/svg&gt;") == 1);
}

TEST_CASE("a million draws, 100 parameters, and 1500 long names each stay under 2 MB") {
  check_page(hs::html_report(
      run(std_normal, {{"x", Eigen::Vector2d::Zero()}}, {.chains = 1, .draws = 1e6, .seed = 1})));

  const auto coupled = [](const Eigen::VectorXd& x) {
    return std_normal(x) - 10 * (x[40] - x[77]) * (x[40] - x[77]);
  };
  const std::string hundred = hs::html_report(
      run(coupled, {{"b", Eigen::VectorXd::Zero(100)}}, {.draws = 300, .thin = 40, .seed = 1}));
  check_page(hundred);
  CHECK(occurrences(hundred, "aria-label='trace") == 100);
  CHECK(occurrences(from_heading(hundred, "Pairs"), "b[41]") > 0);
  CHECK(occurrences(from_heading(hundred, "Pairs"), "b[78]") > 0);

  // Independent draws make the longest traces.
  hs::Stream<double> stream(1);
  const auto noise = [&](const Eigen::VectorXd&) {
    Eigen::VectorXd values(1500);
    for (double& value : values) value = stream.uniform();
    return values;
  };
  const std::string many =
      hs::html_report(run(std_normal, {{"x", Eigen::VectorXd::Zero(6)}}, {.draws = 220, .seed = 1})
                          .with_derived(std::string(5000, '"'), noise));
  check_page(many);
  CHECK(occurrences(many, "of 1,506 quantities") == 2);
}

TEST_CASE("any fit has a report") {
  const hs::Parameters x{{"x", 0.0}};
  const std::string empty = hs::html_report(run(std_normal, x, {.draws = 5, .keep_draws = false}));
  check_page(empty);
  CHECK(occurrences(empty, "No draws were kept") == 1);
  const auto odd = [](const Eigen::VectorXd& p) {
    const double sign = p[0] > 0 ? 1 : -1;
    Eigen::VectorXd values(8);
    values << 1, hs::not_a_number, sign, sign * 1.7e308, sign * 5e-324, 1e-300 * p[0], 1e15 + p[0],
        std::exp(50 * p[0]);
    return values;
  };
  for (const int chains : {1, 5}) {
    for (const int draws : {1, 2, 3, 13, 500}) {
      INFO(chains << " x " << draws);
      const hs::Fit fit = run(std_normal, x, {.chains = chains, .draws = draws, .seed = 1});
      check_page(hs::html_report(fit.with_derived("d", odd), {.plots = {"x", "d"}}));
    }
  }
}

TEST_CASE("rank histograms count ranks, and share out ties") {
  const Eigen::MatrixXd ramp = Eigen::VectorXd::LinSpaced(400, 1, 400).reshaped(100, 4);
  const Eigen::MatrixXd apart = hs::detail::rank_histograms(ramp);
  for (int k = 0; k < 20; ++k) {
    for (int c = 0; c < 4; ++c) CHECK(std::abs(apart(k, c) - (k / 5 == c ? 4 : 0)) < 1e-12);
  }
  Eigen::MatrixXd binary = Eigen::MatrixXd::Zero(100, 2);
  binary.col(0).head(13).setOnes();
  binary.col(1).tail(13).setOnes();
  CHECK((hs::detail::rank_histograms(binary).array() - 1).abs().maxCoeff() < 1e-12);

  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Eigen::MatrixXd x(1 + random() % 50, 1 + random() % 6);
    const auto levels = 1 + random() % 100;
    for (double& draw : x.reshaped()) draw = static_cast<double>(random() % levels);
    const Eigen::MatrixXd ranks = hs::detail::rank_histograms(x);
    CHECK((ranks.rowwise().mean().array() - 1).abs().maxCoeff() < 1e-12);
    CHECK((ranks.colwise().mean().array() - 1).abs().maxCoeff() < 1e-12);
  }
}

TEST_CASE("among many chains, a stuck one and a far one are coloured and on the axis") {
  Eigen::MatrixXd x = autoregression(500, 40, 0);
  x.col(17).setConstant(0.01);
  x.col(29).array() += 100;
  const auto chains = hs::detail::telling_chains(hs::detail::rank_histograms(x));
  CHECK(std::count(chains.begin(), chains.end(), 17) == 1);
  CHECK(std::count(chains.begin(), chains.end(), 29) == 1);
  CHECK(hs::detail::axis_of(x, hs::statistics(x)).holds(x.col(29).maxCoeff()));
}

TEST_CASE("the plotted autocorrelations and densities are right") {
  const Eigen::MatrixXd x = autoregression(50'000, 4, 0.8);
  const hs::Statistics row = hs::statistics(x);
  const std::vector<double> values = hs::detail::autocorrelations(x, row, 3, 5);
  const double error = std::sqrt((1 + 0.64) / (1 - 0.64) / 200'000);  // Bartlett's bound
  for (int k = 0; k < 5; ++k) CHECK(std::abs(values[k] - std::pow(0.8, 3 * k)) < 4 * error);

  const Eigen::MatrixXd counts = (Eigen::MatrixXd(4, 1) << 3, 5, 3, 3).finished();
  const hs::detail::PlotAxis axis = hs::detail::axis_of(counts, hs::statistics(counts));
  CHECK(axis.low == 2.5);
  CHECK(hs::detail::histogram(counts.data(), 4, axis) == std::vector{0.75, 0.0, 0.25});
  for (const double share : hs::detail::smoothed(std::vector(100, 0.01), 2)) {
    CHECK(std::abs(share - 0.01) < 1e-15);  // no dip at a bound
  }
}

TEST_CASE("the printed summary stays aligned, and gives tied counts no decimals") {
  Eigen::MatrixXd x = autoregression(1000, 4, 0);
  x = (x.array() > 1).cast<double>();
  std::ostringstream out;
  out << hs::summarise({"abcd", "θ̂_12", "平均", "a\nb\x1b"}, {x, x, x, x});
  const std::string text = out.str();
  const std::size_t begin = text.find("abcd") + 4;
  const std::string numbers = text.substr(begin, text.find('\n', begin) - begin);
  for (const std::string name : {"θ̂_12", "平均", "a b "}) CHECK_CONTAINS(out.str(), name + numbers);
  CHECK(occurrences(numbers, " 0    0    1 ") == 1);
}
