// Builds frames and capture files byte by byte, for the unit tests and the fuzzers' seeds.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

namespace dsms::craft {

// Spaces are ignored.
std::string hex(std::string_view digits);
std::string number(uint64_t value, size_t width, std::endian order = std::endian::big);

// From 02:00:00:00:00:01 to 02:00:00:00:00:02.
std::string ethernet(uint16_t type, const std::string& payload);
std::string tag(uint16_t id, uint16_t type, const std::string& payload);
// From 10.0.0.1 to 10.0.0.2.
std::string ipv4(uint8_t protocol, const std::string& payload, uint16_t fragment = 0x4000,
                 const std::string& options = {});
// From fd00::1 to fd00::2.
std::string ipv6(uint8_t next_header, const std::string& payload);
// From port 40000.
std::string tcp(uint16_t port, const std::string& payload = {}, const std::string& options = {});
std::string udp(uint16_t port, const std::string& payload = {});
std::string udp_frame(uint16_t port, const std::string& payload = {});

std::string dns_query(const std::vector<std::string>& labels);
std::string client_hello(const std::string& host);

struct Pcap {
  uint32_t link = 1;
  std::endian order = std::endian::little;
  bool nanoseconds = false;

  std::string header() const;
  // A `wire_len` of 0 stands for the frame's size.
  std::string record(const std::string& frame, uint32_t seconds = 0, uint32_t fraction = 0,
                     uint32_t wire_len = 0) const;
};

struct Pcapng {
  std::endian order = std::endian::little;

  std::string block(uint32_t type, const std::string& body) const;
  std::string section() const;
  std::string option(uint16_t code, const std::string& value) const;
  std::string interface(uint16_t link, const std::string& options = {}) const;
  std::string packet(uint32_t interface_id, uint64_t time, const std::string& frame) const;
};

std::string gzip(const std::string& content);
std::string zstd(const std::string& content);

}  // namespace dsms::craft
