// The stopping rule, and plain sentences on why a summary fails it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "hastings/diagnostics/summary.hpp"
#include "hastings/diagnostics/text.hpp"

namespace hastings {

/// R-hat must be below this (Vehtari et al. 2021).
inline constexpr double rhat_limit = 1.01;

namespace detail {

/// The smallest tail ESS that is defined; NaN if ties leave neither.
inline double defined_tail_ess(const Statistics& row) {
  return std::fmin(row.ess_tail, std::fmin(row.ess_q05, row.ess_q95));
}

/// The ways in which a row fails the stopping rule. The rule and the complaints both read this.
struct Troubles {
  bool not_finite = false;
  bool too_short = false;
  bool constant = false;
  bool stuck = false;
  bool high_rhat = false;
  bool low_bulk_ess = false;
  bool low_tail_ess = false;

  bool operator==(const Troubles&) const = default;
};

inline Troubles troubles_of(const SummaryRow& row, double min_ess) {
  const bool sound = row.defect == Defect::none;
  return {.not_finite = row.defect == Defect::not_finite,
          .too_short = row.defect == Defect::too_short,
          .constant = row.defect == Defect::constant && !row.derived,
          .stuck = !row.stuck_chains.empty(),
          .high_rhat = sound && !(row.rhat < rhat_limit),
          .low_bulk_ess = sound && !(row.ess_bulk >= min_ess),
          .low_tail_ess = sound && defined_tail_ess(row) < min_ess};
}

/// A diagnostic that ranks the rows that fail it.
struct Measure {
  double (*value)(const Statistics&) = nullptr;
  std::string (*text)(double) = nullptr;
  bool high_is_bad = false;
};

/// Names the three worst rows that have `trouble`, or the first three if there is no measure.
inline std::string worst_text(const Summary& summary, double min_ess, bool Troubles::*trouble,
                              const Measure& measure) {
  constexpr std::size_t shown = 3;
  const SummaryRow* worst[shown + 1] = {};
  std::size_t count = 0;
  const auto is_worse = [&](const SummaryRow& a, const SummaryRow& b) {
    if (measure.value == nullptr) return false;
    return measure.high_is_bad ? measure.value(a) > measure.value(b)
                               : measure.value(a) < measure.value(b);
  };
  for (const SummaryRow& row : summary) {
    if (!(troubles_of(row, min_ess).*trouble)) continue;
    std::size_t place = (std::min)(count++, shown);
    for (; place > 0 && is_worse(row, *worst[place - 1]); --place) worst[place] = worst[place - 1];
    worst[place] = &row;
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; i < (std::min)(count, shown); ++i) {
    const char* name = worst[i]->name.empty() ? "an unnamed quantity" : worst[i]->name.c_str();
    if (measure.value == nullptr) {
      add_text(names, {name});
    } else if (const double value = measure.value(*worst[i]); std::isnan(value)) {
      add_text(names, {name, " (undefined)"});
    } else {
      add_text(names, {name, " (", measure.text(value), ")"});
    }
  }
  while (names.size() < count) add_text(names, {});
  return list_text(names, shown);
}

/// The chains that are stuck in any row, in ascending order.
inline std::vector<Index> all_stuck_chains(const Summary& summary) {
  std::string is_stuck;
  for (const SummaryRow& row : summary) {
    for (const Index chain : row.stuck_chains) {
      if (std::ssize(is_stuck) <= chain) is_stuck.resize(static_cast<std::size_t>(chain) + 1);
      is_stuck[static_cast<std::size_t>(chain)] = 1;
    }
  }
  std::vector<Index> chains;
  for (Index chain = 0; chain < std::ssize(is_stuck); ++chain) {
    if (is_stuck[static_cast<std::size_t>(chain)] != 0) chains.push_back(chain);
  }
  return chains;
}

}  // namespace detail

/// Whether R-hat < 1.01, bulk and tail ESS >= `min_ess`, and no chain is stuck. A tail that ties
/// leave undefined is skipped. A constant derived quantity passes, and a constant parameter fails.
inline bool meets_stopping_rule(const SummaryRow& row, double min_ess) {
  return detail::troubles_of(row, min_ess) == detail::Troubles{};
}

/// One sentence for each kind of trouble, naming the worst quantities and any stuck chains
/// (counted from 1). Empty exactly when every row meets the stopping rule.
inline std::vector<std::string> complaints(const Summary& summary, double min_ess) {
  using detail::Troubles;
  std::vector<std::string> sentences;
  const auto complain = [&](bool Troubles::*trouble, std::string_view before,
                            std::string_view after, const detail::Measure& measure = {}) {
    const std::string names = detail::worst_text(summary, min_ess, trouble, measure);
    if (!names.empty()) detail::add_text(sentences, {before, names, after});
  };
  const std::string wanted = detail::fixed_text(std::ceil(min_ess), 0);
  complain(&Troubles::not_finite, "Some draws of ", " are NaN or infinite.");
  complain(&Troubles::too_short, "The chains of ",
           " are too short to judge: each needs at least 12 draws.");
  complain(&Troubles::constant, "The draws of ", " are constant: no chain ever moved.");
  complain(&Troubles::stuck, "The draws of ",
           detail::message(" are stuck in ", detail::chains_text(detail::all_stuck_chains(summary)),
                           ", which never moved while other chains did."));
  complain(&Troubles::high_rhat, "R-hat is not below 1.01 for ", ": the chains have not mixed.",
           {[](const Statistics& row) { return row.rhat; }, detail::rhat_text, true});
  complain(&Troubles::low_bulk_ess, detail::message("Bulk ESS is below ", wanted, " for "),
           ": means and medians are imprecise.",
           {[](const Statistics& row) { return row.ess_bulk; }, detail::ess_text});
  complain(&Troubles::low_tail_ess, detail::message("Tail ESS is below ", wanted, " for "),
           ": the 5% and 95% quantiles are imprecise.",
           {detail::defined_tail_ess, detail::ess_text});
  return sentences;
}

}  // namespace hastings
