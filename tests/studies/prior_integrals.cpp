// Whether the integrals of hard priors are right, from many points that a posterior might lie at.
// Usage: prior_integrals [SEEDS [PRIOR]]. It fails if one that is trusted is over 4 errors off in
// more than 5% of runs, or if an improper prior is ever trusted.
#include <cstdio>
#include <ctime>
#include <string>

#include "evidence/models.hpp"

namespace hs = hastings;
using hs::Index;

namespace {

/// Some scales, and then some unconstrained values, at random over a few powers of ten.
hs::Parameters somewhere(Index scales, Index others, int seed) {
  hs::Stream<double> stream(seed);
  hs::Parameters point;
  const double size = std::exp(2 * stream.normal());
  if (scales > 0)
    point.add({"s", Eigen::VectorXd(size * stream.normals(scales).array().exp()), hs::positive});
  if (others > 0) point.add({"x", Eigen::VectorXd(size * stream.normals(others))});
  return point;
}

}  // namespace

int main(int argc, char** argv) {
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 10;
  const std::string only = argc > 2 ? argv[2] : "";
  bool passed = true;
  std::puts(
      "| Prior | Dimensions | Trusted | Wrong | Largest error | Seconds "
      "|\n|---|---|---|---|---|---|");

  const auto study = [&](const std::string& name, Index scales, Index others, double exact,
                         const testing::AnyDensity& density) {
    if (name.find(only) == std::string::npos) return;
    const auto prior = hs::vectorised(density);
    const std::clock_t begin = std::clock();
    int trusted = 0;
    int wrong = 0;
    double largest = 0;
    for (int seed = 1; seed <= seeds; ++seed) {
      const auto found = testing::prior_integral(prior, somewhere(scales, others, seed), seed);
      if (!found.doubts.empty()) continue;
      ++trusted;
      wrong += std::abs(found.value - exact) > 4 * found.error ? 1 : 0;
      largest = std::fmax(largest, std::abs(found.value - exact));
    }
    std::printf("| %s | %td | %d / %d | %d | %.1g | %.2f |\n", name.c_str(), scales + others,
                trusted, seeds, wrong, largest,
                static_cast<double>(std::clock() - begin) / CLOCKS_PER_SEC / seeds);
    std::fflush(stdout);
    passed = passed && (exact == hs::infinity ? trusted == 0 : 20 * wrong <= seeds);
  };

  const double half = -std::log(2);
  const auto top = [](const auto& x) {
    return hs::cauchy_lpdf(x[0], 0, 5) + hs::normal_lpdf(x[1], 0, 100);
  };
  const auto groups = [](const auto& x) { return x.tail(x.size() - 2); };
  const testing::AnyDensity student = [=](const auto& x) {
    return top(x) + hs::student_t_lpdf(groups(x), 3, x[1], x[0]);
  };
  study("Cauchy and half-Cauchy", 50, 50, 50 * half,
        [](const auto& x) { return hs::cauchy_lpdf(x, 0, 2.5); });
  study("normal groups, half-Cauchy scale", 1, 99, half,
        [=](const auto& x) { return top(x) + hs::normal_lpdf(groups(x), x[1], x[0]); });
  study("normal groups, inverse gamma(0.001, 0.001) variance", 1, 99, 0, [=](const auto& x) {
    return hs::inv_gamma_lpdf(x[0], 0.001, 0.001) + hs::normal_lpdf(x[1], 0, 1000) +
           hs::normal_lpdf(groups(x), x[1], hs::sqrt(x[0]));
  });
  study("Student-t groups", 1, 2, half, student);
  study("Student-t groups", 1, 99, half, student);
  study("Laplace groups", 1, 29, half,
        [=](const auto& x) { return top(x) + hs::double_exponential_lpdf(groups(x), x[1], x[0]); });
  study("gamma groups", 30, 0, 0, [=](const auto& x) {
    return hs::gamma_lpdf(x.head(2), 2, 0.5) + hs::gamma_lpdf(groups(x), x[0], x[1]);
  });
  study("two levels of normal groups", 2, 97, 2 * half, [](const auto& x) {
    auto lp = hs::cauchy_lpdf(x.head(2), 0, 5) + hs::normal_lpdf(x[2], 0, 100);
    for (Index g = 3; g < x.size(); g += 12) {
      lp += hs::normal_lpdf(x[g], x[2], x[0]) + hs::normal_lpdf(x.segment(g + 1, 11), x[g], x[1]);
    }
    return lp;
  });
  study("random walk, half-Cauchy step", 1, 99, half, [=](const auto& x) {
    return top(x) + hs::normal_lpdf(x.tail(98), x.segment(1, 98), x[0]);
  });
  study("horseshoe", 50, 49, 50 * half, [](const auto& x) {
    return hs::cauchy_lpdf(x.head(50), 0, 1) +
           hs::normal_lpdf(x.tail(49), 0, x[0] * x.segment(1, 49));
  });
  for (const double d : {5, 30}) {
    study("multivariate Student-t(3)", 0, static_cast<Index>(d),
          d / 2 * std::log(std::numbers::pi) + hs::lgamma(1.5) - hs::lgamma(1.5 + d / 2),
          [=](const auto& x) { return -(1.5 + d / 2) * hs::log1p(x.squaredNorm()); });
  }
  study("Laplace random walk, half-Cauchy step", 1, 9, half, [=](const auto& x) {
    return top(x) + hs::double_exponential_lpdf(x.tail(8), x.segment(1, 8), x[0]);
  });
  study("improper: 1 / scale, normal groups", 1, 99, hs::infinity, [=](const auto& x) {
    return hs::normal_lpdf(x[1], 0, 5) - hs::log(x[0]) + hs::normal_lpdf(groups(x), x[1], x[0]);
  });
  study("improper: flat mean, Student-t groups", 1, 99, hs::infinity,
        [=](const auto& x) { return hs::student_t_lpdf(groups(x), 3, x[1], x[0]) - x[0]; });
  study("improper: Laplace differences", 0, 100, hs::infinity,
        [](const auto& x) { return hs::double_exponential_lpdf(x.tail(99), x.head(99), 1); });
  return passed ? 0 : 1;
}
