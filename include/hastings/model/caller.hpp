// Calls a user's target for one chain or for lanes, with the argument that it was written for.
#pragma once

#include <algorithm>
#include <functional>
#include <type_traits>

#include "hastings/math/message.hpp"
#include "hastings/math/tape.hpp"
#include "hastings/model/target.hpp"

namespace hastings::detail {

template <class Result, class Argument>
std::remove_cvref_t<Argument> argument_of(const std::function<Result(Argument)>&);

template <class Function>
using DeclaredArgument = decltype(argument_of(std::function{std::declval<Function&>()}));

/// The vector to hand a plain callable: the one that it declares, since converting would allocate.
template <class Function, class PointShape>
struct PlainArgument {
  using Type = Vector<double, PointShape::size>;
};

template <class Function, class PointShape>
requires(!PointShape::is_scalar) &&
    std::same_as<DeclaredArgument<Function>,
                 typename DeclaredArgument<
                     Function>::PlainObject> struct PlainArgument<Function, PointShape> {
  using Type = DeclaredArgument<Function>;
};

/// Evaluates one callable for the chains in `Real`. Where `wanted` is false the result is
/// arbitrary, and the callable is spared the point if it can be.
template <class Function, RealType Real, class PointShape>
class Caller {
  using Natural = Vector<Real, PointShape::size>;
  using Plain = typename PlainArgument<std::remove_const_t<Function>, PointShape>::Type;
  static constexpr bool is_direct =
      is_vectorised<std::remove_const_t<Function>> || std::same_as<Plain, Natural>;

 public:
  Caller(Function& function, Index size) : function_(&function) {
    if constexpr (!is_direct) {
      if (Plain::SizeAtCompileTime != Eigen::Dynamic && Plain::SizeAtCompileTime != size) {
        fail("the target takes ", int{Plain::SizeAtCompileTime}, " values, but the start has ",
             size);
      }
      one_point_.setZero(size);
    }
  }

  /// Lanes from `chains` on are to repeat the one before.
  void use_only(int chains) { chains_ = chains; }

  HASTINGS_IN_STEP Real operator()(const Natural& x, const MaskOf<Real>& wanted) {
    if constexpr (is_direct) {
      if (!any(wanted)) return -infinity;
      return taped(x, [&]() -> Real {
        if constexpr (std::same_as<Real, Lanes>) {
          if (chains_ <= lane_count / 2) [[unlikely]] {
            if (narrowest < lane_count / 2 && chains_ <= narrowest)
              return first_lanes<narrowest>(x);
            return first_lanes<lane_count / 2>(x);
          }
        }
        return call<Real>(x);
      });
    } else {
      return taped(x, [&] { return lane_by_lane(x, bits(wanted)); });
    }
  }

 private:
  template <RealType Result, class Values>
  HASTINGS_IN_STEP Result call(const Values& x) {
    if constexpr (PointShape::is_scalar) {
      return (*function_)(x[0]);
    } else {
      return (*function_)(x);
    }
  }

  static constexpr int narrowest = (std::max)(lane_count / 4, simd::size<double>);

  /// A copy of the callable of which only some registers are used, so that the compiler drops the
  /// work on the others. The last comes back in a register.
  template <int Packets>
  [[gnu::noinline, gnu::flatten]] Lanes::Packet first_packets(const Natural& x,
                                                              Lanes::Packet* out) {
    const Lanes all = call<Lanes>(x);
    HASTINGS_UNROLL
    for (int p = 0; p + 1 < Packets; ++p) out[p] = all.packets[p];
    return all.packets[Packets - 1];
  }

  template <int Count>
  HASTINGS_INLINE Lanes first_lanes(const Natural& x) {
    constexpr int used = Count / simd::size<double>;
    Lanes::Packet first[used];
    const Lanes::Packet last = first_packets<used>(x, first);
    first[used - 1] = last;
    HASTINGS_BY_PACKET(Lanes, p < used ? first[p] : simd::broadcast(last[simd::size<double> - 1]));
  }

  Real lane_by_lane(const Natural& x, unsigned wanted) {
    Real result = -infinity;
    for (int i = 0; i < chains_; ++i) {
      if (((wanted >> i) & 1U) == 0) continue;
      for (Index j = 0; j < x.size(); ++j) one_point_[j] = lane(x[j], i);
      lane(result, i) = call<double>(one_point_);
    }
    for (int i = chains_; i < width_of<Real>; ++i) lane(result, i) = lane(result, chains_ - 1);
    return result;
  }

  struct Unused {};

  Function* function_;
  int chains_ = width_of<Real>;
  [[no_unique_address]] std::conditional_t<is_direct, Unused, Plain> one_point_;
};

template <class T, RealType Real, class PointShape>
requires is_posterior<std::remove_const_t<T>>
class Caller<T, Real, PointShape> {
 public:
  Caller(T& posterior, Index size)
      : prior_(posterior.log_prior, size), likelihood_(posterior.likelihood, size) {}

  HASTINGS_IN_STEP Real operator()(const Vector<Real, PointShape::size>& x,
                                   const MaskOf<Real>& wanted) {
    const Real log_prior = prior_(x, wanted);
    const MaskOf<Real> possible = wanted && log_prior > -infinity && log_prior < infinity;
    return log_prior + select(possible, likelihood_(x, possible), 0.0);
  }

  void use_only(int chains) {
    prior_.use_only(chains);
    likelihood_.use_only(chains);
  }

  auto& likelihood() { return likelihood_; }

 private:
  Caller<decltype(T::log_prior), Real, PointShape> prior_;
  Caller<decltype(T::likelihood), Real, PointShape> likelihood_;
};

}  // namespace hastings::detail
