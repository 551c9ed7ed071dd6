// Fills lanes with sixteen rows of data, so that one chain's sum over rows is vectorised too.
#pragma once

#include <utility>

#include "hastings/math/elementary.hpp"

namespace hastings::detail {

/// Whether T keeps doubles or ints in memory, with each column (or all of a vector) in one piece.
template <class T>
constexpr bool has_packed_columns() {
  if constexpr (EigenDense<T>) {
    return (T::Flags & Eigen::DirectAccessBit) != 0 && T::InnerStrideAtCompileTime == 1 &&
           (T::IsVectorAtCompileTime || !T::IsRowMajor) && simd::Loadable<typename T::Scalar>;
  } else {
    return simd::Loadable<RangeValue<T>> && requires(const T& x) { std::data(x); };
  }
}

/// Entries `first` to `first + 15`.
template <class Entry>
HASTINGS_INLINE Lanes gather_rows(Index first, Entry entry) {
  constexpr Index size = simd::size<double>;
  HASTINGS_BY_PACKET(Lanes,
                     simd::gather(first + p * size, entry, std::make_index_sequence<size>{}));
}

template <simd::Loadable T>
HASTINGS_INLINE Lanes load_rows(const T* values) {
  HASTINGS_BY_PACKET(Lanes, simd::load_as_doubles(values + p * Index{simd::size<double>}));
}

}  // namespace hastings::detail
