// How a default run's time grows with the dimension, in seconds, and what watching a run costs.
#include <algorithm>
#include <vector>

#include "measure.hpp"
#include "wide_models.hpp"

namespace {

using namespace workloads;

double time_lattice(hs::Index size, const hs::Options& options) {
  const Eigen::VectorXd start = Eigen::VectorXd::Zero(size);
  return seconds_for([&] { return hs::sample(hs::vectorised(wide::lattice), start, options); });
}

/// Runs of over a second, which is when progress begins to measure ESS. The difference is below the
/// noise of one pair, so this is the median of many.
double progress_ratio() {
  const hs::Options quiet{.draws = 2000, .thin = 700, .seed = 1};
  hs::Options watched = quiet;
  watched.progress = [](const hs::Progress& /*now*/) {};
  std::vector<double> ratios(15);
  for (double& ratio : ratios) ratio = time_lattice(10, watched) / time_lattice(10, quiet);
  std::sort(ratios.begin(), ratios.end());
  return ratios[ratios.size() / 2];
}

const bool growth_is_registered = [] {
  for (const hs::Index size : {3, 10, 30, 100, 300, 1000}) {
    add_measure("growth/default-" + std::to_string(size), 16,
                [=] { return time_lattice(size, {.seed = 1}); });
  }
  add_measure("progress/callback", 16, progress_ratio);
  return true;
}();

}  // namespace
