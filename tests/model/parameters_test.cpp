// Names, constraints and their Jacobians.
#include "hastings/model/parameters.hpp"

#include "hastings/math/stream.hpp"
#include "support/lanes.hpp"

namespace hs = hastings;

namespace {

const hs::Parameters everything{{"mu", 0},
                                {"tau", 1.0, hs::positive},
                                {"a", 3.0, hs::above(2)},
                                {"b", -3.0, hs::below(-1)},
                                {"p", Eigen::Vector2d{2.5, 4.5}, hs::between(2, 5)},
                                {"m", Eigen::Vector3d{-1, 1, 4}, hs::ordered},
                                {"w", Eigen::Vector3d{0.2, 0.3, 0.5}, hs::simplex}};

Eigen::VectorXd natural_of(const Eigen::VectorXd& free) {
  Eigen::VectorXd natural(everything.size());
  everything.constrain(free, natural);
  return natural;
}

}  // namespace

TEST_CASE("parameters are flattened in declared order") {
  CHECK(everything.names() == std::vector<std::string>{"mu", "tau", "a", "b", "p[1]", "p[2]",
                                                       "m[1]", "m[2]", "m[3]", "w[1]", "w[2]",
                                                       "w[3]"});
  CHECK(everything.free_size() == 11);
  CHECK(everything.index("m") == 6);
  CHECK(natural_of(everything.unconstrain(everything.start())).isApprox(everything.start(), 1e-14));
  CHECK_ERROR("named nu", everything.index("nu"));
}

TEST_CASE("every map can be undone, and has the Jacobian that differences give") {
  hs::Stream<double> stream(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Eigen::VectorXd free = 2 * stream.normals(11);
    Eigen::VectorXd natural(12);
    const double log_jacobian = everything.constrain(free, natural);
    REQUIRE((everything.unconstrain(natural) - free).norm() < 1e-9);
    REQUIRE(std::abs(natural.tail(3).sum() - 1) < 1e-14);
    double by_differences = 0;  // each map is triangular
    for (hs::Index j = 0; j < 11; ++j) {
      const Eigen::VectorXd step = 1e-4 * Eigen::VectorXd::Unit(11, j);
      by_differences +=
          std::log(std::abs(natural_of(free + step)[j] - natural_of(free - step)[j]) / 2e-4);
    }
    REQUIRE(std::abs(log_jacobian - by_differences) < 1e-6);
  }
}

TEST_CASE("lanes are constrained as lone chains are") {
  hs::Parameters all = everything;
  all.add({"long", Eigen::VectorXd::Ones(27), hs::between(0, 3)});
  all.add({"longer", Eigen::VectorXd::Ones(35), hs::positive});
  hs::Stream<hs::Lanes> stream(2);
  const hs::Vector<hs::Lanes> free = 3 * stream.normals(all.free_size());
  hs::Vector<hs::Lanes> natural(all.size());
  const hs::Lanes log_jacobian = all.constrain(free, natural);
  for (int i = 0; i < hs::lane_count; ++i) {
    Eigen::VectorXd alone(all.size());
    testing::check_close(hs::detail::lane(log_jacobian, i),
                         all.constrain(testing::chain_of(free, i), alone));
    CHECK(testing::chain_of(natural, i).isApprox(alone, 1e-13));
  }
}

TEST_CASE("a value that rounds onto its bound is impossible") {
  Eigen::VectorXd natural(12);
  for (const hs::Index j : {1, 2, 3, 4, 7, 9}) {
    for (const double far : {-800, 800}) {
      CAPTURE(j, far);
      CHECK(everything.constrain<double>(far * Eigen::VectorXd::Unit(11, j), natural) ==
            -hs::infinity);
    }
  }
}

TEST_CASE("a bad parameter is refused by name") {
  using P = hs::Parameter;
  CHECK_ERROR("tau starts at 0, but must be positive", P{"tau", 0.0, hs::positive});
  CHECK_ERROR("tau starts at nan, but must be finite", P{"tau", hs::not_a_number, hs::positive});
  CHECK_ERROR("p[2] starts at 1, but must be strictly below 1",
              P{"p", Eigen::Vector2d{0.5, 1}, hs::between(0, 1)});
  CHECK_ERROR("bounds of p are 1 and 0", P{"p", 0.5, hs::between(1, 0)});
  CHECK_ERROR("bounds of p are nan", P{"p", 0.5, hs::above(hs::not_a_number)});
  CHECK_ERROR("too far apart", P{"p", 0.5, hs::between(-1e308, 1e308)});
  CHECK_ERROR("m[2] starts at 0, but must be above m[1]",
              P{"m", Eigen::Vector2d::Zero(), hs::ordered});
  CHECK_ERROR("sum of 1.1", P{"w", Eigen::Vector2d{0.5, 0.6}, hs::simplex});
  CHECK_ERROR("at least two", P{"w", 1.0, hs::simplex});
  CHECK_ERROR("z is an empty vector", P{"z", Eigen::VectorXd()});
  CHECK_ERROR("empty name", P{"", 1.0});
  CHECK_ERROR("named mu", hs::Parameters{{"mu", 0.0}, {"mu", 1.0}});
}
