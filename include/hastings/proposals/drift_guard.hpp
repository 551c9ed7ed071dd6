// Tries a proposal that claims to be symmetric, before any sampling.
//
// Applied again and again with nothing rejected, a symmetric proposal is a reversible chain. So any
// odd function of its steps sums to about 0, even if it swaps, flips or wraps around, and whatever
// it does at one point. A sum far beyond the root of its squares refutes the claim.
//
// A step like x exp(z) is reversible too, though for another measure. It shows only in fresh steps
// from fixed points, which lean the same way at all of them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "hastings/diagnostics/text.hpp"
#include "hastings/math/elementary.hpp"
#include "hastings/model/selection.hpp"
#include "hastings/proposals/proposal.hpp"

namespace hastings::detail {

/// The sums of the signs, the values and the cubes of one coordinate's steps.
class StepSums {
 public:
  enum Term : std::size_t { sign, value, cube };

  void add(double step) {
    if (step == 0) return;
    if (unit_ == 0) unit_ = std::abs(step);
    const double x = std::clamp(step / unit_, -1e40, 1e40);
    const std::array<double, 3> terms{std::copysign(1.0, x), x, x * x * x};
    for (std::size_t k = 0; k < 3; ++k) {
      sums_[k] += terms[k];
      squares_[k] += terms[k] * terms[k];
    }
  }

  [[nodiscard]] double count() const { return squares_[sign]; }
  [[nodiscard]] double percent_up() const { return 50 + 50 * sums_[sign] / count(); }

  /// About standard normal for symmetric steps, and NaN if there were none.
  [[nodiscard]] double lean(Term term) const { return sums_[term] / std::sqrt(squares_[term]); }

 private:
  double unit_ = 0;
  std::array<double, 3> sums_{};
  std::array<double, 3> squares_{};
};

/// The trial has a seed of its own, so its verdict is the same in every run.
/// `move(from, to, stream)` changes `to`, which begins equal to `from`.
template <class Move, class Position = Eigen::VectorXd, class Sums = StepSums>
class DriftTrial {
 public:
  DriftTrial(Move move, std::vector<std::string> names)
      : move_(std::move(move)), names_(std::move(names)), stream_(0, 0, 1, std::ssize(names_)) {}

  void run(Position from) {
    const Index steps = std::clamp<Index>(1'000'000 / from.size(), 2'000, 20'000);
    std::vector<Sums> sums(names_.size());
    std::vector<Position> stops;
    for (Index t = 0; t < steps && try_step(from, sums); ++t, from = to_) {
      if (t % (steps / stop_count) == 0) stops.push_back(from);
    }
    for (std::size_t j = 0; j < sums.size(); ++j) check_chain(j, sums[j]);
    check_stops(stops, steps / 10);
  }

 private:
  static constexpr Index stop_count = 32;

  bool try_step(const Position& from, std::vector<Sums>& sums) {
    to_ = from;
    move_(from, to_, stream_);
    if (to_.size() != from.size()) return false;
    for (Index j = 0; j < from.size(); ++j) {
      if (!std::isfinite(to_[j] - from[j])) return false;
      sums[static_cast<std::size_t>(j)].add(to_[j] - from[j]);
    }
    return true;
  }

  void check_chain(std::size_t j, const StepSums& sums) const {
    // For independent symmetric steps, Hoeffding's bound on a false alarm is 2 exp(-7^2 / 2) =
    // 5e-11.
    const auto stands_out = [&](StepSums::Term term) { return std::abs(sums.lean(term)) > 7; };
    const bool drifts = stands_out(StepSums::value);
    if (!drifts && !stands_out(StepSums::sign) && !stands_out(StepSums::cube)) return;
    refuse(j, drifts ? drift_of(sums.lean(StepSums::value)) : "are skewed", ": ",
           fixed_text(sums.percent_up(), 0), "% of ", sums.count(), " trial steps went up");
  }

  void check_stops(const std::vector<Position>& stops, Index steps) {
    if (stops.size() < stop_count / 2) return;
    std::vector<std::vector<Sums>> sums(stops.size(), std::vector<Sums>(names_.size()));
    for (std::size_t i = 0; i < stops.size(); ++i) {
      for (Index t = 0; t < steps; ++t) try_step(stops[i], sums[i]);
    }
    const auto n = static_cast<double>(stops.size());
    for (std::size_t j = 0; j < names_.size(); ++j) {
      const auto at = static_cast<Index>(j);
      bool has_ties = false;
      double sum = 0;
      double squares = 0;
      for (std::size_t i = 0; i < stops.size(); ++i) {
        for (std::size_t k = 0; k < i; ++k) has_ties = has_ties || stops[k][at] == stops[i][at];
        sum += sums[i][j].lean(StepSums::value);
        squares += square(sums[i][j].lean(StepSums::value));
      }
      // An indicator that is mostly 0 rightly leans upwards at nearly every stop.
      if (has_ties) continue;
      const double t = sum / std::sqrt((squares - sum * sum / n) * n / (n - 1));
      if (std::abs(t) > 8) refuse(j, drift_of(t), " at every point tried, as x exp(z) does");
    }
  }

  static const char* drift_of(double lean) {
    return lean > 0 ? "drift upwards" : "drift downwards";
  }

  template <class... Parts>
  [[noreturn]] void refuse(std::size_t j, const Parts&... fault) const {
    fail("the proposal is declared symmetric, but its steps in ", names_[j], " ", fault...,
         ". The draws would not be from the target. Make a step and its reverse equally likely "
         "(U(-a, a), not U(0, 1)), or give the proposal's log density with hs::Asymmetric");
  }

  Move move_;
  std::vector<std::string> names_;
  Stream<double> stream_;
  Position to_;
};

/// Throws if a user's symmetric proposal drifts or is skewed.
template <class P>
void check_for_drift(const P& proposal, const Parameters& parameters) {
  if constexpr (DeclaredSymmetric<P> && !FreeStep<P>) {
    if constexpr (requires { proposal.skip_drift_check; }) {
      if (proposal.skip_drift_check) return;
    }
    if constexpr (Draws<P>) {
      const auto draw = [&](auto&... arguments) { proposal.draw(arguments...); };
      DriftTrial(draw, parameters.names()).run(parameters.start());
    } else {
      const auto propose = [&](auto&... arguments) { proposal.propose(arguments...); };
      DriftTrial(propose, free_names(parameters)).run(parameters.unconstrain(parameters.start()));
    }
  }
}

}  // namespace hastings::detail
