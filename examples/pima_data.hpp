// The Pima diabetes table of R's MASS package, as bench/peers/README.md describes it.
#pragma once

#include <fstream>
#include <hastings/hastings.hpp>
#include <stdexcept>
#include <string>

struct PimaData {
  Eigen::VectorXd y;  // 1 for diabetes
  Eigen::MatrixXd X;  // an intercept, and seven standardised measurements
};

inline PimaData read_pima() {
  const std::string path = HASTINGS_SOURCE_DIR "/bench/peers/pima.csv";
  std::ifstream file(path);
  std::string header;
  std::getline(file, header);
  Eigen::MatrixXd table(532, 8);
  for (double& cell : table.reshaped<Eigen::RowMajor>()) {
    if (!(file >> cell)) throw std::runtime_error("cannot read " + path);
    file.ignore();
  }
  PimaData data{table.col(0), table};
  data.X.col(0).setOnes();
  return data;
}
