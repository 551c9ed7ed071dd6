// Turns random bits into variates. Normals and exponentials are made in float, at twice the speed:
// their laws hold to 1e-7 and are cut where 2^-32 of the mass remains. Normals are exactly
// symmetric.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

#include "hastings/math/lanes.hpp"
#include "hastings/math/xoshiro.hpp"

namespace hastings::detail {

using Floats = simd::Packet<float>;

/// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
HASTINGS_INLINE Floats float_polynomial(Floats x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return simd::broadcast(c0);
  } else {
    return simd::multiply_add(float_polynomial(x, rest...), x, simd::broadcast(c0));
  }
}

HASTINGS_INLINE Floats signed_value(Words words) {
  return __builtin_convertvector(std::bit_cast<simd::Packet<std::int32_t>>(words), Floats);
}

/// -log u, for the uniform u that the top 31 bits spell. No u is an edge case for the logarithm.
/// Several registers take each step of the polynomial together, so that none waits on itself.
template <int Count>
HASTINGS_INLINE void exponentials_of(const Words* words, Floats* out) {
  Floats f[Count];
  Floats ratios[Count];
  HASTINGS_UNROLL
  for (int k = 0; k < Count; ++k) {
    const auto u_times_2_to_31 = std::bit_cast<Words>(signed_value(words[k] >> 1) + 0.5F);
    // Splits u into 2^exponent (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    constexpr std::uint32_t root_half = 0x3f3504f3U;
    const Words offset = u_times_2_to_31 - root_half;
    out[k] = __builtin_convertvector((std::bit_cast<simd::Packet<std::int32_t>>(offset) >> 23) - 31,
                                     Floats);
    f[k] = std::bit_cast<Floats>((offset & 0x007fffffU) + root_half) - 1.0F;
    ratios[k] = simd::broadcast(-0.0900420213F);
  }
  static constexpr float series[]{0.14257795F,  -0.148064596F, 0.165750481F, -0.199731059F,
                                  0.250016096F, -0.333336598F, 0.499999948F, -1.0F};
  const auto step = [&](float coefficient) __attribute__((always_inline)) {
    HASTINGS_UNROLL
    for (int k = 0; k < Count; ++k) {
      ratios[k] = simd::multiply_add(ratios[k], f[k], simd::broadcast(coefficient));
    }
  };
  if constexpr (Count == 1) {
    HASTINGS_UNROLL
    for (const float coefficient : series) step(coefficient);
  } else {
#pragma GCC unroll 1  // or the compiler pulls the registers' steps apart again
    for (const float coefficient : series) step(coefficient);
  }
  HASTINGS_UNROLL
  for (int k = 0; k < Count; ++k) {
    out[k] =
        simd::multiply_add(out[k], simd::broadcast(-std::numbers::ln2_v<float>), f[k] * ratios[k]);
  }
}

HASTINGS_INLINE Floats exponential_of(Words words) {
  Floats result;
  exponentials_of<1>(&words, &result);
  return result;
}

struct NormalPair {
  Floats first, second;
};

/// Box-Muller, with the angle in the first quadrant and one more bit for each sign.
HASTINGS_INLINE NormalPair normals_of_angle(Floats exponential, Words words) {
  const auto with_sign = [](Floats x, Words top_bit) {
    return std::bit_cast<Floats>(std::bit_cast<Words>(x) ^ (top_bit & 0x80000000U));
  };
  const Floats radius = simd::sqrt<float>(exponential);
  // The angle is pi/4 + a. Its cosine and sine are (cos a -+ sin a) / sqrt(2), and that divisor
  // cancels the sqrt(2) that the radius lacks.
  const Floats a = signed_value(words << 2) * (std::numbers::pi_v<float> * 0x1p-33F);
  const Floats a2 = a * a;
  const Floats sin = a * float_polynomial(a2, 1.0F, -0.166666647F, 8.33274863e-3F, -1.95879495e-4F);
  const Floats cos = float_polynomial(a2, 1.0F, -0.49999982F, 0.0416614145F, -1.36612314e-3F);
  return {with_sign(radius * (cos - sin), words), with_sign(radius * (cos + sin), words << 1)};
}

/// A round is two variates from each generator: the first of every one, and then the second.
class NoiseRounds {
 public:
  /// The most that `width` times `rounds` may be.
  static constexpr Index capacity = 16;

  /// There are `width` sets of sixteen generators, which is a power of two.
  NoiseRounds(Xoshiro* generators, Index width, Index rounds)
      : generators_(generators), apart_(width * lane_count), pairs_(rounds * apart_) {}

  /// Calls `use(at, normals)` for each register of them. `Together` must divide the registers that
  /// the generators' first variates fill.
  template <int Together = lane_count / simd::size<float>, class Use>
  HASTINGS_INLINE void for_each_normal(const Use& use) const {
    const auto finish = [&](Index k, Floats exponential, Words angle) {
      const NormalPair pair = normals_of_angle(exponential, angle);
      use(first_of(k), pair.first);
      use(first_of(k) + apart_, pair.second);
    };
    if constexpr (size == lane_count) {
      for_each_register([&](Xoshiro::Part& part, Index k) {
        const Floats exponential = exponential_of(part());
        finish(k, exponential, part());
      });
    } else {
      // In narrow registers, the processor would wait on the long chain from bits to a normal. It
      // can overlap the turns of three short loops.
      Words words[2][registers];
      draw(words);
      Floats radii[registers];
      for (Index k = 0; k < pairs_ / size; k += Together)
        exponentials_of<Together>(words[0] + k, radii + k);
      for (Index k = 0; k < pairs_ / size; ++k) {
        finish(k, radii[k], words[1][k]);
      }
    }
  }

  /// These three need `width` times `rounds` to be 8 or 16.
  HASTINGS_INLINE void normals(double* out) const {
    for_each_normal<8>([out](Index at, Floats z) { simd::store_widened(z, out + at); });
  }

  HASTINGS_INLINE void exponentials(double* out) const {
    if constexpr (size == lane_count) {
      return for_each_register([&](Xoshiro::Part& part, Index k) {
        simd::store_widened(exponential_of(part()), out + first_of(k));
        simd::store_widened(exponential_of(part()), out + first_of(k) + apart_);
      });
    }
    constexpr int together = 8;
    Words words[2][registers];
    draw(words);
#pragma GCC unroll 1
    for (Index which = 0; which < 2; ++which) {
      for (Index k = 0; k < pairs_ / size; k += together) {
        Floats values[together];
        exponentials_of<together>(words[which] + k, values);
        for (int i = 0; i < together; ++i) {
          simd::store_widened(values[i], out + first_of(k + i) + which * apart_);
        }
      }
    }
  }

  /// The midpoints of 2^48 equal parts of (0, 1).
  HASTINGS_INLINE void uniforms(double* out) const {
    for_each_register([&](Xoshiro::Part& part, Index k) {
      for (Index which = 0; which < 2; ++which) {
        // The top 24 bits of two words, and a 1, are the fraction of a double between 1 and 2.
        const Words first = part() >> 8;
        const Words lower = first << 28 | part() >> 8 << 4 | 8;
        double* to = out + first_of(k) + which * apart_;
        for (const auto values : simd::join_halves(lower, first >> 4 | 0x3ff00000U)) {
          simd::store(values - 1.0, to);
          to += simd::size<double>;
        }
      }
    });
  }

 private:
  static constexpr Index size = simd::size<float>;
  static constexpr Index registers = capacity * lane_count / size;

  template <class Visit>
  HASTINGS_INLINE void for_each_register(const Visit& visit) const {
    for (Index set = 0; set < apart_ / lane_count; ++set) {
      generators_[set].for_each_part([&](Xoshiro::Part& part, Index first) {
        for (Index k = (set * lane_count + first) / size; k < pairs_ / size; k += apart_ / size) {
          visit(part, k);
        }
      });
    }
  }

  /// `Count` words from each generator for each round.
  template <int Count>
  HASTINGS_INLINE void draw(Words (&words)[Count][registers]) const {
    for_each_register([&](Xoshiro::Part& part, Index k) {
      HASTINGS_UNROLL
      for (int i = 0; i < Count; ++i) words[i][k] = part();
    });
  }

  /// Where the first variates of register k go.
  [[nodiscard]] Index first_of(Index k) const { return k * size + (k * size & -apart_); }

  Xoshiro* generators_;
  Index apart_;  // from a generator's first variate to its second
  Index pairs_;
};

}  // namespace hastings::detail
