// R-hat and the effective sample size of one series of half chains.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include <hastings/diagnostics/scratch.hpp>
#include <hastings/diagnostics/spectrum.hpp>
#include <hastings/math/eigen.hpp>

namespace hastings::detail {

/// The shortest chains with an R-hat: each half needs a variance.
inline constexpr Index min_rhat_length = 4;

/// The shortest chains with an ESS: below this, Geyer's sum holds no autocorrelation at all.
inline constexpr Index min_ess_length = 12;

/// Half chains of some function of the draws, each centred on its own mean and padded with zeros.
class SplitChains {
 public:
  /// Calls `fill(half, out)` to write each of `halves` series of `length` >= 2 values.
  template <class Fill>
  void assign(Index length, Index halves, const Fill& fill) {
    length_ = length;
    halves_ = halves;
    stride_ = (length + 7) / 8 * 8 + padding;
    std::fill_n(values_.reserve(padding + halves * stride_), padding, 0.0);
    means_.reserve(halves);
    squares_ = 0;
    for (Index half = 0; half < halves; ++half) {
      fill(half, series(half));
      squares_ += centre(half);
    }
    const double* means = means_.data();
    const double mean = mean_of(means, halves);
    between_ = 0;
    for (Index half = 0; half < halves; ++half) {
      between_ += (means[half] - mean) * (means[half] - mean) / static_cast<double>(halves - 1);
    }
  }

  /// NaN if all values are equal, and infinite if only those within each half are.
  double rhat() const {
    if (squares_ == 0) return between_ == 0 ? not_a_number : infinity;
    const auto length = static_cast<double>(length_);
    return std::sqrt(between_ / within() + (length - 1) / length);
  }

  /// By Geyer's initial monotone sequence, with the refinements of Vehtari et al. (2021).
  /// NaN if all values are equal or the chains are too short.
  double ess() {
    const auto size = static_cast<double>(length_ * halves_);
    const double variance = squares_ / size + between_;
    if (2 * length_ < min_ess_length || variance == 0) return not_a_number;
    // The autocorrelation at a lag is offset + slope * (that lag's sum of products).
    const double offset = 1 - within() / variance;
    const double slope = 1 / (size * variance);

    all_lags_ = nullptr;
    double time = -1;
    double ceiling = infinity;
    for (Index lag = 0;; lag += 2) {
      double pair = 2 * offset + slope * pair_sum(lag);
      if (lag == 0) pair += 1 - (offset + slope * squares_);  // Lag 0 counts as exactly 1.
      if (pair <= 0 || lag >= length_ - 5) {
        const double last = lag == 0 ? 1 : offset + slope * lag_sum(lag);
        if (last > 0 || pair >= 0) time += last;
        break;
      }
      ceiling = (std::min)(ceiling, pair);
      time += 2 * ceiling;
    }
    return size / (std::max)(time, 1 / std::log10(size));
  }

 private:
  // Eigen's packets rather than its expressions, which would take a second longer to compile.
  using Packet = Eigen::internal::packet_traits<double>::type;
  static constexpr Index width = Eigen::internal::packet_traits<double>::size;
  static constexpr Index block_lags = 24;
  static constexpr Index padding = 24;
  /// Near this lag, direct sums have cost as much as the transform will.
  static constexpr Index direct_lags = 64 * width / 8 * block_lags + 8 * block_lags;

  static Packet load(const double* from) { return Eigen::internal::ploadu<Packet>(from); }
  static Packet broadcast(double value) { return Eigen::internal::pset1<Packet>(value); }

  /// Summing distances from the first value keeps digits, and is exact for equal values.
  static double mean_of(const double* y, Index count) {
    using namespace Eigen::internal;
    const Packet pivot = broadcast(y[0]);
    Packet even = broadcast(0);
    Packet odd = even;
    Index i = 0;
    for (; i + 2 * width <= count; i += 2 * width) {
      even = padd(even, psub(load(y + i), pivot));
      odd = padd(odd, psub(load(y + i + width), pivot));
    }
    double sum = predux(padd(even, odd));
    for (; i < count; ++i) sum += y[i] - y[0];
    return y[0] + sum / static_cast<double>(count);
  }

  /// The sum of a[i] b[i]. It overruns by up to two packets, where `b` must be padding.
  static double dot(const double* a, const double* b, Index count) {
    using namespace Eigen::internal;
    Packet even = broadcast(0);
    Packet odd = even;
    for (Index i = 0; i < count; i += 2 * width) {
      even = pmadd(load(a + i), load(b + i), even);
      odd = pmadd(load(a + i + width), load(b + i + width), odd);
    }
    return predux(padd(even, odd));
  }

  double* series(Index half) { return values_.data() + padding + half * stride_; }
  double within() const { return squares_ / static_cast<double>(halves_ * (length_ - 1)); }

  /// Centres and pads one half, and returns its sum of squares.
  double centre(Index half) {
    using namespace Eigen::internal;
    double* y = series(half);
    const Index length = length_;
    const double mean = means_.data()[half] = mean_of(y, length);
    std::fill_n(y + length, width, 0.0);
    for (Index i = 0; i < length; i += width) pstoreu(y + i, psub(load(y + i), broadcast(mean)));
    std::fill(y + length, y + stride_, 0.0);
    return dot(y, y, length);
  }

  double lag_sum(Index lag) {
    double sum = 0;
    for (Index half = 0; half < halves_; ++half) {
      sum += dot(series(half), series(half) + lag, length_ - lag);
    }
    return sum;
  }

  /// lag_sum(lag) + lag_sum(lag + 1), to be asked for lags 0, 2, 4, ... in turn.
  double pair_sum(Index lag) {
    if (lag == direct_lags && length_ > 2 * direct_lags) {
      all_lags_ = spectrum_.lag_sums(series(0), length_, stride_, halves_ / 2);
    }
    if (all_lags_ != nullptr) return all_lags_[lag] + all_lags_[lag + 1];
    if (lag % block_lags == 0) sum_block(lag, std::make_index_sequence<block_lags / 2>{});
    return block_[lag % block_lags / 2];
  }

  /// Twelve pair sums in one pass. A pair takes one product, (y[i] + y[i - 1]) y[i + lag], and
  /// three left factors times four right ones make twelve from few loads. The folds keep the sums
  /// in registers at any optimisation level.
  template <std::size_t... Pair>
  void sum_block(Index lag, std::index_sequence<Pair...> /*pairs*/) {
    using namespace Eigen::internal;
    Packet sums[] = {(static_cast<void>(Pair), broadcast(0))...};
    for (Index half = 0; half < halves_; ++half) {
      const double* y = series(half);
      for (const double* end = y + length_ - lag; y < end; y += width) {
        const Packet left[] = {padd(load(y), load(y - 1)), padd(load(y - 8), load(y - 9)),
                               padd(load(y - 16), load(y - 17))};
        const Packet right[] = {load(y + lag), load(y + lag + 2), load(y + lag + 4),
                                load(y + lag + 6)};
        ((sums[Pair] = pmadd(left[Pair / 4], right[Pair % 4], sums[Pair])), ...);
      }
    }
    ((block_[Pair] = predux(sums[Pair])), ...);
  }

  Index length_ = 0;
  Index halves_ = 0;
  Index stride_ = 0;
  double squares_ = 0;
  double between_ = 0;  // The variance of the halves' means.
  double block_[block_lags / 2] = {};
  const double* all_lags_ = nullptr;
  Scratch<double> values_;
  Scratch<double> means_;
  Spectrum spectrum_;
};

}  // namespace hastings::detail
