// Named, constrained parameters with their starting values.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hastings/math/message.hpp"
#include "hastings/math/spans.hpp"
#include "hastings/model/constraint.hpp"

namespace hastings {

/// Any Eigen column vector of doubles, expressions included.
template <class T>
concept ColumnOfDoubles = std::same_as<typename T::Scalar, double> && T::ColsAtCompileTime == 1;

namespace detail {

inline std::string element_name(const std::string& name, Index i) {
  return message(name, "[", i + 1, "]");
}

}  // namespace detail

/// One scalar or vector parameter. Making one checks that its start obeys its constraint.
class Parameter {
 public:
  Parameter(std::string name, detail::Arithmetic auto start, Constraint constraint = {})
      : Parameter(std::move(name), detail::spans::filled(1, static_cast<double>(start)), constraint,
                  false) {}

  Parameter(std::string name, const ColumnOfDoubles auto& start, Constraint constraint = {})
      : Parameter(std::move(name), Eigen::VectorXd(start), constraint, true) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Eigen::VectorXd& start() const { return start_; }
  [[nodiscard]] const Constraint& constraint() const { return constraint_; }
  [[nodiscard]] Index size() const { return start_.size(); }

  /// "mu" for a scalar, and "z[1]" for element 0 of a vector.
  [[nodiscard]] std::string name_of(Index i) const {
    return is_vector_ ? detail::element_name(name_, i) : name_;
  }

 private:
  friend class Parameters;

  Parameter(std::string name, Eigen::VectorXd start, Constraint constraint, bool is_vector)
      : name_(std::move(name)),
        start_(std::move(start)),
        constraint_(constraint),
        is_vector_(is_vector) {
    if (name_.empty()) detail::fail("a parameter has an empty name");
    if (size() == 0) detail::fail("the start of ", name_, " is an empty vector");
    check();
  }

  void check() const {
    check_constraint();
    for (Index i = 0; i < size(); ++i) check_element(i);
  }

  void check_constraint() const {
    const auto& [kind, lower, upper] = constraint_;
    if (constraint_.is_discrete() &&
        !(lower < upper && lower + 0.5 == std::ceil(lower) && upper - 0.5 == std::floor(upper))) {
      detail::fail("the values of ", name_, " run from ", lower + 0.5, " to ", upper - 0.5,
                   ", but these must be whole numbers in order");
    }
    if (!(lower < upper)) {
      detail::fail("the bounds of ", name_, " are ", lower, " and ", upper,
                   ", but the first must be below the second");
    }
    if (std::isfinite(lower) && std::isfinite(upper) && std::isinf(upper - lower)) {
      detail::fail("the bounds of ", name_, " are too far apart for a double: leave them out");
    }
    if (kind != Constraint::Kind::simplex) return;
    if (size() < 2) detail::fail("the simplex ", name_, " needs at least two elements");
    const double sum = detail::spans::sum(detail::spans::all(start_));
    if (std::abs(sum - 1) > 1e-8) {
      detail::fail("the simplex ", name_, " starts with a sum of ", sum, ", not 1");
    }
  }

  void check_element(Index i) const {
    const auto refuse = [&](const auto&... cause) {
      detail::fail(name_of(i), " starts at ", start_[i], ", but must be ", cause...);
    };
    if (!std::isfinite(start_[i])) refuse("finite, not NaN or infinite");
    if (constraint_.is_discrete() &&
        !(start_[i] == std::floor(start_[i]) && start_[i] > constraint_.lower &&
          start_[i] < constraint_.upper)) {
      refuse("a whole number from ", constraint_.lower + 0.5, " to ", constraint_.upper - 0.5);
    }
    if (start_[i] <= constraint_.lower) {
      refuse(constraint_.lower == 0 ? "positive, " : "", "strictly above ", constraint_.lower);
    }
    if (start_[i] >= constraint_.upper) refuse("strictly below ", constraint_.upper);
    if (constraint_.kind == Constraint::Kind::ordered && i > 0 && start_[i] <= start_[i - 1]) {
      refuse("above ", name_of(i - 1), " = ", start_[i - 1], ", since ", name_, " is ordered");
    }
  }

  std::string name_;
  Eigen::VectorXd start_;
  Constraint constraint_;
  bool is_vector_;
};

/// The parameters of a model. Its target gets them as one flat vector, in declared order and on the
/// natural scale; chains move in free coordinates, of which a simplex has one fewer.
class Parameters {
 public:
  Parameters() = default;
  Parameters(std::initializer_list<Parameter> parameters) {
    for (const Parameter& parameter : parameters) add(parameter);
  }

  Parameters& add(Parameter parameter) {
    for (const Parameter& other : list_) {
      if (other.name() == parameter.name()) detail::fail("two quantities are named ", other.name());
    }
    size_ += parameter.size();
    free_size_ += detail::free_size(parameter.constraint(), parameter.size());
    list_.push_back(std::move(parameter));
    return *this;
  }

  [[nodiscard]] std::vector<Parameter>::const_iterator begin() const { return list_.begin(); }
  [[nodiscard]] std::vector<Parameter>::const_iterator end() const { return list_.end(); }

  /// The length of the flat vector, and the number of free coordinates.
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index free_size() const { return free_size_; }

  /// Whether any parameter is an integer or categorical.
  [[nodiscard]] bool has_discrete() const {
    return std::any_of(begin(), end(),
                       [](const Parameter& p) { return p.constraint().is_discrete(); });
  }

  /// Where a parameter begins in the flat vector.
  [[nodiscard]] Index index(std::string_view name) const {
    Index offset = 0;
    for (const Parameter& parameter : list_) {
      if (parameter.name() == name) return offset;
      offset += parameter.size();
    }
    detail::fail("no parameter is named ", name);
  }

  /// One name for each element of the flat vector.
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> result;
    for (const Parameter& parameter : list_) {
      for (Index i = 0; i < parameter.size(); ++i) detail::add_text(result, {parameter.name_of(i)});
    }
    return result;
  }

  /// The flat vector of starting values.
  [[nodiscard]] Eigen::VectorXd start() const {
    Eigen::VectorXd result(size_);
    double* out = result.data();
    for (const Parameter& p : list_) out = std::copy_n(p.start().data(), p.size(), out);
    return result;
  }

  /// Takes another flat vector of starting values, which are checked as the first were.
  void set_start(const Eigen::VectorXd& values) {
    check_length(values);
    const double* in = values.data();
    for (Parameter& parameter : list_) {
      for (double& value : detail::spans::all(parameter.start_)) value = *in++;
      parameter.check();
    }
  }

  /// Fills `natural`, which has `size()` elements, and returns the log Jacobian. Inlining every
  /// kind of constraint at each score would gain nothing, and take seconds to compile.
  template <RealType Real>
  [[gnu::flatten, gnu::noinline]] Real constrain(const Vector<Real>& free,
                                                 Vector<Real>& natural) const {
    Real log_jacobian = 0.0;
    const Real* in = free.data();
    Real* out = natural.data();
    for (const Parameter& parameter : list_) {
      log_jacobian += detail::constrain(parameter.constraint(), parameter.size(), in, out);
      in += detail::free_size(parameter.constraint(), parameter.size());
      out += parameter.size();
    }
    return log_jacobian;
  }

  [[nodiscard]] Eigen::VectorXd unconstrain(const Eigen::VectorXd& natural) const {
    check_length(natural);
    Eigen::VectorXd free(free_size_);
    const double* in = natural.data();
    double* out = free.data();
    for (const Parameter& parameter : list_) {
      detail::unconstrain(parameter.constraint(), parameter.size(), in, out);
      in += parameter.size();
      out += detail::free_size(parameter.constraint(), parameter.size());
    }
    return free;
  }

  /// A point as "mu = 0.5, tau = 2", for messages.
  [[nodiscard]] std::string describe(const Eigen::VectorXd& natural) const {
    constexpr Index most = 30;
    std::string text;
    Index j = 0;
    for (const Parameter& parameter : list_) {
      for (Index i = 0; i < parameter.size() && j < most; ++i, ++j) {
        detail::append(text,
                       detail::message(j > 0 ? ", " : "", parameter.name_of(i), " = ", natural[j]));
      }
    }
    return detail::message(text, size_ > most ? ", ..." : "");
  }

 private:
  void check_length(const Eigen::VectorXd& natural) const {
    if (natural.size() != size_) {
      detail::fail("a point has ", natural.size(), " values, but the parameters have ", size_);
    }
  }

  std::vector<Parameter> list_;
  Index size_ = 0;
  Index free_size_ = 0;
};

}  // namespace hastings
