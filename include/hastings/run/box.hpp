// An object of any type on the heap. One vector of these holds a run's groups of chains, of which
// there are two types, where a container for each type would be compiled anew for each target.
#pragma once

#include <utility>

namespace hastings::detail {

class Box {
 public:
  Box() = default;
  Box(const Box&) = delete;
  Box& operator=(const Box&) = delete;
  ~Box() { destroy_(object_); }

  /// Holds what `make()` returns, in place of anything that it held.
  template <class Make>
  void fill(const Make& make) {
    using T = decltype(make());
    destroy_(std::exchange(object_, static_cast<void*>(new T(make()))));
    destroy_ = [](void* object) { delete static_cast<T*>(object); };
  }

  template <class T>
  [[nodiscard]] T& as() const {
    return *static_cast<T*>(object_);
  }

 private:
  void* object_ = nullptr;
  void (*destroy_)(void*) = [](void* /*nothing*/) {};
};

}  // namespace hastings::detail
