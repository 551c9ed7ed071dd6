// Does age help to predict diabetes, given four other measurements? Bayes factors under two priors.
#include <hastings/hastings.hpp>
#include <iostream>

#include "pima_models.hpp"

namespace hs = hastings;

int main() {
  const PimaData data = read_pima();
  const auto evidence_of = [&](bool with_age, double prior_sd) {
    const Eigen::MatrixXd X = pima_design(data, with_age);
    const hs::Posterior model{
        hs::vectorised([&](const auto& b) { return hs::normal_lpdf(b, 0, prior_sd); }),
        hs::vectorised([&](const auto& b) { return hs::bernoulli_logit_glm_lpmf(data.y, X, b); })};
    return hs::evidence(model, hs::sample(model, Eigen::VectorXd::Zero(X.cols())));
  };

  for (const double prior_sd : {10, 1}) {
    std::cout << "Coefficients of prior sd " << prior_sd << ":\n"
              << hs::Comparison{{"without age", evidence_of(false, prior_sd)},
                                {"with age", evidence_of(true, prior_sd)}}
              << '\n';
  }
  std::cout << "The two posteriors are nearly the same, but the wider prior penalises the extra\n"
               "coefficient ten times as much. A Bayes factor is only as good as its priors.\n";
}
