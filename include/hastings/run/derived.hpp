// Quantities that are computed from each draw, and summarised like parameters.
#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "hastings/math/message.hpp"
#include "hastings/model/parameters.hpp"

namespace hastings {

/// A function of the flat vector of parameters, or of a `double` where there is only one.
template <class F>
concept FunctionOfDraw = std::invocable<F&, const Eigen::VectorXd&> || std::invocable<F&, double>;

/// A named function of a draw. It returns a number, a truth value, or an Eigen column vector.
class Derived {
 public:
  template <FunctionOfDraw F>
  Derived(std::string name, F function) : name_(std::move(name)) {
    if (name_.empty()) detail::fail("a derived quantity has an empty name");
    using Result = std::remove_cvref_t<decltype(call(function, Eigen::VectorXd(), name_))>;
    static_assert(detail::Arithmetic<Result> || ColumnOfDoubles<Result>,
                  "a derived quantity must return a number or an Eigen column vector of doubles");
    is_vector_ = !detail::Arithmetic<Result>;
    evaluate_ = [f = std::move(function), label = name_](const Eigen::VectorXd& x,
                                                         Eigen::VectorXd& out) mutable {
      if constexpr (detail::Arithmetic<Result>) {
        out.setConstant(1, static_cast<double>(call(f, x, label)));
      } else {
        out = call(f, x, label);
      }
    };
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string name_of(Index i) const {
    return is_vector_ ? detail::element_name(name_, i) : name_;
  }

  void evaluate(const Eigen::VectorXd& draw, Eigen::VectorXd& out) const { evaluate_(draw, out); }

 private:
  template <class F>
  static decltype(auto) call(F& function, const Eigen::VectorXd& x, const std::string& name) {
    if constexpr (std::invocable<F&, const Eigen::VectorXd&>) {
      return function(x);
    } else {
      if (x.size() != 1) detail::fail(name, " takes one number, but a draw has ", x.size());
      return function(x[0]);
    }
  }

  std::string name_;
  bool is_vector_ = false;
  std::function<void(const Eigen::VectorXd&, Eigen::VectorXd&)> evaluate_;
};

namespace detail {

/// Tries the quantities at the start, so that a mistake in one doesn't waste a whole run.
inline void check_derived(Parameters names, const std::vector<Derived>& all) {
  if (all.empty()) return;
  const Eigen::VectorXd start = names.start();
  std::vector<std::string> taken = names.names();
  Eigen::VectorXd result;
  for (const Derived& derived : all) {
    derived.evaluate(start, result);
    for (Index i = 0; i < result.size(); ++i) {
      if (std::find(taken.begin(), taken.end(), derived.name_of(i)) != taken.end()) {
        fail("two quantities are named ", derived.name_of(i));
      }
      taken.push_back(derived.name_of(i));
    }
    names.add({derived.name(), 0.0});
  }
}

}  // namespace detail
}  // namespace hastings
