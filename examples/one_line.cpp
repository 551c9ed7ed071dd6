// The shortest use: a log density and a start. The sampler tunes itself and runs until converged.
#include <hastings/hastings.hpp>
#include <iostream>

namespace hs = hastings;

int main() {
  std::cout << hs::sample([](double x) { return -x * x / 2; }, 0.0);
}
