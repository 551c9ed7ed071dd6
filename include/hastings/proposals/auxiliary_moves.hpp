// Proposals for the auxiliary normals. Each is reversible for their Gaussian law, so neither that
// density nor a correction enters the acceptance ratio.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>

#include "hastings/math/auxiliaries.hpp"
#include "hastings/math/message.hpp"

namespace hastings {

/// `rho()` is the correlation of the proposed normals with the current ones, and is empty until
/// warm-up has tuned it. `with_rho(rho, size)` is the nearest such move of `size` normals.
template <class M>
concept AuxiliaryMove = Persistent<M> &&
    requires(const M& move, Auxiliaries& u, AuxiliaryNoise& noise) {
  move.propose(std::as_const(u), u, noise);
  { move.rho() } -> std::same_as<std::optional<double>>;
  { move.with_rho(0.5, u.size()) } -> std::same_as<M>;
};

/// u' = rho u + sqrt(1 - rho^2) noise. With rho = 0 it is the plain pseudo-marginal method.
class CrankNicolson {
 public:
  /// rho is tuned in warm-up.
  CrankNicolson() = default;

  explicit CrankNicolson(double rho) : rho_(rho) {
    if (!is_valid(rho)) {
      detail::fail("CrankNicolson's rho is ", rho,
                   ", but must be from 0 to 0.9999999: at 1 the auxiliaries would never move, and "
                   "the draws would not be from the posterior");
    }
  }

  /// The move u' = sqrt(1 - sigma_u^2) u + sigma_u noise.
  static CrankNicolson from_sigma(double sigma_u) {
    if (!(sigma_u > 0 && sigma_u <= 1)) {
      detail::fail("CrankNicolson's sigma_u is ", sigma_u, ", but must be above 0 and at most 1");
    }
    return CrankNicolson(std::sqrt((1 - sigma_u) * (1 + sigma_u)));
  }

  /// The same move, except that this share of proposals draws all the normals afresh.
  [[nodiscard]] CrankNicolson with_fresh_share(double share) const {
    if (!(share >= 0 && share < 1)) {
      detail::fail("CrankNicolson's fresh share is ", share, ", but must be from 0 to below 1");
    }
    CrankNicolson result = *this;
    result.fresh_share_ = share;
    return result;
  }

  [[nodiscard]] std::optional<double> rho() const { return rho_; }
  [[nodiscard]] double fresh_share() const { return fresh_share_; }

  [[nodiscard]] CrankNicolson with_rho(double rho, Index /*size*/) const {
    return CrankNicolson(rho).with_fresh_share(fresh_share_);
  }

  void propose(const Auxiliaries& from, Auxiliaries& to, AuxiliaryNoise& noise) const {
    const bool is_fresh = fresh_share_ > 0 && noise.uniform() < fresh_share_;
    noise.mix(from, to, is_fresh ? 0 : static_cast<float>(rho_.value()));
  }

  void persist(Archive& archive) {
    archive.expect("move", "CrankNicolson");
    archive.expect("fresh share", fresh_share_);
    archive(rho_);
    archive.require(rho_ && is_valid(*rho_), "rho is out of range");
  }

 private:
  static bool is_valid(double rho) { return rho >= 0 && rho < 1 && static_cast<float>(rho) < 1; }

  std::optional<double> rho_;
  double fresh_share_ = 0;
};

/// Cuts the normals into equal blocks, and redraws one of them at random. It needs no smoothness in
/// the normals, but suits only estimates whose log is a sum of independent terms.
class BlockRefresh {
 public:
  /// The number of blocks is tuned in warm-up.
  BlockRefresh() = default;

  explicit BlockRefresh(detail::Arithmetic auto blocks) {
    const auto count = static_cast<double>(blocks);
    if (!(count >= 1 && count <= max_blocks && count == std::floor(count))) {
      detail::fail("BlockRefresh has ", count, " blocks, but needs a whole number from 1 to 1e7");
    }
    blocks_ = static_cast<Index>(count);
  }

  [[nodiscard]] std::optional<double> rho() const {
    return blocks_ > 0 ? std::optional(1 - 1 / static_cast<double>(blocks_)) : std::nullopt;
  }

  [[nodiscard]] static BlockRefresh with_rho(double rho, Index size) {
    return BlockRefresh(
        (std::min)({std::round(1 / (1 - rho)), static_cast<double>(size), max_blocks}));
  }

  void propose(const Auxiliaries& from, Auxiliaries& to, AuxiliaryNoise& noise) const {
    const auto block = static_cast<Index>(noise.uniform() * static_cast<double>(blocks_));
    const Index first = block * from.size() / blocks_;
    std::copy_n(from.data(), from.size(), to.data());
    noise.fill(to.data() + first, (block + 1) * from.size() / blocks_ - first);
  }

  void persist(Archive& archive) {
    archive.expect("move", "BlockRefresh");
    archive(blocks_);
    archive.require(blocks_ >= 1 && static_cast<double>(blocks_) <= max_blocks,
                    "the number of blocks is out of range");
  }

 private:
  static constexpr double max_blocks = 1e7;

  Index blocks_ = 0;
};

}  // namespace hastings
