// Gives each task of a run a track of the tape, and spreads the tasks over ranks.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "hastings/math/tape.hpp"
#include "hastings/model/ranks.hpp"
#include "hastings/run/checkpoint.hpp"
#include "hastings/run/threads.hpp"

namespace hastings::detail {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A stage is one outermost `Threads::for_each`. Under MPI each rank runs its share of the tasks,
/// and then replays the others' from their tracks, so that all ranks end it in the same state.
class Stages : public StageRunner {
 public:
  void run_stage(Threads& threads, Index tasks, const Threads::Task& task) final {
    const Index stage = stages_++;
    std::vector<TaskTrack> tracks(static_cast<std::size_t>(tasks));
    for (Index i = 0; TaskTrack & track : tracks) {
      track.stages = this;
      track.id = {stage, i++};
      load(track);
      track.is_recording = track.is_recording || spread_over_ != nullptr;
    }
    const auto play_if = [&](bool is_mine) {
      threads.run(tasks, [&](Index i) {
        if (owns(i) == is_mine) play(tracks[static_cast<std::size_t>(i)], task);
      });
    };

    try {
      play_if(true);
    } catch (const RankStopped&) {
      throw;
    } catch (const Stopped&) {
      if (ranks_ != nullptr) ranks_->abandon({});
      throw;
    }
    if (spread_over_ == nullptr) return;
    share(tracks);
    play_if(false);
  }

 protected:
  struct TaskTrack final : Track {
    Stages* stages = nullptr;
    TrackId id;
    /// When the checkpoint last took its entries.
    double kept_at = 0;

   private:
    /// Looks at the clock about once a millisecond, however long an evaluation takes.
    std::int64_t pulse() override {
      if (!stages->owns(id.second)) disagree();
      const double now = stages->watch_.seconds();
      period_ = now - pulsed_at_ < 1e-3 ? (std::min)(2 * period_ + 1, std::int64_t{1023}) : 0;
      pulsed_at_ = now;
      stages->pulse(*this, now);
      return period_;
    }

    double pulsed_at_ = -infinity;
    std::int64_t period_ = 0;
  };

  /// With sharded rows, every rank runs every task.
  Stages(Ranks* ranks, bool is_sharded)
      : ranks_(ranks), spread_over_(is_sharded ? nullptr : ranks) {}
  ~Stages() = default;

  /// Fills a track from the checkpoint, and says whether it is to be recorded.
  virtual void load(TaskTrack& track) = 0;
  /// Hands a track's new entries to the checkpoint. These two are called from several threads.
  virtual void keep(TaskTrack& track) = 0;
  virtual void pulse(TaskTrack& track, double now) = 0;

  Stopwatch watch_;
  Ranks* ranks_;
  Ranks* spread_over_;

 private:
  [[noreturn]] static void disagree() {
    fail<std::runtime_error>(
        "the ranks have come to different points. Every rank has to run the same build on the "
        "same kind of processor, with the same model and data");
  }

  [[nodiscard]] bool owns(Index task) const {
    return spread_over_ == nullptr || task % spread_over_->size() == spread_over_->rank();
  }

  void play(TaskTrack& track, const Threads::Task& task) {
    const Replaced<Track*> scope(current_track, &track);
    try {
      task(track.id.second);
    } catch (const Stopped&) {
      keep(track);
      throw;
    }
    keep(track);
    if (spread_over_ == nullptr) std::string().swap(track.entries);
  }

  void share(std::vector<TaskTrack>& tracks) {
    Archive mine;
    for (TaskTrack& track : tracks) {
      if (owns(track.id.second)) mine(track.entries);
    }
    const std::vector<std::string> all = spread_over_->exchange(mine.written());
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      Archive source(all[rank]);
      for (std::size_t i = rank; i < tracks.size(); i += all.size()) {
        if (!owns(tracks[i].id.second)) take(source, tracks[i]);
      }
    }
  }

  void take(Archive& source, TaskTrack& track) const {
    if (source.unread().empty()) disagree();
    const std::string from_file = std::move(track.entries);
    source(track.entries);
    if (!track.entries.starts_with(from_file)) track.saved = 0;
    // A few values are computed here too, in case the ranks were given different data.
    track.to_verify = track.id.first < 3 && track.id.second < spread_over_->size() ? 2 : 0;
  }

  Index stages_ = 0;
};

}  // namespace hastings::detail
