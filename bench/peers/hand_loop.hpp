// The random walk as it is written by hand: with <random>, or with -DTUNED on Boost's samplers.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <random>
#ifdef TUNED
#include <boost/random/exponential_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/xoshiro.hpp>
#endif

namespace {

#ifdef TUNED
constexpr const char* peer = "tuned-cpp";
boost::random::xoshiro256pp engine(1);
boost::random::normal_distribution<double> normal;
bool accept(double log_ratio) {
  return boost::random::exponential_distribution<double>()(engine) > -log_ratio;
}
#else
constexpr const char* peer = "textbook";
std::mt19937_64 engine(1);
std::normal_distribution<double> normal;
bool accept(double log_ratio) {
  return log_ratio >= 0 || std::log(std::uniform_real_distribution<double>()(engine)) < log_ratio;
}
#endif

double cpu_seconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

template <int D>
void random_walk(const char* name, int chains, long transitions, double sd, auto logp) {
  using Vector = Eigen::Matrix<double, D, 1>;
  const long steps = transitions / chains;
  const double start = cpu_seconds();
  Eigen::Matrix<double, D, Eigen::Dynamic> draws(D, steps * chains);
  long accepted = 0;
  for (int c = 0; c < chains; ++c) {
    Vector x = Vector::Zero(), proposal;
    double lp = logp(x);
    for (long t = 0; t < steps; ++t) {
      for (int i = 0; i < D; ++i) proposal[i] = x[i] + sd * normal(engine);
      const double lp_new = logp(proposal);
      const bool ok = accept(lp_new - lp);
      accepted += ok;
#ifdef TUNED  // selects by index, because the branch is unpredictable
      const double lps[] = {lp, lp_new};
      const Vector* states[] = {&x, &proposal};
      lp = lps[ok];
      x = *states[ok];
#else
      if (ok) {
        x = proposal;
        lp = lp_new;
      }
#endif
      draws.col(c * steps + t) = x;
    }
  }
  const double seconds = cpu_seconds() - start, n = draws.cols();
  std::printf("%s %s %d %.5g ns/transition\n", name, peer, chains, 1e9 * seconds / n);
  std::fprintf(stderr, "# accept=%.3f mean0=%.3f\n", accepted / n, draws.row(0).mean());
}

}  // namespace
