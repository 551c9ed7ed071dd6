// What each kind of regression makes of its outcomes and linear predictors.
//
// Outcomes are checked at every call, so a family has a quick test that clears nearly all good
// data, and `allows` decides the rest.
#pragma once

#include <cstdio>

#include "hastings/math/density_parts.hpp"
#include "hastings/math/linear_predictor.hpp"

namespace hastings::detail {

/// Hands `visit` the outcomes a register at a time, each once, and zeros in the lanes left over.
template <class Y, class Visit>
HASTINGS_INLINE void for_each_packet(const Column<Y>& y, Visit visit) {
  const auto visit_all = [&](const Lanes& values) __attribute__((always_inline)) {
    HASTINGS_UNROLL
    for (const packet::Doubles part : values.packets) visit(part);
  };
  for (Index i = 0; i + lane_count <= y.size(); i += lane_count) visit_all(y.sixteen(i));
  if (y.size() % lane_count == 0) return;
  const LastStep last(y.size());
  visit_all(y.size() < lane_count ? y.few_rows() : select(last.is_new, y.sixteen(last.first), 0.0));
}

/// The bits that are set in any element.
HASTINGS_INLINE std::uint64_t any_bits(packet::Words words) {
  std::uint64_t result = 0;
  for (int i = 0; i < simd::size<double>; ++i) result |= words[i];
  return result;
}

template <class Family, class Y>
[[gnu::noinline]] void check_each_outcome(const Column<Y>& y) {
  for (Index i = 0; i < y.size(); ++i) {
    if (Family::allows(y[i])) continue;
    char message[160];
    std::snprintf(message, sizeof message, "%s: y[%td] is %.15g, but must be %s", Family::name, i,
                  y[i], Family::outcomes);
    throw std::invalid_argument(message);
  }
}

HASTINGS_INLINE packet::Doubles packet_of(double y, int /*p*/) { return simd::broadcast(y); }
HASTINGS_INLINE packet::Doubles packet_of(const Lanes& y, int p) { return y.packets[p]; }

/// The sum of squared residuals.
struct NormalFamily {
  static constexpr const char* name = "normal_id_glm_lpdf";
  static constexpr const char* outcomes = "finite";
  static constexpr double neutral_eta = 0;
  Lanes squares = 0.0;

  static bool allows(double y) { return std::isfinite(y); }

  template <RealType Y>
  HASTINGS_INLINE void add(const Y& y, const Lanes& eta) {
    squares += square(y - eta);
  }

  [[nodiscard]] Lanes total() const { return squares; }
};

/// A row adds min(t, 0) - log(1 + exp(-|t|)), where t is the log odds of what was seen. The logs
/// are the costly part, so their arguments are multiplied, and one log serves many rows.
struct BernoulliFamily {
  static constexpr const char* name = "bernoulli_logit_glm_lpmf";
  static constexpr const char* outcomes = "0 or 1";
  static constexpr double neutral_eta = -infinity;
  Lanes linear = 0.0;
  Lanes product = 1.0;

  static bool allows(double y) { return y == 0 || y == 1; }

  template <class Y>
  static void check(const Column<Y>& y) {
    packet::Words flaws{};
    for_each_packet(y,
                    [&](packet::Doubles v) { flaws |= std::bit_cast<packet::Words>(v * v - v); });
    if (any_bits(flaws) != 0) check_each_outcome<BernoulliFamily>(y);
  }

  template <RealType Y>
  void add(const Y* y, const Lanes* eta, Index steps) {
    using packet::Doubles;
    for (int first = 0; first < Lanes::packet_count; first += 2) {
      Doubles sums[2]{};
      Doubles products[2]{product.packets[first], product.packets[first + 1]};
      for (Index s = 0; s < steps; ++s) {
        HASTINGS_UNROLL
        for (int k = 0; k < 2; ++k) {
          const Doubles x = eta[s].packets[first + k];
          const Doubles half_t = (packet_of(y[s], first + k) - 0.5) * x;
          sums[k] += simd::at_most(Doubles{}, half_t);
          const Doubles odds = packet::exp_beside_one(packet::negative_abs(x));
          products[k] = simd::multiply_add(products[k], odds, products[k]);
        }
      }
      for (int k = 0; k < 2; ++k) {
        linear.packets[first + k] += 2.0 * sums[k];
        product.packets[first + k] = products[k];
      }
    }
  }

  [[nodiscard]] Lanes total() const { return linear - log(product); }
};

/// The sum of y eta - exp(eta).
struct PoissonFamily {
  static constexpr const char* name = "poisson_log_glm_lpmf";
  static constexpr const char* outcomes = "a count (0, 1, 2, ...)";
  static constexpr double neutral_eta = -infinity;
  Lanes kernel = 0.0;

  static bool allows(double y) { return y >= 0 && !is_not_count(y); }

  /// Also shows `visit` each register of counts. Returns a bound that all are within.
  template <class Y, class Visit>
  HASTINGS_INLINE static std::uint64_t check(const Column<Y>& y, Visit visit) {
    using packet::Words;
    Words counts{};
    Words fractions{};
    for_each_packet(y, [&](packet::Doubles n) {
      const packet::Doubles shifted = n + 0x1p52;
      counts |= std::bit_cast<Words>(shifted) ^ std::bit_cast<std::uint64_t>(0x1p52);
      fractions |= std::bit_cast<Words>(shifted - 0x1p52 - n);
      visit(n);
    });
    const std::uint64_t bound = any_bits(counts);
    if (any_bits(fractions) != 0 || bound >> 52 != 0) check_each_outcome<PoissonFamily>(y);
    return bound;
  }

  /// Checks the counts, and sums the logs of their factorials in the cheapest way that suits all.
  template <class Y>
  static double checked_log_factorials(const Column<Y>& y) {
    packet::Doubles sum{};
    const std::uint64_t bound = check(y, [&]([[maybe_unused]] packet::Doubles n) {
      if constexpr (simd::has_register_tables) sum += small_log_factorial(n);
    });
    if (simd::has_register_tables && bound < 16) return simd::total(sum);
    if (bound < small_counts) return sum_small(y.size(), [&](Index i) { return y[i]; });

    // This sum can dwarf the density that it is taken from, so checkpoints depend on its rounding.
    sum = packet::Doubles{};
    for_each_packet(y, [&](packet::Doubles n) { sum += log_factorial_if_large(n); });
    const auto if_small = [&](Index i) { return packet::where(y[i] < small_counts, y[i], 0); };
    return simd::total(sum) + sum_small(y.size(), if_small);
  }

  template <RealType Y>
  void add(const Y* y, const Lanes* eta, Index steps) {
    using packet::Doubles;
    for (int p = 0; p < Lanes::packet_count; ++p) {
      Doubles sum{};
      for (Index s = 0; s < steps; ++s) {
        const Doubles count = packet_of(y[s], p);
        // The bound and the choice keep an infinite eta from giving NaN.
        const Doubles x = simd::at_most(simd::broadcast(750.0), eta[s].packets[p]);
        sum += count * packet::where(count == 0.0, Doubles{}, x) - packet::exp_for_sum(x);
      }
      kernel.packets[p] += sum;
    }
  }

  [[nodiscard]] Lanes total() const { return kernel; }

 private:
  template <class Count>
  HASTINGS_INLINE static double sum_small(Index size, Count count) {
    const auto term = [&](Index i) { return log_factorials[static_cast<Index>(count(i))]; };
    double sum = 0;
    Index i = 0;
    for (; i + 4 <= size; i += 4) sum += (term(i) + term(i + 1)) + (term(i + 2) + term(i + 3));
    for (; i < size; ++i) sum += term(i);
    return sum;
  }

  /// By Stirling's series, or 0 for a small count.
  HASTINGS_INLINE static packet::Doubles log_factorial_if_large(packet::Doubles n) {
    const auto [mantissa, exponent] = simd::factorise(n);
    const auto log_n = packet::log_of_parts(mantissa - 1.0, exponent);
    const auto inverse = 1.0 / n;
    const auto rest =
        inverse * (packet::stirling_series[0] + packet::stirling_series[1] * inverse * inverse);
    const auto value = (n + 0.5) * (log_n - 1.0) + (rest + (log_root_two_pi + 0.5));
    return packet::where(n < double{small_counts}, packet::Doubles{}, value);
  }
};

}  // namespace hastings::detail
