// Prints the seconds that a default run of a heavy target takes on the ranks that mpirun starts.
#include <chrono>
#include <hastings/mpi.hpp>
#include <iostream>

#include "../../examples/pima_data.hpp"

namespace hs = hastings;

int main() {
  hs::Mpi mpi;
  const PimaData pima = read_pima();
  const Eigen::MatrixXd X = pima.X.replicate(20, 1);
  const Eigen::VectorXd y = pima.y.replicate(20, 1);
  const auto target = hs::vectorised(
      [&](const auto& b) { return hs::bernoulli_logit_glm_lpmf(y, X, b) - b.squaredNorm() / 200; });

  const auto begin = std::chrono::steady_clock::now();
  hs::sample(target, Eigen::VectorXd::Zero(X.cols()),
             {.chains = 64, .draws = 4000, .seed = 1, .ranks = &mpi});
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - begin;
  if (mpi.rank() == 0) std::cout << taken.count() << '\n';
}
