// Whether default runs of tempering and ensembles are right, in their own standard errors.
// Usage: populations [SEEDS [FIRST_SEED [TARGET]]]. It fails if over 5% of a target's runs don't
// converge or are more than 4 errors off, or if the errors are understated by a third.
#include <cstdio>
#include <string>

#include "compose/models.hpp"

namespace hs = hastings;
using Values = Eigen::VectorXd;

namespace {

/// Errors over seeds, each in its run's standard errors.
struct Scores {
  double squares = 0;
  int count = 0;

  /// Returns whether the error is beyond 4.
  bool add(double z) {
    squares += z * z;
    ++count;
    return !(std::abs(z) <= 4);
  }

  [[nodiscard]] double rms() const { return count > 0 ? std::sqrt(squares / count) : 0; }
};

struct Study {
  int seeds;
  int first;
  std::string only;
  bool passed = true;

  /// `means` are the exact means of `quantities`. A NaN `log_z` is not checked.
  void run(const std::string& name, const std::function<hs::Fit(const hs::Options&)>& sample,
           const std::function<Values(const Values&)>& quantities, const std::vector<double>& means,
           double log_z = hs::not_a_number) {
    if (name.find(only) == std::string::npos) return;
    Scores of_means;
    Scores of_log_z;
    int converged = 0;
    int wrong = 0;
    for (int seed = first; seed < first + seeds; ++seed) {
      const hs::Fit fit = sample({.seed = seed});
      if (!fit.converged()) continue;
      ++converged;
      bool is_wrong = false;
      const auto summary = fit.with_derived("checked", quantities).summary();
      auto j = static_cast<hs::Index>(summary.size()) - std::ssize(means);
      for (const double mean : means) {
        const hs::SummaryRow& row = summary[j++];
        is_wrong = of_means.add((row.mean - mean) / row.mcse_mean) || is_wrong;
      }
      if (!std::isnan(log_z)) {
        const auto report = fit.report<hs::TemperingReport>();
        is_wrong = of_log_z.add((report.log_z - log_z) / report.log_z_error) || is_wrong;
      }
      wrong += is_wrong ? 1 : 0;
    }
    std::printf("| %s | %d | %d | %d | %.2f | %s |\n", name.c_str(), seeds, converged, wrong,
                of_means.rms(),
                std::isnan(log_z) ? "-" : hs::detail::fixed_text(of_log_z.rms(), 2).c_str());
    std::fflush(stdout);
    passed = passed && 20 * (seeds - converged + wrong) <= seeds && of_means.rms() < 1.5 &&
             of_log_z.rms() < 1.5;
  }
};

}  // namespace

int main(int argc, char** argv) {
  using namespace testing;
  Study study{argc > 1 ? std::stoi(argv[1]) : 50, argc > 2 ? std::stoi(argv[2]) : 1,
              argc > 3 ? argv[3] : ""};
  std::puts(
      "| Target | Runs | Converged | Converged but wrong | Errors of means | Errors of log Z "
      "|\n|---|--:|--:|--:|--:|--:|");

  const auto with_product = [](const Values& x) -> Values {
    return Eigen::Vector<double, 6>{x[0], x[1], x[2], x[3], x[4], x[2] * x[3] / 1e4};
  };
  for (const auto kind : {EitherMove::stretch, EitherMove::evolution}) {
    const auto sample = [&](const hs::Options& options) {
      return hs::sample(stretched_series, Values::Zero(5), ensemble(kind), options);
    };
    study.run(kind == EitherMove::stretch ? "series, stretch" : "series, differential evolution",
              sample, with_product, {0, 0, 0, 0, 0, 0.9});
  }

  const auto labels = [](const hs::Options& options) {
    return hs::sample(two_exponentials(), exponentials_start, hs::Tempering{}, options);
  };
  const auto with_sorted = [](const Values& p) -> Values {
    const int slow = p[2] < p[3] ? 0 : 1;
    return Eigen::Vector<double, 5>{p[2], p[3], p[2 + slow], p[3 - slow], p[slow]};
  };
  study.run("two exponentials", labels, with_sorted, {5.4716, 5.4716, 1.0025, 9.9408, 0.4981},
            -45.5881);

  const auto outer_modes = [](const Values& x) -> Values {
    return Eigen::Vector2d{x[0] < -2.5 ? 1.0 : 0.0, x[0] > 2.5 ? 1.0 : 0.0};
  };
  for (const hs::Index size : {1, 2, 5, 10}) {
    const auto modes = [&](const hs::Options& options) {
      const hs::Parameters start{{"x", Values::Constant(size, -5)}};
      return hs::sample(three_modes({0.3, 0.6, 0.45}), start, hs::Tempering{}, options);
    };
    study.run("three modes, d = " + std::to_string(size), modes, outer_modes, {0.1, 0.3}, 0);
  }
  return study.passed ? 0 : 1;
}
