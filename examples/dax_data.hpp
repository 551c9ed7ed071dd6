// Daily log returns of the DAX in percent, as bench/peers/README.md describes them.
#pragma once

#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

inline std::vector<double> read_dax() {
  const std::string path = HASTINGS_SOURCE_DIR "/bench/peers/dax.csv";
  std::ifstream file(path);
  std::string header;
  std::getline(file, header);
  std::vector<double> returns;
  for (double value = 0; file >> value;) returns.push_back(value);
  if (returns.empty() || !file.eof()) throw std::runtime_error("cannot read " + path);
  return returns;
}
