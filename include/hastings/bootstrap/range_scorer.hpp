// Calls the user's function of a row for sixteen points: on lanes if it can be, or lane by lane.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>

#include "hastings/model/rows.hpp"

namespace hastings::detail {

/// Gives each range of rows its log likelihood, in each wanted lane.
template <class Likelihood, class PointShape>
class RangeScorer {
  static constexpr bool on_lanes = is_vectorised<Likelihood>;
  using Argument = std::conditional_t<on_lanes, Vector<Lanes, PointShape::size>,
                                      typename PlainArgument<Likelihood, PointShape>::Type>;

 public:
  RangeScorer(Likelihood& rows, Index size) : rows_(&rows) {
    const Caller<Likelihood, Lanes, PointShape> checks_the_size(rows, size);
    x_.setZero(size);
  }

  [[gnu::flatten]] void operator()(const Vector<Lanes>& natural, unsigned wanted,
                                   std::span<const RowRange> ranges, Lanes* out) {
    if (rows_->storage().is_known()) {
      for (const RowRange& range : ranges) {
        if (range.begin < range.end) rows_->storage().prefetch(range.begin);
      }
    }
    if constexpr (on_lanes) {
      x_ = natural;
      for (const RowRange& range : ranges) *out++ = sum(range);
    } else {
      std::fill_n(out, ranges.size(), Lanes(0.0));
      for (int i = 0; i < lane_count; ++i) {
        if (((wanted >> i) & 1U) == 0) continue;
        // Spare lanes repeat their neighbour, and cost nothing.
        bool repeats = i > 0 && ((wanted >> (i - 1)) & 1U) != 0;
        for (Index j = 0; j < natural.size(); ++j) {
          repeats = repeats && x_[j] == lane(natural[j], i);
          x_[j] = lane(natural[j], i);
        }
        for (std::size_t r = 0; r < ranges.size(); ++r) {
          lane(out[r], i) = repeats ? lane(out[r], i - 1) : sum(ranges[r]);
        }
      }
    }
  }

 private:
  [[nodiscard]] auto sum(RowRange range) const {
    if constexpr (PointShape::is_scalar) {
      return rows_->sum(x_[0], range.begin, range.end);
    } else {
      return rows_->sum(x_, range.begin, range.end);
    }
  }

  const Likelihood* rows_;
  Argument x_;
};

}  // namespace hastings::detail
