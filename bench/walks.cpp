// Random walks with a fixed step, in ns per transition per chain, with every draw kept.
#include "timed_walk.hpp"

namespace {

using namespace workloads;

template <class Density, class Start>
void add_both(const std::string& name, Density density, Start start, Walk walk) {
  add_walk(name + "/vectorised", hs::vectorised(density), start, walk)->Arg(1)->Arg(256);
  add_walk(name + "/plain", density, start, walk)->Arg(1)->Arg(256);
}

const bool registered = [] {
  const auto normal = [](const auto& x) { return -x * x / 2; };
  const auto iid = [](const auto& x) { return -x.squaredNorm() / 2; };
  const auto ar = [](const auto& x) {
    return -x[0] * x[0] / 2 -
           (x.template tail<9>() - 0.9 * x.template head<9>()).squaredNorm() * (0.5 / 0.19);
  };
  add_both("normal1", normal, 0.0, {2.4, 1 << 22});
  add_both("ar10", ar, Eigen::Matrix<double, 10, 1>::Zero().eval(), {0.25, 1 << 20});
  add_both("iid100", iid, Eigen::Matrix<double, 100, 1>::Zero().eval(), {0.238, 1 << 17});
  add_walk("pima/glm", pima_glm(), PimaVector::Zero().eval(), {0.09, 1 << 17})->Arg(1);
  add_walk("pima/rows", pima_rows(), PimaVector::Zero().eval(), {0.09, 1 << 17});
  return true;
}();

}  // namespace
