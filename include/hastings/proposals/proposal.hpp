// What a proposal is.
#pragma once

#include <concepts>

#include "hastings/math/stream.hpp"

namespace hastings {

namespace detail {

template <class P, class Position>
using ProposeResult = decltype(std::declval<const P&>().propose(
    std::declval<const Position&>(), std::declval<Position&>(),
    std::declval<Stream<typename Position::Scalar>&>()));

template <class P, class Position>
concept Proposes = requires {
  typename ProposeResult<P, Position>;
};

}  // namespace detail

/// Whether a proposal, or a kernel, has declared `static constexpr bool vectorised = true`.
/// The others run one chain at a time, with `double` as their scalar.
template <class T>
concept WorksOnLanes = T::vectorised;

/// A proposal that has declared `static constexpr bool symmetric = true`, and returns nothing.
template <class P, class Position>
concept SymmetricProposal = P::symmetric && std::same_as < detail::ProposeResult<P, Position>,
void > ;

/// `propose(from, to, stream)` fills `to`, and returns log q(from | to) - log q(to | from) unless
/// the proposal is symmetric. Positions are Eigen vectors in free coordinates.
template <class P, class Position = Eigen::VectorXd>
concept Proposal =
    SymmetricProposal<P, Position> || std::same_as < detail::ProposeResult<P, Position>,
typename Position::Scalar > ;

}  // namespace hastings
