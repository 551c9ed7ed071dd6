// The statistics of named quantities, and their table.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hastings/diagnostics/diagnostics.hpp"
#include "hastings/diagnostics/statistics.hpp"
#include "hastings/diagnostics/text.hpp"

namespace hastings {

/// The statistics of one named quantity.
struct SummaryRow : Statistics {
  std::string name = {};
  bool derived = false;  ///< Computed from the parameters, and so allowed to be constant.
};

/// A range of rows. A temporary summary hands out copies of them, so none can dangle.
class Summary {
 public:
  using const_iterator = std::vector<SummaryRow>::const_iterator;

  Summary() = default;
  explicit Summary(std::vector<SummaryRow> rows) : rows_(std::move(rows)) {}

  const_iterator begin() const { return rows_.begin(); }
  const_iterator end() const { return rows_.end(); }
  std::size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }

  /// The row at a position counted from 0. Throws `std::out_of_range` if there is none.
  template <std::integral Integer>
  const SummaryRow& operator[](Integer index) const& {
    if (static_cast<std::size_t>(index) >= size()) {
      detail::raise<std::out_of_range>(
          {"summary: there is no row ", +index, " among ", size(), " (they count from 0)"});
    }
    return rows_[static_cast<std::size_t>(index)];
  }
  template <std::integral Integer>
  SummaryRow operator[](Integer index) const&& {
    return (*this)[index];
  }

  /// The row of this name. Throws `std::out_of_range` if there is none.
  const SummaryRow& operator[](std::string_view name) const& {
    for (const SummaryRow& row : rows_) {
      if (row.name == name) return row;
    }
    std::vector<std::string> names;
    for (const SummaryRow& row : rows_) detail::add_text(names, {row.name});
    detail::raise<std::out_of_range>({"summary: nothing is named \"", name,
                                      empty() ? "\"; it is empty" : "\"; it has ",
                                      detail::list_text(names, 12)});
  }
  SummaryRow operator[](std::string_view name) const&& { return (*this)[name]; }

 private:
  std::vector<SummaryRow> rows_;
};

/// Summarises chains from any source: one name and one iterations x chains matrix per quantity.
template <class Matrices = std::vector<Eigen::MatrixXd>>
requires ChainMatrix<std::iter_value_t<decltype(std::begin(std::declval<const Matrices&>()))>>
    Summary summarise(const std::vector<std::string>& names, const Matrices& matrices) {
  if (names.size() != std::size(matrices)) {
    detail::raise<std::invalid_argument>(
        {"summarise: there are ", names.size(), " names but ", std::size(matrices), " matrices"});
  }
  detail::StatisticsWorkspace workspace;
  std::vector<SummaryRow> rows;
  rows.reserve(names.size());
  for (const auto& x : matrices)
    rows.push_back({workspace(detail::contiguous(x)), names[rows.size()], false});
  return Summary(std::move(rows));
}

namespace detail {

/// Why some of the row's diagnostics are undefined, or nothing.
inline std::string_view undefined_reason(const Statistics& row) {
  switch (row.defect) {
    case Defect::too_short:
      return "too short (ESS and MCSE need 12 draws per chain, and R-hat needs 4)";
    case Defect::constant:
      return "constant (all draws are equal, so R-hat, ESS and MCSE are undefined)";
    case Defect::not_finite:
      return "not finite (a draw is NaN or infinite, so nothing is defined)";
    case Defect::none:
      break;
  }
  if (std::isnan(row.rhat)) return "constant but for middle draws, which R-hat and ESS leave out";
  if (std::isnan(row.ess_tail)) return "ties at the largest value leave the tail ESS undefined";
  return {};
}

/// One line for each distinct note that is not empty, naming the rows that have it.
inline std::string notes_text(const Summary& summary, std::vector<std::string> notes) {
  std::string text;
  for (std::size_t first = 0; first < notes.size(); ++first) {
    if (notes[first].empty()) continue;
    std::vector<std::string> names;
    for (std::size_t i = first; i < notes.size(); ++i) {
      if (notes[i] != notes[first]) continue;
      add_text(names, {summary[i].name});
      if (i > first) notes[i].clear();
    }
    add_wrapped(text, {list_text(names, 8), ": ", notes[first], "."});
  }
  return text;
}

inline std::vector<std::string> summary_headings() {
  std::vector<std::string> headings;
  for (const char* heading :
       {"name", "mean", "mcse", "sd", "5%", "50%", "95%", "R-hat", "bulk ESS", "tail ESS"}) {
    add_text(headings, {heading});
  }
  return headings;
}

/// Adds what stands under those headings.
inline void add_summary_cells(const SummaryRow& row, std::vector<std::string>& cells) {
  // Ties can leave a quantile's MCSE zero or undefined, and short chains leave all undefined.
  const double otherwise = row.mcse_mean > 0 ? row.mcse_mean : row.sd / 10;
  add_text(cells, {printable_text(row.name)});
  add_text(cells, {estimate_text(row.mean, row.mcse_mean, otherwise)});
  add_text(cells, {significant_text(row.mcse_mean, 2)});
  // A nearly balanced indicator's sd has a vanishing first-order error.
  add_text(cells, {estimate_text(row.sd, std::fmax(row.mcse_sd, otherwise / 10), otherwise)});
  const auto add_quantile = [&](double value, double error) {
    const bool is_tied_count = !(error > 0) && otherwise < 1 && value == std::floor(value);
    add_text(cells, {estimate_text(value, error, is_tied_count ? 1 : otherwise)});
  };
  add_quantile(row.q05, row.mcse_q05);
  add_quantile(row.q50, row.mcse_q50);
  add_quantile(row.q95, row.mcse_q95);
  add_text(cells, {rhat_text(row.rhat)});
  add_text(cells, {ess_text(row.ess_bulk)});
  add_text(cells, {ess_text(row.ess_tail)});
}

/// The reasons for anything undefined, and any stuck chains.
inline std::string summary_notes(const Summary& summary) {
  std::vector<std::string> undefined;
  std::vector<std::string> stuck;
  for (const SummaryRow& row : summary) {
    add_text(undefined, {undefined_reason(row)});
    row.stuck_chains.empty()
        ? add_text(stuck, {})
        : add_text(stuck, {chains_text(row.stuck_chains), " never moved (stuck)"});
  }
  return message(notes_text(summary, std::move(undefined)), notes_text(summary, std::move(stuck)));
}

inline std::string summary_text(const Summary& summary) {
  std::vector<std::string> cells = summary_headings();
  const std::size_t columns = cells.size();
  for (const SummaryRow& row : summary) add_summary_cells(row, cells);
  return message(table_text(cells, columns), summary_notes(summary));
}

}  // namespace detail

/// Prints a table whose estimates end at the leading digit of their MCSE, then the reasons for
/// anything undefined, and any stuck chains. The stream's flags and locale play no part.
inline std::ostream& operator<<(std::ostream& out, const Summary& summary) {
  const std::string text = detail::summary_text(summary);
  return out.write(text.data(), static_cast<std::streamsize>(text.size()));
}

}  // namespace hastings
