// The few things that only the operating system can do. Outside POSIX they do nothing.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>

#if defined(__unix__) || defined(__APPLE__)
#include <sys/file.h>
#include <unistd.h>
#endif

namespace hastings::detail::os {

#if defined(__unix__) || defined(__APPLE__)

inline bool is_terminal(std::FILE* file) { return isatty(fileno(file)) != 0; }

/// Waits until what has been written would outlast a power cut.
inline bool sync(std::FILE* file) { return fsync(fileno(file)) == 0; }

inline bool truncate(std::FILE* file, std::uint64_t size) {
  return ftruncate(fileno(file), static_cast<off_t>(size)) == 0;
}

/// False if someone else holds the lock. It ends with the file's closing, or with the process.
inline bool try_lock(std::FILE* file) {
  return flock(fileno(file), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

#else

inline bool is_terminal(std::FILE* /*file*/) { return false; }
inline bool sync(std::FILE* /*file*/) { return true; }
inline bool truncate(std::FILE* /*file*/, std::uint64_t /*size*/) { return true; }
inline bool try_lock(std::FILE* /*file*/) { return true; }

#endif

}  // namespace hastings::detail::os
