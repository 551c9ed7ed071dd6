// Each model of a concept that lacks something gets a short message that says what.
#include "hastings/sample.hpp"

namespace hs = hastings;

struct NoCorrection {
  void propose(const auto& from, auto& to, auto& /*stream*/) const { to = from; }
};

struct NoInit {};

struct NoCurrent {
  int init(auto& /*scorer*/, const auto& /*point*/) const { return 0; }
};

struct NoStep {
  template <class Point>
  hs::MetropolisState<Point> init(auto& /*scorer*/, const Point& point) const {
    return {point, point};
  }
};

int main() {
  [[maybe_unused]] const auto normal = [](double x) { return -x * x / 2; };
#if CASE == 1  // expect: must return its Hastings correction
  const hs::Metropolis kernel{NoCorrection{}};
#endif
#if CASE == 2  // expect: a proposal needs a const member propose
  const hs::Metropolis kernel{NoInit{}};
#endif
#if CASE == 3  // expect: a kernel needs a const member init
  hs::sample(normal, 0.0, NoInit{});
#endif
#if CASE == 4  // expect: needs a member named current
  hs::sample(normal, 0.0, NoCurrent{});
#endif
#if CASE == 5  // expect: a kernel needs a const member step
  hs::sample(normal, 0.0, NoStep{});
#endif
#if CASE == 6  // expect: this is a proposal, not a kernel
  hs::sample(normal, 0.0, hs::RandomWalk{});
#endif
#if CASE == 7  // expect: return its log density
  hs::sample([](double) {}, 0.0);
#endif
#if CASE == 8  // expect: a vectorised one must take const auto
  hs::sample(hs::vectorised(normal), 0.0);
#endif
#if CASE == 9  // expect: the start must be a double
  hs::sample(normal, Eigen::RowVector2d{0, 0});
#endif
#if CASE == 10  // expect: hs::select(condition, a, b)
  hs::sample(hs::vectorised([](auto x) { return x > 0 ? -x : x; }), 0.0);
#endif
#if CASE == 11  // expect: hs::zero_like(x)
  const auto sum = [](auto x) {
    auto lp = 0.0;
    lp += x;
    return lp;
  };
  hs::sample(hs::vectorised(sum), 0.0);
#endif
#if CASE == 12  // expect: auto_not_double
  hs::sample(hs::vectorised([](auto x) { return static_cast<double>(x); }), 0.0);
#endif
}
