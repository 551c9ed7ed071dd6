// The generator against its published outputs, and the variates against their laws.
#include <algorithm>
#include <set>
#include <vector>

#include "hastings/math/auxiliaries.hpp"
#include "hastings/math/stream.hpp"
#include "support/catch.hpp"

namespace hs = hastings;
using hs::detail::lane;

namespace {

/// Checks a law through its upper tail probability: in 256 equal bins, and in bins that halve
/// towards each end until they expect only 16 draws.
template <class Draw, class Tail>
void check_variates(const Draw& draw, const Tail& upper_tail) {
  constexpr int log_count = 24;
  std::vector<double> equal(256);
  std::vector<double> ends(128);
  for (int i = 0; i < 1 << log_count; ++i) {
    const double p = upper_tail(draw());
    ++equal[static_cast<std::size_t>(std::fmin(255, 256 * p))];
    const int depth = std::clamp(-std::ilogb(std::fmax(1e-30, std::fmin(p, 1 - p))), 0, 63);
    ++ends[static_cast<std::size_t>(depth) + (p < 0.5 ? 0 : 64)];
  }
  double chi_square = 0;
  for (const double count : equal) chi_square += (count - 65536) * (count - 65536) / 65536;
  CHECK(std::abs(chi_square - 255) < 4 * std::sqrt(2 * 255));
  for (const std::size_t side : {0, 64}) {
    for (int depth = 2; depth <= log_count - 4; ++depth) {
      const double expected = std::ldexp(1, log_count - depth);
      CAPTURE(side, depth);
      CHECK(std::abs(ends[side + static_cast<std::size_t>(depth)] - expected) <
            4.5 * std::sqrt(expected));
    }
  }
}

}  // namespace

TEST_CASE("xoshiro128++ and SplitMix64 give their reference implementations' outputs") {
  hs::detail::Xoshiro generator;
  generator.set_state(11, {1, 2, 3, 4});
  for (const std::uint32_t expected :
       {641U, 1573767U, 3222811527U, 3517856514U, 836907274U, 4247214768U, 3867114732U, 1355841295U,
        495546011U, 621204420U}) {
    std::uint32_t words[hs::lane_count];
    generator.for_each_part(
        [&](auto& part, hs::Index first) { hs::detail::simd::store(part(), words + first); });
    CHECK(words[11] == expected);
  }
  CHECK(hs::detail::split_mix(1234567, 1) == 6457827717110365317U);
  CHECK(hs::detail::split_mix(1234567, 2) == 3203168211198807973U);
}

TEST_CASE("the variates follow their laws, out to one in a million") {
  hs::Stream<double> stream(1);
  check_variates([&] { return stream.normal(); },
                 [](double z) { return std::erfc(z / std::sqrt(2.0)) / 2; });
  check_variates([&] { return stream.exponential(); }, [](double e) { return std::exp(-e); });
  check_variates([&] { return stream.uniform(); }, [](double u) { return u; });
  check_variates([&] { return stream.common_uniform(); }, [](double u) { return u; });
}

TEST_CASE("an exponential is -log u to float precision, from the first bit pattern to the last") {
  for (std::uint64_t bits = 0; bits < std::uint64_t{1} << 32; bits += 1 + bits / 4000) {
    for (const auto word : {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(~bits)}) {
      const double exact = -std::log(((word >> 1) + 0.5) * 0x1p-31);
      const hs::detail::Floats made = hs::detail::exponential_of(hs::detail::Words{} + word);
      if (made[0] < 0 || std::abs(made[0] - exact) > 2e-7 * std::fmax(1, exact)) {
        FAIL(word << " gives " << made[0] << " for " << exact);
      }
    }
  }
  const hs::detail::Floats largest = hs::detail::exponential_of(hs::detail::Words{});
  CHECK(largest[0] > 22);
}

TEST_CASE("flipping the sign bits negates the normals exactly") {
  for (std::uint64_t i = 1; i <= 1000; ++i) {
    const auto word = [i](int k) {
      return hs::detail::Words{} + static_cast<std::uint32_t>(hs::detail::split_mix(k, i));
    };
    const hs::detail::Floats exponential = hs::detail::exponential_of(word(0));
    const auto plain = hs::detail::normals_of_angle(exponential, word(1));
    const auto flipped = hs::detail::normals_of_angle(exponential, word(1) ^ 0xc0000000U);
    REQUIRE(plain.first[0] == -flipped.first[0]);
    REQUIRE(plain.second[0] == -flipped.second[0]);
  }
}

TEST_CASE("normals and their squares are uncorrelated over lags and between chains") {
  constexpr hs::Index n = 200'000;
  hs::Stream<double> first(2, 0);
  hs::Stream<double> second(2, 1);
  const Eigen::ArrayXd a = first.normals(n + 40);
  const Eigen::ArrayXd b = second.normals(n + 40);
  for (hs::Index lag = 0; lag <= 33; ++lag) {
    for (const Eigen::ArrayXd* other : {&a, &b}) {
      if (lag == 0 && other == &a) continue;
      const auto later = other->segment(lag, n);
      CHECK(std::abs((a.head(n) * later).sum()) < 4.5 * std::sqrt(n));
      CHECK(std::abs(((a.head(n).square() - 1) * (later.square() - 1)).sum()) <
            4.5 * 2 * std::sqrt(n));
    }
  }
}

TEST_CASE("a lane gets its chain's variates, however they are taken") {
  hs::Stream<hs::Lanes> together(3, 32, 13);
  std::vector<hs::Stream<double>> alone;
  alone.reserve(hs::lane_count);
  for (int i = 0; i < hs::lane_count; ++i) alone.emplace_back(3, 32 + std::min(i, 12));
  double worst = 0;
  for (hs::Index count = 1; count < 300; count += 7) {
    const hs::Vector<hs::Lanes> normals = together.normals(count);
    const hs::Lanes exponential = together.exponential();
    const hs::Lanes uniform = together.uniform();
    const double common = together.common_uniform();
    int i = 0;
    for (hs::Stream<double>& stream : alone) {
      for (const hs::Lanes& z : normals)
        worst = std::fmax(worst, std::abs(lane(z, i) - stream.normal()));
      worst = std::fmax(worst, std::abs(lane(exponential, i) - stream.exponential()));
      worst = std::fmax(worst, std::abs(lane(uniform, i++) - stream.uniform()));
      worst = std::fmax(worst, std::abs(common - stream.common_uniform()));
    }
  }
  CHECK(worst == 0);
}

TEST_CASE("preparing a stream changes no variate, even if it is then saved and loaded") {
  hs::Stream<double> plain(5);
  hs::Stream<double> prepared(5);
  for (int count = 0; count < 200; ++count) {
    prepared.prepare();
    if (count % 7 == 3) {
      hs::Archive saved;
      saved(prepared);
      prepared = hs::Stream<double>(5);
      hs::Archive loaded(saved.written());
      loaded(prepared);
    }
    for (int i = 0; i < count % 41; ++i) {
      REQUIRE(prepared.uniform() == plain.uniform());
      REQUIRE(prepared.exponential() == plain.exponential());
    }
    REQUIRE((prepared.normals(count) == plain.normals(count)));
  }
}

TEST_CASE("a seed gives the variates that saved runs were made with") {
  hs::Stream<double> stream(7, 3);
  hs::AuxiliaryNoise noise(7, 3);
  hs::Auxiliaries u(1001);
  noise.mix(u, u, 0);
  Eigen::Vector4d sums = Eigen::Vector4d::Zero();
  for (int i = 0; i < u.size(); ++i) {
    sums += std::sin(i) *
            Eigen::Vector4d{stream.normal(), stream.exponential(), stream.uniform(), u.data()[i]};
  }
  CHECK((sums - Eigen::Vector4d{5.610984, 9.751410, -3.913593, -8.044381}).norm() < 1e-4);
  CHECK(std::abs(noise.uniform() - 0.066041281) < 1e-9);
}

TEST_CASE("different seeds share no chain") {
  std::set<double> firsts;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    for (hs::Index chain = 0; chain < 100; ++chain)
      firsts.insert(hs::Stream<double>(seed, chain).uniform());
  }
  CHECK(firsts.size() == 10'000);
}
