// One CSV file for each chain, as CmdStan writes them.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hastings/io/column_names.hpp"
#include "hastings/io/csv_sink.hpp"

namespace hastings {
namespace detail {

/// No file stays open, so there may be any number of chains. Readers insist on the true number of
/// draws at the top and on a closing comment, so every flush brings both up to date.
class StanFormat {
 public:
  explicit StanFormat(std::string path) : stem_(std::move(path)) {
    if (stem_.ends_with(".csv")) stem_.resize(stem_.size() - 4);
    if (stem_.empty() || stem_.ends_with('/')) {
      fail("Stan CSV files need a name, such as ", stem_, "draws.csv");
    }
  }

  void check() const {
    for (std::size_t chain = 0; check_file(chain) == PathKind::file;) ++chain;
  }

  [[nodiscard]] std::vector<std::string> paths() const {
    std::vector<std::string> all(pending_.size());
    for (std::size_t chain = 0; chain < all.size(); ++chain) all[chain] = path_of(chain);
    return all;
  }

  void begin(const std::same_as<RunInfo> auto& info) {
    pending_.assign(static_cast<std::size_t>(info.chains), {});
    for (std::size_t chain = 0; chain < pending_.size(); ++chain) check_file(chain);
    thin_ = info.thin;
    draws_ = written_ = 0;
    pending_bytes_ = 0;
    // CmdStanPy refuses a num_warmup of 0.
    settings_ = message("# num_warmup = ", (std::max)(info.warmup, Index{1}),
                        "\n# warmup_steps = ", info.warmup, "\n# save_warmup = 0\n# thin = ", thin_,
                        "\n# algorithm = hastings\n# seed = ", info.seed, "\n# id = ");
    columns_ = stan_columns(info.parameters.names());
  }

  void add(Index /*iteration*/, const LatestRows& rows) {
    for (std::size_t chain = 0; chain < rows.chains(); ++chain) {
      pending_[chain] += rows[chain];
      pending_bytes_ += rows[chain].size();
    }
    // Enough for each file to be worth opening, within a bound on memory.
    const std::size_t enough = (std::min)(rows.chains() << 16, std::size_t{1} << 25);
    if (++draws_ == 1 || pending_bytes_ >= enough) flush();
  }

  void flush() {
    if (written_ == draws_) return;
    if (written_ == 0) remove_surplus_files();
    std::string top = message(signature, "# num_samples = ", draws_ * thin_);
    top.resize(top_bytes, ' ');
    for (std::size_t chain = 0; chain < pending_.size(); ++chain) {
      OutputFile file(path_of(chain), written_ == 0 ? "wb" : "r+b");
      if (written_ == 0) {
        file.write(message(top, "\n", settings_, chain + 1, "\n", columns_));
      } else {
        file.seek(-static_cast<long>(closing.size()), SEEK_END);
      }
      file.write(pending_[chain] += closing);
      file.seek(0, SEEK_SET);
      file.write(top);
      file.close();
      pending_[chain].clear();
    }
    written_ = draws_;
    pending_bytes_ = 0;
  }

  void close() {}

 private:
  static constexpr std::string_view signature = "# model = hastings\n# method = sample\n";
  static constexpr std::size_t top_bytes = signature.size() + 35;  // room for any num_samples
  /// Times are left at 0, so that the same draws always give the same bytes.
  static constexpr std::string_view closing =
      "#  Elapsed Time: 0 seconds (Warm-up)\n"
      "#                0 seconds (Sampling)\n"
      "#                0 seconds (Total)\n";

  [[nodiscard]] std::string path_of(std::size_t chain) const {
    return message(stem_, "_", chain + 1, ".csv");
  }

  PathKind check_file(std::size_t chain) const {
    const PathKind kind = check_writable(path_of(chain));
    if (kind == PathKind::stream) {
      fail<std::runtime_error>("cannot write ", path_of(chain), ": Stan CSV needs a regular file");
    }
    return kind;
  }

  /// An earlier run's further chains would pass for this run's. Other programs' files are spared.
  void remove_surplus_files() const {
    for (std::size_t chain = pending_.size();; ++chain) {
      const std::string path = path_of(chain);
      std::FILE* file = std::fopen(path.c_str(), "rb");
      if (file == nullptr) return;
      char top[signature.size()];
      const std::size_t length = std::fread(top, 1, sizeof top, file);
      std::fclose(file);
      if (std::string_view(top, length) != signature) return;
      if (std::remove(path.c_str()) != 0) fail_to_write(path, errno);
    }
  }

  std::string stem_;
  std::string settings_;
  std::string columns_;
  std::vector<std::string> pending_;
  std::size_t pending_bytes_ = 0;
  Index thin_ = 1;
  Index draws_ = 0;    // per chain
  Index written_ = 0;  // of which the files hold this many
};

}  // namespace detail

/// A sink that, given "draws.csv", writes draws_1.csv, draws_2.csv and so on, for CmdStanPy, ArviZ
/// and stansummary.
class StanCsv : public detail::CsvSink<detail::StanFormat> {
 public:
  using CsvSink::CsvSink;

  /// The files of the latest run, in the order of its chains.
  [[nodiscard]] std::vector<std::string> paths() const { return format().paths(); }
};

}  // namespace hastings
