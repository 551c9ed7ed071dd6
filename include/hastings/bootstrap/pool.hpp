// Draws from subsets, and how they become the draws of a fit.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "hastings/bootstrap/subset_chains.hpp"
#include "hastings/run/fit.hpp"

namespace hastings::detail {

/// In free coordinates, with columns ordered as in a `Stretch`.
struct Pool {
  Eigen::MatrixXd raw;
  Eigen::VectorXd centre;
  /// The draws around the centre, rescaled to the width that the method claims.
  Eigen::MatrixXd spread;
  /// Where that is wider than the posterior on purpose, draws of the posterior's width.
  std::optional<Eigen::MatrixXd> posterior_spread = {};
  /// The largest R-hat among chains of one bag.
  double rhat_within = 1;
  StepTally tally = {};

  [[nodiscard]] const Eigen::MatrixXd& as_wide_as_posterior() const {
    return posterior_spread ? *posterior_spread : spread;
  }
};

/// A factor of the covariance of centred columns, unless that is singular.
template <class Matrix>
std::optional<Triangular> factor_of(const Matrix& columns) {
  const auto lower = cholesky(mean_products(Matrix(columns.transpose()), true));
  return lower ? std::optional(Triangular::from_lower(*lower)) : std::nullopt;
}

/// The map centre + stretch x, from a pool's spread to posterior draws.
struct Placement {
  Eigen::VectorXd centre;
  Triangular stretch;

  explicit Placement(const Eigen::VectorXd& at)
      : centre(at), stretch(Triangular::from_diagonal(spans::filled(at.size(), 1))) {}
};

/// `draws` evenly spaced iterations of the columns, placed and put on the natural scale.
template <class Matrix>
Matrix natural_draws(const Parameters& parameters, const Matrix& columns,
                     const Placement& placement, Index chains, Index draws) {
  const Index iterations = columns.cols() / chains;
  Matrix result(parameters.size(), draws * chains);
  Eigen::VectorXd offset;
  Eigen::VectorXd free(columns.rows());
  Eigen::VectorXd natural(parameters.size());
  for (Index i = 0; i < result.cols(); ++i) {
    offset = columns.col(i / chains * iterations / draws * chains + i % chains);
    placement.stretch.affine(placement.centre, 1.0, offset, free);
    parameters.constrain(free, natural);
    result.col(i) = natural;
  }
  return result;
}

/// One row for each column, chain after chain.
inline Eigen::MatrixXd by_chain(const Eigen::MatrixXd& columns, Index chains) {
  const Index draws = columns.cols() / chains;
  Eigen::MatrixXd rows(columns.cols(), columns.rows());
  for (Index j = 0; j < columns.rows(); ++j) {
    for (Index i = 0; i < columns.cols(); ++i)
      rows(i % chains * draws + i / chains, j) = columns(j, i);
  }
  return rows;
}

template <class Matrix>
std::shared_ptr<DrawStore> store_of(const Matrix& columns, Index chains) {
  DrawBlock block;
  for (Index first = 0; first < chains; first += lane_count) {
    block.add_group(static_cast<int>((std::min)(Index{lane_count}, chains - first)));
  }
  block.reset(columns.rows(), columns.cols() / chains);
  Eigen::MatrixXd values;
  for (const MoveLog& log : block.logs()) {
    MoveLog::Writer writer(block.log(log.first_chain() / lane_count));
    for (Index t = 0; t < block.draws(); ++t) {
      values = columns.middleCols(t * chains + log.first_chain(), log.chains());
      writer.begin(log.all_chains());
      writer.add_all(values);
    }
  }
  auto store = std::make_shared<DrawStore>(chains, columns.rows());
  store->append(std::move(block));
  return store;
}

}  // namespace hastings::detail
