#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <cstring>

namespace dsms::engine {

// An inet or cidr value. An IPv4 address fills the first four bytes, and the rest are zero.
struct Inet {
  using Bits = unsigned __int128;

  std::array<uint8_t, 16> address;
  uint8_t version;  // 4 or 6
  uint8_t prefix_length;

  Bits bits() const {
    std::array<uint64_t, 2> halves;
    std::memcpy(halves.data(), address.data(), sizeof halves);
    return static_cast<Bits>(from_network(halves[0])) << 64 | from_network(halves[1]);
  }

  // The network of `length` bits that holds this address.
  Inet network(uint8_t length) const {
    const Bits kept = bits() & mask(length);
    const std::array<uint64_t, 2> halves = {from_network(static_cast<uint64_t>(kept >> 64)),
                                            from_network(static_cast<uint64_t>(kept))};
    Inet result{{}, version, length};
    std::memcpy(result.address.data(), halves.data(), sizeof halves);
    return result;
  }

  // PostgreSQL's `<<=`.
  bool within(const Inet& other) const {
    return version == other.version && prefix_length >= other.prefix_length &&
           ((bits() ^ other.bits()) & mask(other.prefix_length)) == 0;
  }

  bool operator==(const Inet&) const = default;

  // PostgreSQL's order: the family, the bits that both prefixes cover, the prefix length, then the host.
  std::strong_ordering operator<=>(const Inet& other) const {
    if (version != other.version) return version <=> other.version;
    const Bits common = mask(std::min(prefix_length, other.prefix_length));
    if (const auto order = (bits() & common) <=> (other.bits() & common); std::is_neq(order)) return order;
    if (prefix_length != other.prefix_length) return prefix_length <=> other.prefix_length;
    return bits() <=> other.bits();
  }

 private:
  static Bits mask(uint8_t length) { return length == 0 ? 0 : ~Bits{0} << (128 - length); }

  static uint64_t from_network(uint64_t word) {
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? __builtin_bswap64(word) : word;
  }
};

}  // namespace dsms::engine
