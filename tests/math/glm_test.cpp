// GLM likelihoods against sums over their rows.
#include "hastings/math/glm.hpp"

#include <vector>

#include "hastings/math/densities.hpp"
#include "support/lanes.hpp"

namespace {

namespace hs = hastings;
using hs::Index;
using hs::Lanes;
using hs::detail::lane;
using testing::chain_of;
using testing::check_close;

/// Irregular data without a pattern that a wrong index could match.
struct Data {
  Eigen::MatrixXd X;
  Eigen::VectorXd reals;
  Eigen::VectorXi flags, counts;
  hs::Vector<Lanes> b;

  Data(Index rows, Index columns)
      : X(rows, columns), reals(rows), flags(rows), counts(rows), b(columns) {
    double k = 0;
    const auto next = [&](int /*lane*/ = 0) { return std::sin(hs::square(++k)); };
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) X(i, j) = next();
      reals[i] = 3 * next();
      flags[i] = next() > 0.2 ? 1 : 0;
      counts[i] = static_cast<int>(std::exp((i < 32 ? 4 : 7) * next()));
    }
    for (Lanes& coefficient : b) coefficient = testing::lanes_of(next) / std::sqrt(columns);
  }
};

/// Checks `glm` on lanes and on doubles against the sum of `row(i, eta)`.
template <class Glm, class Row>
void check_rows(const Data& data, Glm glm, Row row, int chains = hs::lane_count) {
  const Lanes together = glm(data.b);
  for (int c = 0; c < chains; ++c) {
    const Eigen::VectorXd b = chain_of(data.b, c);
    long double sum = 0;
    const Eigen::VectorXd eta = data.X * b;
    for (Index i = 0; i < eta.size(); ++i) sum += row(i, eta[i]);
    check_close(lane(together, c), static_cast<double>(sum));
    check_close(glm(b), static_cast<double>(sum));
  }
}

void check_families(const Data& d, int chains = hs::lane_count) {
  CAPTURE(d.X.rows(), d.X.cols());
  check_rows(
      d, [&](const auto& b) { return hs::normal_id_glm_lpdf(d.reals, d.X, b, 1.5); },
      [&](Index i, double eta) { return hs::normal_lpdf(d.reals[i], eta, 1.5); }, chains);
  check_rows(
      d, [&](const auto& b) { return hs::bernoulli_logit_glm_lpmf(d.flags, d.X, b); },
      [&](Index i, double eta) { return hs::bernoulli_logit_lpmf(d.flags[i], eta); }, chains);
  check_rows(
      d, [&](const auto& b) { return hs::poisson_log_glm_lpmf(d.counts, d.X, b); },
      [&](Index i, double eta) { return hs::poisson_log_lpmf(d.counts[i], eta); }, chains);
}

}  // namespace

TEST_CASE("a GLM is the sum of its rows, whatever its shape") {
  for (const Index rows : {0, 1, 3, 15, 16, 17, 32, 35, 67, 512, 533, 1001}) {
    for (const Index columns : {0, 1, 5}) check_families(Data(rows, columns));
  }
}

TEST_CASE("a GLM is right for a few chains whose last fills the spare lanes") {
  for (int chains = 1; chains <= 9; ++chains) {
    CAPTURE(chains);
    Data d(83, 3);
    const Lanes alpha = testing::lanes_of([&](int i) { return 0.1 * std::min(i, chains); });
    for (Lanes& b : d.b)
      b = testing::lanes_of([&](int i) { return lane(b, std::min(i, chains - 1)); });
    check_families(d);
    const Lanes together = hs::poisson_log_glm_lpmf(d.counts, d.X, alpha, d.b);
    for (int i = 0; i < hs::lane_count; ++i) {
      check_close(lane(together, i),
                  hs::poisson_log_glm_lpmf(d.counts, d.X, lane(alpha, i), chain_of(d.b, i)));
    }
  }
}

TEST_CASE("a GLM reads a row-major X of any width") {
  for (const Index rows : {7, 16, 149}) {
    for (Index columns = 1; columns <= 9; ++columns) {
      CAPTURE(rows, columns);
      const Data d(rows, columns);
      Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> padded(rows,
                                                                                    columns + 2);
      padded.setConstant(hs::not_a_number);
      padded.middleCols(1, columns) = d.X;
      const auto X = padded.middleCols(1, columns);
      check_rows(
          d, [&](const auto& b) { return hs::poisson_log_glm_lpmf(d.counts, X, d.reals, b); },
          [&](Index i, double eta) { return hs::poisson_log_lpmf(d.counts[i], d.reals[i] + eta); },
          1);
    }
  }
}

TEST_CASE("a Poisson GLM has the factorials of counts of any size") {
  const Data d(37, 2);
  for (const double largest : {15.0, 16.0, 255.0, 256.0, 1e6, 0x1p52 + 2, 1e300}) {
    for (const Index row : {0, 36}) {
      CAPTURE(largest, row);
      Eigen::VectorXd y = d.flags.cast<double>() * 3;
      y[row] = largest;
      y.segment(1, 3) << 15, std::fmin(16, largest), std::fmin(17, largest);
      check_rows(
          d, [&](const auto& b) { return hs::poisson_log_glm_lpmf(y, d.X, b); },
          [&](Index i, double eta) { return hs::poisson_log_lpmf(y[i], eta); }, 1);
    }
  }
}

TEST_CASE("the unnormalised Poisson GLM lacks only the factorials") {
  const Data d(67, 3);
  const auto term = [&](Index i, double eta) { return d.counts[i] * eta - std::exp(eta); };
  check_rows(
      d, [&](const auto& b) { return hs::poisson_log_glm_lupmf(d.counts, d.X, b); }, term);
  check_rows(
      d, [&](const auto& b) { return hs::poisson_log_glm_lupmf(d.counts, d.X, 0.5, b); },
      [&](Index i, double eta) { return term(i, eta + 0.5); });
}

TEST_CASE("no wrong outcome passes a GLM's quick checks") {
  const Data d(37, 2);
  const Eigen::VectorXd b = chain_of(d.b, 0);
  for (const Index row : {0, 36}) {
    Eigen::VectorXd y = d.flags.cast<double>();
    for (const double wrong : {-1.0, -1e-300, 1e-300, 0.5, 1 + 0x1p-52, 300.5, -0x1p52, -0x1p53,
                               hs::infinity, -hs::infinity, hs::not_a_number}) {
      CAPTURE(row, wrong);
      y[row] = wrong;
      CHECK_ERROR("must be 0 or 1", hs::bernoulli_logit_glm_lpmf(y, d.X, b));
      CHECK_ERROR("must be a count", hs::poisson_log_glm_lpmf(y, d.X, b));
      CHECK_ERROR("must be a count", hs::poisson_log_glm_lupmf(y, d.X, b));
      if (!std::isfinite(wrong))
        CHECK_ERROR("must be finite", hs::normal_id_glm_lpdf(y, d.X, b, 1));
    }
  }
}

TEST_CASE("a GLM stays precise on a million rows") {
  Data data(1'000'003, 1);
  check_families(data, 1);
  data.b.setZero();  // each row doubles the running product
  check_families(data, 1);
}

TEST_CASE("a GLM is right for huge, infinite and undefined predictors") {
  for (const double size : {30.0, 1000.0, 1e300, hs::infinity, -hs::infinity, hs::not_a_number}) {
    CAPTURE(size);
    for (const Index rows : {1, 2, 40}) {
      Data data(rows, 1);
      lane(data.b[0], 1) = size;
      check_families(data);
    }
  }
}

TEST_CASE("a GLM takes intercepts, offsets, expressions and any layout") {
  const Data d(53, 140);
  const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_row = d.X;
  Eigen::MatrixXd padded = Eigen::MatrixXd::Ones(60, 150);
  padded.block(3, 2, 53, 140) = d.X;
  const std::vector<bool> flags(d.flags.begin(), d.flags.end());
  const std::vector<double> counts(d.counts.begin(), d.counts.end());

  check_rows(
      d, [&](const auto& b) { return hs::bernoulli_logit_glm_lpmf(flags, by_row, 0.5, 2 * b); },
      [&](Index i, double eta) { return hs::bernoulli_logit_lpmf(d.flags[i], 0.5 + 2 * eta); });
  check_rows(
      d,
      [&](const auto& b) {
        return hs::poisson_log_glm_lpmf(counts, padded.block(3, 2, 53, 140), d.reals, b.head(140));
      },
      [&](Index i, double eta) { return hs::poisson_log_lpmf(counts[i], d.reals[i] + eta); });

  const Eigen::VectorXd plain = chain_of(d.b, 0);
  check_close(lane(hs::normal_id_glm_lpdf(d.reals, d.X, d.b[0], plain, 2 + d.b[1]), 0),
              hs::normal_lpdf(d.reals, (d.X * plain).array() + plain[0], 2 + plain[1]));
}

TEST_CASE("a GLM names what is wrong with its data") {
  Data d(40, 3);
  CHECK(std::isnan(lane(hs::normal_id_glm_lpdf(d.reals, d.X, d.b, -1), 0)));
  CHECK_ERROR("the length of y (39) differs from the number of rows of X (40)",
              hs::bernoulli_logit_glm_lpmf(d.flags.head(39).eval(), d.X, d.b));
  CHECK_ERROR("coefficients (2) differs from the number of columns of X (3)",
              hs::bernoulli_logit_glm_lpmf(d.flags, d.X, hs::Vector<Lanes>(d.b.head(2))));
  CHECK_ERROR("the length of alpha (2)",
              hs::bernoulli_logit_glm_lpmf(d.flags, d.X, Eigen::Vector2d::Ones(), d.b));
  d.flags[39] = 2;
  CHECK_ERROR("y[39] is 2, but must be 0 or 1", hs::bernoulli_logit_glm_lpmf(d.flags, d.X, d.b));
  d.counts[7] = -1;
  CHECK_ERROR("y[7] is -1, but must be a count", hs::poisson_log_glm_lpmf(d.counts, d.X, d.b));
  d.reals[0] = hs::not_a_number;
  CHECK_ERROR("y[0] is nan, but must be finite", hs::normal_id_glm_lpdf(d.reals, d.X, d.b, 1));
}
