#include "hastings/math/spans.hpp"

#include <cmath>

#include "hastings/math/stream.hpp"
#include "hastings/math/triangular.hpp"
#include "support/catch.hpp"

namespace spans_test {

namespace hs = hastings;
namespace spans = hs::detail::spans;

TEST_CASE("Arithmetic on spans agrees with Eigen's at every length") {
  hs::Stream<double> stream(1);
  for (hs::Index n = 1; n < 70; ++n) {
    const Eigen::VectorXd a = stream.normals(n);
    const Eigen::VectorXd b = stream.normals(n);
    CHECK(std::abs(spans::dot(spans::all(a), spans::all(b)) - a.dot(b)) < 1e-12);
    CHECK(std::abs(spans::mean(spans::all(a)) - a.mean()) < 1e-12);
    CHECK(std::abs(spans::scatter(spans::all(a)) - (a.array() - a.mean()).square().sum()) < 1e-12);
    CHECK(spans::range(spans::all(a)).least == a.minCoeff());
    CHECK(spans::range(spans::all(a)).greatest == a.maxCoeff());

    Eigen::VectorXd y = a;
    spans::add_scaled(spans::all(y), 3, spans::all(b));
    spans::scale(spans::all(y), 0.5);
    const Eigen::VectorXd exact = (a + 3 * b) / 2;
    CHECK(std::abs(spans::centre(spans::all(y)) - exact.mean()) < 1e-12);
    CHECK((y.array() + exact.mean() - exact.array()).abs().maxCoeff() < 1e-12);

    const Eigen::VectorXd equal = spans::filled(n, 0.1);
    CHECK(spans::scatter(spans::all(equal)) == 0);
  }
}

TEST_CASE("Triangular matrices multiply, invert and solve for many rows") {
  hs::Stream<double> stream(2);
  for (const hs::Index d : {1, 3, 4, 9}) {
    const Eigen::MatrixXd root = stream.normals(d * 40).reshaped(d, 40);
    const Eigen::MatrixXd covariance = root.lazyProduct(root.transpose()) / 40;
    const Eigen::MatrixXd lower = hs::detail::cholesky(covariance).value();
    CHECK(lower.lazyProduct(lower.transpose()).isApprox(covariance));

    const auto factor = hs::detail::Triangular::from_lower(lower);
    const auto identity = factor * factor.inverse();
    for (hs::Index i = 0; i < d; ++i) {
      for (hs::Index j = 0; j <= i; ++j) CHECK(std::abs(identity(i, j) - (i == j ? 1 : 0)) < 1e-12);
    }

    const Eigen::MatrixXd rows = stream.normals(600 * d).reshaped(600, d);
    Eigen::MatrixXd solved = rows;
    factor.solve_rows(solved);
    CHECK(solved.lazyProduct(lower.transpose()).isApprox(rows));
  }
}

}  // namespace spans_test
