// One quantity's draws in order: quantiles, moments and rank-normalised scores.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include "hastings/diagnostics/scratch.hpp"
#include "hastings/diagnostics/sort_runs.hpp"
#include "hastings/math/normal_quantile.hpp"
#include "hastings/math/spans.hpp"

namespace hastings::detail {

/// Iterations x chains, in an Eigen matrix whose columns are contiguous.
class DrawsView {
 public:
  template <class Matrix>
  DrawsView(const Matrix& x)
      : data_(x.data()), rows_(x.rows()), cols_(x.cols()), stride_(x.outerStride()) {
    static_assert(!Matrix::IsRowMajor && Matrix::InnerStrideAtCompileTime == 1);
  }

  [[nodiscard]] const double* chain(Index c) const { return data_ + c * stride_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Index size() const { return rows_ * cols_; }

 private:
  const double* data_;
  Index rows_;
  Index cols_;
  Index stride_;
};

/// Refers to `x` where a `DrawsView` can, and otherwise holds a copy.
template <class Draws>
Eigen::Ref<const Eigen::MatrixX<typename Draws::Scalar>> contiguous(const Draws& x) {
  return x;
}

/// The start of half `half % 2` of chain `half / 2`. An odd chain's middle draw is in neither.
inline const double* half_chain(const DrawsView& x, Index half) {
  return x.chain(half / 2) + half % 2 * (x.rows() - x.rows() / 2);
}

/// Central moments of the draws times `scale`, a power of two that keeps fourth powers in range.
struct ScaledMoments {
  double scale;
  double mean;
  double second;
  double fourth;
};

/// Replaces ascending probabilities by their normal quantiles.
inline void to_normal_quantiles(spans::Output p) {
  Index low = 0;
  Index high = p.size;
  for (; low < high && p[low] < 0.5 - central_half_width; ++low) p[low] = normal_quantile(p[low]);
  for (; low < high && p[high - 1] > 0.5 + central_half_width; --high) {
    p[high - 1] = normal_quantile(p[high - 1]);
  }
  spans::transform(p.part(low, high - low), p.part(low, high - low),
                   [](auto x) { return central_normal_quantile(x - 0.5); });
}

/// Holds the draws as sorted runs, so that a Metropolis chain costs only what its moves do.
class SortedDraws {
 public:
  /// False, and nothing else may be called, if there are no draws or one is not finite.
  bool assign(const DrawsView& x) {
    if (x.size() > Index{INT32_MAX}) {
      throw std::length_error("diagnostics: one quantity has 2^31 draws or more; thin the chains");
    }
    if (x.size() == 0 || !find_runs(x)) return false;
    sort_runs(runs_.data(), spare_.reserve(count_), count_);
    const Run* runs = runs_.data();
    std::uint32_t* ends = ends_.reserve(count_);
    std::uint32_t total = 0;
    for (Index i = 0; i < count_; ++i) ends[i] = total += runs[i].length;
    return true;
  }

  bool constant() const { return smallest() == largest(); }

  /// The draw that has `rank` others before it.
  double order_statistic(Index rank) const {
    const std::uint32_t* ends = ends_.data();
    return runs_.data()[std::upper_bound(ends, ends + count_, rank) - ends].value;
  }

  /// R's default quantile (type 7).
  double quantile(double p) const {
    // Volatile, since a fused multiply-add could move a whole-numbered position off its draw.
    const volatile double offset = static_cast<double>(size_ - 1) * p;
    const double position = 1 + offset;
    const auto whole = static_cast<Index>(position);
    const double weight = position - static_cast<double>(whole);
    const double below = order_statistic(whole - 1);
    if (weight == 0) return below;
    const double above = order_statistic(whole);
    return std::clamp((1 - weight) * below + weight * above, below, above);
  }

  ScaledMoments moments(const DrawsView& x) const {
    const double magnitude = (std::max)({-smallest(), largest(), 0x1p-1000});
    const double scale = std::ldexp(1.0, -(std::min)(std::ilogb(magnitude), 1000));
    // The mean of a function of the scaled draws' distances from `centre`.
    const auto mean_of = [&](double centre, const auto& function) {
      double sum = 0;
      for (Index chain = 0; chain < x.cols(); ++chain) {
        const spans::Input draws{x.chain(chain), x.rows()};
        sum +=
            spans::sum_of_terms(draws, [&](auto draw) { return function(scale * draw - centre); });
      }
      return sum / static_cast<double>(size_);
    };
    // Summing distances from the median keeps the digits of draws such as 1e9 +- 1e-3.
    const double pivot = scale * order_statistic(size_ / 2);
    const double mean = pivot + mean_of(pivot, [](auto d) { return d; });
    return {scale, mean, mean_of(mean, [](auto d) { return d * d; }),
            mean_of(mean, [](auto d) { return d * d * (d * d); })};
  }

  /// Gives each draw the normal score of its rank.
  void score_values() { score(runs_.data()); }

  /// Gives each draw the normal score of the rank of its distance from the median.
  void score_distances() {
    // The farthest run left is always at one end, so a merge replaces a second sort. Each of its
    // steps waits for the last, so several parts of it are made side by side.
    constexpr Index parts = 4;
    const double median = quantile(0.5);
    const Run* runs = runs_.data();
    Run* folded = spare_.data();
    const auto is_left_farther = [&](Index left, Index right) {
      return median - runs[left].value > runs[right].value - median;
    };
    // With `last + 1` runs still to place, `left` is the first of them.
    const auto place = [&](Index& left, Index last) {
      const Index from_left = is_left_farther(left, left + last) ? 1 : 0;
      const Run& run = runs[left + (1 - from_left) * last];
      folded[last] = {std::abs(run.value - median), run.id, run.length};
      left += from_left;
    };
    const Index steps = count_ / parts;
    Index lefts[parts] = {};
    for (Index k = 1; k < parts; ++k) {
      const Index last = count_ - 1 - k * steps;
      for (Index most = k * steps; lefts[k] < most;) {
        const Index middle = (lefts[k] + most) / 2;
        is_left_farther(middle, middle + last + 1) ? lefts[k] = middle + 1 : most = middle;
      }
    }
    for (Index step = 0; step < steps; ++step) {
      HASTINGS_UNROLL
      for (Index k = 0; k < parts; ++k) place(lefts[k], count_ - 1 - k * steps - step);
    }
    for (Index last = count_ % parts - 1; last >= 0; --last) place(lefts[parts - 1], last);
    score(folded);
  }

  /// Writes the latest scores of one half chain, in the order drawn.
  void copy_scores(Index half, double* out) const {
    const std::uint32_t* run_of = run_of_.data() + half * half_length_;
    const double* scores = scores_.data();
    for (Index i = 0; i < half_length_; ++i) out[i] = scores[run_of[i]];
  }

 private:
  double smallest() const { return runs_.data()[0].value; }
  double largest() const { return runs_.data()[count_ - 1].value; }

  bool find_runs(const DrawsView& x) {
    size_ = x.size();
    half_length_ = x.rows() / 2;
    ranked_draws_ = 2 * x.cols() * half_length_;
    count_ = 0;
    runs_.reserve(size_);
    run_of_.reserve(size_);
    starts_.reserve(half_length_ + 2);
    bool finite = true;
    std::uint32_t* run_of = run_of_.data();
    for (Index half = 0; half < 2 * x.cols() && half_length_ > 0; ++half) {
      finite &= append_runs(half_chain(x, half), half_length_, run_of + half * half_length_);
    }
    ranked_runs_ = count_;
    for (Index chain = 0; chain < x.cols() && x.rows() % 2 == 1; ++chain) {
      finite &= append_runs(x.chain(chain) + half_length_, 1, run_of + ranked_draws_);
    }
    return finite;
  }

  bool append_runs(const double* draws, Index length, std::uint32_t* run_of) {
    // Whether a chain moved is unpredictable, so this loop doesn't branch on it.
    const auto first_id = static_cast<std::uint32_t>(count_);
    std::uint32_t* starts = starts_.data();
    std::uint32_t last = 0;
    starts[0] = 0;
    run_of[0] = first_id;
    for (Index i = 1; i < length; ++i) {
      starts[last + 1] = static_cast<std::uint32_t>(i);
      last += draws[i] != draws[i - 1] ? 1U : 0U;
      run_of[i] = first_id + last;
    }
    starts[last + 1] = static_cast<std::uint32_t>(length);

    Run* runs = runs_.data() + count_;
    bool finite = true;
    for (std::uint32_t i = 0; i <= last; ++i) {
      const double value = draws[starts[i]];
      runs[i] = {value, first_id + i, starts[i + 1] - starts[i]};
      finite &= std::isfinite(value);
    }
    count_ += last + 1;
    return finite;
  }

  /// Blom's scores for ascending runs. Ties share their mean rank; middle draws are not counted.
  void score(const Run* runs) {
    const Index count = count_;
    double* sorted = sorted_scores_.reserve(count);
    const double step = 1 / (static_cast<double>(ranked_draws_) + 0.25);
    Index below = 0;
    for (Index first = 0, last = 0; first < count;) {
      Index tied = 0;
      do {
        tied += runs[last].id < ranked_runs_ ? runs[last].length : 0;
      } while (++last < count && runs[last].value == runs[first].value);
      sorted[first] = (0.5 * static_cast<double>(2 * below + tied) + 0.125) * step;
      while (++first < last) sorted[first] = sorted[first - 1];
      below += tied;
    }

    // Computed afresh: a table by rank would cost more to fill and to read than this does.
    to_normal_quantiles({sorted, count});

    double* scores = scores_.reserve(count);
    for (Index i = 0; i < count; ++i) scores[runs[i].id] = sorted[i];
  }

  Index size_ = 0;
  Index half_length_ = 0;
  Index count_ = 0;
  Index ranked_draws_ = 0;
  Index ranked_runs_ = 0;  // Later ids belong to the middle draws of odd chains.
  Scratch<Run> runs_;
  Scratch<Run> spare_;
  Scratch<std::uint32_t> ends_;  // The number of draws up to the end of each sorted run.
  Scratch<std::uint32_t> run_of_;
  Scratch<std::uint32_t> starts_;
  Scratch<double> sorted_scores_;
  Scratch<double> scores_;  // By run id.
};

}  // namespace hastings::detail
