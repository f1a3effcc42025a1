// Link headers that name their payload by an EtherType, and the VLAN tags that may follow them.
#pragma once

#include <array>

#include "capture_worker/decode/frame.hpp"

namespace dsms::capture {

constexpr std::array<uint16_t, 3> kTagTypes = {0x8100, 0x88a8, 0x9100};
constexpr uint32_t kTagLength = 4;
constexpr uint32_t kLoopbackHeaderLength = 4;

constexpr bool is_tag(uint16_t type) { return type == kTagTypes[0] || type == kTagTypes[1] || type == kTagTypes[2]; }

constexpr bool has_ether_type(LinkType link) { return link != LinkType::kLoopback && link != LinkType::kRawIp; }

struct LinkHeader {
  uint32_t type_offset;
  uint32_t length;
};

constexpr LinkHeader link_header(LinkType link) {
  if (link == LinkType::kEthernet) return {12, 14};
  return link == LinkType::kCooked ? LinkHeader{14, 16} : LinkHeader{0, 20};
}

struct LinkPayload {
  uint16_t type;  // 0 if the frame ends before it
  uint32_t offset;
};

// What follows the link header and all tags.
inline LinkPayload skip_tags(const Frame& frame, LinkHeader header) {
  if (frame.captured < header.length) return {0, frame.captured};
  LinkPayload payload{load<uint16_t>(frame.data + header.type_offset), header.length};
  while (is_tag(payload.type)) {
    if (frame.captured - payload.offset < kTagLength) return {0, frame.captured};
    payload = {load<uint16_t>(frame.data + payload.offset + 2), payload.offset + kTagLength};
  }
  return payload;
}

}  // namespace dsms::capture
