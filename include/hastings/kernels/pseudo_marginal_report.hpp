// What a pseudo-marginal run reports, and its error bars, which allow for slow auxiliaries.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "hastings/diagnostics/batch_means.hpp"
#include "hastings/diagnostics/text.hpp"
#include "hastings/kernels/report.hpp"
#include "hastings/math/message.hpp"

namespace hastings {

/// One draw from the joint posterior of the parameters and the latent states.
struct LatentPath {
  Eigen::VectorXd theta;
  /// Times x state dimensions.
  Eigen::MatrixXd states;
};

/// From `fit.report<hs::PseudoMarginalReport>()`.
class PseudoMarginalReport : public Report {
 public:
  /// The draws per unit, particles or simulations in an estimate. It is 1 for an `Estimator`.
  Index draws = 0;
  /// The standard normals in an estimate.
  Index normals = 0;
  /// The correlation of the proposed normals with the current ones.
  double rho = 0;
  /// The sd of the noise in the log acceptance ratio: moves of the normals alone were accepted at
  /// the rate 2 Phi(-kappa / 2) at the end of warm-up. NaN if there was too little of that.
  double kappa = not_a_number;
  /// The most proposals that any chain rejected in a row.
  Index longest_rejection_run = 0;
  /// Weights that were NaN, and were taken as 0.
  std::int64_t nan_weights = 0;
  /// From a filter that is `keeping_paths`, chain after chain.
  std::vector<LatentPath> paths;

  /// The steps over which a chain forgets its auxiliaries. What they decide of the parameters moves
  /// no faster, and the usual ESS misses that long, low tail of the autocorrelation.
  [[nodiscard]] double auxiliary_time() const { return 2 / ((1 - rho) * acceptance()); }

  template <class State>
  void add(const State& state) {
    draws = state.likelihood->draws();
    normals = state.likelihood->normals();
    draws_name_ = state.likelihood->layout().normals_per_draw > 0
                      ? state.likelihood->layout().draws_name
                      : nullptr;
    nan_weights += state.likelihood->nan_weights;
    longest_rejection_run = (std::max)(longest_rejection_run, state.longest_rejection_run);
    steps_ += state.steps;
    accepted_ += state.accepted;
    paths.insert(paths.end(), state.paths.begin(), state.paths.end());
  }

  [[nodiscard]] std::string describe() const override {
    const int decimals = std::clamp(2 - static_cast<int>(std::log10(1 - rho)), 2, 9);
    return detail::message("Pseudo-marginal: ",
                           draws_name_ != nullptr
                               ? detail::message(draws, " ", draws_name_)
                               : detail::message(normals, normals == 1 ? " normal" : " normals"),
                           ", rho ", detail::fixed_text(rho, decimals), ", kappa ",
                           std::isnan(kappa) ? "unmeasured" : detail::fixed_text(kappa, 2),
                           ", longest run of rejections ", longest_rejection_run, ".");
  }

  void adjust(Statistics& row, const Eigen::MatrixXd& chains, Index thin) const override {
    detail::widen_by_batch_means(row, chains,
                                 times_per_batch * auxiliary_time() / static_cast<double>(thin));
  }

  [[nodiscard]] std::vector<std::string> complaints(Index steps) const override {
    if (static_cast<double>(steps) >= steps_needed()) return {};
    return {detail::message(
        "The auxiliary normals change only over some ", detail::fixed_text(auxiliary_time(), 0),
        " steps, so each chain needs ", detail::fixed_text(steps_needed(), 0),
        " for its error bars to hold, and had ", steps, ". Run longer, or give the estimate more ",
        draws_name_ != nullptr ? draws_name_ : "precision", " so that rho can be lower.")};
  }

  [[nodiscard]] double growth_needed(Index steps) const override {
    return std::clamp(1.1 * steps_needed() / static_cast<double>(steps), 1.1, 8.0);
  }

  [[nodiscard]] std::vector<std::string> notes() const override {
    std::vector<std::string> sentences;
    if (nan_weights > 0) {
      sentences.push_back(detail::message("The model gave ", nan_weights,
                                          " log weights of NaN. They were taken as weights of 0."));
    }
    // Independent rejections would give a longest run of about log(accepted) / acceptance.
    const double by_chance = std::log(static_cast<double>(accepted_ + 2)) / acceptance();
    if (static_cast<double>(longest_rejection_run) > 25 * by_chance) {
      sentences.push_back(detail::message(
          "A chain rejected ", longest_rejection_run,
          " proposals in a row. The estimate may be far noisier in a tail of the posterior, which "
          "the draws would then underrate: compare a run with a more precise estimate."));
    }
    return sentences;
  }

 private:
  static constexpr double times_per_batch = 3;
  static constexpr double times_per_chain = 20;

  [[nodiscard]] double acceptance() const {
    return static_cast<double>(accepted_ + 1) / static_cast<double>(steps_ + 1);
  }
  [[nodiscard]] double steps_needed() const { return times_per_chain * auxiliary_time(); }

  const char* draws_name_ = nullptr;
  std::int64_t steps_ = 0;
  std::int64_t accepted_ = 0;
};

}  // namespace hastings
