// The processes that share a run. mpi.hpp provides them; nothing else knows of MPI.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "hastings/math/message.hpp"

namespace hastings {

namespace detail {

/// Unwinds a run that was asked to stop before it had any draws.
struct Stopped {};

/// What another rank threw. Every rank already knows of it.
struct RankError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The same for `Stopped`.
struct RankStopped : Stopped {};

}  // namespace detail

/// All communication is one collective call, and a rank that fails makes that call too. So
/// whatever the others are waiting for, they hear of the failure instead of hanging. The members
/// are all virtual so that only a program that has ranks compiles them.
class Ranks {
 public:
  virtual ~Ranks() = default;

  /// This process, from 0.
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Every rank's bytes, in order of rank. It throws if any rank has called `abandon` instead.
  virtual std::vector<std::string> exchange(std::string mine) {
    mine += is_well;
    std::vector<std::string> all = gather(mine);
    bool has_stopped = false;
    for (std::size_t r = 0; r < all.size(); ++r) {
      const char status = all[r].back();
      all[r].pop_back();
      if (status == has_failed) detail::fail<detail::RankError>("on rank ", r, ": ", all[r]);
      has_stopped = has_stopped || status == is_stopping;
    }
    if (has_stopped) throw detail::RankStopped{};
    return all;
  }

  /// Ends the others' run with this error or, if it is empty, as if they had been asked to stop.
  virtual void abandon(std::string_view error) {
    gather(detail::message(error, std::string_view(error.empty() ? &is_stopping : &has_failed, 1)));
  }

  /// The least of all ranks' numbers.
  virtual std::int64_t least(std::int64_t mine) {
    for (const std::string& bytes : exchange({reinterpret_cast<const char*>(&mine), sizeof mine})) {
      std::int64_t theirs = 0;
      bytes.copy(reinterpret_cast<char*>(&theirs), sizeof theirs);
      if (theirs < mine) mine = theirs;
    }
    return mine;
  }

  /// Adds the values over all ranks, in place and in order of rank, so that each gets the same
  /// bits. `key` says what was evaluated, and has to be the same everywhere.
  virtual void sum(std::span<double> values, std::uint32_t key) {
    std::string mine(reinterpret_cast<const char*>(values.data()), values.size_bytes());
    mine.append(reinterpret_cast<const char*>(&key), sizeof key);
    for (double& value : values) value = 0;
    for (const std::string& theirs : exchange(mine)) {
      if (theirs.size() != mine.size() || !theirs.ends_with(mine.substr(values.size_bytes()))) {
        detail::fail<detail::RankError>(
            "the ranks are evaluating different points. With sharded rows, every rank has to "
            "make the same calls with the same seed");
      }
      for (std::size_t i = 0; i < values.size(); ++i) {
        double term = 0;
        std::memcpy(&term, theirs.data() + i * sizeof term, sizeof term);
        values[i] += term;
      }
    }
  }

 protected:
  static constexpr char is_well = 'w';
  static constexpr char has_failed = 'f';
  static constexpr char is_stopping = 's';

  /// Sends these bytes to every rank, and returns what each has sent.
  virtual std::vector<std::string> gather(std::string_view mine) = 0;
};

namespace detail {

/// Makes the exception that is being handled an error on all ranks, if there are any.
[[noreturn, gnu::cold]] inline void rethrow_on_all(Ranks* ranks) {
  if (ranks == nullptr) throw;
  try {
    throw;
  } catch (const RankError&) {
    throw;
  } catch (const std::exception& error) {
    ranks->abandon(*error.what() != '\0' ? error.what() : "an exception");
    throw;
  } catch (...) {
    ranks->abandon("an exception");
    throw;
  }
}

}  // namespace detail
}  // namespace hastings
