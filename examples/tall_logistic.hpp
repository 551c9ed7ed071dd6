// Simulated rows for a logistic regression, as plain records that could as well lie in a file.
#pragma once

#include <array>
#include <hastings/hastings.hpp>
#include <hastings/tall_data.hpp>
#include <span>

namespace tall {

namespace hs = hastings;

struct Record {
  std::array<float, 4> x;
  float y;
};

/// The intercept, and then one coefficient for each predictor.
using Coefficients = Eigen::Matrix<double, 5, 1>;

template <class B>
auto log_odds(const B& b, const Record& row) {
  return b[0] + b[1] * row.x[0] + b[2] * row.x[1] + b[3] * row.x[2] + b[4] * row.x[3];
}

inline void simulate(std::span<Record> rows) {
  const Coefficients truth{-1, 1, -0.5, 0.25, 0};
  hs::Stream<double> stream(1);
  for (Record& row : rows) {
    for (float& x : row.x) x = static_cast<float>(stream.normal());
    row.y = stream.uniform() < hs::inv_logit(log_odds(truth, row)) ? 1 : 0;
  }
}

/// With `is_hinted`, the rows of a subset are fetched ahead of time.
inline auto posterior(std::span<const Record> rows, bool is_hinted = true) {
  const auto log_prior = hs::vectorised([](const auto& b) { return hs::normal_lpdf(b, 0, 10); });
  const auto row = hs::vectorised([data = rows.data()](const auto& b, hs::Index i) {
    const auto eta = log_odds(b, data[i]);
    return data[i].y * eta - hs::log1p_exp(eta);
  });
  const hs::Rows likelihood{rows.size(), row};
  return hs::Posterior{log_prior, is_hinted ? likelihood.stored_in(rows) : likelihood};
}

}  // namespace tall
