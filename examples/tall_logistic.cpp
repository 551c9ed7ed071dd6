// A logistic regression on ten million rows, by both approximate kernels.
#include "tall_logistic.hpp"

#include <iostream>
#include <vector>

namespace hs = hastings;

int main() {
  std::vector<tall::Record> rows(10'000'000);
  tall::simulate(rows);
  const auto target = tall::posterior(rows);
  const tall::Coefficients start = tall::Coefficients::Zero();
  const hs::Options options{.threads = hs::all_cores};

  const hs::Fit subsets = hs::sample(target, start, hs::BootstrapMetropolis{}, options);
  std::cout << subsets << '\n';
  const hs::Fit bags = hs::sample(target, start, hs::LittleBootstraps{}, options);
  std::cout << bags;
  return subsets.converged() && bags.converged() ? 0 : 1;
}
