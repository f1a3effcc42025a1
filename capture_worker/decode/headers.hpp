// Finds a frame's headers once, so that each column is then a load at a fixed offset.
#pragma once

#include "capture_worker/decode/frame.hpp"

namespace dsms::capture {

// No field is negative, so any negative number stands for NULL.
constexpr int32_t kAbsent = -1;

// Bits, so that a field can belong to several.
enum Layer : uint8_t { kIpv4 = 1, kIpv6 = 2, kTcp = 4, kUdp = 8, kIcmp = 16 };

// Of the outermost IP packet.
struct Headers {
  const uint8_t* ip;
  uint32_t ip_captured;  // from `ip` on, without the link's padding
  int32_t ip_len;
  int32_t ip_header_len;  // with IPv6's extension headers
  int32_t protocol;
  uint32_t fragment_offset;  // of IPv6's fragment header from `ip`, or 0
  uint8_t layers;

  const uint8_t* transport() const { return ip + ip_header_len; }
  int32_t transport_captured() const { return static_cast<int32_t>(ip_captured) - ip_header_len; }
};

void locate_headers(std::span<const Frame> frames, Headers* headers);

}  // namespace dsms::capture
