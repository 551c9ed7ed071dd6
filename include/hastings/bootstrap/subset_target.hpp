// A fixed subset as a target, which the shared tuner and sampler can run on.
#pragma once

#include <concepts>

#include "hastings/bootstrap/row_model.hpp"
#include "hastings/model/caller.hpp"

namespace hastings::detail {

/// The value of one chain, which fills every lane, or those of sixteen.
template <RealType Real>
Real narrowed(const Lanes& values) {
  if constexpr (std::same_as<Real, Lanes>) {
    return values;
  } else {
    return lane(values, 0);
  }
}

/// A subset's density, as a target in free coordinates. `Model` is a `RowModel`: as a template
/// parameter, here and elsewhere, it spares programs without rows the compiling of these samplers.
template <class Model>
struct SubsetTarget {
  const Model& model;
  const Subset& subset;
};

template <class Model, RealType Real, class PointShape>
class Caller<SubsetTarget<Model>, Real, PointShape> {
 public:
  Caller(SubsetTarget<Model>& target, Index /*size*/)
      : model_(target.model), subset_(&target.subset) {}

  [[gnu::noinline]] Real operator()(const Vector<Real>& position, const MaskOf<Real>& /*wanted*/) {
    model_.place(position, points_);
    return narrowed<Real>(model_.log_density(points_, *subset_));
  }

 private:
  Model model_;
  const Subset* subset_;
  typename Model::Points points_{};
};

}  // namespace hastings::detail
