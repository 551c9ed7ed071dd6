// A stretch of warm-up: evenly spaced positions of every chain, and how well the chains agree.
#pragma once

#include <algorithm>
#include <cmath>

#include "hastings/math/spans.hpp"
#include "hastings/math/vector.hpp"

namespace hastings::detail {

/// The variance between segments of chains over that within them, for the worst coordinate and the
/// typical one. Once chains mix, it is one over a segment's effective sample size.
struct Disagreement {
  double worst = infinity;
  double typical = infinity;
  /// What the typical ratio implies, for all chains together and in steps of one chain.
  double ess = 0;
  double autocorrelation_time = not_a_number;

  [[nodiscard]] bool is_settled() const { return worst < 0.15; }
};

class Window {
 public:
  /// Keeps about `wanted_rows` positions over all chains, and at least 64 of each.
  Window(Index dimension, Index chains, Index steps, Index wanted_rows)
      : chains_(chains), steps_(steps), segments_per_chain_((std::max)(Index{2}, 32 / chains)) {
    const Index spacing = (std::max)(Index{1}, steps / (std::max)(Index{64}, wanted_rows / chains));
    length_ = steps / spacing / segments_per_chain_ * segments_per_chain_;
    positions.resize(length_ * chains, dimension);
    log_densities.resize(length_ * chains);
  }

  /// One row for each kept position, chain after chain.
  Eigen::MatrixXd positions;
  Eigen::VectorXd log_densities;

  [[nodiscard]] Index chains() const { return chains_; }
  [[nodiscard]] Index length() const { return length_; }
  [[nodiscard]] Index segments() const { return chains_ * segments_per_chain_; }
  [[nodiscard]] bool is_long_enough() const { return length_ >= 4 * segments_per_chain_; }

  /// One chain's part of a column.
  template <class T>
  [[nodiscard]] spans::Span<T> of_chain(Index chain, spans::Span<T> column) const {
    return column.part(chain * length_, length_);
  }

  /// Takes a group of chains through the window. `step()` moves `current`.
  template <class Chains, class Group, class Transition>
  void record(const Chains& chains, Group& group, const typename Group::Point& current,
              const Transition& step) {
    const Index spacing = steps_ / (std::max)(length_, Index{1});
    // Steps that fill no whole spacing come first, and the rest end on a kept position.
    Index until_kept = steps_ - (length_ - 1) * spacing;
    for (Index t = 0, kept = 0; t < steps_ && !chains.is_cancelled(); ++t) {
      step();
      if (--until_kept > 0) continue;
      for (int i = 0; i < group.chains; ++i) {
        const Index row = (group.first_chain + i) * length_ + kept;
        for (Index j = 0; j < positions.cols(); ++j)
          positions(row, j) = lane(current.position[j], i);
        log_densities[row] = lane(current.log_density, i);
      }
      ++kept;
      until_kept = spacing;
    }
    group.point = current;
  }

  [[nodiscard]] Disagreement disagreement() const {
    if (!is_long_enough()) return {};
    Disagreement result{0, 0};
    for (Index j = 0; j < positions.cols(); ++j) {
      const double ratio = variance_ratio(spans::column(positions, j));
      result.worst = (std::max)(result.worst, std::isnan(ratio) ? infinity : ratio);
      result.typical += ratio / static_cast<double>(positions.cols());
    }
    result.ess = static_cast<double>(segments()) / result.typical;
    result.autocorrelation_time = static_cast<double>(steps_ * chains_) / result.ess;
    // A flat density gives NaN, which says nothing against the chains.
    result.worst = std::fmax(result.worst, variance_ratio(spans::all(log_densities)));
    return result;
  }

 private:
  [[nodiscard]] double variance_ratio(spans::Input values) const {
    const Index size = length_ / segments_per_chain_;
    Eigen::VectorXd means(segments());
    double within = 0;
    for (Index s = 0; s < segments(); ++s) {
      const spans::Input segment = values.part(s * size, size);
      means[s] = spans::sum(segment, values[0]) / static_cast<double>(size);
      within += spans::scatter(segment) / static_cast<double>(size);
    }
    return spans::scatter(spans::all(means)) / within;
  }

  Index chains_;
  Index steps_;
  Index segments_per_chain_;
  Index length_ = 0;
};

}  // namespace hastings::detail
