// Reads the plain CSV files of the tests: a header, no commas inside cells, and # for comments.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <hastings/math/eigen.hpp>

namespace testing {

/// A cell as a number. "NA" and an empty cell are NaN.
inline double to_number(const std::string& cell) {
  if (cell.empty() || cell == "NA") return hastings::not_a_number;
  char* end = nullptr;
  const double value = std::strtod(cell.c_str(), &end);
  if (*end != '\0') throw std::runtime_error("csv: \"" + cell + "\" is not a number");
  return value;
}

struct Csv {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;

  std::size_t index_of(const std::string& name) const {
    const auto found = std::find(header.begin(), header.end(), name);
    if (found == header.end()) throw std::runtime_error("csv: no column is named " + name);
    return static_cast<std::size_t>(found - header.begin());
  }

  const std::string& cell(std::size_t row, const std::string& name) const {
    return rows.at(row).at(index_of(name));
  }

  double number(std::size_t row, const std::string& name) const {
    return to_number(cell(row, name));
  }

  Eigen::VectorXd column(const std::string& name) const {
    const std::size_t index = index_of(name);
    Eigen::VectorXd values(rows.size());
    Eigen::Index i = 0;
    for (const auto& row : rows) values[i++] = to_number(row[index]);
    return values;
  }

  /// Every cell as a number.
  Eigen::MatrixXd matrix() const {
    Eigen::MatrixXd values(rows.size(), header.size());
    Eigen::Index i = 0;
    for (const auto& row : rows) {
      Eigen::Index j = 0;
      for (const std::string& text : row) values(i, j++) = to_number(text);
      ++i;
    }
    return values;
  }
};

inline Csv read_csv(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("csv: cannot open " + path);
  Csv csv;
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line[0] == '#') continue;
    std::vector<std::string> cells(1);
    for (const char letter : line) {
      if (letter == ',') {
        cells.emplace_back();
      } else if (letter != '"' && letter != '\r') {
        cells.back() += letter;
      }
    }
    if (csv.header.empty()) {
      csv.header = std::move(cells);
    } else if (cells.size() == csv.header.size()) {
      csv.rows.push_back(std::move(cells));
    } else {
      throw std::runtime_error("csv: a row of " + path + " doesn't match its header");
    }
  }
  return csv;
}

}  // namespace testing
