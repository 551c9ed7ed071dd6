// The standard normals that an estimate is a function of, and the noise that renews them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "hastings/math/aligned_array.hpp"
#include "hastings/math/archive.hpp"
#include "hastings/math/noise.hpp"

namespace hastings {

/// Standard normals, held in float as they are made. Spare ones follow the last, so that lanes may
/// read past it.
class Auxiliaries {
 public:
  static constexpr Index spare = 2 * Index{lane_count};

  Auxiliaries() = default;
  explicit Auxiliaries(Index size) : values_(size + spare) {}

  [[nodiscard]] Index size() const { return values_.size() - spare; }
  [[nodiscard]] float* data() { return values_.data(); }
  [[nodiscard]] const float* data() const { return values_.data(); }

  void swap(Auxiliaries& other) noexcept { values_.swap(other.values_); }

  /// Loading keeps the size.
  void persist(Archive& archive) {
    archive.expect("a number of auxiliary normals of", size());
    archive.bytes(data(), static_cast<std::size_t>(size()) * sizeof(float));
  }

 private:
  detail::AlignedArray<float> values_;
};

/// One chain's source of auxiliaries. It shares no generator with any `Stream`.
class AuxiliaryNoise {
 public:
  explicit AuxiliaryNoise(std::uint64_t seed = 0, Index chain = 0) {
    for (int i = 0; i < lane_count; ++i) {
      generator_.set_state(
          i, detail::Xoshiro::state_for(seed, static_cast<std::uint64_t>(64 * chain + 48 + i)));
    }
  }

  /// Uniform, and never 0 or 1.
  double uniform() {
    std::uint32_t words[lane_count];
    generator_.for_each_part([&](detail::Xoshiro::Part& part, Index first) {
      detail::simd::store(part(), words + first);
    });
    return (words[0] + 0.5) * 0x1p-32;
  }

  /// Writes exactly `count` fresh normals.
  void fill(float* out, Index count) {
    for (Index i = 0; i < count; i += Auxiliaries::spare) {
      float both[Auxiliaries::spare];
      detail::NoiseRounds(&generator_, 1, 1).for_each_normal([&](Index at, detail::Floats noise) {
        detail::simd::store(noise, both + at);
      });
      std::copy_n(both, (std::min)(Auxiliaries::spare, count - i), out + i);
    }
  }

  /// to = rho from + sqrt(1 - rho^2) noise. The second factor is computed from `rho` as a float,
  /// or its rounding would build up in the variance over the 1 / (1 - rho) steps that it lasts.
  [[gnu::noinline, gnu::flatten]] void mix(const Auxiliaries& from, Auxiliaries& to, float rho) {
    namespace simd = detail::simd;
    const auto fresh = static_cast<float>(std::sqrt((1 - double{rho}) * (1 + double{rho})));
    constexpr Index round = Auxiliaries::spare;
    for (Index i = 0; i < from.size(); i += detail::NoiseRounds::capacity * round) {
      const Index left = (from.size() - i + round - 1) / round;
      const detail::NoiseRounds rounds(&generator_, 1,
                                       (std::min)(left, detail::NoiseRounds::capacity));
      rounds.for_each_normal([=, in = from.data() + i, out = to.data() + i](Index at,
                                                                            detail::Floats noise) {
        simd::store(simd::multiply_add(simd::load(in + at), simd::broadcast(rho), fresh * noise),
                    out + at);
      });
    }
  }

  void persist(Archive& archive) { archive(generator_); }

 private:
  detail::Xoshiro generator_;
};

}  // namespace hastings
