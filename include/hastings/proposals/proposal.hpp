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

template <class P>
concept Draws = requires(const P& proposal, const Eigen::VectorXd& from, Eigen::VectorXd& to,
                         Stream<double>& stream) {
  proposal.draw(from, to, stream);
};

template <class P>
concept HasLogDensity = requires(const P& proposal, const Eigen::VectorXd& x) {
  { proposal.log_density(x, x) } -> std::convertible_to<double>;
};

template <class P>
concept DeclaredSymmetric = P::symmetric;

/// Such a proposal is spared the copy of `from` that `to` otherwise begins as.
template <class P>
concept SetsEveryCoordinate = P::sets_every_coordinate;

/// One of the library's own symmetric steps, which may go anywhere in the free coordinates.
struct FreeStepTag;
template <class P>
concept FreeStep = std::same_as<typename P::Kind, FreeStepTag>;

}  // namespace detail

/// Whether a proposal, or a kernel, has declared `static constexpr bool vectorised = true`.
/// The others run one chain at a time, with `double` as their scalar.
template <class T>
concept WorksOnLanes = T::vectorised;

/// A proposal that has declared `static constexpr bool symmetric = true`, and returns nothing.
template <class P, class Position>
concept SymmetricProposal = P::symmetric && std::same_as < detail::ProposeResult<P, Position>,
void > ;

/// `propose(from, to, stream)` changes `to`, which begins equal to `from`, and returns
/// log q(from | to) - log q(to | from) unless the proposal is symmetric. Positions are Eigen
/// vectors in free coordinates.
template <class P, class Position = Eigen::VectorXd>
concept Proposal =
    SymmetricProposal<P, Position> || std::same_as < detail::ProposeResult<P, Position>,
typename Position::Scalar > ;

/// A proposal on the natural scale, to which the library adds any Jacobian. `draw(from, to,
/// stream)` changes `to`, which begins equal to `from`. Either `log_density(to, from)` gives log
/// q(to | from), or the proposal declares itself symmetric.
template <class P>
concept NaturalProposal = detail::Draws<P> &&
    (detail::HasLogDensity<P> != detail::DeclaredSymmetric<P>);

}  // namespace hastings
