// The parameters and derived quantities of a run, with their diagnostics computed on demand.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hastings/diagnostics/convergence.hpp"
#include "hastings/kernels/report.hpp"
#include "hastings/math/spans.hpp"
#include "hastings/model/parameters.hpp"
#include "hastings/run/draw_store.hpp"

namespace hastings::detail {

/// Whether a value is about to leave the range of a double, or to round onto its bound. An improper
/// posterior piles up against these walls, where it would pass for a proper one.
inline bool is_at_limit(double x, const Constraint& constraint) {
  const double gap = (std::min)(x - constraint.lower, constraint.upper - x);
  const bool is_bounded = constraint.kind == Constraint::Kind::bounds;
  return std::abs(x) > 1e120 || (gap < 1e-300 && x < 0.5) ||
         (is_bounded && gap < 1e-15 * std::abs(x));
}

inline bool is_often_at_limit(spans::Input draws, const Constraint& constraint) {
  const auto [least, greatest] = spans::range(draws);
  if (!is_at_limit(least, constraint) && !is_at_limit(greatest, constraint)) return false;
  Index count = 0;
  for (const double x : draws) count += is_at_limit(x, constraint) ? 1 : 0;
  return count > draws.size / 1000;
}

/// Quantities count from 0: the parameters, and then the derived ones.
class Quantities {
 public:
  Quantities(const Parameters& parameters, std::shared_ptr<const DrawStore> store, Index thin,
             std::shared_ptr<const Report> report)
      : store_(std::move(store)),
        thin_(thin),
        report_(std::move(report)),
        entries_(static_cast<std::size_t>(parameters.size())) {
    Entry* next = entries_.data();
    for (const Parameter& parameter : parameters) {
      for (Index i = 0; i < parameter.size(); ++i, ++next) {
        next->name = parameter.name_of(i);
        next->constraint = parameter.constraint();
        next->start = parameter.start()[i];
      }
    }
  }

  [[nodiscard]] const DrawStore& store() const { return *store_; }
  [[nodiscard]] Index thin() const { return thin_; }
  [[nodiscard]] const Report* report() const { return report_.get(); }
  [[nodiscard]] Index size() const { return std::ssize(entries_); }
  [[nodiscard]] const std::string& name(Index j) const { return entry(j).name; }

  [[nodiscard]] std::optional<Index> find(std::string_view wanted) const {
    for (Index j = 0; j < size(); ++j) {
      if (name(j) == wanted) return j;
    }
    return std::nullopt;
  }

  /// Computes a `Derived` at once, so that nothing is called after what it refers to has gone.
  void derive(const auto& derived) { derived.add_to(*this); }

  /// Adds the quantity whose draws are a column of the table, chain after chain.
  void add(std::string name, std::shared_ptr<const Eigen::MatrixXd> table, Index column) {
    if (find(name)) fail("two quantities are named ", name);
    entries_.push_back({.name = std::move(name), .derived = std::move(table), .column = column});
  }

  /// Makes `out` the iterations x chains matrix of quantity `j`.
  void chains(Index j, Eigen::MatrixXd& out) const {
    if (out.rows() != store_->draws()) out = fresh_matrix(store_->draws(), store_->chains());
    if (entry(j).derived) {
      std::copy_n(spans::column(*entry(j).derived, entry(j).column).data, out.size(), out.data());
    } else {
      store_->expand(j, 1, out.data());
    }
  }

  /// Buffers that diagnosing one quantity after another can share.
  struct Scratch {
    StatisticsWorkspace workspace;
    Eigen::MatrixXd chains;
  };

  const SummaryRow& row(Index j, Scratch& scratch) {
    Entry& known = entries_[static_cast<std::size_t>(j)];
    if (known.row) return *known.row;
    chains(j, scratch.chains);
    const spans::Input draws = spans::all(scratch.chains);
    if (!known.derived) known.is_at_limit = is_often_at_limit(draws, known.constraint);
    // A discrete parameter may be certain, but only a value that the chains went to can show that.
    const bool may_be_constant =
        known.derived != nullptr || (known.constraint.is_discrete() && draws[0] != known.start);
    known.row = SummaryRow{scratch.workspace(scratch.chains), known.name, may_be_constant};
    if (report_) report_->adjust(*known.row, scratch.chains, thin_);
    return *known.row;
  }

  bool has_converged(Index j, double min_ess, Scratch& scratch) {
    return meets_stopping_rule(row(j, scratch), min_ess) && !entry(j).is_at_limit;
  }

  Summary summary() {
    Scratch scratch;
    std::vector<SummaryRow> rows(entries_.size());
    for (Index j = 0; SummaryRow & each : rows) each = row(j++, scratch);
    return Summary(std::move(rows));
  }

  [[nodiscard]] std::vector<std::string> kernel_complaints() const {
    return report_ ? report_->complaints(store_->draws() * thin_) : std::vector<std::string>();
  }

  /// Why the draws have not converged. Empty if they have.
  std::vector<std::string> complaints(double min_ess) {
    std::vector<std::string> sentences = hastings::complaints(summary(), min_ess);
    std::vector<std::string> names;
    for (const Entry& known : entries_) {
      if (known.is_at_limit) add_text(names, {known.name});
    }
    if (!names.empty()) {
      add_text(sentences, {"The draws of ", list_text(names, 3),
                           " reach the limits of a double: the posterior is improper, or needs "
                           "another scale."});
    }
    for (const Entry& known : entries_) {
      if (!known.constraint.is_discrete() || known.row->defect != Defect::constant) continue;
      if (known.row->derived) continue;
      add_text(sentences,
               {"If ", known.name,
                " is certain, start it at another value to show that. If it can only"
                " change together with others, it needs a proposal that moves them all."});
      break;
    }
    for (const std::string& sentence : kernel_complaints()) add_text(sentences, {sentence});
    return sentences;
  }

 private:
  struct Entry {
    std::string name;
    Constraint constraint = {};
    double start = not_a_number;
    /// The table that a derived quantity is a column of.
    std::shared_ptr<const Eigen::MatrixXd> derived = {};
    Index column = 0;
    std::optional<SummaryRow> row = {};
    bool is_at_limit = false;
  };

  [[nodiscard]] const Entry& entry(Index j) const { return entries_[static_cast<std::size_t>(j)]; }

  std::shared_ptr<const DrawStore> store_;
  Index thin_;
  std::shared_ptr<const Report> report_;
  std::vector<Entry> entries_;
};

}  // namespace hastings::detail
