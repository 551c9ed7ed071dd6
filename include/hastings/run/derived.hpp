// Quantities that are computed from each draw, and summarised like parameters.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "hastings/math/message.hpp"
#include "hastings/model/parameters.hpp"
#include "hastings/run/quantities.hpp"

namespace hastings {

class Derived;

namespace detail {
inline void check_derived(const Parameters& parameters, const std::vector<Derived>& all);
}

/// A function of the flat vector of parameters, or of a `double` where there is only one.
template <class F>
concept FunctionOfDraw = std::invocable<F&, const Eigen::VectorXd&> || std::invocable<F&, double>;

/// A named function of a draw. It returns a number, a truth value, or an Eigen column vector.
class Derived {
 public:
  template <FunctionOfDraw F>
  Derived(std::string name, F function)
      : name_(std::move(name)), add_(&add<Derived>), check_(&check_all<Derived>) {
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

  void add_to(detail::Quantities& quantities) const { add_(*this, quantities); }

 private:
  friend void detail::check_derived(const Parameters&, const std::vector<Derived>&);

  // These two are reached through pointers, so that only a program that derives compiles them.
  template <class Self>
  static void add(const Self& self, detail::Quantities& quantities) {
    const detail::DrawStore& store = quantities.store();
    const auto shared = std::make_shared<Eigen::MatrixXd>();
    Eigen::MatrixXd& table = *shared;
    Eigen::VectorXd result;
    store.for_each_draw([&](Index chain, Index t, const Eigen::VectorXd* values) {
      if (values != nullptr) self.evaluate(*values, result);
      const Index row = chain * store.draws() + t;
      if (row == 0) table.resize(store.chains() * store.draws(), result.size());
      if (result.size() != table.cols()) {
        detail::fail(self.name(), " has ", table.cols(), " elements at one draw and ",
                     result.size(), " at another");
      }
      for (Index i = 0; i < table.cols(); ++i) {
        table(row, i) = values != nullptr ? result[i] : table(row - 1, i);
      }
    });
    for (Index i = 0; i < table.cols(); ++i) quantities.add(self.name_of(i), shared, i);
  }

  template <class Self>
  static void check_all(const Parameters& parameters, const std::vector<Self>& all) {
    Parameters names = parameters;
    detail::Quantities trial(parameters, nullptr, 1, nullptr);
    const Eigen::VectorXd start = parameters.start();
    Eigen::VectorXd result;
    for (const Self& derived : all) {
      derived.evaluate(start, result);
      for (Index i = 0; i < result.size(); ++i) trial.add(derived.name_of(i), nullptr, 0);
      names.add({derived.name(), 0.0});
    }
  }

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
  void (*add_)(const Derived&, detail::Quantities&);
  void (*check_)(const Parameters&, const std::vector<Derived>&);
  std::function<void(const Eigen::VectorXd&, Eigen::VectorXd&)> evaluate_;
};

/// Tries the quantities at the start, so that a mistake in one doesn't waste a whole run.
inline void detail::check_derived(const Parameters& parameters, const std::vector<Derived>& all) {
  if (!all.empty()) all[0].check_(parameters, all);
}

}  // namespace hastings
