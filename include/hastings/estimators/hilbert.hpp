// Places along a Hilbert curve (Skilling 2004), for a register of points at a time.
#pragma once

#include <array>
#include <cstddef>

#include "hastings/math/sort_keys.hpp"

namespace hastings::detail {

/// The places of grid points whose coordinates have `bits` bits each. They have `Size * bits` bits.
template <std::size_t Size>
HASTINGS_INLINE Keys hilbert_index(std::array<Keys, Size> x, int bits) {
  // Undoes the reflections and exchanges of axes that each level of the curve makes.
  for (int level = 1 << (bits - 1); level > 1; level >>= 1) {
    HASTINGS_UNROLL
    for (std::size_t j = 0; j < Size; ++j) {
      const Keys is_low = (x[j] & level) == 0;
      const Keys exchange = (x[0] ^ x[j]) & (level - 1) & is_low;
      x[0] ^= exchange | (~is_low & (level - 1));
      if (j > 0) x[j] ^= exchange;
    }
  }
  // What is left, with its bits interleaved, is the Gray code of the place.
  Keys place{};
  for (int bit = bits - 1; bit >= 0; --bit) {
    HASTINGS_UNROLL
    for (std::size_t j = 0; j < Size; ++j) place = (place << 1) | ((place ^ (x[j] >> bit)) & 1);
  }
  return place;
}

}  // namespace hastings::detail
