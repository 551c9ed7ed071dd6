// The effective sample size of "draw <= cut", on one bit per draw.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "hastings/diagnostics/geyer.hpp"
#include "hastings/diagnostics/scratch.hpp"
#include "hastings/diagnostics/sorted_draws.hpp"
#include "hastings/math/eigen.hpp"

namespace hastings::detail {

/// Half chains of indicators. A lag's products are a count of the bits that survive a shifted AND.
class IndicatorChains {
 public:
  void assign(const DrawsView& x, double cut) {
    const Index length = x.rows() / 2;
    const Index halves = 2 * x.cols();
    words_ = (length + 63) / 64;
    std::uint64_t* bits = bits_.reserve((words_ + 1) * halves);
    std::fill_n(bits + words_ * halves, halves, std::uint64_t{0});
    double* means = means_.reserve(halves);
    spread_ = {length, halves, 0, 0};
    squared_means_ = 0;
    for (Index half = 0; half < halves; ++half) {
      const double* draws = half_chain(x, half);
      Index ones = 0;
      for (Index word = 0; word < words_; ++word) {
        const Index left = length - 64 * word;
        const std::uint64_t packed =
            left >= 64 ? pack(draws + 64 * word, 64, cut) : pack(draws + 64 * word, left, cut);
        bits[word * halves + half] = packed;
        ones += std::popcount(packed);
      }
      means[half] = static_cast<double>(ones) / static_cast<double>(length);
      spread_.squares += means[half] * static_cast<double>(length - ones);
      squared_means_ += means[half] * means[half];
    }
    spread_.between = variance_of(means, halves);
  }

  bool constant() const { return spread_.squares == 0 && spread_.between == 0; }

  /// NaN if the indicators are constant, or mix so slowly that a Fourier transform is faster.
  double ess() {
    ends_ = 0;
    double even = 0;
    const auto pair_sum = [&](Index lag) {
      if (lag == direct_lags && spread_.length > 2 * direct_lags) return not_a_number;
      even = next_lag_sum(lag);
      return even + next_lag_sum(lag + 1);
    };
    return geyer_ess(spread_, pair_sum, [&](Index /*lag*/) { return even; });
  }

 private:
  static constexpr Index direct_lags = 2048;

  static std::uint64_t pack(const double* draws, Index count, double cut) {
    std::uint64_t word = 0;
    for (std::uint64_t i = 0; i < static_cast<std::uint64_t>(count); ++i) {
      word |= static_cast<std::uint64_t>(draws[i] <= cut) << i;
    }
    return word;
  }

  /// The sum of centred products, for lags 0, 1, 2, ... in turn.
  double next_lag_sum(Index lag) {
    const Index halves = spread_.halves;
    const std::uint64_t* bits = bits_.data();
    const std::uint64_t* later = bits + lag / 64 * halves;
    const auto shift = static_cast<std::uint64_t>(lag % 64);
    const Index count = (words_ - lag / 64) * halves;
    Index both = 0;
    for (Index i = 0; i < count; ++i) {
      both +=
          std::popcount(bits[i] & (later[i] >> shift | later[i + halves] << 1U << (63 - shift)));
    }
    const double sum = static_cast<double>(both) + ends_ -
                       static_cast<double>(spread_.length + lag) * squared_means_;

    const Index mirror = spread_.length - 1 - lag;
    const std::uint64_t* last = bits + mirror / 64 * halves;
    const double* means = means_.data();
    double ends = 0;
    for (Index half = 0; half < halves; ++half) {
      const std::uint64_t ones = (later[half] >> shift & 1U) + (last[half] >> mirror % 64 & 1U);
      ends += means[half] * static_cast<int>(ones);
    }
    ends_ += ends;
    return sum;
  }

  Spread spread_;
  Index words_ = 0;
  double squared_means_ = 0;
  double ends_ = 0;  // Over the halves, the mean times the ones among the first and last `lag`.
  Scratch<std::uint64_t> bits_;  // Word by word across the halves, so that one loop covers all.
  Scratch<double> means_;
};

}  // namespace hastings::detail
