// All chains in one CSV file, for R and pandas.
#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "hastings/io/column_names.hpp"
#include "hastings/io/csv_sink.hpp"

namespace hastings {
namespace detail {

class TidyFormat {
 public:
  explicit TidyFormat(std::string path) : path_(std::move(path)) {}

  void check() const { check_writable(path_); }

  void begin(const std::same_as<RunInfo> auto& info) {
    file_ = {};
    pending_.clear();
    head_ = ".chain,.iteration,lp__" + tidy_columns(info.parameters.names()) + '\n';
  }

  void add(Index iteration, const LatestRows& rows) {
    if (!file_.is_open()) {
      file_ = OutputFile(path_, "wb");
      file_.write(head_);
    }
    char middle[24] = ",";
    char* const end = std::to_chars(middle + 1, middle + 23, iteration + 1).ptr;
    *end = ',';
    for (std::size_t chain = 0; chain < rows.chains(); ++chain) {
      append(pending_, chain + 1);
      pending_.append(middle, static_cast<std::size_t>(end + 1 - middle)).append(rows[chain]);
    }
    if (pending_.size() >= buffer_bytes) flush();
  }

  void flush() {
    if (!pending_.empty()) file_.write(pending_);
    pending_.clear();
  }

  void close() { file_.close(); }

 private:
  static constexpr std::size_t buffer_bytes = 1 << 17;

  std::string path_;
  std::string head_;
  std::string pending_;
  OutputFile file_;
};

}  // namespace detail

/// A sink that writes one row for each draw: `.chain` and `.iteration` from 1, `lp__`, and the
/// values. The path may be a pipe.
class TidyCsv : public detail::CsvSink<detail::TidyFormat> {
 public:
  using CsvSink::CsvSink;
};

}  // namespace hastings
