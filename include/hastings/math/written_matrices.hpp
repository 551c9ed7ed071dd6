// Where matrices of doubles lie among an archive's bytes. A start or a covariance that a program
// computes may differ in its last bits from one build to the next, and is still the same setting.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace hastings::detail {

class WrittenMatrices {
 public:
  [[gnu::noinline]] void add(std::size_t first_byte, std::size_t count) {
    places_.push_back({first_byte, count});
  }

  /// Those of another archive, whose bytes have been copied to this offset.
  void add_all(const WrittenMatrices& others, std::size_t offset) {
    for (const Place& place : others.places_) add(offset + place.first_byte, place.count);
  }

  /// Whether `saved` is the same as the bytes that were `written`, apart from rounding.
  [[nodiscard]] bool match(std::string saved, std::string_view written) const {
    if (saved.size() != written.size()) return false;
    for (const auto& [first_byte, count] : places_) {
      char* const theirs = saved.data() + first_byte;
      const char* const ours = written.data() + first_byte;
      double largest = 0;
      for (std::size_t i = 0; i < count; ++i) {
        if (std::isfinite(at(ours, i))) largest = std::fmax(largest, std::abs(at(ours, i)));
      }
      for (std::size_t i = 0; i < count; ++i) {
        // What is left of a cancellation is as uncertain as the terms were.
        const double rounding = 1e-10 * std::abs(at(ours, i)) + 1e-13 * largest;
        if (std::abs(at(theirs, i) - at(ours, i)) < rounding) {
          std::memcpy(theirs + i * sizeof(double), ours + i * sizeof(double), sizeof(double));
        }
      }
    }
    return saved == written;
  }

 private:
  struct Place {
    std::size_t first_byte;
    std::size_t count;
  };

  static double at(const char* bytes, std::size_t i) {
    double value = 0;
    std::memcpy(&value, bytes + i * sizeof value, sizeof value);
    return value;
  }

  std::vector<Place> places_;
};

}  // namespace hastings::detail
