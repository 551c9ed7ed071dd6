// Runs warmed-up chains: thinning, sinks, the store, and when to stop.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hastings/adaptation/budget.hpp"
#include "hastings/run/fit.hpp"
#include "hastings/run/plan.hpp"
#include "hastings/run/sampler.hpp"

namespace hastings::detail {

class Runner {
 public:
  Runner(Sampler& sampler, const Parameters& parameters, const Options& options, const Plan& plan,
         const WarmupBudget& warmup)
      : sampler_(sampler),
        options_(options),
        plan_(plan),
        record_{parameters, plan.seed, plan.min_ess, warmup.used()},
        store_(std::make_shared<DrawStore>(plan.chains, parameters.size())),
        block_(sampler.empty_block()),
        autocorrelation_time_(warmup.autocorrelation_time()) {}

  Fit run() {
    if (!plan_.draws) return run_until_converged();
    advance_to(*plan_.draws);
    return finish(quantities());
  }

 private:
  Fit run_until_converged() {
    Quantities::Scratch scratch;
    // R-hat falls below its limit once each chain has some 150 effective draws.
    const double ess_per_chain =
        std::fmax(150, 1.5 * plan_.min_ess / static_cast<double>(plan_.chains));
    double wanted =
        ess_per_chain * std::fmax(1, autocorrelation_time_ / static_cast<double>(plan_.thin));
    for (;;) {
      advance_to(static_cast<Index>(std::fmin(wanted, static_cast<double>(plan_.max_draws))));
      Quantities now = quantities();
      const double growth = growth_needed(now, scratch);
      if (growth == 1) return finish(std::move(now));
      if (made_ >= plan_.max_draws) return give_up(finish(std::move(now)));
      wanted = std::ceil(static_cast<double>(made_) * growth);
    }
  }

  /// How many times longer the run should be: 1 if it has converged. Diagnostics cost more than
  /// cheap transitions do, so this looks no further than the first quantity that fails.
  double growth_needed(Quantities& now, Quantities::Scratch& scratch) {
    if (!now.kernel_complaints().empty()) return now.report()->growth_needed(made_ * plan_.thin);
    for (Index i = 0; i < now.size(); ++i) {
      const Index j = (last_to_fail_ + i) % now.size();
      if (now.has_converged(j, plan_.min_ess, scratch)) continue;
      last_to_fail_ = j;
      const SummaryRow& row = now.row(j, scratch);
      const double for_rhat = (row.rhat - 1) / (rhat_limit - 1);
      const double for_ess = plan_.min_ess / std::fmin(row.ess_bulk, defined_tail_ess(row));
      const double needed = std::fmax(for_rhat, for_ess);
      return needed >= 1 ? std::clamp(1.3 * needed, 1.5, 4.0) : 4.0;
    }
    return 1;
  }

  /// Makes draws until each chain has had `total`.
  void advance_to(Index total) {
    while (made_ < total) {
      if (!plan_.draws && store_->draws() == plan_.max_stored) {
        store_->drop_every_other_draw();
        stride_ *= 2;
      }
      Index stored = (total - made_ + stride_ - 1) / stride_;
      if (!plan_.draws) stored = (std::min)(stored, plan_.max_stored - store_->draws());
      if (options_.sinks.empty() && options_.keep_draws) {
        fill(record_.parameters.size(), stored, stride_);
        store_->append(std::exchange(block_, block_.empty_like()));
      } else {
        stream(stored);
      }
    }
  }

  /// Makes a short block for the sinks, up to `stored` draws of the store's. The first blocks are
  /// the shortest, so that a slow target soon shows something.
  void stream(Index stored) {
    const Index size = record_.parameters.size();
    const Index most = (std::min)(made_ + 1, (Index{1} << 19) / (plan_.chains * (size + 1)));
    const Index first = made_;
    fill(size + 1, stride_ * std::clamp(most / stride_, Index{1}, stored), 1);

    std::vector<MoveLog::Reader> readers(block_.logs().begin(), block_.logs().end());
    for (Index iteration = first; iteration < made_; ++iteration) {
      Index chain = 0;
      for (MoveLog::Reader& reader : readers) {
        reader.next();
        for (Index c = 0; c < reader.current().cols(); ++c) {
          const double* values = &reader.current()(0, c);
          const Draw draw{chain++, iteration, values[size], {values, size}};
          for (const AnySink& sink : options_.sinks) sink(draw);
        }
      }
    }
    if (options_.keep_draws) store_->append(thinned({&block_, 1}, stride_));
  }

  /// Fills the block with one of every `stride` draws.
  void fill(Index columns, Index draws, Index stride) {
    block_.reset(columns, draws);
    record_.accepted += sampler_.fill(block_, stride * plan_.thin);
    made_ += draws * stride;
  }

  [[nodiscard]] Quantities quantities() const {
    Quantities result(record_.parameters, store_, stride_ * plan_.thin, sampler_.report());
    for (const Derived& derived : options_.derived) result.derive(derived);
    return result;
  }

  Fit finish(Quantities result) {
    record_.transitions = made_ * plan_.thin * plan_.chains;
    record_.nans = sampler_.nans();
    return {std::move(record_), std::move(result)};
  }

  [[nodiscard]] Fit give_up(Fit fit) const {
    std::string text =
        message("hastings: not converged after ", made_, " draws per chain (max_draws).");
    for (const std::string& warning : fit.warnings()) text += " " + warning;
    text +=
        " Check that the posterior is proper and that every parameter is identified. Then try "
        "another parameterisation (non-centred, say), ordering the labels of a mixture, or a "
        "larger "
        "max_draws.";
    std::fputs(wrapped_text(text).c_str(), stderr);
    return fit;
  }

  Sampler& sampler_;
  const Options& options_;
  const Plan& plan_;
  RunRecord record_;
  std::shared_ptr<DrawStore> store_;
  DrawBlock block_;
  double autocorrelation_time_;
  Index made_ = 0;    // draws per chain, as the sinks count them
  Index stride_ = 1;  // of which the store holds one in this many
  Index last_to_fail_ = 0;
};

}  // namespace hastings::detail
