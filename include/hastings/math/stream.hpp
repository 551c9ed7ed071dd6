// Random streams: the variates of one chain, or of one chain in each lane.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "hastings/math/noise.hpp"
#include "hastings/math/vector.hpp"
#include "hastings/math/xoshiro.hpp"

namespace hastings {
namespace detail {

/// Their numbers are part of how generators are seeded.
enum class NoiseLaw { normal = 0, exponential = 1, uniform = 2 };

/// Variates of one law, made a block at a time.
///
/// Every chain takes turns among sixteen generators of its own. A lone chain steps its sixteen at
/// once, and a group of chains steps the first of each, then the second of each, and so on. So both
/// run at full width, and a chain gets the same variates alone as in any lane.
template <RealType Real, NoiseLaw Law>
class NoiseBuffer {
 public:
  NoiseBuffer(std::uint64_t seed, Index first_chain, Index chains) {
    for (int i = 0; i < width * lane_count; ++i) {
      const auto chain =
          static_cast<std::uint64_t>(first_chain + (std::min)(Index{i % width}, chains - 1));
      const auto number =
          64 * chain + static_cast<std::uint64_t>(16 * static_cast<int>(Law) + i / width);
      generators_[static_cast<std::size_t>(i / lane_count)].set_state(
          i % lane_count, Xoshiro::state_for(seed, number));
    }
  }

  /// Makes room for `take(count)`.
  [[gnu::noinline]] void reserve(Index count) {
    if (values_.size() >= count + block_size) return;
    Vector<Real> larger(count + block_size);
    std::copy_n(values_.data(), end_, larger.data());
    values_.swap(larger);
  }

  /// The next `count` variates, valid until the next call.
  HASTINGS_INLINE const Real* take(Index count) {
    if (next_ > -count) [[unlikely]] {
      refill(count);
    }
    next_ += count;
    return values_.data() + limit_ + (next_ - count);
  }

  /// Puts the next check `Count` variates ahead. Given a constant, the compiler drops those
  /// between.
  template <Index Count>
  HASTINGS_INLINE void prepare() {
    if (unused_count() < Count) [[unlikely]] {
      refill(Count);
    }
    limit_ += next_ + Count;
    next_ = -Count;
  }

  void persist(Archive& archive) {
    for (Xoshiro& generator : generators_) archive(generator);
    Vector<Real> unused(unused_count());
    std::copy_n(values_.data() + limit_ + next_, unused.size(), unused.data());
    archive(unused);
    if (!archive.is_loading()) return;
    if (values_.size() < unused.size()) values_.resize(unused.size());
    std::copy_n(unused.data(), unused.size(), values_.data());
    end_ = unused.size();
    limit_ = next_ = 0;
  }

 private:
  static constexpr int width = width_of<Real>;
  static constexpr Index round_size = 2 * Index{lane_count};
  static constexpr Index rounds = width == 1 ? 8 : 1;
  static constexpr Index block_size = rounds * round_size;

  [[nodiscard]] HASTINGS_INLINE Index unused_count() const { return end_ - (limit_ + next_); }

  [[gnu::noinline, gnu::flatten]] void refill(Index count) {
    Index unused = unused_count();
    if (unused < count) {
      reserve(count);
      // NOLINTNEXTLINE(bugprone-undefined-memory-manipulation): lanes are plain numbers
      std::memmove(static_cast<void*>(values_.data()), values_.data() + (end_ - unused),
                   static_cast<std::size_t>(unused) * sizeof(Real));
      end_ = unused;
    }
    for (; unused < count; unused = end_ += block_size) {
      const NoiseRounds block(generators_.data(), width, rounds);
      auto* const out = reinterpret_cast<double*>(values_.data() + end_);
      if constexpr (Law == NoiseLaw::normal) block.normals(out);
      if constexpr (Law == NoiseLaw::exponential) block.exponentials(out);
      if constexpr (Law == NoiseLaw::uniform) block.uniforms(out);
    }
    limit_ = end_;
    next_ = -unused;
  }

  std::array<Xoshiro, width> generators_;
  Vector<Real> values_;
  Index end_ = 0;
  Index limit_ = 0;  // where `take` must next look for more, at `end_` or before
  Index next_ = 0;   // from `limit_`, so never positive
};

}  // namespace detail

/// The random numbers of one chain (`Real` is `double`) or of sixteen (`Real` is `Lanes`).
/// They depend only on the seed and the chain's number.
template <RealType Real>
class Stream {
 public:
  /// Lanes beyond `chains` repeat the last chain. Up to `dimension` normals can be taken at once
  /// without allocating.
  explicit Stream(std::uint64_t seed, Index first_chain = 0, Index chains = width_of<Real>,
                  Index dimension = 1)
      : normals_(seed, first_chain, chains),
        exponentials_(seed, first_chain, chains),
        uniforms_(seed, first_chain, chains),
        common_key_(detail::split_mix(seed, 2)) {
    normals_.reserve((std::max)(dimension, prepared));
    exponentials_.reserve(prepared);
    uniforms_.reserve(prepared);
  }

  HASTINGS_INLINE Real normal() { return *normals_.take(1); }
  HASTINGS_INLINE Real exponential() { return *exponentials_.take(1); }

  /// Uniform, and never 0 or 1.
  HASTINGS_INLINE Real uniform() { return *uniforms_.take(1); }

  /// `count` standard normals: a view that is valid until more normals are taken.
  template <int Size = Eigen::Dynamic>
  HASTINGS_INLINE Eigen::Map<const Vector<Real, Size>> normals(Index count) {
    return {normals_.take(count), count};
  }

  /// Changes no variate, but lets the compiler vectorise straight code that takes the next few.
  HASTINGS_INLINE void prepare() {
    normals_.template prepare<prepared>();
    exponentials_.template prepare<prepared>();
    uniforms_.template prepare<prepared>();
  }

  /// A uniform that is the same for all chains, for choices that lanes have to make together.
  HASTINGS_INLINE double common_uniform() {
    const auto top =
        static_cast<std::int64_t>(detail::split_mix(common_key_, ++common_count_) >> 12);
    return (static_cast<double>(top) + 0.5) * 0x1p-52;
  }

  void persist(Archive& archive) { archive(normals_, exponentials_, uniforms_, common_count_); }

 private:
  static constexpr Index prepared = width_of<Real> == 1 ? 16 : 1;

  detail::NoiseBuffer<Real, detail::NoiseLaw::normal> normals_;
  detail::NoiseBuffer<Real, detail::NoiseLaw::exponential> exponentials_;
  detail::NoiseBuffer<Real, detail::NoiseLaw::uniform> uniforms_;
  std::uint64_t common_key_;
  std::uint64_t common_count_ = 0;
};

}  // namespace hastings
