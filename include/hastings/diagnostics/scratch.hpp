// Uninitialised memory that the diagnostics reuse from one quantity to the next.
#pragma once

#include <cstddef>
#include <new>
#include <utility>

#include "hastings/math/eigen.hpp"

namespace hastings::detail {

/// A buffer of trivial objects that only grows. Unlike a vector it writes nothing, so pages that
/// are never used are never faulted in.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch(Scratch&& other) noexcept { *this = std::move(other); }
  Scratch& operator=(Scratch&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~Scratch() { ::operator delete(data_, cache_line); }

  /// Room for `count` objects. Growing discards the contents.
  T* reserve(Index count) {
    if (count > capacity_) {
      void* larger = ::operator new(static_cast<std::size_t>(count) * sizeof(T), cache_line);
      ::operator delete(data_, cache_line);
      data_ = static_cast<T*>(larger);
      capacity_ = count;
    }
    return data_;
  }

  T* data() { return data_; }
  const T* data() const { return data_; }

 private:
  static constexpr std::align_val_t cache_line{64};

  T* data_ = nullptr;
  Index capacity_ = 0;
};

}  // namespace hastings::detail
