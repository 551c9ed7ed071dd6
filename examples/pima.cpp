// Logistic regression of diabetes on seven measurements of 532 Pima women, on SIMD lanes.
#include <hastings/hastings.hpp>
#include <iostream>

#include "pima_data.hpp"

namespace hs = hastings;

int main() {
  const PimaData data = read_pima();
  const auto log_prior = hs::vectorised([](const auto& b) { return hs::normal_lpdf(b, 0, 10); });
  const auto likelihood = hs::vectorised(
      [&](const auto& b) { return hs::bernoulli_logit_glm_lpmf(data.y, data.X, b); });

  hs::Parameters start;
  for (const char* name :
       {"intercept", "pregnancies", "glucose", "pressure", "skin", "bmi", "pedigree", "age"}) {
    start.add({name, 0.0});
  }

  const hs::Fit fit = hs::sample(hs::Posterior{log_prior, likelihood}, start);
  std::cout << fit;
  return fit.converged() ? 0 : 1;
}
