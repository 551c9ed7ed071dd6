// Runs warmed-up chains: thinning, sinks, the store, saves, and when to stop.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hastings/adaptation/budget.hpp"
#include "hastings/run/fit.hpp"
#include "hastings/run/pace.hpp"
#include "hastings/run/sampler.hpp"
#include "hastings/run/supervisor.hpp"

namespace hastings::detail {

/// A resumed run starts from its first draw too, and takes those that were saved from the file. So
/// the store and the sinks get what an unbroken run gives them.
class Runner {
 public:
  Runner(Sampler& sampler, Supervisor& supervisor, const WarmupBudget& warmup)
      : sampler_(sampler),
        supervisor_(supervisor),
        options_(supervisor.options()),
        plan_(supervisor.plan()),
        record_{supervisor.parameters(), plan_.seed, plan_.min_ess, warmup.used()},
        store_(std::make_shared<DrawStore>(plan_.chains, record_.parameters.size())),
        blocks_{sampler.empty_block(), sampler.empty_block()},
        autocorrelation_time_(warmup.autocorrelation_time()) {}

  Fit run() {
    supervisor_.begin_sampling();
    if (!supervisor_.saved_state().empty()) resume();
    pace_.note_ess(static_cast<double>(plan_.chains) / draws_per_ess(), 1);
    for (const AnySink& sink : supervisor_.sinks()) {
      sink.begin(
          {record_.parameters, plan_.chains, record_.warmup, plan_.draws, plan_.thin, plan_.seed});
    }
    if (!plan_.draws) return run_until_converged();
    schedule_ = {};
    advance_to(*plan_.draws);
    return finish(quantities());
  }

 private:
  /// Where the stopping rule looks next.
  struct Schedule {
    double min_ess = not_a_number;
    double goal = 0;
    Index first_to_check = 0;
  };

  [[nodiscard]] double draws_per_ess() const {
    const double draws = autocorrelation_time_ / static_cast<double>(plan_.thin);
    return draws < 1 ? 1 : draws;
  }

  Fit run_until_converged() {
    if (schedule_.min_ess != plan_.min_ess || schedule_.goal < 1) {
      // R-hat falls below its limit once each chain has some 150 effective draws.
      const double ess_per_chain =
          std::fmax(150, 1.5 * plan_.min_ess / static_cast<double>(plan_.chains));
      schedule_ = {plan_.min_ess, ess_per_chain * std::fmax(1, draws_per_ess())};
    }
    Quantities::Scratch scratch;
    for (;;) {
      advance_to(static_cast<Index>(std::fmin(schedule_.goal, double(plan_.max_draws))));
      Quantities now = quantities();
      if (record_.was_stopped) return finish(std::move(now));
      const Schedule next = next_check(now, scratch);
      if (next.goal == 0) return finish(std::move(now));
      if (made_ >= plan_.max_draws) return give_up(finish(std::move(now)));
      schedule_ = next;
    }
  }

  /// Its goal is 0 if the run has converged. Diagnostics cost more than cheap transitions do, so
  /// this looks no further than the first quantity that fails.
  Schedule next_check(Quantities& now, Quantities::Scratch& scratch) const {
    const auto longer = [&](double growth, Index first_to_check) {
      return Schedule{plan_.min_ess, std::ceil(static_cast<double>(made_) * growth),
                      first_to_check};
    };
    if (!now.kernel_complaints().empty()) {
      return longer(now.report()->growth_needed(made_ * plan_.thin), schedule_.first_to_check);
    }
    for (Index i = 0; i < now.size(); ++i) {
      const Index j = (schedule_.first_to_check % now.size() + i) % now.size();
      if (now.has_converged(j, plan_.min_ess, scratch)) continue;
      const SummaryRow& row = now.row(j, scratch);
      const double for_rhat = (row.rhat - 1) / (rhat_limit - 1);
      const double for_ess = plan_.min_ess / std::fmin(row.ess_bulk, defined_tail_ess(row));
      const double needed = std::fmax(for_rhat, for_ess);
      return longer(needed >= 1 ? std::clamp(1.3 * needed, 1.5, 4.0) : 4.0, j);
    }
    // A run that asks for less than its checkpoint holds gets it all.
    return {plan_.min_ess, made_ < (std::min)(saved_, plan_.max_draws) ? double(saved_) : 0};
  }

  /// Makes draws until each chain has had `total`, or the run is asked to stop.
  void advance_to(Index total) {
    const bool is_paced = supervisor_.is_watched() || !options_.sinks.empty();
    while (made_ < total) {
      const bool is_timed = is_paced && made_ >= saved_;
      const Index end = made_ < saved_ ? (std::min)(total, saved_) : total;
      Index steps = (end - made_) * plan_.thin - (made_ < saved_ ? 0 : steps_begun_);
      if (is_timed) {
        steps = supervisor_.agree_on_stretch((std::min)(steps, pace_.stretch()));
        record_.was_stopped = steps == 0;
        if (record_.was_stopped) return;
      }
      const Index before = steps_made();
      const double began = supervisor_.seconds();
      const Index draws = (steps_begun_ + steps) / plan_.thin;
      draws > 0 ? make_draws(draws) : begin_draw(steps);
      if (!is_timed) continue;
      pace_.note_stretch(steps_made() - before, supervisor_.seconds() - began);
      attend_to_watchers(total);
    }
  }

  /// Makes at least one of them, and more than all only to reach one that is stored.
  void make_draws(Index draws) {
    if (!plan_.draws && store_->draws() == plan_.max_stored) {
      store_->drop_every_other_draw();
      stride_ *= 2;
    }
    Index stored = (draws + stride_ - 1) / stride_;
    if (!plan_.draws) stored = (std::min)(stored, plan_.max_stored - store_->draws());
    if (!options_.sinks.empty() || !options_.keep_draws || supervisor_.has_checkpoint()) {
      return stream(stored);
    }
    fill(blocks_[0], record_.parameters.size(), stored, stride_);
    store_->append(std::exchange(blocks_[0], blocks_[0].empty_like()));
  }

  /// Goes part of the way to the next draw, so that heavy thinning delays no save or stop.
  void begin_draw(Index steps) {
    blocks_[0].reset(record_.parameters.size(), 1);
    record_.accepted += sampler_.fill(blocks_[0], steps, steps);
    steps_begun_ += steps;
  }

  /// Makes a short stretch in which every draw is seen, with its log density, and up to `stored`
  /// of them are stored.
  void stream(Index stored) {
    const Index columns = record_.parameters.size() + 1;
    const Index most = (std::min)(Index{4096}, (Index{1} << 18) / (plan_.chains * columns));
    const Index end = made_ + stride_ * std::clamp(most / stride_, Index{1}, stored);
    Index used = 0;
    if (made_ < saved_) {
      DrawBlock& block = blocks_[used++];
      block.reset(columns, (std::min)(end, saved_) - made_);
      supervisor_.keeper().read_draws(block);
      made_ += block.draws();
      feed_sinks(block);
    }
    if (made_ < end) {
      DrawBlock& block = blocks_[used++];
      fill(block, columns, end - made_, 1);
      if (supervisor_.has_checkpoint()) supervisor_.keeper().add_draws(block);
      feed_sinks(block);
    }
    if (options_.keep_draws) store_->append(thinned({blocks_, used}, stride_));
  }

  /// Fills the block with one of every `stride` draws.
  void fill(DrawBlock& block, Index columns, Index draws, Index stride) {
    block.reset(columns, draws);
    const Index thin = stride * plan_.thin;
    record_.accepted += sampler_.fill(block, thin - std::exchange(steps_begun_, 0), thin);
    made_ += draws * stride;
  }

  /// The block holds the latest draws.
  void feed_sinks(const DrawBlock& block) const {
    AnySink::feed(supervisor_.sinks(), block, made_ - block.draws());
  }

  [[gnu::cold]] void attend_to_watchers(Index goal) {
    if (supervisor_.is_save_due()) save();
    if (supervisor_.seconds() > flushed_at_ + 1) {
      for (const AnySink& sink : supervisor_.sinks()) sink.flush();
      flushed_at_ = supervisor_.seconds();
    }
    if (!supervisor_.shows_progress()) return;
    Progress& progress = supervisor_.progress();
    progress.draws = made_;
    progress.acceptance_rate = static_cast<double>(record_.accepted) / double(transitions());
    pace_.estimate(progress, goal);
    const Index values = store_->draws() * plan_.chains * record_.parameters.size();
    if (values > 0 && pace_.can_afford_ess(progress, static_cast<double>(values))) {
      double least = not_a_number;
      for (const SummaryRow& row : parameter_quantities().summary()) {
        least = std::fmin(least, row.ess_bulk);
      }
      pace_.note_ess(least, made_);
      pace_.estimate(progress, goal);
    }
    supervisor_.show_progress();
  }

  [[gnu::cold]] void persist(Archive& archive, Index draws) {
    archive.expect("a number of saved draws of", draws);
    archive(record_.warmup, record_.accepted, autocorrelation_time_);
    archive(schedule_.min_ess, schedule_.goal, schedule_.first_to_check);
    archive.require(schedule_.goal >= 0 && schedule_.first_to_check >= 0 && record_.accepted >= 0 &&
                        record_.accepted < Index{1} << 62,
                    "a count is out of range");
    sampler_.persist(archive);
    if (!archive.is_loading() || !archive.unread().empty())
      archive(steps_begun_);  // from version 2
    archive.require(steps_begun_ >= 0 && steps_begun_ < plan_.thin, "a count is out of range");
  }

  void resume() {
    saved_ = supervisor_.keeper().saved_draws();
    Archive archive(supervisor_.saved_state());
    persist(archive, saved_);
    archive.require(archive.unread().empty(), "the state is too long");
  }

  void save() {
    Archive archive;
    persist(archive, made_);
    supervisor_.save(archive.written());
  }

  [[nodiscard]] Index steps_made() const {
    return (std::max)(made_, saved_) * plan_.thin + steps_begun_;
  }
  [[nodiscard]] std::int64_t transitions() const { return steps_made() * plan_.chains; }

  [[nodiscard]] Quantities parameter_quantities() const {
    return {record_.parameters, store_, stride_ * plan_.thin, sampler_.report()};
  }

  [[nodiscard]] Quantities quantities() {
    // Diagnostics take time, and derived quantities may throw.
    if (supervisor_.has_checkpoint() && made_ >= saved_) save();
    Quantities result = parameter_quantities();
    if (store_->draws() == 0) return result;
    for (const Derived& derived : options_.derived) result.derive(derived);
    return result;
  }

  Fit finish(Quantities result) {
    for (const AnySink& sink : supervisor_.sinks()) sink.end();
    record_.transitions = transitions();
    sampler_.conclude(record_);
    return {std::move(record_), std::move(result)};
  }

  [[nodiscard, gnu::cold]] Fit give_up(Fit fit) const {
    std::string text =
        message("hastings: not converged after ", made_, " draws per chain (max_draws).");
    for (const std::string& warning : fit.warnings()) text = message(text, " ", warning);
    supervisor_.warn(
        message(text,
                " Check that the posterior is proper and that every parameter is identified."
                " Then try another parameterisation (non-centred, say), ordering the labels"
                " of a mixture, or a larger max_draws."));
    return fit;
  }

  Sampler& sampler_;
  Supervisor& supervisor_;
  const Options& options_;
  const Plan& plan_;
  RunRecord record_;
  std::shared_ptr<DrawStore> store_;
  DrawBlock blocks_[2];  // a stretch may begin with saved draws and end with new ones
  double autocorrelation_time_;
  Schedule schedule_;
  Pace pace_{plan_.thin};
  double flushed_at_ = 0;
  Index made_ = 0;         // draws per chain, as the sinks count them
  Index saved_ = 0;        // of which the checkpoint had this many
  Index stride_ = 1;       // and the store holds one in this many
  Index steps_begun_ = 0;  // towards the first draw that is neither made nor saved
};

}  // namespace hastings::detail
