// Sorts particles and resamples them systematically, so that a small change in the normals changes
// few ancestors, and those to near neighbours. Any order would leave the estimate unbiased.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "hastings/estimators/hilbert.hpp"
#include "hastings/estimators/particles.hpp"

namespace hastings::detail {

/// A key is a particle's place in its high bits and its number in the low ones, so that a sort of
/// plain 32-bit integers gives the order.
class Resampler {
 public:
  static constexpr Index max_particles = Index{1} << 20;

  explicit Resampler(Index count)
      : count_(count),
        number_bits_(static_cast<int>(std::bit_width(static_cast<std::uint32_t>(count - 1)))),
        keys_(padded(count)),
        ends_(padded(count)),
        firsts_(padded(count) + 1),
        ancestors_(padded(count)),
        sums_(spans::filled(padded(count), 0)) {}

  /// `values` has whole lanes.
  void sort_by_value(const double* values) {
    // Distances from one of the values keep their precision in float, wherever the cloud lies.
    const double origin = std::isfinite(values[count_ / 2]) ? values[count_ / 2] : 0;
    sort_by([&](Index i) {
      const auto distances = [&](Index first) { return simd::load(values + first) - origin; };
      const auto bits =
          std::bit_cast<Keys>(narrowed<float>(distances(i), distances(i + simd::size<double>)));
      return bits ^ ((bits >> 31) & last_key);  // negative floats run backwards
    });
  }

  /// Maps each coordinate to (0, 1) by a logistic function of its standardised value.
  template <int Size>
  void sort_along_curve(const Particles& particles) {
    constexpr int axes = (std::min)(Size, 10);  // a key has no room for more
    const int bits = (std::min)((31 - number_bits_) / axes, number_bits_ / axes + 4);
    std::array<double, axes> means{};
    std::array<double, axes> slopes{};
    for (int j = 0; j < axes; ++j) {
      const spans::Input x = spans::column(particles, j).part(0, count_);
      means[j] = spans::mean(x);
      slopes[j] = std::sqrt(static_cast<double>(count_) / spans::squares(x, means[j]));
    }
    const double cells = (1 << bits) - 0.001;
    sort_by([&](Index i) {
      std::array<Keys, axes> point;
      for (int j = 0; j < axes; ++j) {
        const auto places = [&](Index first) {
          const auto z = (simd::load(&spans::column(particles, j)[first]) - means[j]) * slopes[j];
          // A constant coordinate gives NaN, which this turns into 0.
          return simd::at_least(packet::inv_logit(z), simd::broadcast(0.0)) * cells;
        };
        point[j] = narrowed<std::int32_t>(places(i), places(i + simd::size<double>));
      }
      return hilbert_index(point, bits) << number_bits_;
    });
  }

  /// Chooses ancestors at the points (i + offset) / count of the sorted weights' running sum.
  /// A weight of 0 is never chosen. No branch depends on the weights.
  void resample(const double* weights, double offset) {
    const Index count = count_;
    const std::int32_t* const keys = keys_.data();
    const std::int32_t number = (1 << number_bits_) - 1;
    double* const sums = sums_.data();
    double sum = 0;
#pragma GCC unroll 4
    for (Index j = 0; j < count; ++j) sums[j] = sum += weights[keys[j] & number];

    // How many points lie below each sum. The margin outweighs rounding, so the last has them all.
    std::int32_t* const ends = ends_.data();
    const double scale = static_cast<double>(count) / sum;
    const double lead = std::clamp(1 - offset, 1e-9, 1 - 1e-9);
    for (Index j = 0; j < count; j += simd::size<double>) {
      simd::store_narrowed(simd::load(sums + j) * scale + lead, ends + j);
    }

    // Each particle marks its first point with its key. If it has none, the next one marks the
    // same. Keys ascend, so a point's ancestor has the greatest mark up to it.
    std::int32_t* const firsts = firsts_.data();
    std::fill_n(firsts, firsts_.size(), keys[0]);
#pragma GCC unroll 4
    for (Index j = 1; j < count; ++j) firsts[ends[j - 1]] = keys[j];
    firsts[count] = keys[0];  // spare lanes get the last ancestor
    std::int32_t* const ancestors = ancestors_.data();
    Keys marks = simd::broadcast(keys[0]);
    for (Index i = 0, size = ancestors_.size(); i < size; i += keys_per_packet) {
      marks = greater(running_greatest(simd::load(firsts + i)),
                      simd::broadcast<std::int32_t>(marks[keys_per_packet - 1]));
      simd::store(marks & number, ancestors + i);
    }
  }

  [[nodiscard]] spans::Span<const std::int32_t> ancestors() const {
    return {ancestors_.data(), count_};
  }

  void copy_ancestors(const Particles& from, Particles& to) const {
    const std::int32_t* const ancestors = ancestors_.data();
    for (Index j = 0; j < from.cols(); ++j) {
      const double* const in = spans::column(from, j).data;
      double* const out = &to(0, j);
      // Whole registers are stored, since the model loads them next.
      for (Index i = 0, size = to.rows(); i < size; i += simd::size<double>) {
        simd::store(simd::gather(
                        i, [&](Index k) { return in[ancestors[k]]; },
                        std::make_index_sequence<simd::size<double>>{}),
                    out + i);
      }
    }
  }

 private:
  static constexpr std::int32_t last_key = (std::numeric_limits<std::int32_t>::max)();

  template <class Places>
  HASTINGS_INLINE void sort_by(const Places& places_from) {
    const std::int32_t high = -(1 << number_bits_);
    const auto count = static_cast<std::int32_t>(count_);
    for (std::int32_t i = 0; i < keys_.size(); i += keys_per_packet) {
      const Keys numbers = simd::iota<std::int32_t>() + i;
      const Keys keys = (places_from(i) & high) | numbers;
      simd::store(numbers < count ? keys : simd::broadcast(last_key), keys_.data() + i);
    }
    sort_keys(keys_.data(), keys_.size());
  }

  Index count_;
  int number_bits_;
  AlignedArray<std::int32_t> keys_;
  AlignedArray<std::int32_t> ends_;
  AlignedArray<std::int32_t> firsts_;
  AlignedArray<std::int32_t> ancestors_;
  Eigen::VectorXd sums_;
};

}  // namespace hastings::detail
