// The random bits: sixteen xoshiro128++ generators (Blackman and Vigna 2021) that step together.
#pragma once

#include <array>
#include <cstdint>

#include "hastings/math/archive.hpp"
#include "hastings/math/lanes.hpp"

namespace hastings::detail {

using Words = BasicLanes<std::uint32_t>;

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

  void set_state(int lane, const State& state) {
    for (std::size_t i = 0; i < state.size(); ++i) s_[i].array().data()[lane] = state[i];
  }

  HASTINGS_INLINE Words operator()() {
    const Words result = rotate(s_[0] + s_[3], 7) + s_[0];
    const Words shifted = s_[1] << 9;
    s_[2] = s_[2] ^ s_[0];
    s_[3] = s_[3] ^ s_[1];
    s_[1] = s_[1] ^ s_[2];
    s_[0] = s_[0] ^ s_[3];
    s_[2] = s_[2] ^ shifted;
    s_[3] = rotate(s_[3], 11);
    return result;
  }

  void persist(Archive& archive) { archive.bytes(s_.data(), sizeof s_); }

 private:
  HASTINGS_INLINE static Words rotate(const Words& x, int n) { return (x << n) | (x >> (32 - n)); }

  std::array<Words, 4> s_{};
};

}  // namespace hastings::detail
