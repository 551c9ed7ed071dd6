// Random variates for proposals and Gibbs draws, on one chain or on lanes. A function named _rng
// draws a value, and the one named _lpdf gives its log density; their arguments agree.
#pragma once

#include <cstdint>

#include "hastings/math/elementary.hpp"
#include "hastings/math/message.hpp"
#include "hastings/math/stream.hpp"

namespace hastings {

namespace detail {

template <RealType Real>
void check_positive(const char* name, const Real& value) {
  for (int i = 0; i < width_of<Real>; ++i) {
    if (!(lane(value, i) > 0 && lane(value, i) < infinity)) {
      fail(name, " is ", lane(value, i), ", but must be positive and finite");
    }
  }
}

/// The logarithm of a Gamma(shape, 1) variate, by Marsaglia and Tsang's rejection method. A small
/// shape would underflow the variate itself.
template <RealType Real>
[[gnu::noinline]] Real log_gamma_variate(const Real& shape, Stream<Real>& stream) {
  check_positive("a gamma or beta variate's shape", shape);
  const Real d = select(shape < 1, shape + 1, shape) - 1.0 / 3;
  const Real c = 1 / hastings::sqrt(9 * d);
  Real result = 0.0;
  for (MaskOf<Real> waiting = true; any(waiting);) {
    const Real z = stream.normal();
    const Real log_cube = 3 * hastings::log1p(c * z);  // NaN fails the test below
    result = select(waiting, log_cube, result);
    waiting = waiting &&
              !(-stream.exponential() < z * z / 2 + d * (log_cube - hastings::expm1(log_cube)));
  }
  if (any(shape < 1)) result -= select(shape < 1, stream.exponential() / shape, 0.0);
  return result + hastings::log(d);
}

}  // namespace detail

template <RealType Real>
Real uniform_rng(const Number auto& lower, const Number auto& upper, Stream<Real>& stream) {
  return lower + (upper - lower) * stream.uniform();
}

template <RealType Real>
Real normal_rng(const Number auto& mean, const Number auto& sd, Stream<Real>& stream) {
  return mean + sd * stream.normal();
}

template <RealType Real>
Real gamma_rng(const Number auto& shape, const Number auto& rate, Stream<Real>& stream) {
  detail::check_positive("a gamma variate's rate", Real(rate));
  return hastings::exp(detail::log_gamma_variate(Real(shape), stream)) / rate;
}

template <RealType Real>
Real beta_rng(const Number auto& a, const Number auto& b, Stream<Real>& stream) {
  const Real first = detail::log_gamma_variate(Real(a), stream);
  return hastings::inv_logit(first - detail::log_gamma_variate(Real(b), stream));
}

/// Lets the distributions of <random> draw from a chain's stream. Make such a distribution afresh
/// for each draw, since one that is kept would carry values from chain to chain.
class RandomBits {
 public:
  using result_type = std::uint32_t;  // NOLINT(readability-identifier-naming)

  explicit RandomBits(Stream<double>& stream) : stream_(&stream) {}

  static constexpr result_type(min)() { return 0; }
  static constexpr result_type(max)() { return 0xffffffffU; }
  result_type operator()() { return static_cast<result_type>(stream_->uniform() * 0x1p32); }

 private:
  Stream<double>* stream_;
};

}  // namespace hastings
