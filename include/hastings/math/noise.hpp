// Turns random bits into variates. Normals and exponentials are made in float, at twice the speed:
// their laws hold to 1e-7 and are cut where 2^-32 of the mass remains. Normals are exactly
// symmetric.
#pragma once

#include <array>
#include <cstdint>
#include <numbers>

#include "hastings/math/lanes.hpp"
#include "hastings/math/xoshiro.hpp"

namespace hastings::detail {

using Floats = BasicLanes<float>;

/// Each law makes its variates two at a time.
struct NoisePair {
  Lanes first;
  Lanes second;
};

/// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
HASTINGS_INLINE Floats float_polynomial(const Floats& x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return c0;
  } else {
    return multiply_add(float_polynomial(x, rest...), x, c0);
  }
}

HASTINGS_INLINE Floats signed_value(const Words& words) {
  return convert<float>(reinterpret<std::int32_t>(words));
}

/// -log u, for the uniform u that the top 31 bits spell. No u is an edge case for the logarithm.
HASTINGS_INLINE Floats exponential_of(const Words& words) {
  const Words u_times_2_to_31 = reinterpret<std::uint32_t>(signed_value(words >> 1) + 0.5F);
  // Splits u into 2^exponent (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  constexpr std::uint32_t root_half = 0x3f3504f3U;
  const Words offset = u_times_2_to_31 - root_half;
  const Floats exponent = convert<float>((reinterpret<std::int32_t>(offset) >> 23) - 31);
  const Floats f = reinterpret<float>((offset & 0x007fffffU) + root_half) - 1.0F;
  const Floats ratio =
      float_polynomial(f, -1.0F, 0.499999948F, -0.333336598F, 0.250016096F, -0.199731059F,
                       0.165750481F, -0.148064596F, 0.14257795F, -0.0900420213F);
  return multiply_add(exponent, -std::numbers::ln2_v<float>, f * ratio);
}

struct ExponentialLaw {
  template <class Generator>
  HASTINGS_INLINE static NoisePair draw(Generator& generator) {
    const Floats first = exponential_of(generator());
    return {widen(first), widen(exponential_of(generator()))};
  }
};

/// Box-Muller, with the angle in the first quadrant and one more bit for each sign.
struct NormalLaw {
  template <class Generator>
  HASTINGS_INLINE static NoisePair draw(Generator& generator) {
    const std::array<Floats, 2> pair = draw_floats(generator);
    return {widen(pair[0]), widen(pair[1])};
  }

  template <class Generator>
  HASTINGS_INLINE static std::array<Floats, 2> draw_floats(Generator& generator) {
    const Floats radius = square_root(exponential_of(generator()));
    const Words words = generator();
    // The angle is pi/4 + a. Its cosine and sine are (cos a -+ sin a) / sqrt(2), and that divisor
    // cancels the sqrt(2) that the radius lacks.
    const Floats a = signed_value(words << 2) * (std::numbers::pi_v<float> * 0x1p-33F);
    const Floats a2 = a * a;
    const Floats sin =
        a * float_polynomial(a2, 1.0F, -0.166666647F, 8.33274863e-3F, -1.95879495e-4F);
    const Floats cos = float_polynomial(a2, 1.0F, -0.49999982F, 0.0416614145F, -1.36612314e-3F);
    return {with_sign(radius * (cos - sin), words), with_sign(radius * (cos + sin), words << 1)};
  }

 private:
  HASTINGS_INLINE static Floats with_sign(const Floats& x, const Words& top_bit) {
    return reinterpret<float>(reinterpret<std::uint32_t>(x) ^ (top_bit & 0x80000000U));
  }
};

/// The midpoints of 2^48 equal parts of (0, 1).
struct UniformLaw {
  template <class Generator>
  HASTINGS_INLINE static NoisePair draw(Generator& generator) {
    const Lanes first = one(generator);
    return {first, one(generator)};
  }

 private:
  template <class Generator>
  HASTINGS_INLINE static Lanes one(Generator& generator) {
    const Lanes high = widen(signed_value(generator() >> 8));
    const Lanes low = widen(signed_value(generator() >> 8));
    return high * 0x1p-24 + (low + 0.5) * 0x1p-48;
  }
};

}  // namespace hastings::detail
