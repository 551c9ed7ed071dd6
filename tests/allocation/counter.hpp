// Counts calls of malloc, which both `new` and Eigen end in.
#pragma once

#include <cstdint>

namespace testing {

/// How many blocks the process has asked for so far.
std::int64_t allocations();

}  // namespace testing
