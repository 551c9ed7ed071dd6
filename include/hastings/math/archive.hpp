// Turns a kernel or a state into bytes and back, through one `persist` member that serves for both.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "hastings/math/message.hpp"
#include "hastings/math/vector.hpp"
#include "hastings/math/written_matrices.hpp"

namespace hastings {

class Archive;

/// A type with a member `persist(archive)`.
template <class T>
concept Persistent = requires(T& value, Archive& archive) {
  value.persist(archive);
};

namespace detail {

/// Says what is wrong with saved bytes. Whoever knows the file's name catches it and adds that.
struct ArchiveError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
[[noreturn, gnu::cold]] void refuse(const Parts&... parts) {
  raise<ArchiveError>({parts...});
}

}  // namespace detail

/// Writes values to bytes, or reads them back in the same order.
///
///     void persist(hs::Archive& archive) {
///       archive.expect("kernel", "slice");  // a checkpoint of another kernel is refused
///       archive.expect("max_steps", max_steps_);
///       archive(width_, counts_);
///     }
///
/// It takes numbers, enums, lanes, strings, Eigen matrices, `Persistent` types, and optionals,
/// vectors, tuples and arrays of those. Loading refuses a size that the bytes can't fill.
class Archive {
 public:
  /// An archive that saves.
  Archive() = default;
  /// An archive that loads from these bytes, which must outlive it.
  explicit Archive(std::string_view bytes) : unread_(bytes), is_loading_(true) {}

  [[nodiscard]] bool is_loading() const { return is_loading_; }
  [[nodiscard]] const std::string& written() const { return written_; }
  [[nodiscard]] std::string_view unread() const { return unread_; }

  /// Saves or loads each value. Loading resizes containers.
  template <class... Values>
  void operator()(Values&... values) {
    (one(values), ...);
  }

  /// The same, but vectors and matrices already have their size, and any other is refused.
  template <class... Values>
  void sized(Values&... values) {
    (one_sized(values), ...);
  }

  /// Saves a setting, and on loading refuses a checkpoint that holds another value.
  template <class Value>
  void expect(std::string_view name, const Value& value) {
    if constexpr (std::convertible_to<const Value&, std::string_view>) {
      expect_text(name, value);
    } else if constexpr (detail::Arithmetic<Value>) {
      expect_text(name, detail::message(+value));
    } else {
      expect_all(name, value);
    }
  }

  /// The same for settings that are not shown in the refusal. They are compared as bytes, but
  /// matrices of doubles may differ by rounding, as they do between builds.
  template <class... Values>
  void expect_all(std::string_view name, const Values&... values) {
    Archive inner;
    inner(const_cast<Values&>(values)...);  // saving changes nothing
    expect_archive(name, inner);
  }

  /// Refuses the checkpoint as damaged unless what has been loaded makes sense.
  void require(bool is_sound, std::string_view what) const {
    if (is_loading_ && !is_sound) detail::refuse("it is damaged (", what, ")");
  }

  /// Saves or loads memory as it is.
  [[gnu::noinline]] void bytes(void* data, std::size_t size) {
    if (size == 0) return;
    if (!is_loading_) {
      written_.append(static_cast<const char*>(data), size);
      return;
    }
    require(size <= unread_.size(), "a record ends early");
    std::memcpy(data, unread_.data(), size);
    unread_.remove_prefix(size);
  }

 private:
  /// Saves or loads a number of items that each take at least `item_bytes`.
  std::size_t count(std::size_t present, std::size_t item_bytes) {
    std::uint64_t value = present;
    one(value);
    require(value <= unread_.size() / item_bytes, "a size is too large");
    return static_cast<std::size_t>(value);
  }

  [[gnu::noinline]] void expect_text(std::string_view name, std::string_view now) {
    std::string saved(now);
    one(saved);
    if (saved == now) return;
    if (now.empty() || saved.size() > 200) detail::refuse("it was made with another ", name);
    detail::refuse("it was made with ", name, " ", saved, ", but this call has ", now);
  }

  [[gnu::noinline]] void expect_archive(std::string_view name, Archive& now) {
    if (!is_loading_) return one(now);
    std::string saved;
    one(saved);
    if (!now.matrices_.match(saved, now.written_))
      detail::refuse("it was made with another ", name);
  }

  /// Saves what another archive has written, as a string.
  void one(Archive& inner) {
    one(inner.written_);
    matrices_.add_all(inner.matrices_, written_.size() - inner.written_.size());
  }

  template <class T>
  void one_sized(T& value) {
    if constexpr (requires { value.rows(); }) {
      const Index rows = value.rows();
      const Index columns = value.cols();
      one(value);
      require(value.rows() == rows && value.cols() == columns, "a matrix has the wrong shape");
    } else if constexpr (requires { value.size(); }) {
      const auto size = value.size();
      one(value);
      require(value.size() == size, "a vector has the wrong size");
    } else {
      one(value);
    }
  }

  template <class T>
  void one(T& value) {
    if constexpr (Persistent<T>) {
      value.persist(*this);
    } else if constexpr (std::same_as<T, bool>) {
      std::uint8_t byte = value ? 1 : 0;
      one(byte);
      value = byte != 0;
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::same_as<T, Lanes>) {
      bytes(&value, sizeof value);
    } else if constexpr (std::derived_from<T, Eigen::PlainObjectBase<T>>) {
      matrix(value);
    } else if constexpr (requires { value.has_value(); }) {
      bool is_set = value.has_value();
      one(is_set);
      if (!is_set) return value.reset();
      if (!value) value.emplace();
      one(*value);
    } else if constexpr (requires { value.resize(0); }) {
      sequence(value);
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
      std::apply(*this, value);
    } else {
      static_assert(detail::never<T>, "this type needs a member persist(hs::Archive&)");
    }
  }

  template <class T>
  void sequence(T& items) {
    using Item = typename T::value_type;
    if constexpr (std::is_arithmetic_v<Item>) {
      items.resize(count(items.size(), sizeof(Item)));
      bytes(items.data(), items.size() * sizeof(Item));
    } else {
      // Items may be far larger than their bytes, so room is made only as they come.
      const std::size_t size = count(items.size(), 1);
      if (size < items.size()) items.resize(size);
      for (std::size_t i = 0; i < size; ++i)
        one(i < items.size() ? items[i] : items.emplace_back());
    }
  }

  template <class T>
  void matrix(T& value) {
    constexpr std::size_t item_bytes = sizeof(typename T::Scalar);
    std::int64_t rows = value.rows();
    std::int64_t columns = value.cols();
    (*this)(rows, columns);
    const auto fits = [](std::int64_t size, int fixed) {
      return size >= 0 && (fixed == Eigen::Dynamic || fixed == size);
    };
    require(fits(rows, T::RowsAtCompileTime) && fits(columns, T::ColsAtCompileTime) &&
                (rows == 0 || columns <= std::ssize(unread_) / Index{item_bytes} / rows),
            "a matrix has the wrong shape");
    value.resize(rows, columns);
    if (std::same_as<typename T::Scalar, double> && !is_loading_) {
      matrices_.add(written_.size(), static_cast<std::size_t>(value.size()));
    }
    bytes(value.data(), static_cast<std::size_t>(value.size()) * item_bytes);
  }

  std::string written_;
  detail::WrittenMatrices matrices_;
  std::string_view unread_;
  bool is_loading_ = false;
};

}  // namespace hastings
