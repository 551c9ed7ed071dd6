// Estimated likelihoods whose evidence is known.
#pragma once

#include "support/latent_models.hpp"

namespace testing {

inline double unit_prior(double theta) { return -theta * theta / 2; }

/// Random effects with theta ~ N(0, 1), written without its constant.
inline auto latent_posterior(const RandomEffects& model) {
  return hs::Posterior{unit_prior, model.posterior().likelihood};
}

/// Z = likelihood x prior / posterior at any point, here 0.
inline double latent_log_z(const RandomEffects& model) {
  const double precision = 1 + static_cast<double>(model.y.size()) / 2;
  return model.log_likelihood(0) + hs::std_normal_lpdf(0.0) -
         hs::normal_lpdf(0.0, model.y.sum() / 2 / precision, 1 / std::sqrt(precision));
}

}  // namespace testing
