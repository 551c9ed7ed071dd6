// Zeroed numbers that start on a cache line. Every program would take longer to compile an Eigen
// array or a std::vector of each type.
#pragma once

#include <cstring>
#include <new>
#include <utility>

#include "hastings/math/eigen.hpp"

namespace hastings::detail {

template <class T>
class AlignedArray {
 public:
  AlignedArray() = default;
  explicit AlignedArray(Index size) : size_(size) {
    if (size > 0) data_ = static_cast<T*>(std::memset(::operator new(bytes(), line), 0, bytes()));
  }
  AlignedArray(const AlignedArray& other) : AlignedArray(other.size_) {
    if (size_ > 0) std::memcpy(data_, other.data_, bytes());
  }
  AlignedArray(AlignedArray&& other) noexcept { swap(other); }
  AlignedArray& operator=(const AlignedArray& other) {
    if (this == &other) return *this;
    if (size_ != other.size_) *this = AlignedArray(other.size_);
    if (size_ > 0) std::memcpy(data_, other.data_, bytes());
    return *this;
  }
  AlignedArray& operator=(AlignedArray&& other) noexcept {
    AlignedArray(std::move(other)).swap(*this);
    return *this;
  }
  ~AlignedArray() { ::operator delete(data_, line); }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }

  void swap(AlignedArray& other) noexcept {
    data_ = std::exchange(other.data_, data_);
    size_ = std::exchange(other.size_, size_);
  }

 private:
  static constexpr std::align_val_t line{64};

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(T); }

  T* data_ = nullptr;
  Index size_ = 0;
};

}  // namespace hastings::detail
