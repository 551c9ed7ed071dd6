// Every particle of one run of a filter with its parent, from which paths are traced back.
#pragma once

#include "hastings/estimators/particles.hpp"

namespace hastings::detail {

class Genealogy {
 public:
  Genealogy(Index times, Index particles, Index dimensions)
      : states_(particles, times * dimensions), ancestors_(particles * times) {}

  /// `ancestors` is null where nothing was observed, and each particle goes on as it is.
  void record(Index t, const Particles& particles, const int* ancestors) {
    for (int i = 0; i < states_.rows(); ++i) {
      for (Index j = 0, k = particles.cols(); j < k; ++j) states_(i, t * k + j) = particles(i, j);
      ancestors_.data()[t * states_.rows() + i] = ancestors != nullptr ? ancestors[i] : i;
    }
  }

  /// Fills times x dimensions with the history of the survivor that a uniform picks. The last
  /// resampling has already chosen survivors by their weights.
  void trace(double uniform, Eigen::MatrixXd& path) const {
    auto i = static_cast<Index>(uniform * static_cast<double>(states_.rows()));
    for (Index t = path.rows() - 1; t >= 0; --t) {
      i = ancestors_.data()[t * states_.rows() + i];
      for (Index j = 0, k = path.cols(); j < k; ++j) path(t, j) = states_(i, t * k + j);
    }
  }

 private:
  Eigen::MatrixXd states_;
  AlignedArray<std::int32_t> ancestors_;
};

}  // namespace hastings::detail
