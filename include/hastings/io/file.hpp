// Files for output, where every failure is an error that names the file.
#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <concepts>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "hastings/math/message.hpp"

namespace hastings {

/// A file's name, from any string or a `std::filesystem::path`, whose header is slow to compile.
class FileName {
 public:
  template <std::convertible_to<std::string_view> Text>
  FileName(const Text& text) : text_(std::string_view(text)) {
    if (text_.empty()) detail::fail("the name of an output file is empty");
    if (text_.find('\0') != std::string::npos) detail::fail("a file's name holds a null character");
  }

  template <class Path>
  requires requires(const Path& path) { path.generic_string(); }
  FileName(const Path& path) : FileName(path.string()) {}

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

namespace detail {

[[noreturn]] inline void fail_to_write(const std::string& path, int code) {
  fail<std::runtime_error>("cannot write ", path, ": ", std::strerror(code != 0 ? code : EIO));
}

/// An open file without a buffer, so that a write fails where it is made.
class OutputFile {
 public:
  OutputFile() = default;
  OutputFile(std::string path, const char* mode)
      : path_(std::move(path)), file_(std::fopen(path_.c_str(), mode)) {
    check(file_ != nullptr);
    std::setvbuf(file_, nullptr, _IONBF, 0);
  }
  OutputFile(OutputFile&& other) noexcept { *this = std::move(other); }
  OutputFile& operator=(OutputFile&& other) noexcept {
    path_.swap(other.path_);
    std::swap(file_, other.file_);
    return *this;
  }
  ~OutputFile() {
    if (is_open()) std::fclose(file_);
  }

  [[nodiscard]] bool is_open() const { return file_ != nullptr; }

  void write(std::string_view text) {
    check(std::fwrite(text.data(), 1, text.size(), file_) == text.size());
  }
  void seek(long offset, int origin) { check(std::fseek(file_, offset, origin) == 0); }

  /// Some file systems report a full disk only here.
  void close() {
    if (is_open()) check(std::fclose(std::exchange(file_, nullptr)) == 0);
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) fail_to_write(path_, errno);
  }

  std::string path_;
  std::FILE* file_ = nullptr;
};

enum class PathKind { absent, file, stream };

/// Refuses a path that can't be written, and leaves what is there as it is.
inline PathKind check_writable(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0) {
    const auto type = status.st_mode & S_IFMT;
    if (type == S_IFDIR) fail_to_write(path, EISDIR);
    if (type != S_IFREG) return PathKind::stream;  // To open and close a pipe would end its reader.
    OutputFile(path, "ab").close();
    return PathKind::file;
  }
  if (std::FILE* trial = std::fopen(path.c_str(), "wbx")) {
    std::fclose(trial);
    std::remove(path.c_str());
  } else if (errno != EEXIST) {  // which means a link to a file that is yet to be made
    fail_to_write(path, errno);
  }
  return PathKind::absent;
}

}  // namespace detail
}  // namespace hastings
