// The two Pima regressions that are a standard benchmark for evidence estimators.
#pragma once

#include "pima_data.hpp"

/// An intercept, pregnancies, glucose, BMI and pedigree, and perhaps age.
inline Eigen::MatrixXd pima_design(const PimaData& data, bool with_age) {
  constexpr int columns[] = {0, 1, 2, 5, 6, 7};
  Eigen::MatrixXd X(data.X.rows(), with_age ? 6 : 5);
  for (int j = 0; j < X.cols(); ++j) X.col(j) = data.X.col(columns[j]);
  return X;
}
