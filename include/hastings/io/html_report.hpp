// A fit as one page of HTML, with no script and nothing to fetch.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <string>
#include <vector>

#include "hastings/io/file.hpp"
#include "hastings/io/html_style.hpp"
#include "hastings/io/pairs_plot.hpp"
#include "hastings/run/fit.hpp"

namespace hastings {

/// Names are those of the summary. A vector's name stands for all its elements.
struct HtmlOptions {
  std::string title = "Posterior report";
  /// Empty: as many quantities as there is room for, and first those that have not converged.
  std::vector<std::string> plots = {};
  /// Two to six quantities. Empty: chosen among the parameters that `plots` gives.
  std::vector<std::string> pairs = {};
};

namespace detail {

/// It refers to its arguments. It is a template so that programs without a report don't compile it.
template <class F>
class HtmlPage {
 public:
  HtmlPage(const F& fit, const HtmlOptions& options) : fit_(fit), options_(options) {
    if (fit.draw_count() == 0) return;
    summary_ = fit.summary();
    // A short list is easier to read in the order that the user gave.
    const auto concern = [&](Index j) {
      if (summary_.size() <= 12 || !fails(summary_[j])) return 0.0;
      return std::fmin(summary_[j].rhat, infinity);
    };
    const auto worse = [&](Index a, Index b) { return concern(a) > concern(b); };
    for (Index j = 0; j < std::ssize(summary_); ++j) {
      by_concern_.insert(std::upper_bound(by_concern_.begin(), by_concern_.end(), j, worse), j);
    }
  }

  [[nodiscard]] std::string html() const {
    const std::string title = html_text(options_.title, 300);
    std::string page = markup(
        "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>"
        "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
        "style-src 'unsafe-inline'\"><meta name='viewport' content='width=device-width'>"
        "<title>{}</title><style>{}</style></head><body>\n<h1>{}</h1>\n{}\n{}\n",
        {title, html_style, title, verdict(), facts()});
    if (!summary_.empty()) {
      const std::vector<Index> wanted =
          options_.plots.empty() ? by_concern_ : named(options_.plots, "plots");
      const std::string last = pairs(wanted);
      // The table comes first but links to the plots, so they are given what it could leave.
      const std::size_t used = page.size() + table(wanted).size() + last.size();
      std::vector<Index> plotted;
      const std::string middle = plots(wanted, most_bytes - used, plotted);
      page += table(plotted) + middle + last;
    }
    return page +
           "<footer>Made by hastings. Diagnostics follow Vehtari et al. (2021).</footer>\n"
           "</body></html>\n";
  }

 private:
  static constexpr std::size_t most_bytes = 1'950'000;
  static constexpr std::size_t most_rows = 1000;
  static constexpr std::size_t most_candidates = 100;

  [[nodiscard]] bool fails(const SummaryRow& row) const {
    return !meets_stopping_rule(row, fit_.min_ess());
  }

  static bool can_be_drawn(const SummaryRow& row) { return row.sd > 0 && row.sd < infinity; }

  [[nodiscard]] std::vector<Index> named(const std::vector<std::string>& names,
                                         const char* setting) const {
    std::vector<Index> found;
    for (const std::string& name : names) {
      bool is_known = false;
      for (Index j = 0; j < std::ssize(summary_); ++j) {
        if (summary_[j].name != name && !summary_[j].name.starts_with(name + '[')) continue;
        is_known = true;
        if (!holds(found, j)) found.push_back(j);
      }
      if (!is_known) fail(setting, " names ", name, ", but the fit has no such quantity");
    }
    return found;
  }

  static bool holds(const std::vector<Index>& list, Index j) {
    return std::find(list.begin(), list.end(), j) != list.end();
  }

  [[nodiscard]] std::string verdict() const {
    std::string warnings;
    for (const std::string& warning : fit_.warnings()) {
      warnings += markup("<li>{}</li>", {html_text(warning, 1500)});
    }
    const bool converged = fit_.converged();
    const bool is_plain = warnings.empty() && !fit_.is_approximate();
    const char* heading = !converged              ? "Not converged"
                          : fit_.is_approximate() ? "Converged, to an approximation"
                          : is_plain              ? "Converged"
                                                  : "Converged, with warnings";
    const std::string meaning =
        converged ? markup(
                        "No R-hat reaches 1.01, no bulk or tail ESS is below {}, and no chain "
                        "is stuck.",
                        {count_text(fit_.min_ess())})
                  : "Do not rely on the estimates of this run.";
    return markup("<section class='verdict {}'><h2>{}</h2><p>{} {}</p>{}</section>",
                  {!converged ? "bad"
                   : is_plain ? "good"
                              : "wary",
                   heading, meaning, html_text(fit_.description(), 1500),
                   warnings.empty() ? "" : markup("<ul>{}</ul>", {warnings})});
  }

  static std::string count_text(double ess) {
    return ess < 1e18 ? grouped_text(static_cast<Index>(ess)) : "-";
  }

  [[nodiscard]] std::string facts() const {
    double rhat = not_a_number;
    double bulk = not_a_number;
    double tail = not_a_number;
    for (const SummaryRow& row : summary_) {
      rhat = std::fmax(rhat, row.rhat);
      bulk = std::fmin(bulk, row.ess_bulk);
      tail = std::fmin(tail, defined_tail_ess(row));
    }
    std::string html;
    const auto add = [&](const char* name, const std::string& value) {
      html += markup("<div><dt>{}</dt><dd>{}</dd></div>", {name, value});
    };
    add("Chains", grouped_text(fit_.chain_count()));
    add("Draws per chain", grouped_text(fit_.draw_count()));
    if (fit_.thin() > 1) add("Thinned by", grouped_text(fit_.thin()));
    add("Warm-up steps", grouped_text(fit_.warmup()));
    add("Acceptance", fixed_text(fit_.acceptance_rate(), 2));
    add("Largest R-hat", rhat_text(rhat));
    add("Least bulk ESS", count_text(bulk));
    add("Least tail ESS", count_text(tail));
    add("Seed", message(fit_.seed()));
    return markup("<dl>{}</dl>", {html});
  }

  [[nodiscard]] std::string table_row(Index j, bool is_plotted) const {
    std::vector<std::string> cells;
    add_summary_cells(summary_[j], cells);
    const std::string name = html_text(cells[0]);
    std::string html = is_plotted ? markup("<a href='#q{}'>{}</a>", {j, name}) : name;
    const Troubles troubles = troubles_of(summary_[j], fit_.min_ess());
    const bool is_bad[] = {troubles.high_rhat, troubles.low_bulk_ess, troubles.low_tail_ess};
    for (std::size_t i = 1, first = cells.size() - 3; i < cells.size(); ++i) {
      html += (i >= first && is_bad[i - first] ? "<td class='bad'>" : "<td>") + cells[i];
    }
    return markup("<tr><td>{}\n", {html});
  }

  [[nodiscard]] std::string table(const std::vector<Index>& plotted) const {
    std::string headings;
    for (const std::string& heading : summary_headings()) headings += "<th>" + heading;
    const bool is_cut = summary_.size() > most_rows;
    std::string rows;
    for (Index i = 0; i < static_cast<Index>((std::min)(summary_.size(), most_rows)); ++i) {
      const Index j = is_cut ? by_concern_[i] : i;
      rows += table_row(j, holds(plotted, j));
    }
    return markup(
        "<h2>Summary</h2><p class='note'>{}Estimates end at the first digit of their Monte Carlo "
        "standard error; mcse is that of the mean.</p><div class='table'><table><thead><tr>{}"
        "</thead><tbody>\n{}</tbody></table></div><p class='note'>{}</p>\n",
        {extent(most_rows, summary_.size(), true), headings, rows,
         html_text(summary_notes(summary_), 3000)});
  }

  static std::string extent(std::size_t shown, std::size_t all, bool is_by_concern) {
    if (shown >= all) return {};
    return markup("<b>There is room for {} of {} quantities{}.</b> ",
                  {grouped_text(static_cast<Index>(shown)), grouped_text(static_cast<Index>(all)),
                   is_by_concern ? ", and any that failed come first" : ""});
  }

  [[nodiscard]] std::string quantity(Index j) const {
    const SummaryRow& row = summary_[j];
    std::vector<std::string> cells;
    add_summary_cells(row, cells);
    const std::string body =
        can_be_drawn(row)
            ? markup("<div class='plots'>{}</div>", {QuantityPlots(fit_.chains(j), row).svg()})
            : "<p class='note'>Its draws are all equal, or not all finite.</p>";
    return markup(
        "<section class='quantity' id='q{}'><h3>{}<span>median {}, 90% interval {} to {}</span>"
        "<span>R-hat {}, bulk ESS {}</span>{}</h3>{}</section>\n",
        {j, html_text(row.name), cells[5], cells[4], cells[6], cells[7], cells[8],
         fails(row) ? "<span class='bad'>not converged</span>" : "", body});
  }

  [[nodiscard]] std::string plots(const std::vector<Index>& wanted, std::size_t room,
                                  std::vector<Index>& plotted) const {
    std::string rows;
    for (const Index j : wanted) {
      const std::string row = quantity(j);
      if (rows.size() + row.size() > room) break;
      rows += row;
      plotted.push_back(j);
    }
    const std::string choice =
        fit_.chain_count() > shown_chains
            ? markup("Each row colours the {} of {} chains that stand out most. ",
                     {shown_chains, grouped_text(fit_.chain_count())})
            : "";
    return markup(
        "<h2>Chains</h2><p class='note'>{}{}Traces join evenly spaced draws, and the grey band "
        "spans all draws of all chains. Densities are shaded from 5% to 95%. Chains that have "
        "mixed have flat ranks, and an autocorrelation that falls to 0.</p><div>"
        "<div class='plots heads'><div>Trace, by draw</div><div>Density</div><div>Ranks</div>"
        "<div>Autocorrelation, by lag</div></div>\n{}</div>",
        {extent(plotted.size(), wanted.size(), options_.plots.empty()), choice, rows});
  }

  [[nodiscard]] std::string pairs(const std::vector<Index>& wanted) const {
    const bool is_given = !options_.pairs.empty();
    const std::vector<Index> candidates = is_given ? named(options_.pairs, "pairs") : wanted;
    if (is_given && (candidates.size() < 2 || candidates.size() > most_pairs)) {
      fail("pairs must name 2 to ", most_pairs, " quantities, but names ", candidates.size());
    }
    // A derived quantity is correlated with its parameters by construction.
    const bool may_be_derived = is_given || !options_.plots.empty();
    std::vector<Margin> margins;
    for (const Index j : candidates) {
      if (margins.size() == most_candidates) break;
      if (can_be_drawn(summary_[j]) && (may_be_derived || j < fit_.parameters().size())) {
        margins.emplace_back(fit_.chains(j), summary_[j]);
      }
    }
    if (margins.size() < 2) return {};
    return markup(
        "<h2>Pairs</h2><p class='note'>{}Dots are evenly spaced draws of all chains, and numbers "
        "are correlations.</p>{}\n",
        {margins.size() > most_pairs ? "The first quantities, and any strongly correlated ones. "
                                     : "",
         pairs_html(telling_margins(margins))});
  }

  const F& fit_;
  const HtmlOptions& options_;
  Summary summary_;
  std::vector<Index> by_concern_;  // those that fail, by R-hat, and then the rest
};

}  // namespace detail

/// The verdict, warnings, summary and plots, in under 2 MB.
template <std::derived_from<Fit> F>
std::string html_report(const F& fit, const HtmlOptions& options = {}) {
  return detail::HtmlPage<F>(fit, options).html();
}

/// Writes that page. If the options are refused, an existing file is left as it is.
template <std::derived_from<Fit> F>
void write_report(const F& fit, const FileName& path, const HtmlOptions& options = {}) {
  const std::string html = html_report(fit, options);
  detail::OutputFile file(path.text(), "wb");
  file.write(html);
  file.close();
}

}  // namespace hastings
