// The one-line sampler, as a program outside the project writes it.
#include <hastings/hastings.hpp>
#include <iostream>

namespace hs = hastings;

int main() {
  auto fit = hs::sample([](double x) { return -x * x / 2; }, 0.0);
  std::cout << fit;
  return fit.converged() ? 0 : 1;
}
