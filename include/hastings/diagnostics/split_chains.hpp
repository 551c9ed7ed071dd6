// R-hat and the effective sample size of one series of half chains.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "hastings/diagnostics/geyer.hpp"
#include "hastings/diagnostics/scratch.hpp"
#include "hastings/diagnostics/spectrum.hpp"
#include "hastings/math/spans.hpp"

namespace hastings::detail {

/// Half chains of some function of the draws, each centred on its own mean and padded with zeros.
class SplitChains {
 public:
  /// Calls `fill(half, out)` to write each of `halves` series of `length` >= 2 values.
  template <class Fill>
  void assign(Index length, Index halves, const Fill& fill) {
    spread_ = {length, halves, 0, 0};
    stride_ = (length + 7) / 8 * 8 + padding;
    std::fill_n(values_.reserve(padding + halves * stride_), padding, 0.0);
    means_.reserve(halves);
    for (Index half = 0; half < halves; ++half) {
      fill(half, series(half));
      spread_.squares += centre(half);
    }
    spread_.between = variance_of(means_.data(), halves);
  }

  /// NaN if all values are equal, and infinite if only those within each half are.
  double rhat() const {
    if (spread_.squares == 0) return spread_.between == 0 ? not_a_number : infinity;
    const auto length = static_cast<double>(spread_.length);
    return std::sqrt(spread_.between / spread_.within() + (length - 1) / length);
  }

  /// NaN if all values are equal.
  double ess() {
    all_lags_ = nullptr;
    return geyer_ess(
        spread_, [this](Index lag) { return pair_sum(lag); },
        [this](Index lag) { return lag_sum(lag); });
  }

 private:
  // Eigen's packets rather than its expressions, which would take a second longer to compile.
  using Packet = Eigen::internal::packet_traits<double>::type;
  static constexpr Index width = Eigen::internal::packet_traits<double>::size;
  static constexpr Index block_lags = 24;
  static constexpr Index padding = 16;
  /// Near this lag, direct sums have cost as much as the transform will.
  static constexpr Index direct_lags = 3 * width * block_lags;

  static Packet load(const double* from) { return Eigen::internal::ploadu<Packet>(from); }
  static Packet broadcast(double value) { return Eigen::internal::pset1<Packet>(value); }

  double* series(Index half) { return values_.data() + padding + half * stride_; }

  /// Centres and pads one half, and returns its sum of squares.
  double centre(Index half) {
    const spans::Output y{series(half), spread_.length};
    means_.data()[half] = spans::centre(y);
    std::fill(y.end(), y.data + stride_, 0.0);
    return spans::squares(y);
  }

  double lag_sum(Index lag) {
    double sum = 0;
    for (Index half = 0; half < spread_.halves; ++half) {
      const Index count = spread_.length - lag;
      sum += spans::dot({series(half), count}, {series(half) + lag, count});
    }
    return sum;
  }

  /// lag_sum(lag) + lag_sum(lag + 1), to be asked for lags 0, 2, 4, ... in turn.
  double pair_sum(Index lag) {
    if (lag == direct_lags && spread_.length > 2 * direct_lags) {
      all_lags_ = spectrum_.lag_sums(series(0), spread_.length, stride_, spread_.halves / 2);
    }
    if (all_lags_ != nullptr) return all_lags_[lag] + all_lags_[lag + 1];
    if (lag % block_lags == 0) sum_block(lag, std::make_index_sequence<block_lags / 2>{});
    return block_[lag % block_lags / 2];
  }

  /// Twelve pair sums in one pass. A pair takes one product, (y[i] + y[i - 1]) y[i + lag], and
  /// three left factors, 8 apart, times four right ones make twelve from few loads. The folds keep
  /// the sums in registers at any optimisation level.
  template <std::size_t... Pair>
  void sum_block(Index lag, std::index_sequence<Pair...> /*pairs*/) {
    using namespace Eigen::internal;
    Packet sums[] = {(static_cast<void>(Pair), broadcast(0))...};
    for (Index half = 0; half < spread_.halves; ++half) {
      for (Index lane = 0; lane < 8; lane += width) {
        const double* y = series(half) + lane;
        Packet left[] = {broadcast(0), broadcast(0), broadcast(0)};
        for (const double* end = series(half) + spread_.length - lag; y < end; y += 8) {
          left[2] = left[1];
          left[1] = left[0];
          left[0] = padd(load(y), load(y - 1));
          const Packet right[] = {load(y + lag), load(y + lag + 2), load(y + lag + 4),
                                  load(y + lag + 6)};
          ((sums[Pair] = pmadd(left[Pair / 4], right[Pair % 4], sums[Pair])), ...);
        }
      }
    }
    ((block_[Pair] = predux(sums[Pair])), ...);
  }

  Spread spread_;
  Index stride_ = 0;
  double block_[block_lags / 2] = {};
  const double* all_lags_ = nullptr;
  Scratch<double> values_;
  Scratch<double> means_;
  Spectrum spectrum_;
};

}  // namespace hastings::detail
