// Importance weights: from their logarithms to their mean, without overflow or underflow.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "hastings/estimators/estimate.hpp"
#include "hastings/math/elementary.hpp"
#include "hastings/math/spans.hpp"

namespace hastings::detail {

template <RealType Real>
HASTINGS_INLINE Real load_real(const double* values) {
  if constexpr (std::same_as<Real, Lanes>) {
    return Lanes::load(values);
  } else {
    return *values;
  }
}

template <RealType Real>
HASTINGS_INLINE Real load_real(const float* values) {
  if constexpr (std::same_as<Real, Lanes>) {
    HASTINGS_BY_PACKET(Lanes, simd::widen(values + p * Index{simd::size<double>}));
  } else {
    return *values;
  }
}

HASTINGS_INLINE void store_real(double x, double* out) { *out = x; }
HASTINGS_INLINE void store_real(const Lanes& x, double* out) { x.store(out); }

/// How many normals one draw of a model takes: its member `normals`, or one.
template <class Model>
inline constexpr int normals_of = 1;
template <class Model>
requires(Model::normals > 0) inline constexpr int normals_of<Model> = Model::normals;
template <class Function>
inline constexpr int normals_of<Vectorised<Function>> = normals_of<Function>;

/// The normals of one draw, or of one in each lane, which lie `stride` apart.
template <RealType Real, int Count>
HASTINGS_INLINE auto load_normals(const float* normals, Index stride) {
  if constexpr (Count == 1) {
    return load_real<Real>(normals);
  } else {
    Vector<Real, Count> u;
    for (int j = 0; j < Count; ++j) u[j] = load_real<Real>(normals + j * stride);
    return u;
  }
}

/// The weights of one unit or time after another, and the product of their means.
class Weights {
 public:
  explicit Weights(Index count)
      : count_(count),
        logs_(spans::filled(padded(count), -infinity)),
        values_(spans::filled(padded(count), 0)),
        ceilings_(logs_) {
    std::fill_n(ceilings_.data(), count, infinity);
  }

  void restart() {
    estimate_ = {};
    product_ = 1;
  }

  /// Takes the weights whose logs `log_weight(i)` gives, for draw i or for the lanes from i on, and
  /// multiplies the estimate by their mean. Returns false if that settles it, as 0 or infinite.
  template <RealType Real, class LogWeight>
  HASTINGS_INLINE bool weigh(Index unit, const LogWeight& log_weight) {
    double* const logs = logs_.data();
    for (Index i = 0, count = count_; i < count; i += width_of<Real>) {
      Real value = log_weight(i);
      if constexpr (std::same_as<Real, Lanes>) {
        // Spare lanes have a ceiling of -infinity, which also replaces their NaNs.
        for (int p = 0; p < Lanes::packet_count; ++p) {
          const auto ceiling = simd::load(ceilings_.data() + i + p * Index{simd::size<double>});
          value.packets[p] = simd::blend<double>(ceiling > 0, value.packets[p], ceiling);
        }
      }
      store_real(value, logs + i);
    }
    // Most sums are far from the limits of a double, and need no search for the largest term.
    double sum = exponentiate();
    if (!(sum > 1e-100 && sum < 1e100)) [[unlikely]] {
      if (!rescale(unit)) return false;
      sum = exponentiate();
    }
    product_ *= sum / static_cast<double>(count_);
    if (!(product_ > 1e-150 && product_ < 1e150)) {
      estimate_.log_value += std::log(std::exchange(product_, 1));
    }
    return true;
  }

  /// The latest weights, up to a common factor.
  [[nodiscard]] const double* values() const { return values_.data(); }

  [[nodiscard]] Estimate estimate() const {
    return {estimate_.log_value + std::log(product_), estimate_.nan_weights, estimate_.zero_at};
  }

 private:
  HASTINGS_INLINE double exponentiate() {
    const double* const logs = logs_.data();
    double* const values = values_.data();
    simd::Packet<double> sum{};
    for (Index i = 0, count = count_; i < count; i += simd::size<double>) {
      const auto weight = packet::exp_for_sum(simd::load(logs + i));
      simd::store(weight, values + i);
      sum += weight;
    }
    return simd::total(sum);
  }

  /// Makes the largest weight 1, and the NaNs 0.
  [[gnu::noinline]] bool rescale(Index unit) {
    double largest = -infinity;
    const spans::Output logs{logs_.data(), count_};
    for (double& value : logs) {
      if (std::isnan(value)) {
        value = -infinity;
        ++estimate_.nan_weights;
      }
      largest = (std::max)(largest, value);
    }
    estimate_.log_value += largest;
    if (largest == -infinity) estimate_.zero_at = unit;
    if (std::isinf(largest)) return false;
    for (double& value : logs) value -= largest;
    return true;
  }

  Index count_;
  Eigen::VectorXd logs_;
  Eigen::VectorXd values_;
  Eigen::VectorXd ceilings_;
  Estimate estimate_;
  double product_ = 1;  // of the means that are not yet in the estimate
};

}  // namespace hastings::detail
