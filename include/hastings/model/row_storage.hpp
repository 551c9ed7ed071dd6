// Where the caller's rows lie in memory. A row's function is too long for the processor to look
// past it, so without this each scattered row waits for its own cache miss.
#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "hastings/math/eigen.hpp"
#include "hastings/math/message.hpp"

namespace hastings {

/// A contiguous range, or an Eigen matrix, vector, map or block.
template <class T>
concept RowArray = requires(const T& array) {
  std::data(array);
  std::size(array);
};

namespace detail {

class RowStorage {
 public:
  template <RowArray Array>
  void add(const Array& array, Index rows) {
    if (rows == 0) return;
    if constexpr (requires { array.rowStride(); }) {
      if (array.rows() != rows) {
        fail("stored_in was given a matrix of ", array.rows(), " rows, for ", rows);
      }
      const Index width = array.colStride() == 1 ? array.cols() : 1;
      for (Index j = 0; j < array.cols(); j += width) {
        add_column(array.data() + j * array.colStride(), array.rowStride(), width);
      }
    } else {
      const auto size = static_cast<Index>(std::size(array));
      if (size == 0 || size % rows != 0) {
        fail("stored_in was given ", size, " elements, which is no multiple of ", rows, " rows");
      }
      add_column(std::data(array), size / rows, size / rows);
    }
  }

  [[nodiscard]] bool is_known() const { return !columns_.empty(); }

  /// Only a hint to the processor: nothing is read. Not inlined, it would be dropped as pure.
  [[gnu::always_inline]] void prefetch(Index row) const {
    for (const Column& column : columns_) {
      const char* const first = column.data + row * column.stride;
      for (Index at = 0; at < column.bytes; at += cache_line) __builtin_prefetch(first + at);
      __builtin_prefetch(first + column.bytes - 1);
    }
  }

 private:
  static constexpr Index cache_line = 64;

  struct Column {
    const char* data;
    Index stride;
    Index bytes;
  };

  /// The processor follows a long row by itself.
  template <class T>
  void add_column(const T* data, Index stride, Index width) {
    constexpr auto size = static_cast<Index>(sizeof(T));
    columns_.push_back({reinterpret_cast<const char*>(data), stride * size,
                        (std::min)(width * size, 4 * cache_line)});
  }

  std::vector<Column> columns_;
};

}  // namespace detail
}  // namespace hastings
