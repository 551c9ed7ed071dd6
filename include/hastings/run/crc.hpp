// The CRC-32 of zlib and PNG, eight bytes at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace hastings::detail {

/// Entry [k][b] is what the byte b adds when k more bytes follow it.
struct CrcTables {
  std::uint32_t entries[8][256];

  CrcTables() {
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t crc = byte;
      for (auto& table : entries) {
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1U) != 0 ? 0xedb88320U : 0U);
        table[byte] = crc;
      }
    }
  }
};

/// `crc32(b, crc32(a))` is the checksum of `a` followed by `b`.
inline std::uint32_t crc32(std::string_view bytes, std::uint32_t before = 0) {
  static const CrcTables all;
  const auto& tables = all.entries;

  std::uint32_t crc = ~before;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) crc ^= tables[7 - i][(word >> (8 * i)) & 0xffU];
  }
  for (const char byte : bytes) crc = (crc >> 8) ^ tables[0][(crc ^ std::uint8_t(byte)) & 0xffU];
  return ~crc;
}

}  // namespace hastings::detail
