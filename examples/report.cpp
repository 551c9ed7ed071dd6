// Streams the draws of a growth curve to CSV files, and writes a page of plots.
// Usage: report [FOLDER], which is ./build-report by default.
#include <filesystem>
#include <hastings/hastings.hpp>
#include <iostream>

namespace hs = hastings;

int main(int argc, char** argv) {
  const std::filesystem::path folder = argc > 1 ? argv[1] : "build-report";
  std::filesystem::create_directories(folder);

  // Made-up lengths in metres, at ages in years.
  const Eigen::Vector<double, 12> age{1, 1.5, 2.5, 4, 5, 7, 9, 12, 15, 19, 24, 30};
  const Eigen::Vector<double, 12> length{1.78, 1.91, 1.96, 2.22, 2.19, 2.41,
                                         2.40, 2.58, 2.54, 2.69, 2.62, 2.70};

  const hs::Parameters start{{"final length", 2.5, hs::positive},
                             {"birth length", 1.5, hs::positive},
                             {"growth rate", 0.2, hs::positive},
                             {"noise", 0.1, hs::positive}};
  const auto log_density = hs::vectorised([&](const auto& p) {
    auto lp = hs::normal_lpdf(p[0], 2, 2) + hs::normal_lpdf(p[1], 2, 2) +
              hs::normal_lpdf(p[2], 0, 0.5) + hs::normal_lpdf(p[3], 0, 0.5);
    for (hs::Index i = 0; i < age.size(); ++i) {
      lp += hs::normal_lpdf(length[i], p[0] - (p[0] - p[1]) * hs::exp(-p[2] * age[i]), p[3]);
    }
    return lp;
  });

  const hs::Fit fit = hs::sample(
      log_density, start,
      {.seed = 1, .sinks = {hs::StanCsv(folder / "stan.csv"), hs::TidyCsv(folder / "draws.csv")}});
  hs::write_report(fit, folder / "report.html", {.title = "Growth curve"});
  std::cout << fit << "The draws and report.html are in " << folder << '\n';
  return fit.converged() ? 0 : 1;
}
