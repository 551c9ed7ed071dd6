// The random bits: sixteen xoshiro128++ generators (Blackman and Vigna 2021) that step together.
#pragma once

#include <array>
#include <cstdint>

#include "hastings/math/archive.hpp"
#include "hastings/math/lanes.hpp"

namespace hastings::detail {

using Words = simd::Packet<std::uint32_t>;

/// SplitMix64 (Steele, Lea and Flood 2014): output `index`, from 1, of the sequence from `seed`.
/// It is one-to-one in either argument.
constexpr std::uint64_t split_mix(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t z = seed + index * 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31);
}

class Xoshiro {
 public:
  using State = std::array<std::uint32_t, 4>;

  /// Each round can be undone, so no two pairs of seed and number share a state. The one pair that
  /// gives the forbidden state of all zeros has the number 2^64 - 1.
  static constexpr State state_for(std::uint64_t seed, std::uint64_t number) {
    const std::uint64_t key = split_mix(seed, 1);
    const std::uint64_t low = split_mix(key, number + 1);
    const std::uint64_t high = split_mix(key, low);
    return {static_cast<std::uint32_t>(low), static_cast<std::uint32_t>(low >> 32),
            static_cast<std::uint32_t>(high), static_cast<std::uint32_t>(high >> 32)};
  }

  /// As many of the generators as fill one register.
  struct Part {
    Words s[4];

    HASTINGS_INLINE Words operator()() {
      const Words result = rotate(s[0] + s[3], 7) + s[0];
      const Words shifted = s[1] << 9;
      s[2] ^= s[0];
      s[3] ^= s[1];
      s[1] ^= s[2];
      s[0] ^= s[3];
      s[2] ^= shifted;
      s[3] = rotate(s[3], 11);
      return result;
    }
  };

  void set_state(int lane, const State& state) {
    for (std::size_t i = 0; i < state.size(); ++i) s_[i][lane] = state[i];
  }

  /// Calls `use(part, first_lane)` for one part after another, which keeps its state in registers.
  template <class Use>
  HASTINGS_INLINE void for_each_part(const Use& use) {
#pragma GCC unroll 1
    for (Index first = 0; first < lane_count; first += simd::size<std::uint32_t>) {
      Part part;
      HASTINGS_UNROLL
      for (int i = 0; i < 4; ++i) part.s[i] = simd::load(s_[i] + first);
      use(part, first);
      HASTINGS_UNROLL
      for (int i = 0; i < 4; ++i) simd::store(part.s[i], s_[i] + first);
    }
  }

  void persist(Archive& archive) { archive.bytes(s_, sizeof s_); }

 private:
  HASTINGS_INLINE static Words rotate(Words x, int n) { return (x << n) | (x >> (32 - n)); }

  alignas(Words) std::uint32_t s_[4][lane_count]{};
};

}  // namespace hastings::detail
