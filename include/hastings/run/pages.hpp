// Large buffers. The first touch of fresh memory costs more than making the draws that fill it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include "hastings/math/eigen.hpp"

namespace hastings::detail {

inline constexpr std::size_t huge_page_bytes = std::size_t{1} << 21;

/// Asks for memory that has not been touched yet to come in huge pages. It is only advice.
inline void prefer_huge_pages([[maybe_unused]] double* data, [[maybe_unused]] Index size) {
#if defined(MADV_HUGEPAGE)
  void* start = data;
  std::size_t bytes = static_cast<std::size_t>(size) * sizeof(double);
  if (std::align(huge_page_bytes, huge_page_bytes, start, bytes) != nullptr) {
    madvise(start, bytes - bytes % huge_page_bytes, MADV_HUGEPAGE);
  }
#endif
}

/// A matrix whose entries are about to be written.
inline Eigen::MatrixXd fresh_matrix(Index rows, Index columns) {
  Eigen::MatrixXd matrix(rows, columns);
  prefer_huge_pages(matrix.data(), matrix.size());
  return matrix;
}

/// Untouched doubles. A large buffer starts on a huge page, so that all of it can use them.
class Buffer {
 public:
  double* reserve(Index size) {
    constexpr Index page = huge_page_bytes / sizeof(double);
    const Index padded = size < page / 2 ? size : (size / page + 2) * page;
    if (values_.size() < padded) values_ = fresh_matrix(padded, 1);
    void* start = values_.data();
    std::size_t bytes = static_cast<std::size_t>(padded) * sizeof(double);
    if (padded > size) std::align(huge_page_bytes, 1, start, bytes);
    return static_cast<double*>(start);
  }

 private:
  Eigen::MatrixXd values_;
};

}  // namespace hastings::detail
