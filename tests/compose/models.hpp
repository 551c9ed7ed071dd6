// Targets with known answers for tempering and ensembles, all of one type.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "hastings/hastings.hpp"

namespace testing {

namespace hs = hastings;

/// A vectorised target whose type doesn't depend on the model.
struct AnyModel {
  template <class Function>
  explicit AnyModel(Function function) : plain(function), on_lanes(function) {}

  double operator()(const Eigen::VectorXd& x) const { return plain(x); }
  hs::Lanes operator()(const Eigen::VectorX<hs::Lanes>& x) const { return on_lanes(x); }

  std::function<double(const Eigen::VectorXd&)> plain;
  std::function<hs::Lanes(const Eigen::VectorX<hs::Lanes>&)> on_lanes;
};

auto any_model(auto function) { return hs::vectorised(AnyModel(function)); }

using AnyPosterior = hs::Posterior<hs::Vectorised<AnyModel>, hs::Vectorised<AnyModel>>;

inline const auto wide_prior = any_model([](const auto& x) { return hs::normal_lpdf(x, 0, 8); });

/// Masses of 0.1, 0.3 and 0.6 at -5, 5 and 0 in every coordinate, so that Z is 1.
inline AnyPosterior three_modes(std::array<double, 3> sds) {
  return {wide_prior, any_model([=](const auto& x) {
            return hs::log_sum_exp(hs::log_sum_exp(std::log(0.1) + hs::normal_lpdf(x, -5, sds[0]),
                                                   std::log(0.3) + hs::normal_lpdf(x, 5, sds[1])),
                                   std::log(0.6) + hs::normal_lpdf(x, 0, sds[2])) -
                   hs::normal_lpdf(x, 0, 8);
          })};
}

// An AR(1) series of correlation 0.9, whose sds run over 16 powers of ten.
inline const auto stretched_series = any_model([](const auto& x) {
  auto lp = -x[0] * x[0] * 1e16 / 2;
  for (int j = 1; j < 5; ++j) {
    lp -= hs::square((x[j] - 0.9e4 * x[j - 1]) * std::pow(1e4, 2 - j)) / 0.38;
  }
  return lp;
});

/// Makes one move only, so that one type of ensemble serves for all.
struct EitherMove {
  enum Kind { stretch, evolution, uncorrected } kind;

  auto propose(const auto& from, const auto& a, const auto& b, auto& to, auto& stream) const {
    if (kind == evolution) return hs::DifferentialEvolution().propose(from, a, b, to, stream);
    return hs::Stretch().propose(from, a, b, to, stream) * (kind == stretch ? 1.0 : 0.0);
  }
};

inline auto ensemble(EitherMove::Kind kind = EitherMove::stretch) {
  return hs::Ensemble{EitherMove{kind}, EitherMove{kind}};
}

inline const hs::Parameters exponentials_start{{"w", Eigen::Vector2d{0.5, 0.5}, hs::simplex},
                                               {"rate", Eigen::Vector2d{1, 10}, hs::positive}};

/// A mixture of two exponentials, for a hundred quantiles of each of Exp(1) and Exp(10).
inline AnyPosterior two_exponentials() {
  std::vector<double> y;
  for (const double rate : {1.0, 10.0}) {
    for (int i = 0; i < 100; ++i) y.push_back(-std::log1p(-(i + 0.5) / 100) / rate);
  }
  return {any_model([](const auto& p) { return hs::lognormal_lpdf(p.tail(2), 0, 2); }),
          any_model([y](const auto& p) {
            const auto first = hs::log(p[0] * p[2]);
            const auto second = hs::log(p[1] * p[3]);
            auto lp = hs::zero_like(p);
            for (const double v : y) lp += hs::log_sum_exp(first - p[2] * v, second - p[3] * v);
            return lp;
          })};
}

}  // namespace testing
