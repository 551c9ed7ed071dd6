// The draws of all chains, as a sequence of blocks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "hastings/math/spans.hpp"
#include "hastings/run/move_log.hpp"
#include "hastings/run/pages.hpp"

namespace hastings::detail {

/// The same stretch of every chain: one log for each group, in one buffer.
class DrawBlock {
 public:
  DrawBlock() = default;
  DrawBlock(DrawBlock&&) = default;  // a copy's logs would point into the original's buffer
  DrawBlock& operator=(DrawBlock&&) = default;

  /// Adds a log for the next few chains.
  [[gnu::noinline]] void add_group(int chains) {
    logs_.emplace_back(logs_.empty() ? 0 : logs_.back().first_chain() + logs_.back().chains(),
                       chains);
  }

  [[nodiscard]] DrawBlock empty_like() const {
    DrawBlock result;
    for (const MoveLog& log : logs_) result.add_group(log.chains());
    return result;
  }

  /// Makes room for the worst case, in which every draw is a move. Memory that it has is used
  /// again.
  void reset(Index columns, Index draws) {
    columns_ = columns;
    draws_ = draws;
    Index total = 0;
    for (const MoveLog& log : logs_) total += MoveLog::capacity(log.chains(), columns, draws);
    double* values = buffer_.reserve(total);
    for (MoveLog& log : logs_) {
      log.reset(values, columns, draws);
      values += MoveLog::capacity(log.chains(), columns, draws);
    }
  }

  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Index draws() const { return draws_; }
  [[nodiscard]] const std::vector<MoveLog>& logs() const { return logs_; }
  [[nodiscard]] MoveLog& log(Index group) { return logs_[static_cast<std::size_t>(group)]; }

 private:
  std::vector<MoveLog> logs_;
  Buffer buffer_;
  Index columns_ = 0;
  Index draws_ = 0;
};

/// The last of every `stride` draws of consecutive blocks.
inline DrawBlock thinned(spans::Span<const DrawBlock> blocks, Index stride) {
  Index draws = 0;
  for (const DrawBlock& block : blocks) draws += block.draws();
  DrawBlock result = blocks[0].empty_like();
  result.reset(blocks[0].columns(), draws / stride);
  for (std::size_t group = 0; group < result.logs().size(); ++group) {
    MoveLog::Writer writer(result.log(static_cast<Index>(group)));
    Index seen = 0;
    unsigned moved = 0;
    for (const DrawBlock& block : blocks) {
      MoveLog::Reader reader(block.logs()[group]);
      for (Index t = 0; t < block.draws(); ++t) {
        moved |= reader.next();
        if (++seen % stride != 0) continue;
        writer.begin(std::exchange(moved, 0));
        writer.add_all(reader.current());
      }
    }
  }
  return result;
}

class DrawStore {
 public:
  /// Blocks may hold more columns than there are parameters, after them.
  DrawStore(Index chains, Index parameters) : chains_(chains), parameters_(parameters) {}

  [[nodiscard]] Index chains() const { return chains_; }
  [[nodiscard]] Index draws() const { return draws_; }

  void append(DrawBlock block) {
    draws_ += block.draws();
    blocks_.push_back(std::move(block));
  }

  void drop_every_other_draw() {
    DrawBlock rest = thinned({blocks_.data(), std::ssize(blocks_)}, 2);
    blocks_.clear();
    draws_ = 0;
    append(std::move(rest));
  }

  /// Fills `out` with some parameters' draws: chain after chain, then parameter after parameter.
  void expand(Index first, Index columns, double* out) const {
    for (const DrawBlock& block : blocks_) {
      for (const MoveLog& log : block.logs())
        log.expand(first, columns, out, draws_, draws_ * chains_);
      out += block.draws();
    }
  }

  /// Calls `visit(chain, iteration, values)` for every draw; `values` is null where it is a repeat.
  template <class Visit>
  void for_each_draw(const Visit& visit) const {
    Eigen::VectorXd values(parameters_);
    Index first = 0;
    for (const DrawBlock& block : blocks_) {
      for (const MoveLog& log : block.logs()) {
        MoveLog::Reader reader(log);
        for (Index t = first; t < first + block.draws(); ++t) {
          const unsigned moved = reader.next();
          for (int c = 0; c < log.chains(); ++c) {
            const bool is_new = ((moved >> c) & 1U) != 0;
            if (is_new) std::copy_n(&reader.current()(0, c), parameters_, values.data());
            visit(log.first_chain() + c, t, is_new ? &values : nullptr);
          }
        }
      }
      first += block.draws();
    }
  }

 private:
  Index chains_;
  Index parameters_;
  Index draws_ = 0;
  std::vector<DrawBlock> blocks_;
};

}  // namespace hastings::detail
