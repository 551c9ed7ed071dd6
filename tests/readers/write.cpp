// Usage: write FOLDER
// Writes runs as CSV files, with what their readers should find: the draws in binary, and the
// diagnostics.
#include <clocale>
#include <fstream>
#include <hastings/output.hpp>
#include <hastings/sample.hpp>
#include <iostream>
#include <string>

namespace hs = hastings;

namespace {

void write(const std::string& stem, const hs::Parameters& start, hs::Options options) {
  const Eigen::VectorXd centre = start.start();
  options.seed = 1;
  options.sinks = {hs::StanCsv(stem + "-stan.csv"), hs::TidyCsv(stem + "-tidy.csv")};
  const hs::Fit fit = hs::sample(
      [&](const Eigen::VectorXd& x) { return -(x - centre).squaredNorm() / 2; }, start, options);

  const Eigen::MatrixXd draws = fit.draws();
  std::ofstream(stem + "-draws.bin", std::ios::binary)
      .write(reinterpret_cast<const char*>(draws.data()), draws.size() * 8);
  std::ofstream expected(stem + "-expected.csv");
  expected.precision(17);
  expected << "rhat,ess_bulk,ess_tail\n";
  for (const hs::SummaryRow& row : fit.summary()) {
    expected << row.rhat << ',' << row.ess_bulk << ',' << row.ess_tail << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || std::setlocale(LC_ALL, "de_DE.UTF-8") == nullptr) {
    std::cerr << "This needs a folder and the locale de_DE.UTF-8: run it by check.sh.\n";
    return 2;
  }
  const std::string folder = argv[1];
  const hs::Parameters plain{
      {"mu", 1e6}, {"tau", 1.0, hs::positive}, {"b", Eigen::Vector3d::Zero()}};
  write(folder + "/plain", plain, {.draws = 1000});
  write(folder + "/thinned", plain, {.chains = 3, .draws = 334, .thin = 7});
  write(folder + "/odd", plain, {.chains = 3, .draws = 333});
  write(folder + "/cold", plain, {.chains = 2, .warmup = 0, .draws = 2000});
  write(folder + "/names",
        {{"<b>&\"", 0.0},
         {"log.s", 0.0},
         {"a, b\n#c", 0.0},
         {"lp__", 0.0},
         {"chain", 0.0},
         {"σ", 0.0}},
        {.chains = 4, .draws = 1000});
}
