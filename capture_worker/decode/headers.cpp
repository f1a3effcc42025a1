#include "capture_worker/decode/headers.hpp"

#include <netinet/in.h>

#include <algorithm>
#include <array>

#include "capture_worker/decode/link.hpp"

namespace dsms::capture {

namespace {

constexpr uint16_t kTypeIpv4 = 0x0800;
constexpr uint16_t kTypeIpv6 = 0x86dd;
constexpr uint16_t kTypeMpls = 0x8847;
constexpr uint16_t kTypeMplsMulticast = 0x8848;
constexpr uint16_t kTypePppoeSession = 0x8864;

constexpr int32_t kIpv4HeaderLength = 20;
constexpr int32_t kIpv6HeaderLength = 40;

constexpr Headers kNotIp{nullptr, 0, kAbsent, kAbsent, kAbsent, 0, 0};

constexpr auto kLayerOfProtocol = [] {
  std::array<uint8_t, 256> layers{};
  layers[IPPROTO_TCP] = kTcp;
  layers[IPPROTO_UDP] = kUdp;
  layers[IPPROTO_ICMP] = kIcmp;
  layers[IPPROTO_ICMPV6] = kIcmp;
  return layers;
}();

// Segmentation offload leaves the length field 0.
int32_t length_from_frame(const Frame& frame, uint32_t offset) {
  return static_cast<int32_t>(std::min<uint32_t>(std::max(frame.wire_len, frame.captured) - offset, INT32_MAX));
}

[[gnu::always_inline]] inline void locate_ipv4(const Frame& frame, uint32_t offset, Headers& found) {
  const uint8_t* ip = frame.data + offset;
  const uint32_t captured = frame.captured - offset;
  if (captured == 0 || ip[0] < 0x45 || ip[0] > 0x4f) [[unlikely]] {
    found = kNotIp;
    return;
  }
  const int32_t header_len = (ip[0] & 0xf) * 4;
  int32_t length = captured >= 4 ? load<uint16_t>(ip + 2) : kAbsent;
  if (length == 0) [[unlikely]]
    length = length_from_frame(frame, offset);
  if (captured < 10) [[unlikely]] {
    found = {ip, captured, length, header_len, kAbsent, 0, kIpv4};
    return;
  }
  const bool first_fragment = (load<uint16_t>(ip + 6) & 0x1fff) == 0;
  const uint8_t layers = kIpv4 | (first_fragment ? kLayerOfProtocol[ip[9]] : 0);
  found = {ip, std::min<uint32_t>(captured, std::max(length, kIpv4HeaderLength)), length, header_len, ip[9], 0, layers};
}

bool is_extension(int32_t protocol) {
  return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING || protocol == IPPROTO_FRAGMENT ||
         protocol == IPPROTO_DSTOPTS;
}

[[gnu::noinline]] void skip_extensions(Headers& found) {
  constexpr int32_t kUnit = 8;
  while (is_extension(found.protocol)) {
    const bool fragment = found.protocol == IPPROTO_FRAGMENT;
    if (found.transport_captured() < (fragment ? 4 : 2)) {
      found.protocol = found.ip_header_len = kAbsent;
      return;
    }
    const uint8_t* extension = found.transport();
    if (fragment) found.fragment_offset = found.ip_header_len;
    found.protocol = extension[0];
    found.ip_header_len += fragment ? kUnit : (extension[1] + 1) * kUnit;
    if (fragment && load<uint16_t>(extension + 2) >= kUnit) return;
  }
  found.layers |= kLayerOfProtocol[found.protocol];
}

[[gnu::always_inline]] inline void locate_ipv6(const Frame& frame, uint32_t offset, Headers& found) {
  const uint8_t* ip = frame.data + offset;
  const uint32_t captured = frame.captured - offset;
  if (captured == 0 || ip[0] >> 4 != 6) [[unlikely]] {
    found = kNotIp;
    return;
  }
  if (captured < 7) [[unlikely]] {
    found = {ip, captured, kAbsent, kAbsent, kAbsent, 0, kIpv6};
    return;
  }
  int32_t length = kIpv6HeaderLength + load<uint16_t>(ip + 4);
  if (length == kIpv6HeaderLength && ip[6] != IPPROTO_NONE) [[unlikely]] {
    length = std::max(length, length_from_frame(frame, offset));
  }
  const uint8_t layers = kIpv6 | kLayerOfProtocol[ip[6]];
  found = {ip, std::min<uint32_t>(captured, length), length, kIpv6HeaderLength, ip[6], 0, layers};
  if (layers == kIpv6) [[unlikely]]
    skip_extensions(found);
}

// The payload's own first bits are all that tells its kind.
LinkPayload by_version(const Frame& frame, uint32_t offset) {
  if (offset >= frame.captured) return {};
  return {frame.data[offset] >> 4 == 4 ? kTypeIpv4 : kTypeIpv6, offset};
}

LinkPayload inside_mpls(const Frame& frame, uint32_t offset) {
  for (; offset + 4 <= frame.captured; offset += 4) {
    const bool last_label = (frame.data[offset + 2] & 1) != 0;
    if (last_label) return by_version(frame, offset + 4);
  }
  return {};
}

LinkPayload inside_pppoe(const Frame& frame, uint32_t offset) {
  constexpr uint32_t kPppoeHeaderLength = 6;
  offset += kPppoeHeaderLength;
  // PPP may leave out the leading zero of its protocol number.
  if (offset < frame.captured && frame.data[offset] == 0) ++offset;
  if (offset >= frame.captured) return {};
  switch (frame.data[offset]) {
    case 0x21: return {kTypeIpv4, offset + 1};
    case 0x57: return {kTypeIpv6, offset + 1};
    default: return {};
  }
}

LinkPayload inside_loopback(const Frame& frame) {
  if (frame.captured < kLoopbackHeaderLength) return {};
  // The address family has the byte order of the machine that captured, and each BSD has its own number for IPv6.
  switch (std::min(load<uint32_t>(frame.data), load<uint32_t>(frame.data, std::endian::little))) {
    case 2: return {kTypeIpv4, kLoopbackHeaderLength};
    case 10:
    case 23:
    case 24:
    case 28:
    case 30: return {kTypeIpv6, kLoopbackHeaderLength};
    default: return {};
  }
}

[[gnu::noinline]] LinkPayload unwrap(const Frame& frame) {
  const LinkType link = frame.interface->link;
  if (link == LinkType::kRawIp) return by_version(frame, 0);
  if (link == LinkType::kLoopback) return inside_loopback(frame);
  const LinkPayload payload = skip_tags(frame, link_header(link));
  if (payload.type == kTypeMpls || payload.type == kTypeMplsMulticast) return inside_mpls(frame, payload.offset);
  return payload.type == kTypePppoeSession ? inside_pppoe(frame, payload.offset) : payload;
}

[[gnu::always_inline]] inline bool locate_ip(const Frame& frame, LinkPayload payload, Headers& found) {
  if (payload.type == kTypeIpv4) {
    locate_ipv4(frame, payload.offset, found);
  } else if (payload.type == kTypeIpv6) {
    locate_ipv6(frame, payload.offset, found);
  } else {
    return false;
  }
  return true;
}

}  // namespace

void locate_headers(std::span<const Frame> frames, Headers* headers) {
  constexpr LinkHeader kEthernet = link_header(LinkType::kEthernet);
  for (const Frame& frame : frames) {
    Headers& found = *headers++;
    if (frame.interface->link == LinkType::kEthernet && frame.captured > kEthernet.length) [[likely]] {
      if (locate_ip(frame, {load<uint16_t>(frame.data + kEthernet.type_offset), kEthernet.length}, found)) continue;
    }
    if (!locate_ip(frame, unwrap(frame), found)) found = kNotIp;
  }
}

}  // namespace dsms::capture
