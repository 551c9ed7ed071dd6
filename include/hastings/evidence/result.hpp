// An estimate of the evidence, with its verdict.
#pragma once

#include <cmath>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "hastings/diagnostics/text.hpp"
#include "hastings/math/message.hpp"

namespace hastings {
namespace detail {

/// Beyond this error in log Z, a few terms carry the average and the error is itself a guess.
inline constexpr double largest_trusted_error = 0.25;

/// What an estimator found. Each doubt is a sentence, and any doubt makes the estimate unreliable.
struct LogEstimate {
  double value = not_a_number;
  double error = not_a_number;
  std::vector<std::string> doubts = {};
  double pareto_k = not_a_number;

  template <class... Parts>
  void doubt(const Parts&... parts) {
    doubts.push_back(message(parts...));
  }

  void share_doubts(const std::vector<std::string>& others) {
    for (const std::string& other : others) doubts.push_back(other);
  }
};

/// "-2.3979 +/- 0.0012", or what can be said of a value without an error.
inline std::string with_error_text(double value, double error) {
  if (!std::isfinite(value)) return "undefined";
  if (!(error > 0 && error < infinity)) return fixed_text(value, 4);
  const int place = leading_place(error) - 1;
  return rounded_text(value, place) + " +/- " + rounded_text(error, place);
}

}  // namespace detail

/// An estimate of log Z that knows whether it can be trusted.
class Evidence {
 public:
  Evidence(std::string method, detail::LogEstimate estimate)
      : method_(std::move(method)), estimate_(std::move(estimate)) {
    if (reliable() && !(std::isfinite(estimate_.value) && std::isfinite(estimate_.error))) {
      estimate_.doubt("The estimate or its error is not finite.");
    }
  }

  /// Throws `std::runtime_error`, giving the reasons, unless the estimate is reliable.
  [[nodiscard]] double log_z() const {
    require_reliable("this estimate of log Z");
    return estimate_.value;
  }

  /// The estimate, whatever the verdict. NaN if none could be made.
  [[nodiscard]] double unchecked_log_z() const { return estimate_.value; }

  /// The standard error of log Z, which allows for autocorrelation and for the prior's integral.
  [[nodiscard]] double std_error() const { return estimate_.error; }

  [[nodiscard]] bool reliable() const { return estimate_.doubts.empty(); }

  /// One sentence for each reason not to trust the estimate.
  [[nodiscard]] std::vector<std::string> reasons() const { return estimate_.doubts; }

  /// The tail shape of the averaged terms. NaN for bridge sampling, whose terms are bounded.
  [[nodiscard]] double pareto_k() const { return estimate_.pareto_k; }

  [[nodiscard]] std::string method() const { return method_; }

  /// Throws as `log_z` does, and calls the estimate `subject`.
  void require_reliable(const std::string& subject) const {
    if (reliable()) return;
    std::string text;
    for (const std::string& reason : estimate_.doubts) text += " " + reason;
    detail::fail<std::runtime_error>(subject, " (", method_, ") is not reliable.", text);
  }

  friend std::ostream& operator<<(std::ostream& out, const Evidence& z) {
    std::string text = detail::message(
        z.reliable() ? "" : "NOT RELIABLE: ", "log Z = ",
        detail::with_error_text(z.unchecked_log_z(), z.std_error()), " (", z.method_,
        std::isfinite(z.pareto_k()) ? ", Pareto k " + detail::fixed_text(z.pareto_k(), 2) : "",
        ")\n");
    for (const std::string& reason : z.estimate_.doubts)
      text += detail::wrapped_text("- " + reason);
    return out.write(text.data(), std::ssize(text));
  }

 private:
  std::string method_;
  detail::LogEstimate estimate_;
};

}  // namespace hastings
