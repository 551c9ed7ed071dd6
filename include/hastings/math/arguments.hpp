// The arguments of log densities: numbers or vectors, read alike, and summed over in one place.
#pragma once

#include <stdexcept>
#include <string>
#include <tuple>

#include "hastings/math/across_rows.hpp"

/// A lambda that is always inlined, so that what it computes from constants can leave a loop.
#define HASTINGS_LAMBDA(...) [](__VA_ARGS__) __attribute__((always_inline))

namespace hastings {

namespace detail {

template <class T>
concept EigenVector = EigenDense<T> && Number<typename T::Scalar> && bool(T::IsVectorAtCompileTime);

template <class T>
concept IndexedRange = !EigenDense<T> && Number<RangeValue<T>> && requires(const T& x) {
  x[std::size(x)];
};

}  // namespace detail

/// An Eigen vector or array expression, or a container such as std::vector, of numbers or lanes.
template <class T>
concept Sequence = detail::EigenVector<T> || detail::IndexedRange<T>;

/// One number for all terms of a sum, or one for each.
template <class T>
concept Numbers = Number<T> || Sequence<T>;

namespace detail {

inline constexpr Index any_size = -1;

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_sizes(const char* function,
                                                               const char* first, Index first_size,
                                                               const char* second,
                                                               Index second_size) {
  throw std::invalid_argument(std::string(function) + ": " + first + " (" +
                              std::to_string(first_size) + ") differs from " + second + " (" +
                              std::to_string(second_size) + ")");
}

/// The length that the vectors among a function's arguments share.
inline Index common_size(const char* function, std::initializer_list<Index> sizes) {
  Index common = any_size;
  for (const Index size : sizes) {
    if (common == any_size) common = size;
    if (size != any_size && size != common) {
      throw_sizes(function, "the length of one vector", common, "that of another", size);
    }
  }
  return common;
}

/// A plain number as a double, and anything else as it is.
template <class T>
using Promoted = std::conditional_t<Arithmetic<T>, double, T>;

/// Gives term i its share of an argument, or sixteen terms from i on theirs. This one is for an
/// argument that all terms share.
template <class T>
class Reader {
 public:
  using Value = Promoted<T>;
  static constexpr bool varies = false;
  HASTINGS_INLINE explicit Reader(const T& value) : value_(static_cast<Value>(value)) {}
  [[nodiscard]] Index size(const char* /*function*/ = nullptr) const { return any_size; }
  HASTINGS_INLINE const Value& operator[](Index /*i*/) const { return value_; }
  [[nodiscard]] HASTINGS_INLINE const Value& sixteen(Index /*i*/) const { return value_; }

 private:
  Value value_;
};

template <class T>
HASTINGS_INLINE Lanes sixteen_of(const T& values, const Reader<T>& reader, Index first) {
  if constexpr (has_packed_columns<T>()) {
    const auto* data = std::data(values);
    asm("" : "+r"(data));  // or GCC warns of a short vector, which never comes here
    return load_rows(data + first);
  } else {
    return gather_rows(first, [&](Index i) { return reader[i]; });
  }
}

template <EigenVector T>
class Reader<T> {
 public:
  using Value = CommonReal<typename T::Scalar>;
  static constexpr bool varies = true;
  explicit Reader(const T& values)
      : source_(values), values_(values.derived()), size_(values.size()) {}
  [[nodiscard]] Index size(const char* /*function*/ = nullptr) const { return size_; }
  HASTINGS_INLINE Value operator[](Index i) const {
    constexpr bool is_column = T::ColsAtCompileTime == 1;
    return by_registers(values_.coeff(is_column ? i : 0, is_column ? 0 : i));
  }
  [[nodiscard]] HASTINGS_INLINE Lanes sixteen(Index i) const {
    return sixteen_of(source_, *this, i);
  }

 private:
  const T& source_;
  Evaluator<T> values_;
  Index size_;
};

template <IndexedRange T>
class Reader<T> {
 public:
  using Value = CommonReal<RangeValue<T>>;
  static constexpr bool varies = true;
  explicit Reader(const T& values) : values_(values) {}
  [[nodiscard]] Index size(const char* /*function*/ = nullptr) const { return std::ssize(values_); }
  HASTINGS_INLINE Value operator[](Index i) const {
    return by_registers(values_[static_cast<std::size_t>(i)]);
  }
  [[nodiscard]] HASTINGS_INLINE Lanes sixteen(Index i) const {
    return sixteen_of(values_, *this, i);
  }

 private:
  const T& values_;
};

/// A `Function` of arguments of which some are vectors, computed term by term.
template <class Function, class... Arguments>
struct Deferred {
  std::tuple<const Arguments&...> arguments;
};

template <class Function, class... Arguments>
class Reader<Deferred<Function, Arguments...>> {
 public:
  static constexpr bool varies = true;
  explicit Reader(const Deferred<Function, Arguments...>& deferred)
      : Reader(deferred, Positions{}) {}
  [[nodiscard]] Index size(const char* function) const {
    return std::apply(
        [&](const auto&... each) { return common_size(function, {each.size(function)...}); },
        readers_);
  }
  HASTINGS_INLINE auto operator[](Index i) const { return compute(i, Positions{}); }
  [[nodiscard]] HASTINGS_INLINE auto sixteen(Index i) const {
    return compute_sixteen(i, Positions{});
  }

 private:
  using Positions = std::index_sequence_for<Arguments...>;

  template <std::size_t... K>
  Reader(const Deferred<Function, Arguments...>& deferred, std::index_sequence<K...> /*positions*/)
      : readers_(std::get<K>(deferred.arguments)...) {}

  template <std::size_t... K>
  HASTINGS_INLINE auto compute(Index i, std::index_sequence<K...> /*positions*/) const {
    return Function{}(std::get<K>(readers_)[i]...);
  }

  template <std::size_t... K>
  HASTINGS_INLINE auto compute_sixteen(Index i, std::index_sequence<K...> /*positions*/) const {
    return Function{}(std::get<K>(readers_).sixteen(i)...);
  }

  std::tuple<Reader<Arguments>...> readers_;
};

/// A function of some of a density's arguments, such as log(sigma). It is computed here and once
/// unless one of them is a vector. The result must not outlive the arguments.
template <class Function, class... Arguments>
HASTINGS_INLINE auto derive(Function function, const Arguments&... arguments) {
  if constexpr ((Reader<Arguments>::varies || ...)) {
    return Deferred<Function, Arguments...>{{arguments...}};
  } else {
    return function(Reader<Arguments>(arguments)[0]...);
  }
}

template <class Term, class... Readers>
auto sum_over(const char* function, Term term, const Readers&... readers) {
  const Index size = common_size(function, {readers.size(function)...});
  decltype(term(readers[0]...)) sum = 0.0;
  Index i = 0;
  if constexpr (std::same_as<decltype(sum), double>) {
    if (size >= lane_count) {
      Lanes sums = 0.0;
      for (; i + lane_count <= size; i += lane_count) sums += term(readers.sixteen(i)...);
      sum = total(sums);
    }
  }
  for (; i < size; ++i) sum += term(readers[i]...);
  return sum;
}

/// The sum of `term` over the entries of whichever arguments are vectors.
template <class Term, class... Arguments>
HASTINGS_INLINE auto sum_terms(const char* function, Term term, const Arguments&... arguments) {
  if constexpr ((Reader<Arguments>::varies || ...)) {
    return sum_over(function, term, Reader<Arguments>(arguments)...);
  } else {
    return term(Reader<Arguments>(arguments)[0]...);
  }
}

}  // namespace detail

/// `Lanes` if any of the arguments is or holds lanes, and `double` otherwise.
template <Numbers... Arguments>
using RealOf = CommonReal<typename detail::Reader<Arguments>::Value...>;

}  // namespace hastings
