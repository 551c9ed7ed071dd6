// Lag sums at every lag in O(n log n), for chains that mix too slowly for direct sums.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "hastings/diagnostics/scratch.hpp"
#include "hastings/math/eigen.hpp"

namespace hastings::detail {

/// Autocovariances as the Fourier transform of the power spectrum.
class Spectrum {
 public:
  /// For each lag t below `length` >= 8, the sum of y[i] y[i + t] over `pairs` pairs of series that
  /// lie `stride` apart. The result lasts until the next call.
  const double* lag_sums(const double* series, Index length, Index stride, Index pairs) {
    resize(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * length))));
    double* real = real_.reserve(size_);
    double* imaginary = imaginary_.reserve(size_);
    double* power = power_.reserve(size_);
    std::fill_n(power, size_, 0.0);
    // The autocovariance of a + ib has the sum of those of a and b as its real part.
    for (Index pair = 0; pair < pairs; ++pair) {
      const double* first = series + 2 * pair * stride;
      std::fill(std::copy_n(first, length, real), real + size_, 0.0);
      std::fill(std::copy_n(first + stride, length, imaginary), imaginary + size_, 0.0);
      transform(real, imaginary, size_);
      for (Index i = 0; i < size_; ++i) power[i] += real[i] * real[i] + imaginary[i] * imaginary[i];
    }
    // The power is real, so its forward and inverse transforms have the same real part.
    unscramble(power, real);
    std::fill_n(imaginary, size_, 0.0);
    transform(real, imaginary, size_);
    unscramble(real, power);
    for (Index lag = 0; lag < length; ++lag) power[lag] /= static_cast<double>(size_);
    return power;
  }

 private:
  static constexpr Index smallest_size = 16;

  /// Entries h to 2h - 1 of the tables serve the transforms of size 2h.
  void resize(Index size) {
    if (size == size_) return;
    double* cosines = cosines_.reserve(size);
    double* sines = sines_.reserve(size);
    const Index half = size / 2;
    for (Index i = 0; i < half; ++i) {
      const double angle = std::numbers::pi * static_cast<double>(i) / static_cast<double>(half);
      cosines[half + i] = std::cos(angle);
      sines[half + i] = std::sin(angle);
    }
    for (Index i = half - 1; i > 0; --i) {
      cosines[i] = cosines[2 * i];
      sines[i] = sines[2 * i];
    }
    size_ = size;
  }

  /// Radix 2 and in place, leaving the frequencies in bit-reversed order. Recursion keeps the work
  /// in cache, and the last stages have fixed sizes so that they unroll.
  void transform(double* real, double* imaginary, Index size) const {
    if (size > smallest_size) {
      const Index half = size / 2;
      stage(real, imaginary, size, half);
      transform(real, imaginary, half);
      return transform(real + half, imaginary + half, half);
    }
    stage(real, imaginary, smallest_size, 8);
    stage(real, imaginary, smallest_size, 4);
    stage(real, imaginary, smallest_size, 2);
    stage(real, imaginary, smallest_size, 1);
  }

  void stage(double* real, double* imaginary, Index size, Index half) const {
    for (Index start = 0; start < size; start += 2 * half) {
      butterflies(real + start, imaginary + start, cosines_.data() + half, sines_.data() + half,
                  half);
    }
  }

  static void butterflies(double* __restrict real, double* __restrict imaginary,
                          const double* cosines, const double* sines, Index half) {
    for (Index i = 0; i < half; ++i) {
      const double a = real[i] - real[half + i];
      const double b = imaginary[i] - imaginary[half + i];
      real[i] += real[half + i];
      imaginary[i] += imaginary[half + i];
      real[half + i] = a * cosines[i] - b * sines[i];
      imaginary[half + i] = a * sines[i] + b * cosines[i];
    }
  }

  void unscramble(const double* from, double* to) const {
    for (Index i = 0, reversed = 0; i < size_; ++i) {
      to[i] = from[reversed];
      Index bit = size_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
    }
  }

  Index size_ = 0;
  Scratch<double> cosines_;
  Scratch<double> sines_;
  Scratch<double> real_;
  Scratch<double> imaginary_;
  Scratch<double> power_;
};

}  // namespace hastings::detail
