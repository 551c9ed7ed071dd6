// The likelihood of independent units with random effects, by importance sampling.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "hastings/estimators/weights.hpp"

namespace hastings {

/// A log weight whose `u` is a vector of `Count` normals.
template <int Count, class Function>
struct WithNormals : Vectorised<Function> {
  static_assert(Count > 0, "a draw needs at least one normal");
  static constexpr int normals = Count;
  using Vectorised<Function>::Vectorised;
};

template <int Count, class Function>
WithNormals<Count, std::decay_t<Function>> with_normals(Function&& function) {
  return WithNormals<Count, std::decay_t<Function>>(std::forward<Function>(function));
}

namespace detail {
template <int Count, class Function>
inline constexpr bool is_vectorised<WithNormals<Count, Function>> = is_vectorised<Function>;
}  // namespace detail

/// The product over units of the mean weight of their draws. `log_weight(theta, t, u)` is the log
/// weight of one draw for unit `t`, from the standard normal `u`. If it is `vectorised`, `u` holds
/// sixteen draws. The number of draws is tuned unless it is given.
template <class LogWeight>
class ImportanceSampler {
 public:
  static constexpr bool is_estimated = true;

  ImportanceSampler(detail::Arithmetic auto units, LogWeight log_weight)
      : units_(detail::checked_count("ImportanceSampler's number of units", units)),
        log_weight_(std::move(log_weight)) {}

  ImportanceSampler(detail::Arithmetic auto units, LogWeight log_weight,
                    detail::Arithmetic auto draws)
      : ImportanceSampler(units, std::move(log_weight)) {
    draws_ = detail::checked_count("ImportanceSampler's number of draws", draws);
  }

  template <class Theta>
  class Engine {
    using Real = std::conditional_t<detail::is_vectorised<LogWeight>, Lanes, double>;
    static constexpr int normals = detail::normals_of<LogWeight>;
    using Noise = decltype(detail::load_normals<Real, normals>(nullptr, 0));
    static_assert(std::is_invocable_r_v<Real, LogWeight&, const Theta&, Index, Noise>,
                  "an ImportanceSampler's function must take (theta, t, u) and return a log "
                  "weight; theta is a double for a double start, and else an Eigen::VectorXd");

   public:
    static detail::Layout layout(const ImportanceSampler& sampler) {
      return {.units = sampler.units_,
              .given_draws = sampler.draws_,
              .default_draws = detail::draws_for(sampler.units_, 1),
              .normals_per_draw = normals * static_cast<double>(sampler.units_),
              .scratch_bytes_per_draw = 24};
    }

    Engine(const ImportanceSampler& sampler, Index draws)
        : sampler_(&sampler), draws_(draws), weights_(draws) {}

    [[gnu::noinline, gnu::flatten]] detail::Estimate operator()(const Theta& theta,
                                                                const float* u) {
      LogWeight& log_weight = sampler_->log_weight_;
      weights_.restart();
      for (Index t = 0; t < sampler_->units_; ++t, u += normals * draws_) {
        const auto of_draw = [&](Index i) -> Real {
          return log_weight(theta, t, detail::load_normals<Real, normals>(u + i, draws_));
        };
        if (!weights_.weigh<Real>(t, of_draw)) break;
      }
      return weights_.estimate();
    }

   private:
    const ImportanceSampler* sampler_;
    Index draws_;
    detail::Weights weights_;
  };

 private:
  Index units_;
  mutable LogWeight log_weight_;
  std::optional<Index> draws_;
};

}  // namespace hastings
