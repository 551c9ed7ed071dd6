// An independence proposal: a multivariate Student-t that stands in for the whole target.
#pragma once

#include <utility>

#include "hastings/math/elementary.hpp"
#include "hastings/math/stream.hpp"
#include "hastings/math/triangular.hpp"

namespace hastings::detail {

class StudentJump {
 public:
  static constexpr bool vectorised = true;
  static constexpr bool sets_every_coordinate = true;

  StudentJump() = default;

  /// The degrees of freedom are even, so that their chi-square is a short sum of exponentials.
  StudentJump(Eigen::VectorXd centre, Triangular factor, int degrees)
      : centre_(std::move(centre)),
        factor_(std::move(factor)),
        inverse_(factor_.inverse()),
        degrees_(degrees) {}

  template <RealType Real, int Size>
  Real propose(const Vector<Real, Size>& from, Vector<Real, Size>& to, Stream<Real>& stream) const {
    const Eigen::Map<const Vector<double, Size>> centre(centre_.data(), centre_.size());
    for (Index j = 0; j < from.size(); ++j) to[j] = from[j] - centre_[j];
    const Real distance_from = inverse_.squared_norm_of_product(to);

    Real half_chi_square = 1e-30;  // an exponential can be exactly 0
    for (int i = 0; i < degrees_; i += 2) half_chi_square += stream.exponential();
    const Real variance = 0.5 * degrees_ / half_chi_square;
    const auto z = stream.template normals<Size>(from.size());
    factor_.affine(centre, hastings::sqrt(variance), z, to);
    const Real distance_to = variance * squared_length(z);

    const double power = 0.5 * static_cast<double>(degrees_ + from.size());
    return power * hastings::log((degrees_ + distance_to) / (degrees_ + distance_from));
  }

  /// Zero until it has been fitted.
  [[nodiscard]] Index size() const { return centre_.size(); }

  void persist(Archive& archive) {
    archive(centre_, factor_, inverse_, degrees_);
    archive.require(factor_.size() == size() && inverse_.size() == size() && degrees_ <= 1000,
                    "a jump has the wrong size");
  }

 private:
  Eigen::VectorXd centre_;
  Triangular factor_;
  Triangular inverse_;
  int degrees_ = 8;
};

}  // namespace hastings::detail
