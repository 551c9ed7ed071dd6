// Lanes: sixteen numbers that behave like one, so that sixteen chains share each instruction.
#pragma once

#include <concepts>
#include <cstring>
#include <type_traits>

#include "hastings/math/simd_moves.hpp"

namespace hastings {

/// The same on every processor, so that chains are grouped alike everywhere.
inline constexpr int lane_count = 16;

namespace detail {

template <class...>
inline constexpr bool never = false;

template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

template <class T>
inline constexpr int packets_per_lanes = lane_count / simd::size<T>;

}  // namespace detail

/// The body of a function that computes a `Result` packet by packet, as an expression of `p`.
#define HASTINGS_BY_PACKET(Result, ...)            \
  Result result;                                   \
  HASTINGS_UNROLL                                  \
  for (int p = 0; p < Result::packet_count; ++p) { \
    result.packets[p] = __VA_ARGS__;               \
  }                                                \
  return result

/// One truth value per lane: what comparing two `BasicLanes<T>` gives.
template <class T>
struct BasicMask {
  using Packet = detail::simd::Packet<detail::simd::Signed<T>>;
  static constexpr int packet_count = detail::packets_per_lanes<T>;

  Packet packets[packet_count];

  BasicMask() = default;
  HASTINGS_INLINE BasicMask(std::same_as<bool> auto value) {
    HASTINGS_UNROLL
    for (int p = 0; p < packet_count; ++p) packets[p] = Packet{} - (value ? 1 : 0);
  }

  /// Bit i is lane i.
  [[nodiscard]] HASTINGS_INLINE unsigned bits() const {
    unsigned result = 0;
    HASTINGS_UNROLL
    for (int p = 0; p < packet_count; ++p) {
      result |= detail::simd::bits<T>(packets[p]) << (p * detail::simd::size<T>);
    }
    return result;
  }

  template <class U = T>
  explicit operator bool() const {
    static_assert(detail::never<U>,
                  "a vectorised function can't branch on its argument: write "
                  "hs::select(condition, a, b), or leave out hs::vectorised");
    return false;
  }

  HASTINGS_INLINE friend BasicMask operator!(const BasicMask& a) {
    HASTINGS_BY_PACKET(BasicMask, ~a.packets[p]);
  }
  HASTINGS_INLINE friend BasicMask operator&&(const BasicMask& a, const BasicMask& b) {
    HASTINGS_BY_PACKET(BasicMask, a.packets[p] & b.packets[p]);
  }
  HASTINGS_INLINE friend BasicMask operator||(const BasicMask& a, const BasicMask& b) {
    HASTINGS_BY_PACKET(BasicMask, a.packets[p] | b.packets[p]);
  }

  // Without these, a mask beside a bool could as well mean the built-in operator.
#define HASTINGS_WITH_BOOL(op)                                               \
  HASTINGS_INLINE friend BasicMask operator op(const BasicMask& a, bool b) { \
    return a op BasicMask(b);                                                \
  }                                                                          \
  HASTINGS_INLINE friend BasicMask operator op(bool a, const BasicMask& b) { \
    return BasicMask(a) op b;                                                \
  }
  HASTINGS_WITH_BOOL(&&)
  HASTINGS_WITH_BOOL(||)
#undef HASTINGS_WITH_BOOL
};

/// `lane_count` values of T with T's operators. A plain number converts to the same in every lane.
template <class T>
struct BasicLanes {
  using Value = T;
  using Mask = BasicMask<T>;
  using Packet = detail::simd::Packet<T>;
  static constexpr int packet_count = detail::packets_per_lanes<T>;

  Packet packets[packet_count];

  BasicLanes() = default;
  BasicLanes(const BasicLanes&) = default;
  // Register by register, for the reason given at `by_registers`.
  // NOLINTNEXTLINE(modernize-use-equals-default,bugprone-unhandled-self-assignment)
  HASTINGS_INLINE BasicLanes& operator=(const BasicLanes& other) {
    HASTINGS_UNROLL
    for (int p = 0; p < packet_count; ++p) packets[p] = other.packets[p];
    return *this;
  }
  HASTINGS_INLINE BasicLanes(detail::Arithmetic auto value) {
    HASTINGS_UNROLL
    for (int p = 0; p < packet_count; ++p) packets[p] = static_cast<T>(value) - Packet{};
  }

  [[nodiscard]] HASTINGS_INLINE static BasicLanes load(const T* values) {
    BasicLanes result;
    HASTINGS_UNROLL
    for (int p = 0; p < packet_count; ++p) {
      std::memcpy(&result.packets[p], values + p * Index{detail::simd::size<T>}, sizeof(Packet));
    }
    return result;
  }

  HASTINGS_INLINE void store(T* values) const {
    HASTINGS_UNROLL
    for (int p = 0; p < packet_count; ++p) {
      std::memcpy(values + p * Index{detail::simd::size<T>}, &packets[p], sizeof(Packet));
    }
  }

  /// The lanes as an Eigen array.
  [[nodiscard]] Eigen::Map<Eigen::Array<T, lane_count, 1>> array() {
    return Eigen::Map<Eigen::Array<T, lane_count, 1>>(reinterpret_cast<T*>(packets));
  }
  [[nodiscard]] Eigen::Map<const Eigen::Array<T, lane_count, 1>> array() const {
    return Eigen::Map<const Eigen::Array<T, lane_count, 1>>(reinterpret_cast<const T*>(packets));
  }

#define HASTINGS_OPERATOR(op, assign, ...)                                                        \
  HASTINGS_INLINE friend BasicLanes operator op(const BasicLanes& a, const BasicLanes& b) {       \
    HASTINGS_BY_PACKET(BasicLanes, __VA_ARGS__(a.packets[p], b.packets[p]));                      \
  }                                                                                               \
  HASTINGS_INLINE BasicLanes& operator assign(const BasicLanes& b) { return *this = *this op b; } \
  template <std::floating_point Plain>                                                            \
  friend Plain& operator assign(Plain& plain, const BasicLanes&) {                                \
    static_assert(detail::never<Plain>,                                                           \
                  "a double can't hold lanes: start the sum with auto lp = hs::zero_like(x)");    \
    return plain;                                                                                 \
  }
  HASTINGS_OPERATOR(+, +=, Eigen::internal::padd)
  HASTINGS_OPERATOR(-, -=, Eigen::internal::psub)
  HASTINGS_OPERATOR(*, *=, Eigen::internal::pmul)
  HASTINGS_OPERATOR(/, /=, Eigen::internal::pdiv)
#undef HASTINGS_OPERATOR

  HASTINGS_INLINE friend BasicLanes operator+(const BasicLanes& a) { return a; }
  HASTINGS_INLINE friend BasicLanes operator-(const BasicLanes& a) {
    HASTINGS_BY_PACKET(BasicLanes, -a.packets[p]);
  }

#define HASTINGS_COMPARISON(op)                                                       \
  HASTINGS_INLINE friend Mask operator op(const BasicLanes& a, const BasicLanes& b) { \
    HASTINGS_BY_PACKET(Mask, a.packets[p] op b.packets[p]);                           \
  }
  HASTINGS_COMPARISON(<)
  HASTINGS_COMPARISON(<=)
  HASTINGS_COMPARISON(>)
  HASTINGS_COMPARISON(>=)
  HASTINGS_COMPARISON(==)
  HASTINGS_COMPARISON(!=)
#undef HASTINGS_COMPARISON

#define HASTINGS_BITWISE(op)                                                                     \
  HASTINGS_INLINE friend BasicLanes operator op(const BasicLanes& a,                             \
                                                const BasicLanes& b) requires std::integral<T> { \
    HASTINGS_BY_PACKET(BasicLanes, a.packets[p] op b.packets[p]);                                \
  }
  HASTINGS_BITWISE(&)
  HASTINGS_BITWISE(|)
  HASTINGS_BITWISE(^)
#undef HASTINGS_BITWISE

  HASTINGS_INLINE BasicLanes operator<<(int n) const requires std::integral<T> {
    HASTINGS_BY_PACKET(BasicLanes, packets[p] << n);
  }
  HASTINGS_INLINE BasicLanes operator>>(int n) const requires std::integral<T> {
    HASTINGS_BY_PACKET(BasicLanes, packets[p] >> n);
  }
};

using Lanes = BasicLanes<double>;
using Mask = BasicMask<double>;

/// What generic code computes with: one chain's `double`, or sixteen chains' `Lanes`.
template <class T>
concept RealType = std::same_as<T, double> || std::same_as<T, Lanes>;

/// Lanes, or any plain number.
template <class T>
concept Number = detail::Arithmetic<T> || std::same_as<T, Lanes>;

/// `Lanes` if any of the types is, and `double` otherwise.
template <class... Types>
using CommonReal = std::conditional_t<(std::same_as<Types, Lanes> || ...), Lanes, double>;

/// What comparing two `Real` gives.
template <RealType Real>
using MaskOf = std::conditional_t<std::same_as<Real, Lanes>, Mask, bool>;

/// How many chains one `Real` holds.
template <RealType Real>
inline constexpr int width_of = std::same_as<Real, Lanes> ? lane_count : 1;

/// `a` where the condition holds, and `b` elsewhere. Both are always computed.
template <class T>
HASTINGS_INLINE BasicLanes<T> select(const BasicMask<T>& condition,
                                     const std::type_identity_t<BasicLanes<T>>& a,
                                     const std::type_identity_t<BasicLanes<T>>& b) {
  HASTINGS_BY_PACKET(BasicLanes<T>,
                     detail::simd::blend<T>(condition.packets[p], a.packets[p], b.packets[p]));
}

template <Number A, Number B>
HASTINGS_INLINE CommonReal<A, B> select(bool condition, const A& a, const B& b) {
  return condition ? static_cast<CommonReal<A, B>>(a) : static_cast<CommonReal<A, B>>(b);
}

namespace detail {

template <class T>
HASTINGS_INLINE unsigned bits(const BasicMask<T>& mask) {
  return mask.bits();
}
HASTINGS_INLINE unsigned bits(bool condition) { return condition ? 1U : 0U; }

/// One chain's share of a value.
inline double& lane(Lanes& x, int i) { return reinterpret_cast<double*>(x.packets)[i]; }
inline double lane(const Lanes& x, int i) { return reinterpret_cast<const double*>(x.packets)[i]; }
inline double& lane(double& x, int /*i*/) { return x; }
inline double lane(const double& x, int /*i*/) { return x; }

/// A copy made register by register. GCC may copy a whole struct in narrower pieces, and then
/// stall when it reads the registers back.
template <class T>
HASTINGS_INLINE BasicLanes<T> by_registers(const BasicLanes<T>& x) {
  HASTINGS_BY_PACKET(BasicLanes<T>, x.packets[p]);
}
HASTINGS_INLINE double by_registers(Arithmetic auto x) { return static_cast<double>(x); }

/// The sum over the lanes.
HASTINGS_INLINE double total(const Lanes& x) {
  Lanes::Packet sum = x.packets[0];
  HASTINGS_UNROLL
  for (int p = 1; p < Lanes::packet_count; ++p) sum += x.packets[p];
  return simd::total(sum);
}

template <class T>
HASTINGS_INLINE BasicLanes<T> multiply_add(const BasicLanes<T>& a,
                                           const std::type_identity_t<BasicLanes<T>>& b,
                                           const std::type_identity_t<BasicLanes<T>>& c) {
  HASTINGS_BY_PACKET(BasicLanes<T>, simd::multiply_add(a.packets[p], b.packets[p], c.packets[p]));
}

}  // namespace detail

/// Whether the condition holds in some lane, and whether it holds in every lane.
template <class T>
HASTINGS_INLINE bool any(const BasicMask<T>& condition) {
  return condition.bits() != 0;
}
template <class T>
HASTINGS_INLINE bool all(const BasicMask<T>& condition) {
  return !any(!condition);
}
HASTINGS_INLINE bool any(bool condition) { return condition; }
HASTINGS_INLINE bool all(bool condition) { return condition; }

}  // namespace hastings
