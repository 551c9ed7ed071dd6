// The standard normals that an estimate is a function of, and the noise that renews them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "hastings/math/archive.hpp"
#include "hastings/math/noise.hpp"

namespace hastings {

/// Standard normals, held in float as they are made. Spare ones follow the last, so that lanes may
/// read past it.
class Auxiliaries {
 public:
  static constexpr Index spare = 2 * Index{lane_count};

  Auxiliaries() = default;
  explicit Auxiliaries(Index size) : values_(static_cast<std::size_t>(size + spare)) {}

  [[nodiscard]] Index size() const { return std::ssize(values_) - spare; }
  [[nodiscard]] float* data() { return values_.data(); }
  [[nodiscard]] const float* data() const { return values_.data(); }

  void swap(Auxiliaries& other) noexcept { values_.swap(other.values_); }

  /// Loading keeps the size.
  void persist(Archive& archive) {
    archive.expect("a number of auxiliary normals of", size());
    archive.bytes(data(), static_cast<std::size_t>(size()) * sizeof(float));
  }

 private:
  std::vector<float, Eigen::aligned_allocator<float>> values_;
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
  double uniform() { return (generator_().array()[0] + 0.5) * 0x1p-32; }

  /// Writes exactly `count` fresh normals.
  void fill(float* out, Index count) {
    for (Index i = 0; i < count; i += Auxiliaries::spare) {
      const auto pair = detail::NormalLaw::draw_floats(generator_);
      std::array<float, Auxiliaries::spare> both{};
      pair[0].store(both.data());
      pair[1].store(both.data() + lane_count);
      std::copy_n(both.data(), (std::min)(Auxiliaries::spare, count - i), out + i);
    }
  }

  /// to = rho from + sqrt(1 - rho^2) noise. The second factor is computed from `rho` as a float,
  /// or its rounding would build up in the variance over the 1 / (1 - rho) steps that it lasts.
  [[gnu::noinline]] void mix(const Auxiliaries& from, Auxiliaries& to, float rho) {
    using detail::Floats;
    const Floats fresh = std::sqrt((1 - double{rho}) * (1 + double{rho}));
    detail::Xoshiro generator = generator_;  // a local can live in registers
    const float* in = from.data();
    float* out = to.data();
    for (Index i = 0, size = from.size(); i < size; i += Auxiliaries::spare) {
      const auto pair = detail::NormalLaw::draw_floats(generator);
      detail::multiply_add(Floats::load(in + i), rho, fresh * pair[0]).store(out + i);
      detail::multiply_add(Floats::load(in + i + lane_count), rho, fresh * pair[1])
          .store(out + i + lane_count);
    }
    generator_ = generator;
  }

  void persist(Archive& archive) { archive(generator_); }

 private:
  detail::Xoshiro generator_;
};

}  // namespace hastings
