// What a checkpoint's log holds: the settings, the tape of warm-up, and every draw.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "hastings/run/checkpoint_file.hpp"
#include "hastings/run/draw_store.hpp"

namespace hastings {
namespace detail {

/// Which task of which `Threads::for_each` a track belongs to.
using TrackId = std::pair<Index, Index>;

/// A run's view of its checkpoint. What is added reaches the file at the next `save`.
class Keeper {
 public:
  virtual ~Keeper() = default;

  /// Both are empty for a new file, and the state is until warm-up has ended.
  [[nodiscard]] virtual const std::string& settings() const = 0;
  [[nodiscard]] virtual const std::string& state() const = 0;
  /// The draws per chain that the file had when it was opened.
  [[nodiscard]] virtual Index saved_draws() const = 0;
  [[nodiscard]] virtual std::size_t unsaved_bytes() const = 0;

  virtual std::string take_track(TrackId id) = 0;
  /// Fills the block with the next saved draws.
  virtual void read_draws(DrawBlock& block) = 0;

  virtual void add_settings(std::string_view settings) = 0;
  /// Replaces a track's entries from `offset` on.
  virtual void add_track(TrackId id, std::size_t offset, std::string_view entries) = 0;
  virtual void add_draws(const DrawBlock& block) = 0;
  virtual void save(std::string state) = 0;
};

/// A template, or compilers emit it in every program on the guess that it is the only `Keeper`.
template <class>
class FileKeeper final : public Keeper {
 public:
  FileKeeper(const std::string& path, bool may_write)
      : file_(path, may_write), may_write_(may_write) {
    for (std::uint64_t at = CheckpointFile::log_begin; at < file_.log_end();) {
      const Record record = record_at(at);
      if (record.kind == Kind::settings) {
        settings_ = file_.read(record.begin, record.size);
      } else if (record.kind == Kind::draws) {
        saved_draws_ += draws_in(record);
      } else if (record.kind != Kind::track) {
        refuse("it is damaged (a record is of no known kind)");
      } else if (file_.state().empty()) {
        load_track(file_.read(record.begin, record.size));
      }
      at = record.begin + record.size;
    }
    if (file_.log_end() > CheckpointFile::log_begin && settings_.empty()) {
      refuse("it is damaged (it has no settings)");
    }
  }

  [[nodiscard]] const std::string& settings() const override { return settings_; }
  [[nodiscard]] const std::string& state() const override { return file_.state(); }
  [[nodiscard]] Index saved_draws() const override { return saved_draws_; }
  [[nodiscard]] std::size_t unsaved_bytes() const override {
    return unsaved_.size() + unsaved_tracks_.size();
  }

  std::string take_track(TrackId id) override {
    auto found = tracks_.extract(id);
    return found ? std::move(found.mapped()) : std::string();
  }

  void read_draws(DrawBlock& block) override {
    std::vector<MoveLog::Writer> writers;
    for (Index g = 0; g < std::ssize(block.logs()); ++g) {
      writers.emplace_back(block.log(g));
      if (std::ssize(latest_) == g) {
        latest_.emplace_back(Eigen::MatrixXd::Zero(block.columns(), block.log(g).chains()));
      }
    }
    for (Index t = 0; t < block.draws(); ++t, --left_in_record_) {
      if (left_in_record_ == 0) open_next_draws();
      for (std::size_t g = 0; g < writers.size(); ++g) {
        const unsigned all = block.logs()[g].all_chains();
        std::uint16_t moved = 0;
        reading_(moved);
        reading_.require((moved & ~all) == 0, "a draw is of a chain that doesn't exist");
        for_each_moved(moved, latest_[g], [&](double* x, std::size_t n) { reading_.bytes(x, n); });
        writers[g].begin(t == 0 ? all : moved);
        writers[g].add_all(latest_[g]);
      }
    }
  }

  void add_settings(std::string_view settings) override { add(unsaved_, Kind::settings, settings); }

  void add_track(TrackId id, std::size_t offset, std::string_view entries) override {
    std::uint64_t start = offset;
    Archive head;
    head(id, start);
    add(unsaved_tracks_, Kind::track, head.written() + std::string(entries));
  }

  void add_draws(const DrawBlock& block) override {
    if (!may_write_) return;
    std::vector<MoveLog::Reader> readers(block.logs().begin(), block.logs().end());
    // The worst case is reserved, and then written without checks.
    Index most = sizeof(Index);
    for (const MoveLog& log : block.logs()) {
      most += block.draws() * (2 + log.chains() * block.columns() * Index{sizeof(double)});
    }
    if (std::ssize(scratch_) < most) scratch_.resize(static_cast<std::size_t>(most));
    char* out = scratch_.data();
    const auto put = [&](const void* data, std::size_t size) {
      std::memcpy(out, data, size);
      out += size;
    };
    const Index draws = block.draws();
    put(&draws, sizeof draws);
    for (Index t = 0; t < draws; ++t) {
      for (MoveLog::Reader& reader : readers) {
        const auto moved = static_cast<std::uint16_t>(reader.next());
        put(&moved, sizeof moved);
        for_each_moved(moved, reader.current(), put);
      }
    }
    add(unsaved_, Kind::draws, {scratch_.data(), out});
  }

  void save(std::string state) override {
    if (!may_write_) return;
    if (state.empty()) unsaved_ += unsaved_tracks_;  // a state makes the tape needless
    unsaved_tracks_ = {};
    if (unsaved_.empty() && state == file_.state()) return;
    file_.save(unsaved_, std::move(state));
    unsaved_.clear();
  }

 private:
  enum class Kind : char { settings = 'S', track = 'T', draws = 'D' };
  static constexpr std::uint64_t head_size = sizeof(Kind) + sizeof(std::uint64_t);

  struct Record {
    Kind kind;
    std::uint64_t begin;
    std::uint64_t size;
  };

  template <class Matrix, class Use>
  static void for_each_moved(unsigned moved, Matrix& values, const Use& use) {
    for (; moved != 0; moved &= moved - 1) {
      use(values.col(std::countr_zero(moved)).data(),
          static_cast<std::size_t>(values.rows()) * sizeof(double));
    }
  }

  void add(std::string& records, Kind kind, std::string_view contents) const {
    if (!may_write_) return;
    std::uint64_t size = contents.size();
    Archive head;
    head(kind, size);
    records.append(head.written()).append(contents);
  }

  Record record_at(std::uint64_t at) {
    Record record{{}, at + head_size, 0};
    Archive(file_.read(at, head_size))(record.kind, record.size);
    if (record.size > file_.log_end() - record.begin) refuse("it is damaged (a record ends late)");
    return record;
  }

  Index draws_in(const Record& record) {
    Index draws = 0;
    Archive(file_.read(record.begin, sizeof draws))(draws);
    if (draws < 1 || draws > static_cast<Index>(record.size / 2)) {
      refuse("it is damaged (a record has no room for its draws)");
    }
    return draws;
  }

  void load_track(const std::string& contents) {
    Archive archive(contents);
    TrackId id;
    std::uint64_t offset = 0;
    archive(id, offset);
    std::string& entries = tracks_[id];
    archive.require(offset <= entries.size(), "a track has a gap");
    entries.replace(offset, std::string::npos, archive.unread());
  }

  void open_next_draws() {
    Record record{};
    do {
      record = record_at(next_record_);
      next_record_ = record.begin + record.size;
    } while (record.kind != Kind::draws);
    scratch_ = file_.read(record.begin, record.size);
    reading_ = Archive(scratch_);
    reading_(left_in_record_);
  }

  CheckpointFile file_;
  bool may_write_;
  std::string settings_;
  std::map<TrackId, std::string> tracks_;
  std::string unsaved_;
  std::string unsaved_tracks_;
  std::string scratch_;  // one record of draws: all reading comes before any writing

  Index saved_draws_ = 0;
  std::uint64_t next_record_ = CheckpointFile::log_begin;
  Index left_in_record_ = 0;
  Archive reading_;
  std::vector<Eigen::MatrixXd> latest_;  // columns x chains, for each group
};

}  // namespace detail

/// The path of a checkpoint, from a string or a `std::filesystem::path`. An empty one is none.
class Checkpoint {
 public:
  Checkpoint() = default;

  // Only a program that gives a path compiles the code that reads and writes the file.
  template <class Path>
  requires std::constructible_from<std::string, const Path&> Checkpoint(const Path& path)
      : path_(path), open_([](const std::string& name, bool may_write) -> detail::Keeper* {
          return new detail::FileKeeper<std::void_t<Path>>(name, may_write);
        }) {}

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Null if there is no path.
  [[nodiscard]] std::unique_ptr<detail::Keeper> open(bool may_write) const {
    return std::unique_ptr<detail::Keeper>(path_.empty() ? nullptr : open_(path_, may_write));
  }

 private:
  std::string path_;
  detail::Keeper* (*open_)(const std::string&, bool) = nullptr;
};

}  // namespace hastings
