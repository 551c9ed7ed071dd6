// Replaces glibc's malloc for this folder's tests, and checks that the replacement is used.
#include "allocation/counter.hpp"

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <memory>

#include "hastings/math/eigen.hpp"
#include "support/catch.hpp"

namespace {

std::atomic<std::int64_t> blocks = 0;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t size) noexcept { return ++blocks, __libc_malloc(size); }
void* calloc(std::size_t n, std::size_t size) noexcept { return ++blocks, __libc_calloc(n, size); }
void* realloc(void* old, std::size_t size) noexcept { return ++blocks, __libc_realloc(old, size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return ++blocks, __libc_memalign(alignment, size);
}
int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  *block = aligned_alloc(alignment, size);
  return *block != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

std::int64_t testing::allocations() { return blocks; }

TEST_CASE("the counter sees new, aligned new and Eigen") {
  struct alignas(128) Wide {
    double value;
  };
  [[maybe_unused]] static const void* volatile escaped = nullptr;
  const std::int64_t before = testing::allocations();
  const auto plain = std::make_unique<int>();
  escaped = plain.get();
  const auto wide = std::make_unique<Wide>();
  escaped = wide.get();
  const Eigen::VectorXd vector = Eigen::VectorXd::Zero(100);
  escaped = vector.data();
  const std::int64_t seen = testing::allocations() - before;
  CHECK(seen == 3);
}
