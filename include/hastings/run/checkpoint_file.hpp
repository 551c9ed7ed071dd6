// A file of a log that only grows and a state that is replaced, which is whole at every moment.
// docs/long-runs.md gives the format.
#pragma once

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "hastings/math/archive.hpp"
#include "hastings/run/crc.hpp"
#include "hastings/run/system.hpp"

namespace hastings::detail {

class CheckpointFile {
 public:
  static constexpr std::uint32_t version = 2;
  static constexpr std::uint64_t log_begin = 48;

  /// Opens and checks the file or, if there is none, makes sure that one can be made.
  CheckpointFile(std::string path, bool may_write) : path_(std::move(path)) {
    file_.reset(std::fopen(path_.c_str(), may_write ? "r+b" : "rb"));
    if (!file_ && errno != ENOENT) fail_to("open");
    if (file_) {
      prepare(may_write);
      load();
    } else if (may_write) {
      // The file gets its name at the first save, so a call that fails at once leaves nothing.
      const std::string name = message(path_, ".partial");
      file_.reset(std::fopen(name.c_str(), "ab"));
      if (file_) file_.reset(std::fopen(name.c_str(), "r+b"));
      if (!file_) fail_to("create");
      prepare(true);
      partial_name_ = name;
    }
  }
  CheckpointFile(const CheckpointFile&) = delete;
  CheckpointFile& operator=(const CheckpointFile&) = delete;
  ~CheckpointFile() {
    if (!partial_name_.empty()) std::remove(partial_name_.c_str());
  }

  [[nodiscard]] std::uint64_t log_end() const { return header_.log_end; }
  [[nodiscard]] const std::string& state() const { return state_; }

  /// Part of the log.
  std::string read(std::uint64_t at, std::uint64_t size) {
    if (at > log_end() || size > log_end() - at) refuse("it is damaged (a record ends late)");
    return read_anywhere(at, size);
  }

  /// Adds to the log and replaces the state. Until the header is rewritten, which is one write
  /// within one sector, nothing that it points to is touched.
  void save(std::string_view more_log, std::string state) {
    Header next = header_;
    next.format = version;
    next.log_end += more_log.size();
    next.state_begin = next.log_end;
    next.state_size = state.size();
    next.log_crc = crc32(more_log, header_.log_crc);
    next.state_crc = crc32(state);
    const std::uint64_t end = next.state_begin + next.state_size;
    if (!state_.empty() && header_.state_begin < end) {  // the old state is in the way
      Header aside = header_;
      aside.state_begin = (std::max)(end, header_.state_begin + header_.state_size);
      write(aside.state_begin, state_);
      commit(aside);
    }
    write(header_.log_end, more_log);
    write(next.state_begin, state);
    commit(next);
    state_ = std::move(state);
    if (!os::truncate(file_.get(), end)) fail_to("write");
    if (partial_name_.empty()) return;
    if (std::rename(partial_name_.c_str(), path_.c_str()) != 0) fail_to("create");
    partial_name_.clear();
  }

 private:
  static constexpr std::string_view magic = "hastings";
  static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian");

  struct Header {
    std::uint32_t format = version;
    std::uint64_t log_end = log_begin;
    std::uint64_t state_begin = log_begin;
    std::uint64_t state_size = 0;
    std::uint32_t log_crc = 0;
    std::uint32_t state_crc = 0;

    void persist(Archive& archive) {
      archive(format, log_end, state_begin, state_size, log_crc, state_crc);
    }

    /// It is `log_begin` bytes long.
    std::string bytes() {
      Archive fields;
      fields(*this);
      const std::string start = message(magic, fields.written());
      const std::uint32_t crc = crc32(start);
      return message(start, std::string_view(reinterpret_cast<const char*>(&crc), sizeof crc));
    }
  };

  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  [[noreturn]] void fail_to(const char* action) const {
    const int error = errno;
    fail<std::runtime_error>("could not ", action, " the checkpoint ", path_, ": ",
                             std::generic_category().message(error));
  }

  void prepare(bool may_write) {
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
    if (may_write && !os::try_lock(file_.get())) refuse("another run is using it");
  }

  void load() {
    if (std::fseek(file_.get(), 0, SEEK_END) != 0) fail_to("read");
    const auto size = static_cast<std::uint64_t>(std::ftell(file_.get()));
    const std::string start = read_anywhere(0, (std::min)(size, log_begin));
    if (size == 0) refuse("it is empty");
    if (!magic.starts_with(start.substr(0, magic.size()))) refuse("it is not a checkpoint");
    if (size < log_begin) refuse("it has been cut short");

    Archive(std::string_view(start).substr(magic.size()))(header_);
    if (header_.format < 1 || header_.format > version) {
      refuse("its format is version ", header_.format, ", and this release reads versions 1 to ",
             version);
    }
    if (header_.bytes() != start || header_.log_end < log_begin ||
        header_.state_begin < header_.log_end) {
      refuse("it is damaged (the header's checksum is wrong)");
    }
    if (header_.state_begin > size || header_.state_size > size - header_.state_begin) {
      refuse("it has been cut short");
    }

    constexpr std::uint64_t piece = 1 << 20;
    std::uint32_t crc = 0;
    for (std::uint64_t at = log_begin; at < log_end(); at += piece) {
      crc = crc32(read(at, (std::min)(piece, log_end() - at)), crc);
    }
    state_ = read_anywhere(header_.state_begin, header_.state_size);
    if (crc != header_.log_crc || crc32(state_) != header_.state_crc) {
      refuse("it is damaged (a checksum is wrong)");
    }
  }

  bool seek(std::uint64_t at) {
    return std::fseek(file_.get(), static_cast<long>(at), SEEK_SET) == 0;
  }

  std::string read_anywhere(std::uint64_t at, std::uint64_t size) {
    std::string bytes(size, '\0');
    if (!seek(at) || std::fread(bytes.data(), 1, size, file_.get()) != size) fail_to("read");
    return bytes;
  }

  void write(std::uint64_t at, std::string_view bytes) {
    if (bytes.empty()) return;
    if (!seek(at) || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
      fail_to("write");
    }
  }

  void commit(Header next) {
    if (!os::sync(file_.get())) fail_to("write");
    write(0, next.bytes());
    if (!os::sync(file_.get())) fail_to("write");
    header_ = next;
  }

  std::string path_;
  std::string partial_name_;
  std::unique_ptr<std::FILE, Closer> file_;
  Header header_;
  std::string state_;
};

}  // namespace hastings::detail
