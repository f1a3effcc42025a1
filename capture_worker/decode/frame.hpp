// A captured frame, and what is known of the interface that it came from.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>

#include "engine/data/time.hpp"

namespace dsms::capture {

using Octets = std::span<const uint8_t>;

enum class LinkType : uint8_t { kEthernet, kCooked, kCooked2, kLoopback, kRawIp };

struct Interface {
  LinkType link = LinkType::kEthernet;
  std::string name{};  // printable ASCII; empty if unknown
};

// Points into its source's buffer.
struct Frame {
  const uint8_t* data;
  uint32_t captured;
  uint32_t wire_len;
  engine::Time time;
  const Interface* interface;

  Octets octets() const { return {data, captured}; }
};

// Frames are decoded in blocks that are small enough to stay in the first-level cache.
constexpr size_t kBlockFrames = 128;

// Reads an unsigned number at any alignment.
template <typename T>
T load(const uint8_t* at, std::endian order = std::endian::big) {
  T value;
  std::memcpy(&value, at, sizeof value);
  if (order == std::endian::native) return value;
  if constexpr (sizeof value == 2) return __builtin_bswap16(value);
  if constexpr (sizeof value == 4) return __builtin_bswap32(value);
  if constexpr (sizeof value == 8) return __builtin_bswap64(value);
  return value;
}

}  // namespace dsms::capture
