// Runs on many machines. This is the one header that needs MPI, and hastings.hpp leaves it out.
#pragma once

// Open MPI's obsolete C++ bindings draw warnings, and need a library of their own.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "hastings/hastings.hpp"

namespace hastings {

/// The ranks of a communicator, for `Options::ranks` or for sharded `Rows`. Every rank makes one,
/// and makes the same calls with it. It starts and ends MPI unless the program has started it.
class Mpi final : public Ranks {
 public:
  explicit Mpi(MPI_Comm communicator = MPI_COMM_WORLD) {
    int is_started = 0;
    MPI_Initialized(&is_started);
    owns_mpi_ = is_started == 0;
    int provided = 0;
    if (owns_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_dup(communicator, &communicator_);
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(communicator_, &rank_);
    MPI_Comm_size(communicator_, &size_);
    slots_.resize(static_cast<std::size_t>(size_));
  }
  Mpi(const Mpi&) = delete;
  Mpi& operator=(const Mpi&) = delete;

  /// Answers every call that other ranks still make with an error, until they have left too.
  ~Mpi() override {
    int is_ended = 0;
    MPI_Finalized(&is_ended);
    if (is_ended != 0) return;
    const std::string left = std::string("it has left, and makes no more calls") + has_failed;
    while (std::ranges::count(gather(left), left) < size_) continue;
    MPI_Comm_free(&communicator_);
    if (owns_mpi_) MPI_Finalize();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

 private:
  /// Room for a sum over sixteen lanes, so that a step on sharded rows takes one collective.
  struct Slot {
    std::uint64_t size;
    std::array<char, 152> bytes;
  };

  std::vector<std::string> gather(std::string_view mine) override {
    Slot slot{mine.size(), {}};
    mine.copy(slot.bytes.data(), slot.bytes.size());
    MPI_Allgather(&slot, sizeof slot, MPI_BYTE, slots_.data(), sizeof slot, MPI_BYTE,
                  communicator_);
    if (std::ranges::max(slots_, {}, &Slot::size).size > slot.bytes.size())
      return gather_long(mine);
    std::vector<std::string> all;
    all.reserve(slots_.size());
    for (const Slot& theirs : slots_) all.emplace_back(theirs.bytes.data(), theirs.size);
    return all;
  }

  std::vector<std::string> gather_long(std::string_view mine) {
    std::vector<int> sizes;
    std::vector<int> starts;
    std::uint64_t total = 0;
    for (const Slot& theirs : slots_) {
      starts.push_back(static_cast<int>(total));
      sizes.push_back(static_cast<int>(theirs.size));
      total += theirs.size;
    }
    if (total > (std::numeric_limits<int>::max)()) {
      detail::fail<detail::RankError>("the ranks would exchange ", total,
                                      " bytes at once, beyond MPI's limit of 2^31. Ask for fewer "
                                      "chains or a shorter warm-up");
    }
    std::string joined(total, '\0');
    MPI_Allgatherv(mine.data(), static_cast<int>(mine.size()), MPI_BYTE, joined.data(),
                   sizes.data(), starts.data(), MPI_BYTE, communicator_);
    std::vector<std::string> all;
    all.reserve(slots_.size());
    for (std::size_t r = 0; r < slots_.size(); ++r) {
      all.push_back(joined.substr(static_cast<std::size_t>(starts[r]), slots_[r].size));
    }
    return all;
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  bool owns_mpi_ = false;
  int rank_ = 0;
  int size_ = 1;
  std::vector<Slot> slots_;
};

}  // namespace hastings
