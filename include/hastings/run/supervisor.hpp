// What watches over a run of any kernel: the checkpoint, the ranks, progress, and when to stop
// early.
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdio>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "hastings/run/fit.hpp"
#include "hastings/run/plan.hpp"
#include "hastings/run/stages.hpp"

namespace hastings::detail {

/// The processes that share a run, if any.
inline Ranks* ranks_of(Ranks* shards, const Options& options) {
  return shards != nullptr ? shards : options.ranks;
}

/// The call that a run comes from.
struct RunSetup {
  const Options& options;
  /// Its seed and threads are settled by the supervisor.
  Plan& plan;
  const Parameters& parameters;
  /// The kernel's settings, which a checkpoint has to share.
  const Archive& kernel;
  /// The ranks over which the target's rows are sharded.
  Ranks* shards = nullptr;

  [[nodiscard]] Ranks* ranks() const { return ranks_of(shards, options); }
};

template <class K>
Archive settings_of(const K& kernel) {
  Archive archive;
  if constexpr (Persistent<K>) archive(const_cast<K&>(kernel));  // saving changes nothing
  return archive;
}

template <class T>
Ranks* shards_of(const T& target) {
  if constexpr (is_posterior<T>) {
    return shards_of(target.likelihood);
  } else if constexpr (requires {
                         { target.ranks() } -> std::same_as<Ranks*>;
                       }) {
    return target.ranks();
  } else if constexpr (requires { *target.target; }) {  // these two are kernels' wrappers
    return shards_of(*target.target);
  } else if constexpr (requires { *target.posterior; }) {
    return shards_of(*target.posterior);
  } else {
    return nullptr;
  }
}

class Supervisor final : Stages {
 public:
  explicit Supervisor(const RunSetup& setup)
      : Stages(setup.ranks(), setup.shards != nullptr),
        setup_(setup),
        parameters_(setup.parameters),
        is_first_rank_(ranks_ == nullptr || ranks_->rank() == 0),
        shows_progress_(is_first_rank_ && (options().progress || os::is_terminal(stderr))),
        keeper_(options().checkpoint.open(is_first_rank_)) {
    for (const AnySink& sink : sinks()) sink.check_destination();
    if (setup.shards != nullptr) setup.plan.threads = 1;  // their sums have to come in order
    if (keeper_ || ranks_ != nullptr) settle_settings();
    is_between_draws_ = !saved_state().empty();
    is_taping_ = keeper_ && !is_between_draws_;
  }

  [[nodiscard]] const Options& options() const { return setup_.options; }
  [[nodiscard]] const Plan& plan() const { return setup_.plan; }
  /// With the start that the run began from.
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  [[nodiscard]] double seconds() const { return watch_.seconds(); }

  /// Only the first rank feeds sinks and writes to stderr.
  [[nodiscard]] AnySink::List sinks() const {
    return {options().sinks.data(), is_first_rank_ ? std::ssize(options().sinks) : 0};
  }
  void warn(const std::string& text) {
    line_.erase();
    if (is_first_rank_) std::fputs(wrapped_text(text).c_str(), stderr);
  }

  /// Whether anything wants to hear from the run while it lasts.
  [[nodiscard]] bool is_watched() const {
    return shows_progress_ || keeper_ || ranks_ != nullptr || options().stop.stop_possible() ||
           plan().max_seconds < infinity;
  }

  [[nodiscard]] bool shows_progress() const { return shows_progress_; }
  [[nodiscard]] Progress& progress() { return progress_; }
  void show_progress() {
    progress_.seconds = seconds();
    const bool is_finished = progress_.phase == Progress::Phase::finished;
    if (!shows_progress_ || (progress_.seconds < shown_at_ + 0.15 && !is_finished)) return;
    shown_at_ = progress_.seconds;
    options().progress ? options().progress(progress_) : line_.show(progress_);
  }

  [[nodiscard]] bool has_checkpoint() const { return keeper_ != nullptr; }
  [[nodiscard]] Keeper& keeper() { return *keeper_; }
  /// Empty unless the run resumes after its warm-up.
  [[nodiscard]] std::string_view saved_state() const {
    return keeper_ ? std::string_view(keeper_->state()) : std::string_view();
  }

  /// The format version of the checkpoint when this run began, in whichever release.
  [[nodiscard]] std::uint32_t first_version() const { return first_version_; }

  /// Saves come every two seconds, unless that would take over a twentieth of the time.
  [[nodiscard]] bool is_save_due() const {
    return keeper_ && (seconds() > next_save_ || keeper_->unsaved_bytes() > max_unsaved_bytes);
  }
  void save(std::string state) {
    const double before = seconds();
    keeper_->save(std::move(state));
    const double after = seconds();
    next_save_ = after + std::fmax(seconds_between_saves, 20 * (after - before));
  }

  /// From here on the runner saves and stops between steps, and only ranks need the tape.
  void begin_sampling() {
    progress_.phase = Progress::Phase::sampling;
    is_taping_ = false;
    is_between_draws_ = true;
    if (spread_over_ == nullptr) current_stage_runner = nullptr;
  }

  /// How many steps all ranks are to make next, given this one's wish. None, if the run is to stop.
  Index agree_on_stretch(Index steps) {
    if (is_stop_wanted()) steps = 0;
    return ranks_ != nullptr ? ranks_->least(steps) : steps;
  }

  Fit run(FunctionRef<Fit(Supervisor&)> body) {
    Fit fit = run_or_stop(body);
    if (is_taping_) save({});
    progress_.phase = Progress::Phase::finished;
    show_progress();
    if (ranks_ != nullptr) ranks_->exchange({});  // the others may yet have failed
    return fit;
  }

 private:
  static constexpr double seconds_between_saves = 2;
  static constexpr std::size_t max_unsaved_bytes = std::size_t{1} << 25;
  static constexpr std::size_t max_tape_bytes = std::size_t{1} << 28;

  Fit run_or_stop(FunctionRef<Fit(Supervisor&)> body) {
    // Both are replaced even by null, since a target may itself call `sample`.
    const Replaced<StageRunner*> stages(current_stage_runner, is_watched() ? this : nullptr);
    const Replaced<Track*> track(current_track, nullptr);
    try {
      return body(*this);
    } catch (const Stopped&) {
      const auto none = std::make_shared<DrawStore>(plan().chains, parameters().size());
      return {{.parameters = parameters(), .seed = plan().seed, .was_stopped = true},
              Quantities(parameters(), none, plan().thin, nullptr)};
    }
  }

  /// It is first asked when new work begins. Time that went into replaying saved work doesn't
  /// count, or a short budget would never get beyond that.
  bool is_stop_wanted() {
    const double now = seconds();
    double unset = infinity;
    resumed_at_.compare_exchange_strong(unset, now);
    return options().stop.stop_requested() || std::fmax(0, now - resumed_at_) >= plan().max_seconds;
  }

  /// Everything that the draws depend on. An unset seed is loaded.
  void persist_settings(Archive& archive) {
    options().seed ? archive.expect("seed", plan().seed) : persist_seed(archive);
    archive.expect("chains", plan().chains);
    archive.expect("warmup", plan().warmup ? message(*plan().warmup) : "unset");
    archive.expect("thin", plan().thin);
    archive.expect("a number of parameters of", parameters().size());
    for (const Parameter& parameter : parameters()) {
      const Constraint& constraint = parameter.constraint();
      archive.expect("the parameter", message(parameter.name(), " of size ", parameter.size()));
      archive.expect_all(message("constraint on ", parameter.name()),
                         static_cast<int>(constraint.kind), constraint.lower, constraint.upper);
    }
    persist_start(archive);
    archive.expect_all("kernel, or other settings of it", setup_.kernel);
    if (archive.is_loading() && archive.unread().empty())
      first_version_ = 1;  // it had no such field
    if (first_version_ > 1) archive(first_version_);
  }

  /// One that differs only by rounding is loaded, since the tape knows its points by their bits.
  void persist_start(Archive& archive) {
    Eigen::VectorXd start = parameters_.start();
    Archive again(archive.unread());
    archive.expect("start", start);
    if (!archive.is_loading()) return;
    std::string bytes;
    again(bytes);
    Archive(bytes).sized(start);
    parameters_.set_start(start);
  }

  void persist_seed(Archive& archive) {
    std::string text = message(plan().seed);
    archive(text);
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), setup_.plan.seed);
    archive.require(parsed.ec == std::errc(), "the seed is no number");
  }

  /// Takes the settings from the checkpoint and from the first rank, or refuses them.
  void settle_settings() {
    const bool is_resumed = keeper_ && !keeper_->settings().empty();
    if (is_resumed) {
      Archive saved(keeper_->settings());
      persist_settings(saved);
    }
    if (ranks_ != nullptr) follow_first_rank();
    if (!keeper_ || is_resumed) return;
    Archive settings;
    persist_settings(settings);
    keeper_->add_settings(settings.written());
  }

  void follow_first_rank() {
    const auto persist_call = [&](Archive& archive) {
      archive.expect("draws", plan().draws.value_or(0));
      archive.expect("min_ess", plan().min_ess);
      archive.expect("max_draws", plan().max_draws);
      archive.expect("saved draws", keeper_ ? keeper_->saved_draws() : -1);
      archive.expect("saved settings", keeper_ ? keeper_->settings().size() : 0);
      persist_settings(archive);
    };
    Archive mine;
    persist_call(mine);
    const std::string first = ranks_->exchange(mine.written()).front();
    try {
      Archive theirs(first);
      persist_call(theirs);
    } catch (const ArchiveError& error) {
      fail("every rank has to make the same call, and see the same checkpoint. On rank 0 ",
           error.what());
    }
  }

  void load(TaskTrack& track) override {
    if (!is_taping_) return;
    track.entries = keeper_->take_track(track.id);
    track.saved = track.entries.size();
    track.to_verify = track.id.second == 0 ? 2 : 0;
    track.is_recording = true;
    tape_bytes_ += track.saved;
  }

  void keep(TaskTrack& track) override {
    if (!is_taping_) return;
    const std::lock_guard lock(mutex_);
    if (tape_bytes_ > max_tape_bytes) {  // a resumed run computes the rest again
      track.is_recording = spread_over_ != nullptr;
    } else if (track.played > track.saved) {
      const std::size_t size = track.played - track.saved;
      keeper_->add_track(track.id, track.saved, {track.entries.data() + track.saved, size});
      track.saved = track.played;
      tape_bytes_ += size;
    }
    if (is_save_due()) save({});
  }

  void pulse(TaskTrack& track, double now) override {
    if (now > track.kept_at + 0.25) {
      track.kept_at = now;
      keep(track);
    }
    if (std::this_thread::get_id() == callers_thread_) show_progress();
    if (!is_between_draws_ && is_stop_wanted()) throw Stopped{};
  }

  const RunSetup& setup_;
  Parameters parameters_;
  bool is_first_rank_;
  bool shows_progress_;
  std::uint32_t first_version_ = CheckpointFile::version;
  bool is_taping_ = false;
  bool is_between_draws_ = false;
  std::atomic<double> resumed_at_ = infinity;
  std::thread::id callers_thread_ = std::this_thread::get_id();

  std::unique_ptr<Keeper> keeper_;
  std::mutex mutex_;  // guards the keeper, and these two, while tasks run
  double next_save_ = seconds_between_saves;
  std::size_t tape_bytes_ = 0;

  Progress progress_;
  ProgressLine line_;
  double shown_at_ = 0;
};

/// Runs `body`, which makes the fit.
[[gnu::noinline]] inline Fit supervise(const RunSetup& setup, FunctionRef<Fit(Supervisor&)> body) {
  try {
    return Supervisor(setup).run(body);
  } catch (const ArchiveError& error) {
    const std::string& path = setup.options.checkpoint.path();
    if (path.empty()) {
      fail<std::runtime_error>("the ranks were given different models: ", error.what());
    }
    fail<std::runtime_error>("the checkpoint ", path,
                             " is refused, and left as it is: ", error.what(),
                             ". To start anew, delete it or name another file");
  }
}

}  // namespace hastings::detail
