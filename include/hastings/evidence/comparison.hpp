// Bayes factors and posterior model probabilities, with their errors.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "hastings/evidence/result.hpp"

namespace hastings {

/// The log of the ratio of two evidences, and its standard error.
struct BayesFactor {
  double log_value;
  double std_error;

  [[nodiscard]] double value() const { return std::exp(log_value); }

  friend std::ostream& operator<<(std::ostream& out, const BayesFactor& factor) {
    const std::string text =
        detail::message("Bayes factor ", detail::significant_text(factor.value(), 3), " (log ",
                        detail::with_error_text(factor.log_value, factor.std_error), ")\n");
    return out.write(text.data(), std::ssize(text));
  }
};

/// How much the data favour the first model over the second. The estimates must be reliable, and
/// are taken to be independent.
inline BayesFactor bayes_factor(const Evidence& first, const Evidence& second) {
  first.require_reliable("the first model's evidence");
  second.require_reliable("the second model's evidence");
  return {first.log_z() - second.log_z(), std::hypot(first.std_error(), second.std_error())};
}

/// A model to compare. The prior weights need not sum to one.
struct Candidate {
  std::string name;
  Evidence evidence;
  double prior_weight = 1;
};

struct ComparisonRow : Candidate {
  /// Against the model with the largest evidence.
  BayesFactor bayes_factor = {0, 0};
  /// The posterior probability of the model, and its standard error.
  double probability = 0;
  double probability_error = 0;
};

namespace detail {

template <class Model, class Row>
class Comparison {
 public:
  Comparison(std::initializer_list<Model> models) : Comparison(std::vector<Model>(models)) {}

  explicit Comparison(const std::vector<Model>& models) {
    if (models.empty()) fail("a comparison needs at least one model");
    for (const Model& model : models) add(model);
    const Row* best = rows_.data();
    for (const Row& row : rows_) {
      if (row.evidence.log_z() > best->evidence.log_z()) best = &row;
    }
    double total = 0;
    for (Row& row : rows_) {
      if (&row != best) row.bayes_factor = bayes_factor(row.evidence, best->evidence);
      total += row.probability = row.prior_weight * row.bayes_factor.value();
    }
    for (Row& row : rows_) row.probability /= total;
    for (Row& row : rows_) row.probability_error = error_of(row);
  }

  [[nodiscard]] std::vector<Row> rows() const { return rows_; }

  [[nodiscard]] Row operator[](std::string_view name) const {
    for (const Row& row : rows_) {
      if (row.name == name) return row;
    }
    fail<std::out_of_range>("the comparison has no model named ", name);
  }

  friend std::ostream& operator<<(std::ostream& out, const Comparison& comparison) {
    std::vector<std::string> cells{"model", "log Z", "log Bayes factor", "probability"};
    for (const Row& row : comparison.rows_) {
      cells.push_back(row.name);
      cells.push_back(with_error_text(row.evidence.log_z(), row.evidence.std_error()));
      cells.push_back(with_error_text(row.bayes_factor.log_value, row.bayes_factor.std_error));
      cells.push_back(with_error_text(row.probability, row.probability_error));
    }
    const std::string text = table_text(cells, 4);
    return out.write(text.data(), std::ssize(text));
  }

 private:
  void add(const Model& model) {
    model.evidence.require_reliable("the evidence of " + model.name);
    if (!(model.prior_weight > 0 && model.prior_weight < infinity)) {
      fail("the prior weight of ", model.name, " is ", model.prior_weight,
           ", but must be positive and finite");
    }
    for (const Row& row : rows_) {
      if (row.name == model.name) fail("two models are named ", model.name);
    }
    rows_.push_back({model});
  }

  /// The delta method: p[i] changes with log Z[j] at the rate p[i] ((i == j) - p[j]).
  [[nodiscard]] double error_of(const Row& row) const {
    double others = 0;
    double error = 0;
    for (const Row& other : rows_) {
      if (&other == &row) continue;
      others += other.probability;
      error = std::hypot(error, other.probability * other.evidence.std_error());
    }
    return row.probability * std::hypot(error, others * row.evidence.std_error());
  }

  std::vector<Row> rows_;
};

}  // namespace detail

/// Models of the same data, in the order given. Throws if an evidence is not reliable.
using Comparison = detail::Comparison<Candidate, ComparisonRow>;

}  // namespace hastings
