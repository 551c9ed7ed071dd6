// What a careful user writes by hand: <random> and Eigen, no allocation inside the loops.
// With -DTUNED it is what an expert writes: Boost's xoshiro256++ and ziggurat samplers, and an
// insertion sort for the nearly ordered particles. Add -ffast-math there to vectorise exp.
// Usage, from this directory: textbook WORKLOAD [CHAINS]
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <numbers>
#include <string>
#include <vector>

#include "hand_loop.hpp"

namespace {

constexpr double rho = 0.9962;
const double log_2pi = std::log(2 * std::numbers::pi);

#ifdef TUNED
void sort_particles(double* x, int n) {
  for (int i = 1; i < n; ++i) {
    const double value = x[i];
    int j = i;
    for (; j > 0 && x[j - 1] > value; --j) x[j] = x[j - 1];
    x[j] = value;
  }
}
#else
void sort_particles(double* x, int n) { std::sort(x, x + n); }
#endif

Eigen::MatrixXd read_csv(const char* path, int columns) {
  std::ifstream in(path);
  std::string header;
  if (!std::getline(in, header)) {
    std::fprintf(stderr, "cannot read %s\n", path);
    std::exit(1);
  }
  std::vector<double> cells;
  for (double cell; in >> cell; in.ignore()) cells.push_back(cell);
  return Eigen::MatrixXd::Map(cells.data(), columns, cells.size() / columns).transpose();
}

void correlated(const char* name, long size, int iterations, auto loglik, double reference) {
  std::vector<double> u(size), proposal(size);
  for (double& v : u) v = normal(engine);
  const double fresh = std::sqrt(1 - rho * rho);
  double ll = loglik(u.data());
  int accepted = 0;
  const double start = cpu_seconds();
  for (int it = 0; it < iterations; ++it) {
    for (long i = 0; i < size; ++i) proposal[i] = rho * u[i] + fresh * normal(engine);
    const double ll_new = loglik(proposal.data());
    if (accept(ll_new - ll)) {
      u.swap(proposal);
      ll = ll_new;
      ++accepted;
    }
  }
  const double each = (cpu_seconds() - start) / iterations;
  std::printf("%s %s 1 %.5g us/iteration\n", name, peer, 1e6 * each);
  std::fprintf(stderr, "# ns_per_normal=%.2f accept=%.2f loglik=%.1f\n", 1e9 * each / size,
               double(accepted) / iterations, ll - reference);
}

void pima(int chains) {
  Eigen::Matrix<double, Eigen::Dynamic, 8> x = read_csv("pima.csv", 8);
  const Eigen::VectorXd y = x.col(0);
  x.col(0).setOnes();
  const Eigen::Matrix<double, 8, 1> xty = x.transpose() * y;
  Eigen::ArrayXd eta(x.rows());
  random_walk<8>("pima", chains, 1 << 17, 0.09, [&](const auto& b) {
    eta.matrix().noalias() = x.lazyProduct(b);
    // Eigen 3.4 vectorises exp and log for doubles, but not log1p.
    return xty.dot(b) - (1 + eta.exp()).log().sum() - b.squaredNorm() / 200;
  });
}

void random_effects() {
  constexpr int T = 8192, N = 56;
  constexpr double theta = 0.5;
  Eigen::ArrayXd y(T);
  for (double& v : y) v = theta + std::sqrt(2.0) * normal(engine);
  const double exact = -(y - theta).square().sum() / 4 - T * (log_2pi + std::log(2.0)) / 2;
  const auto loglik = [&](const double* u) {
    double ll = 0;
    for (int t = 0; t < T; ++t, u += N) {
      double sum = 0;
      for (int i = 0; i < N; ++i) {
        const double r = y[t] - theta - u[i];
        sum += std::exp(-0.5 * r * r);
      }
      ll += std::log(sum / N);
    }
    return ll - T * log_2pi / 2;
  };
  correlated("re", T * N, 100, loglik, exact);
}

void stochastic_volatility() {
  constexpr int N = 128;
  constexpr double mu = -0.2, phi = 0.96, sigma = 0.2;
  const Eigen::VectorXd y = read_csv("dax.csv", 1);
  const long T = y.size();
  const auto loglik = [&](const double* u) {
    double x[N], mean[N], cumulative[N], ll = 0, sd = sigma / std::sqrt(1 - phi * phi);
    std::fill_n(mean, N, mu);
    for (long t = 0; t < T; ++t, u += N + 1, sd = sigma) {
      for (int i = 0; i < N; ++i) x[i] = mean[i] + sd * u[i];
      sort_particles(x, N);
      for (int i = 0; i < N; ++i)
        cumulative[i] = std::exp(-0.5 * (x[i] + y[t] * y[t] * std::exp(-x[i])));
      for (int i = 1; i < N; ++i) cumulative[i] += cumulative[i - 1];
      const double spacing = cumulative[N - 1] / N;
      const double offset = 0.5 * std::erfc(-u[N] / std::numbers::sqrt2);
      ll += std::log(spacing);
      for (int i = 0, j = 0; i < N; ++i) {
        while (j < N - 1 && cumulative[j] < (i + offset) * spacing) ++j;
        mean[i] = mu + phi * (x[j] - mu);
      }
    }
    return ll - T * log_2pi / 2;
  };
  correlated("sv", T * (N + 1), 50, loglik, 0);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string workload = argc > 1 ? argv[1] : "";
  const int chains = argc > 2 ? std::max(1, std::atoi(argv[2])) : 1;
  const auto iid = [](const auto& x) { return -x.squaredNorm() / 2; };
  const auto ar = [](const Eigen::Matrix<double, 10, 1>& x) {
    return -x[0] * x[0] / 2 - (x.tail<9>() - 0.9 * x.head<9>()).squaredNorm() * (0.5 / 0.19);
  };
  if (workload == "normal1")
    random_walk<1>("normal1", chains, 1 << 22, 2.4, iid);
  else if (workload == "ar10")
    random_walk<10>("ar10", chains, 1 << 20, 0.25, ar);
  else if (workload == "iid100")
    random_walk<100>("iid100", chains, 1 << 17, 0.238, iid);
  else if (workload == "pima")
    pima(chains);
  else if (workload == "re")
    random_effects();
  else if (workload == "sv")
    stochastic_volatility();
  else {
    std::fputs("usage: textbook normal1|ar10|iid100|pima|re|sv [CHAINS]\n", stderr);
    return 2;
  }
}
