// Counts calls of malloc, which both `new` and Eigen end in.
#pragma once

#include <cstdint>

namespace testing {

/// How many blocks the process has asked for so far, and how many bytes they came to.
std::int64_t allocations();
std::int64_t allocated_bytes();

}  // namespace testing
