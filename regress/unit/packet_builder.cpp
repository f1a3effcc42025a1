#include "regress/unit/packet_builder.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

namespace dsms::craft {

namespace {

std::string counted(size_t width, const std::string& content) { return number(content.size(), width) + content; }

std::string padded(const std::string& content) { return content + std::string(-content.size() % 4, '\0'); }

}  // namespace

std::string hex(std::string_view digits) {
  std::string packed(digits);
  std::erase(packed, ' ');
  std::string bytes;
  for (size_t at = 0; at < packed.size(); at += 2)
    bytes += static_cast<char>(std::stoi(packed.substr(at, 2), nullptr, 16));
  return bytes;
}

std::string number(uint64_t value, size_t width, std::endian order) {
  std::string bytes;
  for (; bytes.size() < width; value >>= 8) bytes += static_cast<char>(value);
  if (order == std::endian::big) std::ranges::reverse(bytes);
  return bytes;
}

std::string ethernet(uint16_t type, const std::string& payload) {
  return hex("020000000002 020000000001") + number(type, 2) + payload;
}

std::string tag(uint16_t id, uint16_t type, const std::string& payload) {
  return number(id, 2) + number(type, 2) + payload;
}

std::string ipv4(uint8_t protocol, const std::string& payload, uint16_t fragment, const std::string& options) {
  const size_t header_len = 20 + options.size();
  return number(0x40 + header_len / 4, 1) + hex("b8") + number(header_len + payload.size(), 2) + hex("1234") +
         number(fragment, 2) + hex("40") + number(protocol, 1) + hex("abcd 0a000001 0a000002") + options + payload;
}

std::string ipv6(uint8_t next_header, const std::string& payload) {
  const std::string network = hex("fd00 0000 0000 0000");
  return hex("62800000") + number(payload.size(), 2) + number(next_header, 1) + hex("21") + network + number(1, 8) +
         network + number(2, 8) + payload;
}

std::string tcp(uint16_t port, const std::string& payload, const std::string& options) {
  return number(40000, 2) + number(port, 2) + hex("fffffffe 00000007") + number((5 + options.size() / 4) << 4 | 1, 1) +
         hex("12 2000 0101 0003") + options + payload;
}

std::string udp(uint16_t port, const std::string& payload) {
  return number(40000, 2) + number(port, 2) + number(8 + payload.size(), 2) + hex("0202") + payload;
}

std::string udp_frame(uint16_t port, const std::string& payload) {
  return ethernet(0x0800, ipv4(17, udp(port, payload)));
}

std::string dns_query(const std::vector<std::string>& labels) {
  std::string message = hex("beef 0100 0001 0000 0000 0000");
  for (const std::string& label : labels) message += counted(1, label);
  return message + hex("00 0001 0001");
}

std::string client_hello(const std::string& host) {
  const std::string padding = hex("0015") + counted(2, std::string(500, '\0'));
  const std::string server_name = hex("0000") + counted(2, counted(2, hex("00") + counted(2, host)));
  const std::string hello = hex("0303") + std::string(32, 'r') + counted(1, "session") + counted(2, hex("1301")) +
                            counted(1, hex("00")) + counted(2, padding + server_name + hex("0017 0000"));
  return hex("16 0301") + counted(2, hex("01") + counted(3, hello));
}

std::string Pcap::header() const {
  return number(nanoseconds ? 0xa1b23c4d : 0xa1b2c3d4, 4, order) + number(2, 2, order) + number(4, 2, order) +
         number(0, 8) + number(65535, 4, order) + number(link, 4, order);
}

std::string Pcap::record(const std::string& frame, uint32_t seconds, uint32_t fraction, uint32_t wire_len) const {
  return number(seconds, 4, order) + number(fraction, 4, order) + number(frame.size(), 4, order) +
         number(wire_len == 0 ? frame.size() : wire_len, 4, order) + frame;
}

std::string Pcapng::block(uint32_t type, const std::string& body) const {
  const std::string length = number(12 + padded(body).size(), 4, order);
  return number(type, 4, order) + length + padded(body) + length;
}

std::string Pcapng::section() const {
  return block(0x0a0d0d0a, number(0x1a2b3c4d, 4, order) + number(1, 2, order) + hex("0000 ffffffffffffffff"));
}

std::string Pcapng::option(uint16_t code, const std::string& value) const {
  return number(code, 2, order) + number(value.size(), 2, order) + padded(value);
}

std::string Pcapng::interface(uint16_t link, const std::string& options) const {
  return block(1, number(link, 2, order) + number(0, 6) + options);
}

std::string Pcapng::packet(uint32_t interface_id, uint64_t time, const std::string& frame) const {
  const std::string length = number(frame.size(), 4, order);
  return block(6, number(interface_id, 4, order) + number(time >> 32, 4, order) + number(time, 4, order) + length +
                      length + frame);
}

std::string gzip(const std::string& content) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, content.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(content.data());
  stream.avail_in = content.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string zstd(const std::string& content) {
  std::string packed(ZSTD_compressBound(content.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), content.data(), content.size(), 1));
  return packed;
}

}  // namespace dsms::craft
