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
  std::vector<const SummaryRow*> rows;
  for (const SummaryRow& row : summary) {
    if (troubles_of(row, min_ess).*trouble) rows.push_back(&row);
  }
  const auto worse = [&](const SummaryRow* a, const SummaryRow* b) {
    const double first = measure.value(*a);
    const double second = measure.value(*b);
    return measure.high_is_bad ? first > second : first < second;
  };
  std::vector<std::string> names(rows.size());
  for (std::size_t i = 0; i < shown && !rows.empty(); ++i) {
    const auto worst =
        measure.value != nullptr ? std::min_element(rows.begin(), rows.end(), worse) : rows.begin();
    names[i] = (*worst)->name.empty() ? "an unnamed quantity" : (*worst)->name;
    if (measure.value != nullptr) {
      const double value = measure.value(**worst);
      names[i] += " (";
      names[i] += std::isnan(value) ? "undefined" : measure.text(value);
      names[i] += ')';
    }
    rows.erase(worst);
  }
  return list_text(names, shown);
}

/// The chains that are stuck in any row, in ascending order.
inline std::vector<Index> all_stuck_chains(const Summary& summary) {
  std::vector<Index> chains;
  for (const SummaryRow& row : summary) {
    for (const Index chain : row.stuck_chains) {
      const auto place = std::lower_bound(chains.begin(), chains.end(), chain);
      if (place == chains.end() || *place != chain) chains.insert(place, chain);
    }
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
    if (!names.empty()) sentences.emplace_back(before).append(names).append(after);
  };
  const std::string below = " ESS is below " + detail::fixed_text(std::ceil(min_ess), 0) + " for ";
  complain(&Troubles::not_finite, "Some draws of ", " are NaN or infinite.");
  complain(&Troubles::too_short, "The chains of ",
           " are too short to judge: each needs at least 12 draws.");
  complain(&Troubles::constant, "The draws of ", " are constant: no chain ever moved.");
  complain(&Troubles::stuck, "The draws of ",
           " are stuck in " + detail::chains_text(detail::all_stuck_chains(summary)) +
               ", which never moved while other chains did.");
  complain(&Troubles::high_rhat, "R-hat is not below 1.01 for ", ": the chains have not mixed.",
           {[](const Statistics& row) { return row.rhat; }, detail::rhat_text, true});
  complain(&Troubles::low_bulk_ess, "Bulk" + below, ": means and medians are imprecise.",
           {[](const Statistics& row) { return row.ess_bulk; }, detail::ess_text});
  complain(&Troubles::low_tail_ess, "Tail" + below, ": the 5% and 95% quantiles are imprecise.",
           {detail::defined_tail_ess, detail::ess_text});
  return sentences;
}

}  // namespace hastings
