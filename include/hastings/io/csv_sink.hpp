// What the CSV sinks share: draws as text, whole iterations, and the life of a run.
#pragma once

#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hastings/io/file.hpp"
#include "hastings/run/sink.hpp"

namespace hastings::detail {

/// The latest draw of every chain, as text. Most draws repeat the one before, and cost no digits.
class LatestRows {
 public:
  LatestRows() = default;
  LatestRows(Index chains, Index parameters)
      : columns_(static_cast<std::size_t>(parameters) + 1),
        numbers_(static_cast<std::size_t>(chains) * columns_),
        text_(numbers_.size() * longest_number, ' '),
        lengths_(static_cast<std::size_t>(chains)) {}

  [[nodiscard]] std::size_t chains() const { return lengths_.size(); }
  [[nodiscard]] Index parameters() const { return static_cast<Index>(columns_) - 1; }

  /// The log density and the values, with commas between and a new line after.
  [[nodiscard]] std::string_view operator[](std::size_t chain) const {
    return {&text_[chain * columns_ * longest_number], lengths_[chain]};
  }

  void update(const Draw& draw) {
    const auto chain = static_cast<std::size_t>(draw.chain);
    double* numbers = &numbers_[chain * columns_];
    const std::size_t bytes = (columns_ - 1) * sizeof(double);
    if (lengths_[chain] > 0 && have_same_bits(numbers, &draw.log_density, sizeof(double)) &&
        have_same_bits(numbers + 1, draw.values.data(), bytes)) {
      return;
    }
    numbers[0] = draw.log_density;
    std::memcpy(numbers + 1, draw.values.data(), bytes);
    char* const first = &text_[chain * columns_ * longest_number];
    char* out = first;
    for (std::size_t j = 0; j < columns_; ++j) {
      out = put(numbers[j], out);
      *out++ = j + 1 < columns_ ? ',' : '\n';
    }
    lengths_[chain] = static_cast<std::size_t>(out - first);
  }

 private:
  static constexpr std::size_t longest_number = sizeof "-2.2250738585072014e-308";

  static bool have_same_bits(const void* a, const void* b, std::size_t bytes) {
    return std::memcmp(a, b, bytes) == 0;
  }

  /// The shortest text that reads back as the same double.
  static char* put(double x, char* out) {
    if (std::isfinite(x)) return std::to_chars(out, out + longest_number, x).ptr;
    const std::string_view word = std::isnan(x) ? "NaN" : x > 0 ? "Inf" : "-Inf";
    return out + word.copy(out, word.size());
  }

  std::size_t columns_ = 0;
  std::vector<double> numbers_;
  std::string text_;
  std::vector<std::size_t> lengths_;
};

/// A sink that lays its files out by `Format`. That gets whole iterations only, so that a run which
/// breaks off leaves chains of equal length, and one that makes no draw touches no file.
template <class Format>
class CsvSink {
 public:
  /// Touches no file, since under MPI every rank makes the sink but only the first feeds it.
  explicit CsvSink(const FileName& path) : format_(path.text()) {}

  CsvSink(CsvSink&& other) noexcept
      : format_(std::move(other.format_)),
        rows_(std::move(other.rows_)),
        next_chain_(other.next_chain_),
        is_running_(std::exchange(other.is_running_, false)) {}

  ~CsvSink() {
    try {
      if (is_running_) end();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
    }
  }

  /// Refuses a path that can't be written, and leaves an existing file as it is.
  void check_destination() const { format_.check(); }

  /// Starts afresh: this run's draws will replace those of any other.
  void begin(const RunInfo& info) {
    if (is_running_) end();
    check_destination();
    format_.begin(info);
    rows_ = LatestRows(info.chains, info.parameters.size());
    next_chain_ = 0;
    is_running_ = true;
  }

  void operator()(const Draw& draw) {
    check_running();
    if (draw.chain != next_chain_ || draw.values.size() != rows_.parameters()) {
      fail("a CSV sink expected ", rows_.parameters(), " values of chain ", next_chain_,
           ", but was given ", draw.values.size(), " of chain ", draw.chain);
    }
    rows_.update(draw);
    if (static_cast<std::size_t>(++next_chain_) < rows_.chains()) return;
    next_chain_ = 0;
    is_running_ = false;  // and it stays so if the write fails, so that no file has a gap
    format_.add(draw.iteration, rows_);
    is_running_ = true;
  }

  /// Leaves complete files that hold every whole iteration so far.
  void flush() {
    check_running();
    is_running_ = false;
    format_.flush();
    is_running_ = true;
  }

  void end() {
    flush();
    is_running_ = false;
    format_.close();
  }

 protected:
  [[nodiscard]] const Format& format() const { return format_; }

 private:
  void check_running() const {
    if (is_running_) return;
    fail<std::logic_error>(
        "a CSV sink was used before begin(), after end() or after a failed write; name the sink "
        "itself, once, in Options::sinks");
  }

  Format format_;
  LatestRows rows_;
  Index next_chain_ = 0;
  bool is_running_ = false;
};

}  // namespace hastings::detail
