// Proposals made of users' functions: one that draws a value, and one that gives its log density.
#pragma once

#include <concepts>
#include <utility>

#include "hastings/math/archive.hpp"
#include "hastings/model/target.hpp"
#include "hastings/proposals/proposal.hpp"

namespace hastings {

namespace detail {

/// The callable itself, which unlike its `Vectorised` wrapper can be handed a stream to change.
template <class Function>
decltype(auto) unwrapped(const Function& function) {
  if constexpr (is_vectorised<Function>) {
    return function.function();
  } else {
    return function;
  }
}

template <class Function, class... Arguments>
concept Takes = std::invocable<decltype(unwrapped(std::declval<const Function&>())), Arguments...>;

/// Calls a draw of either form. `Given` is the present value, or nothing if the draw ignores it.
template <class Function, class... Given>
class Drawing {
 public:
  static constexpr bool is_by_element = Takes<Function, const Given&..., Stream<double>&>;

  explicit Drawing(Function function) : function_(std::move(function)) {}

  template <RealType Real>
  void operator()(Vector<Real>& to, Stream<Real>& stream, const auto&... from) const {
    if constexpr (is_by_element) {
      Index i = 0;
      if constexpr (std::same_as<Real, double>) {
        for (; i + run <= to.size(); i += run) draw_run(to.data() + i, stream, from.data() + i...);
      }
      for (; i < to.size(); ++i) to[i] = unwrapped(function_)(from[i]..., stream);
    } else if constexpr (Takes<Function, decltype(from)..., Vector<Real>&, Stream<Real>&>) {
      static_assert(std::is_void_v<decltype(unwrapped(function_)(from..., to, stream))>,
                    "a draw that is handed `to` must fill it, and return nothing");
      unwrapped(function_)(from..., to, stream);
    } else {
      static_assert(never<Function>,
                    "the first function must DRAW a value from the stream, which is its last "
                    "argument (auto& stream); a function that gives a log density comes second");
    }
  }

  /// Evaluates a log density that has the same form as the draw.
  template <RealType Real>
  static Real evaluate(const auto& log_density, const Vector<Real>& to, const auto&... from) {
    if constexpr (is_by_element) {
      Real sum = 0.0;
      for (Index i = 0; i < to.size(); ++i) sum += log_density(to[i], from[i]...);
      return sum;
    } else {
      return log_density(to, from...);
    }
  }

 private:
  static constexpr int run = 8;

  /// A few elements in straight code, which the compiler can vectorise as it can't a loop.
  void draw_run(double* to, Stream<double>& stream, const auto*... from) const {
    stream.prepare();
    double values[run];
    HASTINGS_UNROLL
    for (int k = 0; k < run; ++k) values[k] = unwrapped(function_)(from[k]..., stream);
    HASTINGS_UNROLL
    for (int k = 0; k < run; ++k) to[k] = values[k];
  }

  Function function_;
};

}  // namespace detail

/// A step that is as likely from a to b as from b to a, on the natural scale. Either
/// `draw(from, stream)` returns a new value for each element in turn, or `draw(from, to, stream)`
/// changes the vector `to`, which begins equal to `from`.
template <class DrawStep>
class Symmetric {
 public:
  static constexpr bool symmetric = true;
  static constexpr bool vectorised = detail::is_vectorised<DrawStep>;
  static constexpr bool sets_every_coordinate = detail::Drawing<DrawStep, double>::is_by_element;

  explicit Symmetric(DrawStep draw) : draw_(std::move(draw)) {}

  /// Any proposal can have such a member, to be spared the trial before sampling.
  bool skip_drift_check = false;

  template <RealType Real>
  void draw(const Vector<Real>& from, Vector<Real>& to, Stream<Real>& stream) const {
    draw_(to, stream, from);
  }

  static void persist(Archive& archive) { archive.expect("proposal", "Symmetric"); }

 private:
  detail::Drawing<DrawStep, double> draw_;
};

/// Any other step. `draw` is as for `Symmetric`, and `log_density(to, from)` is log q(to | from),
/// of numbers or of vectors as `draw` is.
template <class DrawStep, class LogDensity>
class Asymmetric {
 public:
  static constexpr bool vectorised =
      detail::is_vectorised<DrawStep> && detail::is_vectorised<LogDensity>;
  static constexpr bool sets_every_coordinate = detail::Drawing<DrawStep, double>::is_by_element;

  Asymmetric(DrawStep draw, LogDensity log_density)
      : draw_(std::move(draw)), log_density_(std::move(log_density)) {}

  template <RealType Real>
  void draw(const Vector<Real>& from, Vector<Real>& to, Stream<Real>& stream) const {
    draw_(to, stream, from);
  }

  template <RealType Real>
  [[nodiscard]] Real log_density(const Vector<Real>& to, const Vector<Real>& from) const {
    return draw_.evaluate(log_density_, to, from);
  }

  static void persist(Archive& archive) { archive.expect("proposal", "Asymmetric"); }

 private:
  detail::Drawing<DrawStep, double> draw_;
  LogDensity log_density_;
};

/// Candidates that ignore where the chain is: `draw(stream)` for each element, or `draw(to,
/// stream)`, with `log_density(to)`. Its tails should be at least as heavy as the target's.
template <class DrawValue, class LogDensity>
class Independence {
 public:
  static constexpr bool vectorised =
      detail::is_vectorised<DrawValue> && detail::is_vectorised<LogDensity>;
  static constexpr bool sets_every_coordinate = detail::Drawing<DrawValue>::is_by_element;

  Independence(DrawValue draw, LogDensity log_density)
      : draw_(std::move(draw)), log_density_(std::move(log_density)) {}

  template <RealType Real>
  void draw(const Vector<Real>& /*from*/, Vector<Real>& to, Stream<Real>& stream) const {
    draw_(to, stream);
  }

  template <RealType Real>
  [[nodiscard]] Real log_density(const Vector<Real>& to, const Vector<Real>& /*from*/) const {
    return draw_.evaluate(log_density_, to);
  }

  static void persist(Archive& archive) { archive.expect("proposal", "Independence"); }

 private:
  detail::Drawing<DrawValue> draw_;
  LogDensity log_density_;
};

}  // namespace hastings
